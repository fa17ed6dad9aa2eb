"""Which rows must not vouch for each other: copies, and the rows of one group."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches


@dataclass(frozen=True)
class Partition:
    """Numbers from 0 that rows share.

    Attributes:
        copy: Shared by rows with equal features, whatever their labels.
        group: Shared by the rows of one of the user's groups; else ``copy``.
    """

    copy: NDArray[Any]
    group: NDArray[Any]

    @classmethod
    def of(cls, X: NDArray[Any], groups: NDArray[Any] | None = None) -> Self:
        copy = _by_first_row(_fingerprints(X))
        return cls(copy, copy if groups is None else _by_first_row(groups))

    @property
    def grouped(self) -> bool:
        return self.group is not self.copy

    def folds(self, y: NDArray[Any], count: int, seed: Any) -> NDArray[Any]:
        """Deal the groups of each class round the folds; return each row's fold."""
        label = np.empty(self.group.max() + 1, int)
        rarest_last = np.argsort(-np.bincount(y)[y], kind="stable")
        label[self.group[rarest_last]] = y[rarest_last]
        shuffled = np.random.default_rng(seed).permutation(len(label))
        fold = np.empty_like(label)
        order = shuffled[np.argsort(label[shuffled], kind="stable")]
        fold[order] = np.arange(len(label)) % count
        return fold[self.group]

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

    def evidence(self, residuals: NDArray[Any]) -> NDArray[Any]:
        """Return how much of an independent witness each row is.

        Copies share one vote. So do the rows of a group, as far as the teacher's
        errors on them go together: this is Kish's design effect.
        """
        weight = 1 / np.bincount(self.copy)[self.copy]
        sizes = np.bincount(self.group, weight)
        if not self.grouped or sizes.max() <= 1:
            return weight
        squares = np.einsum("nk,nk->n", residuals, residuals)
        sums = sum(np.bincount(self.group, weight * r) ** 2 for r in residuals.T)
        own, others = weight @ squares, np.maximum(sizes - 1, 0)[self.group]
        alike = (np.sum(sums) - own) / max((weight * others) @ squares, 1e-12)
        return weight / (1 + others * np.clip(alike, 0, 1))


def _fingerprints(X: NDArray[Any]) -> NDArray[np.uint64]:
    """Return 64 bits a row, without the copy of ``X`` that sorting its rows takes."""
    factors = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64)
    parts = []
    for rows in gen_batches(len(X), max(1, 2**20 // X.shape[1])):
        bits = np.add(X[rows], 0.0, dtype=float).view(np.uint64)
        parts.append((bits ^ bits >> np.uint64(32)) @ factors)
    return np.concatenate(parts)


def _by_first_row(values: NDArray[Any]) -> NDArray[Any]:
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]
