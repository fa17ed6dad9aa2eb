"""Which rows must not vouch for each other: copies, and the rows of one group."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.rows import fill_rows

_CELLS_AT_ONCE = 2**20

Masks = tuple[NDArray[np.bool_], NDArray[np.bool_]]
"""The rows to train on, and the rows to test on."""


@dataclass(frozen=True)
class Partition:
    """Numbers from 0 that rows share.

    They follow from what the rows hold, and not from where they stand. So a random
    choice that is made by these numbers is the same for a shuffled table.

    Attributes:
        copy: Shared by rows with equal features, whatever their labels.
        group: Shared by the rows of one of the user's groups; else ``copy``.
    """

    copy: NDArray[Any]
    group: NDArray[Any]

    @classmethod
    def of(cls, X: NDArray[Any], groups: NDArray[Any] | None = None) -> Self:
        """Find the copies among the rows, and number them and the groups."""
        fingerprints, projections = _summaries(X)
        _, first, distinct = np.unique(
            fingerprints, return_index=True, return_inverse=True
        )
        copy = ranks(projections[first])[distinct]
        return cls(copy, copy if groups is None else by_content(groups, copy))

    @property
    def grouped(self) -> bool:
        """Whether the user gave groups."""
        return self.group is not self.copy

    @property
    def users_groups(self) -> NDArray[Any] | None:
        """The groups, if the user gave any."""
        return self.group if self.grouped else None

    def folds(self, y: NDArray[Any], count: int, seed: int) -> NDArray[Any]:
        """Deal the groups of each class round the folds; return each row's fold."""
        label = self.group_labels(y)
        shuffled = np.random.default_rng(seed).permutation(len(label))
        order = shuffled[np.argsort(label[shuffled], kind="stable")]
        fold = np.empty_like(label)
        fold[order] = np.arange(len(label)) % count
        return fold[self.group]

    def splits(
        self, y: NDArray[Any], count: int, seed: int, weight: ArrayLike = 1
    ) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Return the rows to train on and the rows to test on, for each fold.

        A class that would be held out whole, or keep only rows of no ``weight``, is
        trained on as well. Its rows are then on both sides of the split.
        """
        return [
            (with_every_class(train, y, weight), np.flatnonzero(test))
            for train, test in self.fold_masks(y, count, seed)
        ]

    def fold_masks(self, y: NDArray[Any], count: int, seed: int) -> list[Masks]:
        """Return the same as masks, in which a class may have no row to train on."""
        fold = self.folds(y, count, seed)
        return [(self.apart_from(fold == k), fold == k) for k in np.unique(fold)]

    def group_labels(self, y: NDArray[Any]) -> NDArray[Any]:
        """Return each group's rarest label, with the classes numbered by size."""
        by_size = by_content(y, self.copy)
        label = np.full(self.group.max() + 1, by_size.max())
        np.minimum.at(label, self.group, by_size)
        return label

    def shuffled(self, y: NDArray[Any], seed: int) -> NDArray[Any]:
        """Return all rows in a random order, any head of which is stratified."""
        place = ranks(by_content(y, self.copy), self.group, self.copy)
        ticket = np.random.default_rng(seed).permutation(len(y))[place]
        return np.lexsort((ticket, ranks_within(y, ticket) / np.bincount(y)[y]))

    def apart_from(self, held: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return the rows that may teach about some whole groups."""
        return np.bincount(self.copy, held)[self.copy] == 0

    def alone(self, y: NDArray[Any]) -> NDArray[np.bool_]:
        """Return the rows of classes that lie wholly within one group or one copy."""
        lone = np.zeros(y.max() + 1, bool)
        for ids in self.copy, self.group:
            some = np.zeros(len(lone), int)
            some[y] = ids
            lone |= np.bincount(y, ids != some[y]) == 0
        return lone[y]


def with_every_class(
    train: NDArray[np.bool_], y: NDArray[Any], weight: ArrayLike
) -> NDArray[np.intp]:
    """Return the rows of a mask, and all those of a class that has no weight in it."""
    return np.flatnonzero(train | (np.bincount(y, np.multiply(train, weight))[y] == 0))


def ranks(*keys: NDArray[Any]) -> NDArray[Any]:
    """Return each entry's place when sorted by the keys, of which the last leads."""
    order = np.lexsort(keys)
    place = np.empty(len(order), int)
    place[order] = np.arange(len(order))
    return place


def ranks_within(sets: NDArray[Any], *keys: NDArray[Any]) -> NDArray[Any]:
    """Return the same place among only the entries that share a number in ``sets``."""
    sizes = np.bincount(sets)
    return ranks(*keys, sets) - (np.cumsum(sizes) - sizes)[sets]


def by_content(names: NDArray[Any], copy: NDArray[Any]) -> NDArray[Any]:
    """Number some classes or groups by their sizes and rows, whatever their names."""
    codes = np.unique(names, return_inverse=True)[1]
    contents = np.bincount(codes, np.sqrt(copy + 1.0)).round(6)
    return ranks(contents, np.bincount(codes))[codes]


def _summaries(X: NDArray[Any]) -> tuple[NDArray[np.uint64], NDArray[Any]]:
    """Return two numbers a row, without the copy of ``X`` that sorting it would take.

    The first is a hash, which tells copies. The second is a random projection, which
    puts the rows in an order that no column's unit or offset changes.
    """
    rng, lowest = np.random.default_rng(0), X.min(axis=0).astype(float)
    factors = rng.integers(2**64, size=X.shape[1], dtype=np.uint64)
    extent = X.max(axis=0) - lowest
    direction = rng.normal(size=X.shape[1]) / np.where(extent > 0, extent, 1)

    def summarise(rows: NDArray[Any], _: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        values = np.add(rows, 0.0, dtype=float)  # Adding 0 turns −0 into 0.
        bits = values.view(np.uint64)
        hashes = (bits ^ bits >> np.uint64(32)) @ factors
        return hashes, np.einsum("nd,d->n", values - lowest, direction)

    found = np.zeros(len(X), np.uint64), np.zeros(len(X))
    fill_rows(found, summarise, X, at_once=max(1, _CELLS_AT_ONCE // X.shape[1]))
    return found
