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


@dataclass(frozen=True)
class Ranking:
    """How the rows are ranked.

    Attributes:
        source: As in ``Pacing``.
        kept: False for rows that are never admitted.
        scores: The fixed difficulties, if any.
        labels: The labels to train on, if any differ from those given.
        trust: How much each of those counts, if not all in full.
    """

    source: str
    kept: NDArray[np.bool_]
    scores: NDArray[Any] | None = None
    labels: NDArray[Any] | None = None
    trust: NDArray[Any] | None = None

    def take(self, rows: NDArray[Any]) -> "Ranking":
        """Return the ranking of some rows."""
        parts = self.kept, self.scores, self.labels, self.trust
        return Ranking(self.source, *jax.tree.map(lambda values: values[rows], parts))


def ranking_from_targets(
    targets: Any, recipe: Recipe, ranking: Ranking, y: Any
) -> Ranking:
    """Train each row on its likeliest class, by that class's lead over the next.

    Between two classes the margin for one is minus that for the other. So this is
    the sum of both terms, each weighed by its target, at the cost of one.
    """
    second, best = np.partition(targets, -2)[:, -2:].T
    labels, trust = np.unique(y)[targets.argmax(axis=1)], best - second
    if not recipe.choices.relabel:
        return replace(ranking, kept=(labels == y) & (trust > 0))
    kept = (trust > 0) | (not recipe.cuts)
    labels, trust = np.where(trust > 0, labels, y), np.where(trust > 0, trust, 1)
    return replace(ranking, kept=kept, labels=labels, trust=trust)


def is_nearly_clean(ranking: Ranking, y: NDArray[Any]) -> bool:
    """Tell whether so few rows are cut or corrected that pacing would only cost."""
    labels = y if ranking.labels is None else ranking.labels
    return bool(np.mean(~ranking.kept | (labels != y)) < FEW_CHANGES)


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
