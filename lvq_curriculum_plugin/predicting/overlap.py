"""Tell how far a table consists of the training rows, without keeping any of them.

Each training row sets one bit of a small Bloom filter, by its hash. About a fifth of
the bits end up set, so that a fifth of all other rows hit one too. Thus no single row
can be shown to have been there, while the share of a table that was can be estimated.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array
from scipy.special import bdtrc

from ..common.rows import map_rows

MOSTLY = 0.5
"""A table counts as the training table if more than this share of it is."""

_CELLS_AT_ONCE = 2**18
_BY_CHANCE = 1e-6
_TOLERATED = 0.05
"""So many rows of sound test data may equal a training row, beside the usual ones."""


def row_hashes(X: Any) -> NDArray[np.uint64]:
    """Return a number for each row of float32 features, which only its copies share."""
    factors = hash_array(np.arange(1, X.shape[1] + 1))

    def of_some(rows: NDArray[Any]) -> NDArray[np.uint64]:
        bits = np.add(rows, 0, dtype=np.float32).view(np.uint32)  # −0 becomes 0.
        return hash_array(np.einsum("nd,d->n", bits, factors))

    return map_rows(of_some, X, at_once=max(1, _CELLS_AT_ONCE // X.shape[1]))


class RowSketch(NamedTuple):
    """What is kept to know the training rows again.

    In a table of few distinct values, new rows equal old ones by chance. So only a row
    that occurs once sets a bit. Whatever a new row is, the chance that it equals such a
    one is at most about 1/e, and it is smaller if training had few repeats.

    Attributes:
        bits: The filter, packed into bytes.
        repeated_share: The share of the training rows that set no bit.
        checksum: The sum of all their hashes, which is the same in any order.
    """

    bits: NDArray[np.uint8]
    repeated_share: float
    checksum: NDArray[np.uint64]

    @classmethod
    def of(cls, hashes: NDArray[np.uint64], weights: NDArray[Any]) -> Self:
        """If all weights are whole numbers, they count as repeats."""
        distinct, copy = np.unique(hashes, return_inverse=True)
        counts = np.bincount(copy, None if np.any(weights % 1) else weights)
        single = distinct[counts == 1]
        is_set = np.zeros(8 * (len(single) // 2 + 1), bool)  # Four bits for each row.
        is_set[single % len(is_set)] = True
        repeated_share = float(1 - len(single) / counts.sum())
        return cls(np.packbits(is_set), repeated_share, hashes.sum(keepdims=True))

    def overlap(self, X: NDArray[np.float32]) -> float:
        """Estimate the share of training rows in a table; 0 if chance explains it."""
        hashes, is_set = row_hashes(X), np.unpackbits(self.bits)
        if hashes.sum() == self.checksum[0]:
            return 1.0
        hits, filled = is_set[np.unique(hashes) % len(is_set)], is_set.mean()
        usual_overlap = min(self.repeated_share, 1 / np.e) + _TOLERATED
        usual_hits = filled + (1 - filled) * usual_overlap
        if bdtrc(int(hits.sum()) - 1, len(hits), usual_hits) > _BY_CHANCE:
            return 0.0
        return float((hits.mean() - filled) / (1 - filled))
