"""A ranking: which rows train, on which labels, and in what order they enter."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from . import orders, queue
from .recipe import Recipe

FEW_CHANGES = 0.01


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """How the rows are ranked.

    Attributes:
        source: As in ``Pacing``.
        kept: False for rows that are never admitted.
        scores: The fixed difficulties, if any.
        labels: The labels to train on, if any differ from those given.
        trust: How much each of those counts, if not all in full.
    """

    source: str = "fixed"
    kept: NDArray[np.bool_]
    scores: NDArray[Any] | None = None
    labels: NDArray[Any] | None = None
    trust: NDArray[Any] | None = None

    def labels_or(self, given: NDArray[Any]) -> NDArray[Any]:
        """Return the labels to train on, which may be the given ones."""
        return given if self.labels is None else self.labels

    def take(self, rows: NDArray[Any]) -> "Ranking":
        """Return the ranking of some rows."""
        whole = self.kept, self.scores, self.labels, self.trust
        kept, scores, labels, trust = jax.tree.map(lambda values: values[rows], whole)
        return replace(self, kept=kept, scores=scores, labels=labels, trust=trust)


def is_nearly_clean(ranking: Ranking, y: NDArray[Any]) -> bool:
    """Tell whether so few rows are cut or corrected that pacing would only cost."""
    return bool(np.mean(~ranking.kept | (ranking.labels_or(y) != y)) < FEW_CHANGES)


def line_up(
    recipe: Recipe,
    scores: NDArray[Any],
    kept: NDArray[Any],
    y: NDArray[Any],
    seed: int,
    key: Array | None = None,
) -> tuple[queue.Queue, NDArray[Any]]:
    """Return the queue of the kept rows, and the values that it is sorted by.

    ``seed`` breaks ties, and also serves the order unless that is given a ``key``.
    """
    (rows,) = np.nonzero(kept)
    ranked = scores[rows]
    if recipe.order is not orders.easy_first:
        key = jax.random.key(seed) if key is None else key
        ranked = np.asarray(recipe.order(ranked, key=key))
    if recipe.measure == "absolute":
        line = queue.by_threshold(ranked)
    else:
        line = queue.by_share(ranked, y[rows] if recipe.balanced else None, seed)
    return queue.Queue(rows[line.rows], line.needs), ranked[line.rows]
