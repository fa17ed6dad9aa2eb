"""Score the rows before training, and decide which of them to keep."""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter
from ..auditing.judgement import Judgement
from ..auditing.scorer import Scorer
from ..auditing.teacher import Teacher
from ..plugins.registry import label
from ..strategies.recipe import Recipe
from ..training.timetable import Ranking, line_up
from .inputs import Inputs
from .scorers import teacher_for


def rank(
    recipe: Recipe,
    scorer: Scorer,
    adapter: Adapter,
    inputs: Inputs,
    y: NDArray[Any],
    seed: int,
) -> tuple[Ranking, Judgement | None]:
    """Return the ranking, and the teacher's judgement if one was asked.

    A scorer that needs the model's first parameters is left for later.
    """
    scores, judgement, kept = inputs.difficulty, None, np.ones(len(y), bool)
    features = inputs.X
    if teacher := teacher_for(recipe, scorer, scores is not None):
        seen = _features(teacher, inputs)
        judgement = teacher.opinion(seen, y, inputs.classes, seed, inputs.X)
        kept = judgement.kept(y, seed) if recipe.cuts else kept
        features = seen if teacher is scorer else features
    if scores is None and scorer.needs == "rows":
        model, key = adapter.copy().model, jax.random.key(seed)
        found = scorer.ranking(model, features, y, key, judgement)
        scores = check_scores(found, len(y), label(recipe.choices.difficulty))
    return Ranking(
        scorer.source if scores is None else "fixed", kept, scores
    ), judgement


def _features(teacher: Teacher, inputs: Inputs) -> Any:
    if inputs.teacher_features is not None:
        return inputs.teacher_features
    if teacher.classifier is None or inputs.table is None:
        return inputs.X
    return inputs.table.astype("float32")  # A pipeline may pick columns by name.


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
