"""Score the rows before training, and decide on which labels to train."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter
from ..auditing.audit import Audit
from ..auditing.posterior import MORE_LIKELY_THAN_NOT, Posterior
from ..auditing.row_audit import audit_rows, features_for
from ..auditing.teachers.scorer import Scorer, check_scores
from ..inputs.row_data import RowData
from ..inputs.teacher_features import Numbers
from ..plugins.registry import label
from ..strategies.ranking import Ranking, line_up, ranking_from_targets
from ..strategies.recipe import Recipe
from .decisions import TeacherView
from .overlap import weigh_unlikely_outcomes
from .scorers import teacher_for


class Ranked(NamedTuple):
    """The ranking, and what a teacher found on the way to it, if one was asked.

    Attributes:
        for_risks: The ranking for a likelihood, if that is another.
    """

    ranking: Ranking
    audit: Audit | None
    teacher: TeacherView
    for_risks: Ranking | None = None


def rank(
    recipe: Recipe,
    scorer: Scorer,
    adapter: Adapter,
    data: RowData,
    numbers: Numbers,
    seed: int,
    progress: bool | None,
) -> Ranked:
    """Rank the rows. A scorer that needs the model is left for later."""
    y, name = adapter.merge_labels(data.y), label(recipe.choices.difficulty)
    scores, audit, view = data.difficulty, None, TeacherView()
    for_risks = None
    ranking = Ranking(scorer.source, np.ones(len(y), bool))
    teacher = teacher_for(recipe, scorer, scores is not None)
    if teacher:
        audit, posterior = audit_rows(data, numbers, teacher, y, seed, progress)
        saw_same_rows = teacher.classifier is None and data.teacher_features is None
        view = _view_of(posterior, recipe, saw_same_rows)
        if recipe.audits:
            ranking = ranking_from_targets(audit.targets[data.used], recipe, ranking, y)
            for_risks = _for_risks(ranking, posterior, recipe, y)
            weights = adapter.settings().class_weight, data.sample_weight
            ranking = weigh_unlikely_outcomes(ranking, posterior, recipe, y, *weights)
        if scores is None and scorer.ranks_by_audit:
            scores = check_scores(audit.difficulty[data.used], len(y), name)
    if scores is None and scorer.needs == "rows":
        X = data.X
        if scorer.gives_class_scores:
            X = features_for(teacher, data, numbers)
        scores = scorer(adapter.copy().model, X, y, key=jax.random.key(seed))
        scores = check_scores(scores, len(y), name)

    def completed(ranking: Ranking) -> Ranking:
        if scores is not None:
            ranking = replace(ranking, source="fixed", scores=scores)
        if data.checked is not None:
            ranking = _with_checks(ranking, y, data.renumber(data.checked, like=y))
        return ranking

    return Ranked(completed(ranking), audit, view, for_risks and completed(for_risks))


def _for_risks(
    ranking: Ranking, posterior: Posterior, recipe: Recipe, y: NDArray[Any]
) -> Ranking:
    """A likelihood states risks, and without the unlikely outcomes it is too sure.

    So unless errors are proven, or the user has asked for the cut or the corrections,
    it takes those only for the suspects.
    """
    is_shown = posterior.errors_are_proven or posterior.runs_one_way
    if is_shown or {"end", "relabel"} & recipe.given:
        return ranking
    is_suspect = posterior.probability > MORE_LIKELY_THAN_NOT
    if not is_suspect.any():
        return Ranking(ranking.source, np.ones(len(y), bool))
    labels, trust = ranking.labels, ranking.trust
    return replace(
        ranking,
        kept=ranking.kept | ~is_suspect,
        labels=None if labels is None else np.where(is_suspect, labels, y),
        trust=None if trust is None else np.where(is_suspect, trust, 1),
    )


def _view_of(posterior: Posterior, recipe: Recipe, saw_same_rows: bool) -> TeacherView:
    return TeacherView(
        class_prior=posterior.class_prior if saw_same_rows else None,
        proven_noise=posterior.proven_share if recipe.audits else None,
        teacher_says=posterior.class_prior.argmax(axis=1).astype(np.int32),
    )


def _with_checks(ranking: Ranking, y: NDArray[Any], truth: NDArray[Any]) -> Ranking:
    """Under any strategy, a checked row counts in full for its true class."""
    is_checked = truth >= 0
    labels = y if ranking.labels is None else ranking.labels
    return replace(
        ranking,
        kept=ranking.kept | is_checked,
        labels=np.where(is_checked, truth, labels).astype(y.dtype),
        trust=np.where(
            is_checked, 1.0, 1.0 if ranking.trust is None else ranking.trust
        ),
    )


def trusted_rows(
    recipe: Recipe, ranking: Ranking, y: NDArray[Any], seed: int
) -> NDArray[np.bool_]:
    """Return the rows that will be in by the end, as far as that is known now."""
    if ranking.scores is None or recipe.measure == "mean" or recipe.span[1] == 1:
        return ranking.kept
    line, _ = line_up(recipe, ranking.scores, ranking.kept, y, seed)
    trusted = np.zeros(len(y), bool)
    trusted[line.rows[: line.admitted(np.float32(recipe.span[1]))]] = True
    return trusted
