"""Step 3: settle the choices that waited for the audit, and weigh the rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..auditing.audit import Audit
from ..auditing.row_audit import Consultation
from ..auditing.targets import (
    MANY_CLASSES,
    SoftLabels,
    followed_share,
    for_likelihood,
    for_own_loss,
    has_many_errors,
    rare_class,
    with_checks,
)
from ..common.collectives import require_equal
from ..common.tables import listed
from ..strategies.ranking import FEW_CHANGES, Ranking, is_nearly_clean, line_up
from ..strategies.recipe import FOCUS_WITHOUT_AUDIT, LEFT_OUT, Recipe
from . import notes
from .audit import Findings
from .fitted import Fitted
from .odd_scales import outlying_rows, warn_of_scales
from .resuming import TeacherView
from .task import Task, class_factors

_USUAL_PRACTICE = 4
_TO_PASS_ON = 2000
"""A user's classifier may know more than a small table shows. It takes so many practice
rows to pass that on."""

_FEW_APART = 0.9
_MANY_APART = 0.8
"""Few classes, or many, lie well apart if the teacher avoids this share of errors."""

_APART_AS_LABELLED = 0.75
"""Where labels stand, the teacher must avoid this share of the errors on them too. A
step in a risk looks like two distant classes once its "noise" is taken away."""


@dataclass(frozen=True, kw_only=True)
class Decisions:
    """How the model is to be trained.

    Attributes:
        recipe: With its loss, scales, pacing and focus settled, and a note on each.
        ranking: Which rows train, on which labels, and in which order.
        weight: ``sample_weight``, times the trust in the label, times
            ``class_factors``.
        trusted: With ``init="trusted"``, each row's weight in placing the prototypes.
        soft_labels: The chances that the model's risks are to match.
        consulted: The audit's teacher, if it is to mark practice rows too.
        counts: Each class's number of prototypes, once ``prototypes="auto"`` has them.
        n_synthetic: How many practice rows there are, once they have been made.
        progress: The state of the loop, if the fit is resumed.
    """

    recipe: Recipe
    ranking: Ranking
    weight: NDArray[Any]
    class_factors: NDArray[Any]
    trusted: NDArray[Any] | None
    audit: Audit | None
    teacher: TeacherView
    soft_labels: SoftLabels
    consulted: Consultation | None = None
    counts: list[int] | None = None
    n_synthetic: int = 0
    progress: dict[str, Any] | None = None


def decide(task: Task, findings: Findings) -> Decisions:
    """Choose the loss, then each row's label, and then the pacing and the focus."""
    teacher = _view_of_teacher(task, findings)
    recipe = _with_objective(notes.of_options(task), task, findings, teacher)
    recipe = _with_practice(_with_scales(recipe, task), task)
    _warn_of_scales(recipe, task)
    ranking = _with_labels(recipe, task, findings, teacher)
    if task.is_sharded:
        require_equal({"their ranking of the rows": vars(ranking)})
    recipe = recipe.noted(**notes.of_labels(recipe, task, findings, ranking, teacher))
    recipe = _with_focus(_with_pacing(recipe, task, findings, ranking), findings)
    decisions = _weighed(task, recipe, ranking, findings.audit, teacher)
    consulted = findings.consulted if recipe.choices.practice else None
    return replace(decisions, consulted=consulted)


def load_decisions(task: Task, paused: Fitted) -> Decisions:
    """Return what ``decide`` returned when a paused fit began, and how far it got."""
    checkpoint = paused.checkpoint
    assert checkpoint is not None
    recipe = task.recipe.settled(**checkpoint.choices).noted(**paused.notes)
    recipe = _with_scales(recipe, task)  # An earlier release's note has other curves.
    ranking, teacher = checkpoint.ranking, checkpoint.teacher
    decisions = _weighed(task, recipe, ranking, paused.audit, teacher)
    return replace(decisions, counts=checkpoint.counts, progress=checkpoint.progress)


def _view_of_teacher(task: Task, findings: Findings) -> TeacherView:
    posterior, recipe = findings.posterior, task.recipe
    if posterior is None or task.teacher is None:
        return TeacherView()
    is_built_in = task.teacher.classifier is None
    saw_same_rows = is_built_in and task.data.teacher_features is None
    followed = followed_share(posterior, recipe.choices.relabel) if recipe.audits else 0
    return TeacherView(
        class_prior=posterior.class_prior if saw_same_rows else None,
        followed_share=float(followed),
        predicted=posterior.class_prior.argmax(axis=1).astype(np.int32),
    )


