"""Which labels to doubt, and which rows to leave out for it."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...strategies.queue import by_share

ALWAYS_KEPT = np.float32(0.3)
_WIDE_GAP = 0.5


class Opinion(NamedTuple):
    """What a classifier thinks of each row's label.

    Attributes:
        difficulty: The best other class's score minus the labelled class's.
        top: The class it prefers.
        sure: Whether it prefers that class enough to call the label wrong.
    """

    difficulty: NDArray[Any]
    top: NDArray[Any]
    sure: NDArray[Any]

    @classmethod
    def from_scores(cls, scores: NDArray[Any], y: NDArray[Any]) -> Self:
        """Read class scores of shape (n, K)."""
        own = scores[np.arange(len(y)), y]
        others = np.where(np.arange(scores.shape[1]) == y[:, None], -np.inf, scores)
        difficulty = (others.max(axis=1) - own).astype(np.float32)
        top, (second, best) = scores.argmax(axis=1), np.partition(scores, -2)[:, -2:].T
        return cls(difficulty, top, _sure(y, top, difficulty, own, best, best - second))

    def kept(self, y: NDArray[Any], seed: int) -> NDArray[np.bool_]:
        """Return the rows to train on. Each class's easiest 30% always stay."""
        line = by_share(self.difficulty, y, seed)
        kept = ~self.sure
        kept[line.rows[line.needs < ALWAYS_KEPT]] = True
        return kept


Judgement = Opinion  # The name in pickles of format 2.


def _sure(
    y: NDArray[Any],
    top: NDArray[Any],
    difficulty: NDArray[Any],
    own: NDArray[Any],
    best: NDArray[Any],
    lead: NDArray[Any],
) -> NDArray[np.bool_]:
    """Call a disputed label wrong on any of three grounds.

    The preferred class scores as high as it does, on average, on its own rows. Or
    it beats the label by a wide gap. Or the row is among as many of the hardest as
    there seem to be wrong labels: where ``lead`` over the runner-up is large,
    classes do not overlap, so the share of disputes there estimates the noise.
    """
    disputed, size = (top != y) & (difficulty > 0), max(y.max(), top.max()) + 1
    typical = np.bincount(y, own, size) / np.maximum(np.bincount(y, None, size), 1)
    noise = disputed[lead >= np.median(lead)].mean()
    hardest = difficulty > np.quantile(difficulty, 1 - noise)
    return disputed & ((best >= typical[top]) | (difficulty >= _WIDE_GAP) | hardest)
