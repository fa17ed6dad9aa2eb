"""The votes of several raters, as one entry for each vote that was given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_MOSTLY = 0.99
"""A rule by which labels could be made from votes must hold on this share of rows."""

_SELDOM = 0.25
_ENOUGH_TO_MISS = 10
"""Labels were picked from the votes if they are missing from them a quarter as often
as another rater's would be, on a table where that would happen at least ten times."""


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
        is_derived = _are_made_from(table[has_votes], y[has_votes])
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


def _are_made_from(table: NDArray[Any], y: NDArray[Any]) -> bool:
    """Tell whether labels are the votes' majority, one rater's, or picked among them.

    To be among the votes is not enough: with many raters, any label is.
    """
    is_given, is_label = table >= 0, table == y[:, None]
    n_votes, n_for_label = is_given.sum(axis=1), is_label.sum(axis=1)
    n_missing = np.sum(n_for_label == 0)
    if n_missing > (1 - _MOSTLY) * len(y):
        return False
    row, rater = np.nonzero(is_given)
    counts = csr_array((np.ones(len(row)), (row, table[row, rater])))
    is_majority = n_for_label == counts.max(axis=1).toarray().ravel()
    if max(is_majority.mean(), is_label.mean(axis=0).max()) >= _MOSTLY:
        return True
    agreement = n_for_label.sum() / n_votes.sum()
    expected = np.sum((1 - agreement) ** n_votes)
    return bool(expected >= _ENOUGH_TO_MISS and n_missing < _SELDOM * expected)


def sum_by(keys: NDArray[Any], values: NDArray[Any], n_keys: int) -> NDArray[Any]:
    """Add up the lines of ``values`` that have the same key."""
    entries = np.ones(len(keys)), (keys, np.arange(len(keys)))
    return csr_array(entries, (n_keys, len(keys))) @ values
