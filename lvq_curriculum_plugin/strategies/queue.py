"""A fixed ranking as a queue: the rows admitted at any step are its head."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Queue:
    """Rows in order of admission.

    Attributes:
        rows: Their indices.
        needs: For each, the share or threshold at which it is admitted.
    """

    rows: NDArray[Any]
    needs: NDArray[Any]

    def admitted(self, levels: Any) -> NDArray[np.int32]:
        """Return how many rows are in at each share or threshold."""
        return np.searchsorted(self.needs, levels, side="right").astype(np.int32)


def by_share(scores: NDArray[Any], groups: NDArray[Any] | None, seed: Any) -> Queue:
    """Queue rows so that share f admits each group's ⌊f · size⌋ + 1 lowest.

    Equal scores go in random order, so the share holds however many tie.
    """
    if groups is None:
        groups = np.zeros(len(scores), int)
    shuffled = np.random.default_rng(seed).permutation(len(scores))
    rows = shuffled[np.lexsort((scores[shuffled], groups[shuffled]))]
    sizes = np.bincount(groups)
    rank = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    needs = (rank / np.repeat(sizes, sizes)).astype(np.float32)
    merged = np.argsort(needs, kind="stable")
    return Queue(rows[merged], needs[merged])


def by_threshold(scores: NDArray[Any]) -> Queue:
    """Queue rows so that threshold λ admits those that score λ or less."""
    scores = scores.astype(np.float32)  # As the thresholds are, so that 0.7 ≤ 0.7.
    rows = np.argsort(scores, kind="stable")
    return Queue(rows, scores[rows])
