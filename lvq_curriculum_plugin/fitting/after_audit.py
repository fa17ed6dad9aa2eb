"""The decisions that wait for the audit: pacing, focus, cuts and corrections."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Settings
from ..auditing.audit import Audit
from ..auditing.publishing import NO_SKILL
from ..auditing.targets import rare_class
from ..plugins.registry import label
from ..strategies.ranking import FEW_CHANGES, Ranking, is_nearly_clean
from ..strategies.recipe import Recipe
from .decisions import Decision
from .difficulty import Ranked


def decide_pacing(
    recipe: Recipe,
    by_teacher: bool,
    settings: Settings,
    ranking: Ranking,
    y: Any,
    audit: Audit | None,
) -> Decision[bool]:
    """Leave out a pacing that nobody asked for, if the audit found next to nothing.

    Local matrices keep it. Started at k-means centres with all rows at once, each of
    them learns its own cluster by heart. So does a fit whose checks found errors beside
    a rare class. They correct few rows, but without pacing that class is found less.
    """
    is_optional = recipe.paces_only_noise and by_teacher and not settings.local_metric
    is_optional = is_optional and not _checks_beside_rare_class(audit, y)
    if is_optional and is_nearly_clean(ranking, y):
        why = f"the audit cuts or corrects under {FEW_CHANGES:.0%} of the rows"
        return Decision.left_out("pacing", False, why)
    if not recipe.paced:
        return Decision("pacing", False, "none")
    return Decision("pacing", True, _describe_pacing(recipe))


def reconsider_focus(
    focus: Decision[float | str], recipe: Recipe, audit: Audit | None
) -> Decision[float | str]:
    """Keep the focus from chasing wrong labels that the audit could not judge."""
    is_open = focus.choice == "auto" and "focus" not in recipe.given
    if not (is_open and _judged_nothing(audit)):
        return focus
    sharpness = recipe.with_wary_focus().choices.focus
    reason = f"sharpness growing to {sharpness:g}, as no label could be judged"
    return Decision("focus", sharpness, reason)


def describe_label_changes(
    recipe: Recipe, ranked: Ranked, given: NDArray[Any]
) -> list[Decision[int]]:
    """Say how many rows are cut or trained on another label, or why none is."""
    ranking, audit, changes = ranked.ranking, ranked.audit, []
    if recipe.cuts:
        n_cut = int(np.sum(~ranking.kept))
        reason = f"{n_cut} of {len(given)} rows left out"
        if n_cut and ranked.teacher.why_labels_stand:
            reason += " of training; the risks are calibrated on all rows as labelled"
        elif not n_cut and recipe.choices.objective == "likelihood":
            reason += ", as the likelihood needs the unlikely outcomes too"
        changes.append(Decision("cut", n_cut, reason))
    if recipe.choices.relabel or np.any(ranking.labels_or(given) != given):
        n_changed = int(np.sum(ranking.labels_or(given) != given))
        reason = f"{n_changed} of {len(given)} rows count for another class"
        changes.append(
            Decision(
                "relabel", n_changed, reason + _other_doubts(recipe, ranked, given)
            )
        )
    if _judged_nothing(audit):
        parts = [change.part for change in changes] or ["cut"]
        return [Decision.left_out(part, 0, NO_SKILL) for part in parts]
    return changes


def _other_doubts(recipe: Recipe, ranked: Ranked, given: NDArray[Any]) -> str:
    """Say what became of the other doubted labels."""
    ranking, audit = ranked.ranking, ranked.audit
    if audit is not None and (why := ranked.teacher.why_labels_stand):
        if not len(audit.suspects):
            return ", as the audit has no suspect"
        return (
            f". The audit's suspects ({len(audit.suspects)}) keep their labels, since "
            f"{why}. To act on them, have some rows checked (checked=) or give raters' "
            "votes=; or pass relabel=True if you know that labels were entered wrongly"
        )
    if recipe.choices.objective == "likelihood":
        is_soft = ranked.teacher.followed_share and ranking.kept.all()
        return "; each trains on its chances of the true class" if is_soft else ""
    keeps_label = ranking.labels_or(given) == given
    n_less = 0 if ranking.trust is None else np.sum(keeps_label & (ranking.trust < 1))
    return f", and {n_less} count less for their own" if n_less else ""


def _checks_beside_rare_class(audit: Audit | None, y: NDArray[Any]) -> bool:
    """Tell whether checks found wrong labels, and one of two classes is rare."""
    if audit is None or rare_class(y) is None:
        return False
    return bool(np.any(audit.checked & ~audit.verified))


def _judged_nothing(audit: Audit | None) -> bool:
    """Tell whether there is an audit, and it had neither skill nor checks to go by."""
    return audit is not None and not audit.skilled and not audit.checked.any()


def _describe_pacing(recipe: Recipe) -> str:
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
