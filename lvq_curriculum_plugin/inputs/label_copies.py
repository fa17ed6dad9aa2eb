"""Find a column that repeats the label, such as a code for the same outcome."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.samples import stratified_rows
from ..common.tables import listed
from ..errors import warn
from .teacher_features import Numbers

_LEAST_ROWS = 30
_LEAST_ROWS_A_VALUE = 5
_MOST_VALUES_A_CLASS = 3
"""A code may be finer than the label, but one with more values is a measurement."""

_LEAST_RECALL = 0.98
"""A copy gives the label of this share of a class's rows, on average."""

_ROWS_TO_GLANCE_AT = 200
_ROWS_TO_CONFIRM_ON = 4000
_MOST_CLASHES = 0.1
"""At a glance, so many neighbours with the same value may differ in their label."""


def warn_of_label_copies(numbers: Numbers, y: NDArray[Any]) -> None:
    """Name the columns from which the label can be read off."""
    if len(y) < _LEAST_ROWS:
        return
    rows = _rows_of_each_class(y, _ROWS_TO_CONFIRM_ON)
    few = rows[_rows_of_each_class(y[rows], _ROWS_TO_GLANCE_AT)]
    candidates = _candidates(_by_column(numbers, few), y[few])
    if not len(candidates):
        return
    values, y = _by_column(numbers, rows), y[rows]
    owners = np.unique(numbers.owners)
    # Among a few distinct rows, any column tells the label.
    n_rows, n_classes = len(np.unique(values.sum(axis=1))), len(np.unique(y))
    most_values = np.clip(
        n_rows / _LEAST_ROWS_A_VALUE, n_classes, _MOST_VALUES_A_CLASS * n_classes
    )
    copies = [
        numbers.names[owners[i]]
        for i in candidates
        if _repeats(values[:, i], y, most_values)
    ]
    if copies:
        warn(
            f"The columns {listed(copies)} repeat the label: their value alone tells "
            "it on nearly every row. If they were made from the label, or are known "
            "only afterwards, drop them. They hide the wrong labels, and a model "
            "learns nothing else."
        )


def _rows_of_each_class(y: NDArray[Any], total: int) -> NDArray[np.intp]:
    """They are shuffled, or a table that is sorted by class would show no clashes."""
    rows = stratified_rows(y, max(total // (y.max() + 1), 2))
    return np.random.default_rng(0).permutation(rows)


def _by_column(numbers: Numbers, rows: NDArray[np.intp]) -> NDArray[Any]:
    """A category has several features, whose random sum tells its values apart."""
    weights = np.random.default_rng(0).uniform(1, 2, len(numbers.owners))
    _, first_features = np.unique(numbers.owners, return_index=True)
    return np.add.reduceat(numbers.rows[rows] * weights, first_features, axis=1)


def _candidates(values: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """Look at all columns at once, for few values that each go with one label."""
    order = np.argsort(values, axis=0, kind="stable")
    same_value = np.diff(np.take_along_axis(values, order, axis=0), axis=0) == 0
    clashes = same_value & (np.diff(y[order], axis=0) != 0)
    n_values = len(y) - same_value.sum(axis=0)
    has_few_values = n_values <= _MOST_VALUES_A_CLASS * (y.max() + 1)
    return np.flatnonzero(has_few_values & (clashes.mean(axis=0) <= _MOST_CLASHES))


def _repeats(values: NDArray[Any], y: NDArray[Any], most_values: float) -> bool:
    """Tell whether each value's commonest label is right for nearly all rows."""
    distinct, codes = np.unique(values, return_inverse=True)
    classes, y = np.unique(y, return_inverse=True)
    if len(distinct) > most_values:
        return False
    shares = np.zeros((len(distinct), len(classes)))
    np.add.at(shares, (codes, y), 1 / np.bincount(y)[y])
    return bool(shares.max(axis=1).sum() / len(classes) >= _LEAST_RECALL)
