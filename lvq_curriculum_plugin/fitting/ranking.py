"""Score the rows before training, and decide which of them to keep."""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter
from ..registry import label
from ..scoring.scorers import Current, PlainFit, Scorer
from ..scoring.suspects import Opinion
from ..scoring.teacher import Teacher
from ..strategies.recipe import Recipe
from ..training.timetable import Ranking, line_up
from .inputs import Inputs


def rank(
    recipe: Recipe,
    scorer: Scorer,
    adapter: Adapter,
    inputs: Inputs,
    y: NDArray[Any],
    seed: int,
) -> tuple[Ranking, Opinion | None]:
    """Return the ranking, and the teacher's opinion if one was asked.

    A ``PlainFit`` needs the started model, so its scores are left for later.
    """
    scores, opinion, kept = inputs.difficulty, None, np.ones(len(y), bool)
    if recipe.cuts or (isinstance(scorer, Teacher) and scores is None):
        teacher = scorer if isinstance(scorer, Teacher) else Teacher()
        features = _features(teacher, inputs)
        opinion = teacher.opinion(features, y, inputs.classes, seed, inputs.X)
        kept = opinion.kept(y, seed) if recipe.cuts else kept
        scores = opinion.difficulty if scores is None and teacher is scorer else scores
    if scores is None and isinstance(scorer, Current):
        return Ranking(scorer.source, kept), opinion
    if scores is None and not isinstance(scorer, PlainFit):
        found = scorer(adapter.copy().model, inputs.X, y, key=jax.random.key(seed))
        scores = check_scores(found, len(y), label(recipe.choices.difficulty))
    return Ranking("fixed", kept, scores), opinion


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
    scores = np.asarray(scores, float)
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
