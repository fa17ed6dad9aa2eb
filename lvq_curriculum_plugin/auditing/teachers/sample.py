"""The rows that the built-in teacher learns from: distinct, scaled and not too many."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..evidence import Evidence
from ..partition import Partition
from ..standardiser import Standardiser

FOLDS = 5
_MOST_ROWS = 10_000
_SUBFOLDS = 20 * FOLDS
"""Groups are dealt into subfolds. A fold is every fifth, and a tree picks its own.

``Partition.splits`` would not do, as it lets a class that is held out whole teach.
"""


class TeacherRows:
    """A stratified sample in random order, in which a row's copies are one row.

    Attributes:
        rows: The scaled features. ``scaled`` scales other rows alike.
        targets: Each row's shares of the labels, shape (rows, K).
        subfold: Each row's subfold, and ``fold`` its fold.
        teaches: For each fold, the rows that may teach about it.
        groups: How many groups there are; None if each row may be left out alone.
        members: The rows of the table that the sample stands for.
        place: For each of those, its row in the sample.
        table_subfold: The subfold of every row of the table.
    """

    def __init__(self, X: NDArray[Any], evidence: Evidence, seed: int) -> None:
        y, partition = evidence.y, evidence.partition
        self.table_subfold = partition.folds(y, _SUBFOLDS, seed)
        # Copies in different subfolds stay apart, as each is scored without its groups.
        ids = partition.copy * _SUBFOLDS + self.table_subfold
        _, first, distinct = np.unique(ids, return_index=True, return_inverse=True)
        labels = Partition(partition.copy, distinct).group_labels(y)
        # The order picks the landmarks, which are not to vary with the seed.
        positions = np.arange(len(first))
        chosen = Partition(positions, positions).shuffled(labels, seed=0)[:_MOST_ROWS]
        place = np.full(len(first), -1)
        place[chosen] = np.arange(len(chosen))
        self.members = np.flatnonzero(place[distinct] >= 0)
        self.place = place[distinct[self.members]]
        shares = 1 / np.bincount(self.place)[self.place].astype(np.float32)
        self._means = csr_array((shares, (self.place, np.arange(len(shares)))))

        rows = first[chosen]
        self.scaled = Standardiser(X[rows])
        self.rows = self.scaled(X[rows])
        one_hot = np.eye(evidence.n_classes, dtype=np.float32)
        self.targets = self.pool(one_hot[y[self.members]])

        self.subfold = self.table_subfold[rows]
        self.n_subfolds = self.table_subfold.max() + 1
        self.fold = self.subfold % FOLDS
        copies = np.unique(partition.copy[rows], return_inverse=True)[1]
        self._partition = Partition(copies, self.subfold)
        folds = range(min(FOLDS, self.n_subfolds))
        self.teaches = np.array([self.apart_from(self.fold == k) for k in folds])
        n_groups = len(np.unique(partition.group[rows]))
        self.groups = n_groups if partition.grouped else None

    def head(self, n_rows: int) -> Self:
        """Return the first rows, for a trial of a regression on them."""
        first = copy.copy(self)
        first.rows, first.targets = self.rows[:n_rows], self.targets[:n_rows]
        first.fold, first.teaches = self.fold[:n_rows], self.teaches[:, :n_rows]
        return first

    def pool(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Average values of the members, for each row of the sample."""
        return self._means @ values.astype(np.float32)

    def apart_from(self, held: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return the rows that may teach about some whole subfolds."""
        return self._partition.apart_from(held)
