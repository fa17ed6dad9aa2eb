"""Rows and columns whose scale would defeat a model of distances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.outliers import Fences
from ..common.rows import fill_rows, map_rows
from ..common.samples import subsample
from ..common.tables import listed
from ..errors import warn
from ..inputs.magnitudes import SCALE_FIRST

_ROWS_AT_ONCE = 2**14
_TIMES_AS_FAR = 5
"""An outlier lies this many times as far from its class's centre as is typical."""

_WIDE_SHARE = 0.99
"""The wide columns are the fewest that make up this share of the variance."""

_STEPS_ACROSS = 3
"""The widest column should span this many steps of the optimizer."""


def outlying_rows(
    X: NDArray[Any], y: NDArray[Any], fences: Fences
) -> NDArray[np.bool_]:
    """Return the rows that a typo or a fill value has put far from their class."""
    is_outlier = map_rows(fences.breached, X, at_once=_ROWS_AT_ONCE)
    centres, typical = np.zeros((y.max() + 1, X.shape[1])), np.zeros(y.max() + 1)
    for label in np.unique(y[is_outlier]):
        usual = X[subsample(np.flatnonzero(y == label))].astype(float)
        centres[label] = np.median(usual, axis=0)
        # A class that lies wholly outside, as faults and frauds may, has no outliers.
        typical[label] = np.median(np.linalg.norm(usual - centres[label], axis=1))

    def is_far(values: NDArray[Any], rows: NDArray[Any]) -> list[NDArray[np.bool_]]:
        distances = np.linalg.norm(values - centres[y[rows]], axis=1)
        return [distances > _TIMES_AS_FAR * typical[y[rows]]]

    fill_rows([is_outlier], is_far, X, np.flatnonzero(is_outlier))
    return is_outlier


def warn_of_scales(
    X: NDArray[Any], y: NDArray[Any], fences: Fences, names: Any, step: float | None
) -> None:
    """Name columns that are tiny beside the step size, or that drown the rest."""
    X, y = subsample(X), subsample(y)
    # Single outliers are not the column's scale.
    X = np.where((fences.low > X) | (fences.high < X), np.median(X, axis=0), X)
    spread = X.std(axis=0, dtype=float) * (np.ptp(X, axis=0) > 0)
    order = np.argsort(-spread)[: np.count_nonzero(spread)]
    if not len(order):
        return

    def named(columns: NDArray[Any]) -> str:
        return listed([i if names is None else names[i] for i in columns.tolist()])

    widest = spread[order[0]]
    if step and widest < min(_STEPS_ACROSS * step, 0.5):
        warn(
            f"The columns {named(np.sort(order))} vary by {widest:.2g} at most, which "
            f"is tiny beside the learning rate of {step:g}: each step throws the "
            f"prototypes across the data. {SCALE_FIRST}"
        )
    shares = np.cumsum(spread[order] ** 2) / np.sum(spread**2)
    wide, narrow = np.split(order, [np.searchsorted(shares, _WIDE_SHARE) + 1])
    if not len(narrow):
        return
    signal_in_wide_columns = _most_telling(X[:, wide], y)
    signal_in_narrow_columns = _most_telling(X[:, narrow], y)
    # Many wide columns, as in an image, are suspect only if the rest tell far more.
    few_are_wide = len(wide) <= max(1, len(order) / 4)
    worth_a_warning = (
        signal_in_wide_columns / 2
        if few_are_wide
        else 2 * signal_in_wide_columns + 0.05
    )
    if signal_in_narrow_columns >= worth_a_warning:
        warn(
            f"The columns {named(wide)} make up 99% of every distance, and drown "
            f"{named(narrow)}. {SCALE_FIRST}"
        )


def _most_telling(X: NDArray[Any], y: NDArray[Any]) -> float:
    """Return the largest share of a column's variance that lies between classes."""
    X, labels = X - X.mean(axis=0, dtype=float), np.unique(y)
    between = sum(X[y == k].sum(axis=0) ** 2 / np.sum(y == k) for k in labels)
    by_chance = (2 * len(labels) + 4) / len(y)
    return max(np.max(between / np.sum(X**2, axis=0)) - by_chance, 0)
