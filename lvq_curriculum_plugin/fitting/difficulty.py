"""Score the rows before training, and decide on which labels to train."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter
from ..auditing.audit import Audit
from ..auditing.posterior import Posterior
from ..auditing.row_audit import audit_rows, features_for
from ..auditing.targets import (
    SoftLabels,
    followed_share,
    for_likelihood,
    for_own_loss,
    why_labels_stand,
    with_checks,
)
from ..auditing.teachers.scorer import Scorer, check_scores
from ..inputs.row_data import RowData
from ..inputs.teacher_features import Numbers
from ..plugins.registry import label
from ..strategies.ranking import Ranking, line_up
from ..strategies.recipe import Recipe
from .decisions import TeacherView
from .scorers import teacher_for


class Ranked(NamedTuple):
    """The ranking, and what a teacher found on the way to it, if one was asked.

    Attributes:
        posterior: That of the audit. A resumed fit has no need of it.
    """

    ranking: Ranking
    audit: Audit | None
    teacher: TeacherView
    posterior: Posterior | None = None

    def soft_labels(self, data: RowData, y: NDArray[Any]) -> SoftLabels:
        """Return the chances that the risks are to match."""
        return SoftLabels(data, y, self.audit, self.teacher.followed_share or 0.0)


def rank(
    recipe: Recipe,
    scorer: Scorer,
    adapter: Adapter,
    data: RowData,
    numbers: Numbers,
    seed: int,
    progress: bool | None,
) -> Ranked:
    """Audit and score the rows. A scorer that needs the model is left for later."""
    y, name = adapter.merge_labels(data.y), label(recipe.choices.difficulty)
    scores, audit, posterior, view = data.difficulty, None, None, TeacherView()
    teacher = teacher_for(recipe, scorer, scores is not None)
    if teacher:
        relabel = recipe.choices.relabel
        audit, posterior = audit_rows(
            data, numbers, teacher, y, seed, progress, relabel
        )
        saw_same_rows = teacher.classifier is None and data.teacher_features is None
        view = _view_of(posterior, recipe, saw_same_rows)
        if scores is None and scorer.ranks_by_audit:
            scores = check_scores(audit.difficulty[data.used], len(y), name)
    if scores is None and scorer.needs == "rows":
        X = data.X
        if scorer.gives_class_scores:
            X = features_for(teacher, data, numbers)
        scores = scorer(adapter.copy().model, X, y, key=jax.random.key(seed))
        scores = check_scores(scores, len(y), name)
    source = scorer.source if scores is None else "fixed"
    ranking = Ranking(source=source, kept=np.ones(len(y), bool), scores=scores)
    return Ranked(ranking, audit, view, posterior)


def with_labels(
    ranked: Ranked, recipe: Recipe, data: RowData, y: NDArray[Any]
) -> Ranked:
    """Add to the ranking what each row trains on, now that the loss is chosen."""
    posterior = ranked.posterior if recipe.audits else None
    labelled, relabel = ranked.ranking, recipe.choices.relabel
    if recipe.choices.objective == "likelihood":
        labelled = for_likelihood(posterior, ranked.soft_labels(data, y), relabel)
    elif posterior is not None:
        labelled = for_own_loss(posterior, y, relabel, recipe.cuts)
    if data.checked is not None:
        labelled = with_checks(labelled, y, data.renumber(data.checked, like=y))
    source, scores = ranked.ranking.source, ranked.ranking.scores
    return ranked._replace(ranking=replace(labelled, source=source, scores=scores))


def _view_of(posterior: Posterior, recipe: Recipe, saw_same_rows: bool) -> TeacherView:
    view = TeacherView(
        class_prior=posterior.class_prior if saw_same_rows else None,
        teacher_says=posterior.class_prior.argmax(axis=1).astype(np.int32),
    )
    if not recipe.audits:
        return view
    return replace(
        view,
        followed_share=followed_share(posterior, recipe.choices.relabel),
        why_labels_stand=why_labels_stand(posterior, recipe.choices.relabel),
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