def _with_objective(
    recipe: Recipe, task: Task, findings: Findings, teacher: TeacherView
) -> Recipe:
    if recipe.choices.objective == "auto":
        objective, reason = _choose_objective(task, findings, teacher)
        recipe = recipe.settled(objective=objective).noted(objective=reason)
    if recipe.choices.objective == "likelihood":
        # These two only make up for a margin loss.
        if recipe.choices.focus and "focus" not in recipe.given:
            why = "the likelihood itself weighs the rows near the boundary most"
            recipe = recipe.without("focus", why)
        if recipe.choices.shrinkage and "shrinkage" not in recipe.given:
            why = "the likelihood has a penalty of its own"
            recipe = recipe.without("shrinkage", why)
    return recipe


def _choose_objective(
    task: Task, findings: Findings, teacher: TeacherView
) -> tuple[str, str]:
    """Return the loss and the reason, by the audit's view of overlap and wrong labels.

    Where classes overlap, the job is to state a risk, which the likelihood does. Where
    they lie well apart, a few prototypes cannot follow all their boundaries, and a
    margin loss spends them better. It is also bounded, and so suffers less from the
    wrong labels that an audit misses. With the offsets and scales of ``encode=True``,
    the likelihood outweighs both gains, unless there are many classes to keep apart
    and the prototypes cannot be typical cases.
    """
    data, recipe, posterior = task.data, task.recipe, findings.posterior
    are_few = len(data.classes) < MANY_CLASSES
    if posterior is None:
        return "likelihood", "the likelihood"
    if data.encoder and are_few:
        return "likelihood", "the likelihood, as there are few classes"
    if task.ties_prototypes(recipe.settled(objective="likelihood")):
        return "likelihood", "the likelihood, under which prototypes are typical cases"
    skill = posterior.errors_avoided()
    lie_apart = skill >= (_FEW_APART if are_few else _MANY_APART)
    if not teacher.followed_share:
        skill = posterior.errors_avoided(data.y)
        lie_apart = lie_apart and skill >= _APART_AS_LABELLED
    seen = f"the teacher avoids {skill:.0%} of the errors of guessing the commonest"
    if lie_apart:
        return "host", f"{notes.OWN_LOSS}, as the classes lie well apart: {seen}"
    is_corrected = recipe.audits and has_many_errors(posterior, recipe.choices.relabel)
    if is_corrected and not data.encoder:
        return "host", f"{notes.OWN_LOSS}, which suffers less from many wrong labels"
    return "likelihood", f"the likelihood, as the classes overlap: {seen}"


def _with_scales(recipe: Recipe, task: Task) -> Recipe:
    if recipe.choices.scales == "auto":
        is_likelihood = recipe.choices.objective == "likelihood"
        recipe = recipe.settled(scales="learned" if is_likelihood else "standard")
    if recipe.choices.scales == "learned":
        may_turn = task.ties_prototypes(recipe)
        curves = "two curves are" if may_turn else "a rising one is"
        note = f"{curves} learned for each numeric column"
        return recipe.noted(scales=note)
    return recipe


