"""The words of ``recipe_``: what each part of a fit does. No code reads them."""

import numpy as np
from numpy.typing import NDArray

from ..auditing.publishing import NO_SKILL
from ..auditing.targets import why_labels_stand
from ..common.tables import listed, with_reasons
from ..encoding.encoder import Encoder
from ..encoding.kinds import NOT_CHOSEN
from ..inputs.row_data import RowData
from ..plugins.registry import label
from ..strategies.ranking import Ranking
from ..strategies.recipe import LEFT_OUT, Recipe
from .audit import Findings
from .resuming import TeacherView
from .task import Task

OWN_LOSS = "the model's own loss"
SHIFTED_CASES = (
    "the medians of the classes are too alike to decide by. So the points that decide "
    "are the means of their rows on the scales, while prototype_frame shows the medians"
)
_PARTS = (
    "difficulty",
    "cut",
    "relabel",
    "init",
    "pacing",
    "weighting",
    "focus",
    "shrinkage",
    "sampling",
    "objective",
    "scales",
    "practice",
    "monotonic_cst",
    "encode",
    "max_columns",
    "prototypes",
    "cases",
)
_MOST_NAMED = 30
_LUCK_WORTH_SAYING = 0.05


def in_order(recipe: Recipe) -> dict[str, str]:
    """Return each part's latest note, in the order in which the parts act."""
    latest = dict(recipe.notes)
    return {part: latest[part] for part in _PARTS if part in latest}


def of_options(task: Task) -> Recipe:
    """Return the task's recipe with a first note on each part."""
    recipe, data, choices = task.recipe, task.data, task.recipe.choices
    notes = dict.fromkeys(
        ("cut", "relabel", "shrinkage", "sampling", "practice"), "none"
    )
    notes |= {
        "difficulty": label(choices.difficulty),
        "init": "the model's own" if data.prototypes is None else "initial_prototypes",
        "focus": of_focus(choices.focus),
        "objective": OWN_LOSS if choices.objective == "host" else "the likelihood",
        "scales": "standard",
    }
    if data.difficulty is not None:
        notes["difficulty"] = "the scores given to fit"
    if choices.shrinkage:
        notes["shrinkage"] = f"{choices.shrinkage:g}, towards a Euclidean metric"
    if recipe.weighting is not None:
        notes["weighting"] = recipe.weighting_name
    if task.directions is not None:
        notes["monotonic_cst"] = _of_directions(task.directions, data)
    if task.options.max_columns is not None:
        notes["max_columns"] = _of_short_list(data)
    notes |= dict(recipe.notes)  # These say why a part cannot apply.
    notes["objective"] = notes["objective"].replace(LEFT_OUT, f"{OWN_LOSS}, as ")
    if data.encoder:
        notes["encode"] = _of_encoding(data.encoder)
    else:
        notes["scales"] = "as given"
    return recipe.noted(**notes)


def of_focus(focus: float | str) -> str:
    if focus == "auto":
        return "on the rows that are misclassified, or nearly so"
    return f"sharpness growing to {focus:g}" if focus else "none"


def of_pacing(recipe: Recipe) -> str:
    if not recipe.paced:
        return "none"
    choices, (first, last) = recipe.choices, recipe.span
    weights = f"{label(choices.weight_mode)} weights, {label(choices.order)}"
    if recipe.measure == "mean":
        return f"{weights}, round the running mean"
    if recipe.measure == "share":
        span = f"from {first:.0%} to {last:.0%} of the kept rows"
    else:
        span = f"a threshold from {first:g} to {last:g}"
    schedule = label(choices.schedule)
    return f"{weights}, {schedule}, {span} over {choices.ramp:.0%} of the steps"


def of_trusted_start(task: Task, is_outlier: NDArray[np.bool_]) -> str:
    note = str(task.settings.trusted_start)
    if not is_outlier.any():
        return note
    rows = listed(np.flatnonzero(task.data.used)[is_outlier].tolist())
    return f"{note}, but for the rows {rows} with outlying values"


def of_labels(
    recipe: Recipe,
    task: Task,
    findings: Findings,
    ranking: Ranking,
    teacher: TeacherView,
) -> dict[str, str]:
    """Say how many rows are cut or trained on another label, or why none is."""
    n_rows, n_cut = len(ranking.kept), np.sum(~ranking.kept)
    is_changed = ranking.labels_or(task.given_labels) != task.given_labels
    is_likelihood, why_stand = recipe.choices.objective == "likelihood", None
    if findings.posterior is not None and recipe.audits:
        why_stand = why_labels_stand(findings.posterior, recipe.choices.relabel)

    notes = {}
    if recipe.cuts:
        note = f"{n_cut} of {n_rows} rows left out"
        if n_cut and why_stand:
            note += " of training; the risks are calibrated on all rows as labelled"
        elif not n_cut and is_likelihood:
            note += ", as the likelihood needs the unlikely outcomes too"
        notes["cut"] = note
    if recipe.choices.relabel or is_changed.any():
        note = f"{is_changed.sum()} of {n_rows} rows count for another class"
        if findings.audit is not None and why_stand:
            note += _of_standing_suspects(len(findings.audit.suspects), why_stand)
        elif is_likelihood:
            if teacher.followed_share and not n_cut:
                note += "; each trains on its chances of the true class"
        elif ranking.trust is not None:
            n_less = np.sum(~is_changed & (ranking.trust < 1))
            if n_less:
                note += f", and {n_less} count less for their own"
        notes["relabel"] = note
    if findings.judged_nothing:
        return dict.fromkeys(notes or ["cut"], LEFT_OUT + NO_SKILL)
    return notes


def _of_standing_suspects(count: int, why: str) -> str:
    if not count:
        return ", as the audit has no suspect"
    return (
        f". The audit's suspects ({count}) keep their labels, since {why}. To act on "
        "them, have some rows checked (checked=) or give raters' votes=; or pass "
        "relabel=True if you know that labels were entered wrongly"
    )


def _of_directions(directions: NDArray[np.float32], data: RowData) -> str:
    names = np.array(data.columns.as_encoder().features)
    said = (
        f"never {verb} with {listed(names[directions == sign].tolist(), _MOST_NAMED)}"
        for verb, sign in (("falls", 1), ("rises", -1))
        if sign in directions
    )
    return f"the risk of {data.classes.tolist()[1]!r} {', and '.join(said)}"


def _of_encoding(encoder: Encoder) -> str:
    note = f"{len(encoder.columns)} columns as {len(encoder.features)} numbers"
    if unusable := {k: v for k, v in encoder.left_out.items() if v != NOT_CHOSEN}:
        note += f"; left out: {with_reasons(unusable)}"
    return note


def _of_short_list(data: RowData) -> str:
    encoder = data.columns.as_encoder()
    names = listed([column.name for column in encoder.used], _MOST_NAMED)
    note = f"{len(encoder.used)} of {len(encoder.columns)} are read: {names}"
    if data.selection_optimism >= _LUCK_WORTH_SAYING:
        note += (
            f". On held-out rows, {data.selection_optimism:.0%} of their skill is the "
            "luck of the choice, so the risks are drawn towards the base rates"
        )
    return note
