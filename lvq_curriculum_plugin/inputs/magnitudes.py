"""Cells and columns whose size would defeat a model of distances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.outliers import Fences, spaced
from ..common.rows import fill_rows, map_rows
from ..common.shards import ShardedRows
from ..common.tables import listed, take
from ..errors import warn

_LARGEST = 1e18
_STRAY = 5
_LEAST_LEVELS = 100
"""A column should span this many of the smallest steps that its numbers can take."""

_LOUD_SHARE, _STEPS_ACROSS = 0.99, 3
_REMEDY = "Scale the columns first: make_pipeline(StandardScaler(), classifier)."


def check_size(X: NDArray[Any], names: Any = None) -> None:
    """Refuse values so large that float32 cannot hold a squared distance."""
    limit = _LARGEST / X.shape[1] ** 0.5
    if max(X.max(), -X.min()) > limit:
        rows, columns = np.nonzero(np.abs(X) > limit)
        column = int(columns[0]) if names is None else names[columns[0]]
        raise ValueError(
            f"X has values too large to square, such as {X[rows[0], columns[0]]:.3g} "
            f"in column {column!r}, in the rows {listed(np.unique(rows).tolist())}. "
            "If that is a fill value for missing data, impute it."
        )


def checked_shards(X: ShardedRows, name: str) -> ShardedRows:
    """Refuse in every process what ``check_size`` and scikit-learn would."""
    limit = _LARGEST / X.shape[1] ** 0.5
    is_sound = map_rows(lambda rows: np.all(np.abs(rows) <= limit, axis=1), X)
    if len(rows := np.flatnonzero(~is_sound)):
        raise ValueError(
            f"{name} has NaN, infinite values or values too large to square in the "
            f"rows {listed(rows.tolist())}, of the processes "
            f"{np.unique(X.process_of(rows)).tolist()}."
        )
    return X


def warn_of_lost_digits(given: Any, X: NDArray[np.float32], names: Any) -> None:
    """Name the columns whose offset leaves float32 too few digits for their values."""
    rows = spaced(np.arange(len(X)))
    resolution = np.spacing(np.abs(X[rows]).max(axis=0))
    if not (np.ptp(X[rows], axis=0) < _LEAST_LEVELS * resolution).any():
        return
    exact = np.asarray(take(given, rows), float)
    extent = np.ptp(exact, axis=0)
    rounding = np.ptp(exact - X[rows], axis=0)
    is_real = extent > _LEAST_LEVELS * np.spacing(np.abs(exact).max(axis=0))
    if lost := np.flatnonzero(is_real & (_LEAST_LEVELS * rounding > extent)).tolist():
        warn(
            f"The columns {listed(lost if names is None else names[lost].tolist())} "
            "vary so little beside their size that float32, in which the model "
            f"computes, rounds their differences away. {_REMEDY}"
        )


def strays(X: NDArray[Any], y: NDArray[Any], fences: Fences) -> NDArray[np.bool_]:
    """Return the rows that a typo or a fill value has put far from their class."""
    found = map_rows(fences.breached, X)
    centres, typical = np.zeros((y.max() + 1, X.shape[1])), np.zeros(y.max() + 1)
    for label in np.unique(y[found]):
        usual = X[spaced(np.flatnonzero(y == label))].astype(float)
        centres[label] = np.median(usual, axis=0)
        # A class that lies wholly outside, as faults and frauds may, has no strays.
        typical[label] = np.median(np.linalg.norm(usual - centres[label], axis=1))

    def is_far(values: NDArray[Any], rows: NDArray[Any]) -> list[NDArray[np.bool_]]:
        distances = np.linalg.norm(values - centres[y[rows]], axis=1)
        return [distances > _STRAY * typical[y[rows]]]

    fill_rows([found], is_far, X, np.flatnonzero(found))
    return found


def warn_of_scales(
    X: NDArray[Any], y: NDArray[Any], fences: Fences, names: Any, step: float | None
) -> None:
    """Name columns that are tiny beside the step size, or that drown the rest."""
    X, y = spaced(X), spaced(y)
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
            f"prototypes across the data. {_REMEDY}"
        )
    shares = np.cumsum(spread[order] ** 2) / np.sum(spread**2)
    loud, quiet = np.split(order, [np.searchsorted(shares, _LOUD_SHARE) + 1])
    if not len(quiet):
        return
    heard, unheard = (_most_telling(X[:, part], y) for part in (loud, quiet))
    few = len(loud) <= max(1, len(order) / 4)
    if unheard >= (heard / 2 if few else 2 * heard + 0.05):
        warn(
            f"The columns {named(loud)} make up 99% of every distance, and drown "
            f"{named(quiet)}. {_REMEDY}"
        )


def _most_telling(X: NDArray[Any], y: NDArray[Any]) -> float:
    """Return the largest share of a column's variance that lies between classes."""
    X, labels = X - X.mean(axis=0, dtype=float), np.unique(y)
    between = sum(X[y == k].sum(axis=0) ** 2 / np.sum(y == k) for k in labels)
    by_chance = (2 * len(labels) + 4) / len(y)
    return max(np.max(between / np.sum(X**2, axis=0)) - by_chance, 0)