def _with_practice(recipe: Recipe, task: Task) -> Recipe:
    count = recipe.choices.practice
    if count == "auto":
        if recipe.choices.objective != "likelihood":
            return recipe.settled(practice=0)
        if not task.may_practise:
            return recipe.without("practice", "there are enough real rows")
        count = _USUAL_PRACTICE
        if task.own_teacher_marks:
            count = max(count, _TO_PASS_ON // len(task.data.y))
    if not count:
        return recipe
    note = f"{count:g} rows for each real row"
    if task.own_teacher_marks:
        note += ", which your classifier helps to mark"
    return recipe.settled(practice=float(count)).noted(practice=note)


def _warn_of_scales(recipe: Recipe, task: Task) -> None:
    """The likelihood takes its steps, and any gains, in each column's own unit."""
    data, settings = task.data, task.settings
    is_likelihood = recipe.choices.objective == "likelihood"
    if is_likelihood and settings.takes_gains:
        return
    step = None if is_likelihood and settings.has_points else settings.step_size
    warn_of_scales(data.X, task.given_labels, task.fences, data.feature_names, step)


def _with_labels(
    recipe: Recipe, task: Task, findings: Findings, teacher: TeacherView
) -> Ranking:
    """Add to the ranking what each row trains on, which depends on the loss."""
    data, y, relabel = task.data, task.given_labels, recipe.choices.relabel
    posterior = findings.posterior if recipe.audits else None
    ranking = findings.ranking
    if recipe.choices.objective == "likelihood":
        soft_labels = SoftLabels(data, y, findings.audit, teacher.followed_share)
        ranking = for_likelihood(posterior, soft_labels, relabel)
    elif posterior is not None:
        ranking = for_own_loss(posterior, y, relabel, recipe.cuts)
    if data.checked is not None:
        ranking = with_checks(ranking, y, data.renumber(data.checked, like=y))
    trained = ranking.labels_or(y)[ranking.kept]
    if empty := data.classes[np.setdiff1d(y, trained)].tolist():
        raise ValueError(
            f"By checked, every row labelled {listed(empty)} is of another class, so "
            "no row is left to learn that label from. Correct those rows in y."
        )
    source, scores = findings.ranking.source, findings.ranking.scores
    return replace(ranking, source=source, scores=scores)


def _with_pacing(
    recipe: Recipe, task: Task, findings: Findings, ranking: Ranking
) -> Recipe:
    """Leave out a pacing that nobody asked for, if the audit found next to nothing.

    Local matrices keep it. Started at k-means centres with all rows at once, each of
    them learns its own cluster by heart. So does a fit whose checks found errors beside
    a rare class. They correct few rows, but without pacing that class is found less.
    """
    audit, y = findings.audit, task.given_labels
    by_teacher = task.scorer.gives_class_scores and task.data.difficulty is None
    checks_found_errors = audit is not None and np.any(audit.checked & ~audit.verified)
    is_needed = task.settings.local_metric or (
        checks_found_errors and rare_class(y) is not None
    )
    is_optional = recipe.paces_only_noise and by_teacher and not is_needed
    if is_optional and is_nearly_clean(ranking, y):
        why = f"the audit cuts or corrects under {FEW_CHANGES:.0%} of the rows"
        return recipe.settled(start=1.0).noted(pacing=LEFT_OUT + why)
    return recipe.noted(pacing=notes.of_pacing(recipe))


def _with_focus(recipe: Recipe, findings: Findings) -> Recipe:
    """Keep the focus from chasing wrong labels that the audit could not judge."""
    is_open = recipe.choices.focus == "auto" and "focus" not in recipe.given
    if not (is_open and findings.judged_nothing):
        return recipe
    note = f"{notes.of_focus(FOCUS_WITHOUT_AUDIT)}, as no label could be judged"
    return recipe.settled(focus=FOCUS_WITHOUT_AUDIT).noted(focus=note)


def _weighed(
    task: Task,
    recipe: Recipe,
    ranking: Ranking,
    audit: Audit | None,
    teacher: TeacherView,
) -> Decisions:
    """Work out the rows' weights, which follow from all that has been decided."""
    data, given = task.data, task.given_labels
    y = ranking.labels_or(given)
    weight = data.weights if ranking.trust is None else data.weights * ranking.trust
    # Classes that a one-class model merges keep their own factors.
    classes = np.where(y == given, data.y, y)
    factors = class_factors(
        task.settings.class_weight, classes, weight * ranking.kept, len(data.classes)
    )
    weight, trusted = weight * factors[classes], None
    if recipe.choices.init == "trusted":
        is_outlier = outlying_rows(data.X, y, task.fences)
        trusted = weight * (_admitted_at_last(task, recipe, ranking) & ~is_outlier)
        recipe = recipe.noted(init=notes.of_trusted_start(task, is_outlier))
    return Decisions(
        recipe=recipe,
        ranking=ranking,
        weight=weight,
        class_factors=factors,
        trusted=trusted,
        audit=audit,
        teacher=teacher,
        soft_labels=SoftLabels(data, given, audit, teacher.followed_share),
    )


def _admitted_at_last(
    task: Task, recipe: Recipe, ranking: Ranking
) -> NDArray[np.bool_]:
    """Return the rows that will be in by the end, as far as is known at the start."""
    last_level = np.float32(recipe.span[1])
    is_open = task.ranks_by_pilot_fit or recipe.measure == "mean"
    if ranking.scores is None or is_open or last_level == 1:
        return ranking.kept
    y = ranking.labels_or(task.given_labels)
    line, _ = line_up(recipe, ranking.scores, ranking.kept, y, task.seed)
    is_admitted = np.zeros(len(y), bool)
    is_admitted[line.rows[: line.admitted(last_level)]] = True
    return is_admitted
