"""Tell one record that was repeated from several that happen to be alike.

Oversampling repeats a record with its label, and adds no evidence. In a table of few
distinct values, equal rows are different cases, and each label is evidence.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..common.rows import fill_rows
from ..common.samples import subsample
from .partition import Partition, by_content, ranks, ranks_within

_LIKELY_BY_CHANCE = 0.1
"""Equal rows are a coincidence if this many are expected from their values alone."""

_OFTEN_DIFFERING = 0.05
"""If this share of the sets of copies differ in label, each was labelled afresh."""

_MOST_REPEATS = 10
"""No record is taken to be repeated more than so many times as often as is usual."""


def number_records(
    X: NDArray[Any], y: NDArray[Any], partition: Partition
) -> NDArray[Any]:
    """Return numbers from 0, which rows share if they repeat one labelled record."""
    copy = partition.copy
    if copy.max() + 1 == len(copy):
        return copy
    if partition.grouped:
        return _number_pairs(copy, partition.group)
    first, sizes = _sets_of(copy)
    unexplained = _beyond_chance(X, copy)
    differing = np.bincount(copy, y != y[first][copy]) > 0
    if np.sum(differing & unexplained) >= _OFTEN_DIFFERING * unexplained.sum():
        return np.arange(len(y))

    sets_by_class = csr_array((np.ones(len(y), bool), (y, copy)))
    sizes_by_class = np.split(sizes[sets_by_class.indices], sets_by_class.indptr[1:-1])
    usual = np.array([np.median(own) for own in sizes_by_class])
    repeats = np.where((unexplained & ~differing)[copy], _MOST_REPEATS * usual[y], 1)
    within_set = ranks_within(copy, by_content(y, copy))
    return _number_pairs(copy, (within_set // repeats).astype(int))


def number_cases(X: NDArray[Any], copy: NDArray[Any]) -> NDArray[Any]:
    """Return numbers from 0, which copies share unless they are a coincidence."""
    within_set = np.where(_beyond_chance(X, copy)[copy], 0, ranks(copy))
    return _number_pairs(copy, within_set)


def _sets_of(copy: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the first row of each set of copies, and the set's size."""
    sizes = np.bincount(copy)
    first = np.full(len(sizes), len(copy))
    np.minimum.at(first, copy, np.arange(len(copy)))
    return first, sizes


def _beyond_chance(X: NDArray[Any], copy: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell for each distinct row whether it has copies that are no coincidence."""
    first, sizes = _sets_of(copy)
    repeated = sizes > 1
    chance = np.zeros(len(X))
    columns = np.sort(X[subsample(first)].T)
    fill_rows([chance], lambda rows, _: [_chance_of(rows, columns)], X, first[repeated])
    repeated[repeated] = len(X) * chance[first[repeated]] < _LIKELY_BY_CHANCE
    return repeated


def _chance_of(rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[Any]:
    """Return the chance of drawing each row's values from their sorted columns."""
    chance = np.ones(len(rows))
    for values, column in zip(rows.T, columns, strict=True):
        equal = column.searchsorted(values, "right") - column.searchsorted(values)
        chance *= equal / len(column)
    return chance


def _number_pairs(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]
