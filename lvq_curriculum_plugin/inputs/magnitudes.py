"""Values that are too large, or too close together, for float32."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.rows import map_rows
from ..common.samples import subsample
from ..common.shards import ShardedRows
from ..common.tables import listed, take
from ..errors import warn

_LARGEST = 1e18
_LEAST_LEVELS = 100
"""A column should span this many of the smallest steps that its numbers can take."""

SCALE_FIRST = "Scale the columns first: make_pipeline(StandardScaler(), classifier)."


def check_size(
    X: NDArray[Any], names: Any, among: NDArray[np.bool_] | None = None
) -> None:
    """Refuse values so large that float32 cannot hold a squared distance.

    ``among`` is a mask of the rows that count, if not all do.
    """
    if among is not None and not among.all():
        X = X * among[:, None]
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
    rows = np.flatnonzero(~is_sound)
    if len(rows):
        raise ValueError(
            f"{name} has NaN, infinite values or values too large to square in the "
            f"rows {listed(rows.tolist())}, of the processes "
            f"{np.unique(X.process_of(rows)).tolist()}."
        )
    return X


def warn_of_lost_digits(given: Any, X: NDArray[np.float32], names: Any) -> None:
    """Name the columns whose offset leaves float32 too few digits for their values."""
    rows = subsample(np.arange(len(X)))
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
            f"computes, rounds their differences away. {SCALE_FIRST}"
        )
