"""Score the rows before training, and decide on which labels to train."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter
from ..auditing.audit import Audit
from ..auditing.pipeline import examine
from ..auditing.posterior import Posterior
from ..auditing.publishing import AuditedTable, publish
from ..auditing.teachers.scorer import Scorer
from ..auditing.teachers.teacher import Teacher
from ..common.tables import column_names
from ..encoding.encoder import Encoder
from ..inputs.row_data import Inputs
from ..plugins.registry import label
from ..strategies.ranking import Ranking, line_up, ranking_from_targets
from ..strategies.recipe import Recipe
from .scorers import teacher_for


class Ranked(NamedTuple):
    """The ranking, and what a teacher found on the way to it.

    Attributes:
        attributes: The findings that the classifier keeps; empty if none was asked.
        posterior: That of the audit, if there is one.
        saw_same_rows: Whether it is the built-in teacher's, on the model's columns.
    """

    ranking: Ranking
    attributes: dict[str, Any]
    posterior: Posterior | None
    saw_same_rows: bool


def rank(
    recipe: Recipe,
    scorer: Scorer,
    adapter: Adapter,
    inputs: Inputs,
    y: NDArray[Any],
    seed: int,
    progress: bool | None,
) -> Ranked:
    """Rank the rows. A scorer that needs the first parameters is left for later."""
    posterior, saw_same_rows = None, False
    scores, features, found = inputs.difficulty, inputs.X, dict[str, Any]()
    ranking = Ranking(scorer.source, np.ones(len(y), bool))
    if teacher := teacher_for(recipe, scorer, scores is not None):
        seen = _features(teacher, inputs)
        features = seen if teacher is scorer else features
        audit, posterior = _audit(teacher, seen, inputs, y, seed, progress)
        found = {"audit_": audit}
        saw_same_rows = teacher.classifier is None and seen is inputs.X
        if recipe.audits:
            targets = audit.targets[inputs.used]
            ranking = ranking_from_targets(targets, recipe, ranking, y)
        if scores is None and scorer.ranks_by_audit:
            name = label(recipe.choices.difficulty)
            scores = check_scores(audit.difficulty[inputs.used], len(y), name)
    if scores is None and scorer.needs == "rows":
        scores = scorer(adapter.copy().model, features, y, key=jax.random.key(seed))
        scores = check_scores(scores, len(y), label(recipe.choices.difficulty))
    if scores is not None:
        ranking = replace(ranking, source="fixed", scores=scores)
    if inputs.checked is not None:
        ranking = _with_checks(ranking, y, inputs.as_in(y, inputs.checked))
    return Ranked(ranking, found, posterior, saw_same_rows)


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


def _audit(
    teacher: Teacher,
    seen: Any,
    inputs: Inputs,
    y: Any,
    seed: int,
    progress: bool | None,
) -> tuple[Audit, Posterior]:
    present = np.unique(y)
    encoder = inputs.encoder or Encoder.of_numbers(
        column_names(inputs.as_given, inputs.X.shape[1])
    )
    table = AuditedTable(
        X=inputs.X,
        classes=inputs.classes[present],
        labels=inputs.labels,
        index=inputs.index,
        used=inputs.used,
        raters=inputs.raters,
        as_given=inputs.as_given,
        names=encoder.names,
        owners=encoder.owners,
        left_out=encoder.left_out,
    )
    rows = teacher.comparable_rows(seen, inputs.X)
    evidence = inputs.evidence(rows, y)
    source = teacher.score_source(seen, table.classes, inputs.X)
    found = examine(evidence, source, seed, progress=progress)
    return publish(table, evidence, found), found.posterior


def _features(teacher: Teacher, inputs: Inputs) -> Any:
    if inputs.teacher_features is not None:
        return inputs.teacher_features
    if teacher.classifier is None or inputs.table is None:
        return inputs.X
    # A pipeline may pick columns by name.
    if hasattr(inputs.table, "iloc"):
        return inputs.table.astype("float32")
    return nw.from_native(inputs.table).select(nw.all().cast(nw.Float32)).to_native()


def check_scores(scores: Any, n_rows: int, name: str) -> NDArray[Any]:
    """Refuse what a scorer returned, unless it is one finite number a row."""
    if np.shape(scores) != (n_rows,):
        raise ValueError(
            f"The difficulty {name!r} returned shape {np.shape(scores)} for "
            f"{n_rows} rows."
        )
    scores = np.asarray(scores)
    scores = scores if scores.dtype == np.float32 else scores.astype(float)
    if not np.all(np.abs(scores) <= np.finfo(np.float32).max):
        raise ValueError(f"The difficulty {name!r} returned NaN or infinite scores.")
    return scores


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


FROM_AUDIT = "class_prior", "proven_noise", "teacher_says"

_BENEFIT_OF_DOUBT = 1.5
"""Noise counts as proven in full if its lowest likely rate is within this factor."""


def taken_from_audit(ranked: Ranked, recipe: Recipe) -> dict[str, Any]:
    """Return what the end of a fit needs of an audit, which a paused fit keeps.

    ``proven_noise`` is the share of the audit's corrections that it follows. Noise
    that may be overlap is not taken out, as that would make the chances too sure.
    ``teacher_says`` is the class that the teacher gives each row.
    """
    posterior = ranked.posterior
    if posterior is None:
        return dict.fromkeys(FROM_AUDIT)
    lowest, rate = posterior.likely_rates[0], float(posterior.probability.mean())
    return {
        "class_prior": posterior.class_prior if ranked.saw_same_rows else None,
        "proven_noise": proven_share(lowest, rate) if recipe.audits else None,
        "teacher_says": posterior.class_prior.argmax(axis=1).astype(np.int32),
    }


def proven_share(lowest_rate: float, rate: float) -> float:
    """Return the share of the estimated noise that is not just as well overlap."""
    return min(1.0, _BENEFIT_OF_DOUBT * lowest_rate / rate) if rate else 0.0
