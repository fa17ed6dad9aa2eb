"""Which labels to doubt, and which rows to leave out for it."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..strategies.queue import by_share

_ALWAYS_KEPT = np.float32(0.3)


class Opinion(NamedTuple):
    """What a classifier thinks of each row's label.

    Attributes:
        difficulty: The best other class's score minus the labelled class's.
        top: The class it prefers.
        sure: Whether it prefers another class, with a score that is at least the
            mean score of the rows that carry that class's label.
    """

    difficulty: NDArray[Any]
    top: NDArray[Any]
    sure: NDArray[Any]

    @classmethod
    def from_scores(cls, scores: NDArray[Any], y: NDArray[Any]) -> Self:
        """Read class scores of shape (n, K)."""
        own = scores[np.arange(len(y)), y]
        others = np.where(np.arange(scores.shape[1]) == y[:, None], -np.inf, scores)
        top = scores.argmax(axis=1)
        sure = _sure(own, top, scores.max(axis=1), y)
        return cls((others.max(axis=1) - own).astype(np.float32), top, sure)

    @classmethod
    def from_margins(
        cls, own: NDArray[Any], top: NDArray[Any], best: NDArray[Any], y: NDArray[Any]
    ) -> Self:
        """Read a model's margins for the given labels and for its own."""
        return cls(own, top, _sure(-own, top, -best, y))

    def kept(self, y: NDArray[Any], seed: int) -> NDArray[np.bool_]:
        """Return the rows to train on. Each class's easiest 30% always stay."""
        line = by_share(self.difficulty, y, seed)
        kept = ~self.sure
        kept[line.rows[line.needs < _ALWAYS_KEPT]] = True
        return kept


def _sure(
    own: NDArray[Any], top: NDArray[Any], best: NDArray[Any], y: NDArray[Any]
) -> NDArray[np.bool_]:
    size = max(y.max(), top.max()) + 1
    typical = np.bincount(y, own, size) / np.maximum(np.bincount(y, None, size), 1)
    return (top != y) & (best > own) & (best >= typical[top])
