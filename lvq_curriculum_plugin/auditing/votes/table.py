"""The votes of several raters, as one entry for each vote that was given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_MOSTLY = 0.99
"""Labels that are among their rows' votes this often were made from those votes."""


@dataclass(frozen=True)
class Votes:
    """For each vote its row, its rater and the class that it is for.

    The labels are the votes of one more rater, the last. If they were made from the
    others' votes, they count only on rows that have no other.

    Attributes:
        shape: The numbers of rows, raters and classes.
    """

    row: NDArray[Any]
    rater: NDArray[Any]
    choice: NDArray[Any]
    shape: tuple[int, int, int]

    @classmethod
    def of(cls, table: NDArray[Any], y: NDArray[Any]) -> Self:
        """Read a table of codes with a column for each rater, and −1 for no vote."""
        has_votes = np.any(table >= 0, axis=1)
        among_votes = np.any(table == y[:, None], axis=1)
        is_derived = among_votes.sum() >= _MOSTLY * has_votes.sum()
        table = np.column_stack([table, np.where(has_votes & is_derived, -1, y)])
        row, rater = np.nonzero(table >= 0)
        return cls(row, rater, table[row, rater], (*table.shape, y.max() + 1))

    @cached_property
    def one_hot(self) -> NDArray[np.bool_]:
        """The choices, shape (votes, K)."""
        return self.choice[:, None] == np.arange(self.shape[2])

    @cached_property
    def shares(self) -> NDArray[Any]:
        """Each class's share of each row's votes."""
        counts = sum_by(self.row, self.one_hot, self.shape[0])
        return counts / counts.sum(axis=1, keepdims=True)


def sum_by(keys: NDArray[Any], values: NDArray[Any], n_keys: int) -> NDArray[Any]:
    """Add up the lines of ``values`` that have the same key."""
    entries = np.ones(len(keys)), (keys, np.arange(len(keys)))
    return csr_array(entries, (n_keys, len(keys))) @ values
