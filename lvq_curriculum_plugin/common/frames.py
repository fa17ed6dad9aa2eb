"""The values of a user's table as plain Python objects, whichever library holds it."""

from collections.abc import Iterable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from .tables import column_names, is_missing, take


def names_of(X: Any) -> list[str]:
    """Return the names of the columns. A list of texts counts as one column."""
    if hasattr(X, "columns"):
        return column_names(X, 0)
    row_shape = X.shape[1:] if hasattr(X, "shape") else np.array(X[0], object).shape
    return column_names(X, int(np.prod(row_shape)))


def cells_of(
    X: Any, rows: NDArray[Any], columns: Sequence[int] | None = None
) -> tuple[list[str], NDArray[Any]]:
    """Return the names of some columns, and their cells as objects: None where blank.

    ``rows`` and ``columns`` are positions. By default all columns are returned.
    """
    names = names_of(X)
    columns = range(len(names)) if columns is None else columns
    cells = np.empty((len(rows), len(columns)), object)
    for place, values in enumerate(_columns(X, rows, columns) if len(rows) else ()):
        cells[:, place] = np.fromiter(map(_plain, values), object)
    return [names[column] for column in columns], cells


def _columns(X: Any, rows: NDArray[Any], columns: Sequence[int]) -> Iterable[Any]:
    """Yield each column's values. A float32 is still a float32 here."""
    if hasattr(X, "iloc"):
        some = X.iloc[rows].to_frame() if X.ndim == 1 else X.iloc[rows]
        return (_of_pandas(some.iloc[:, column]) for column in columns)
    if nw.dependencies.is_pyarrow_table(X):
        return (_of_arrow(X.column(column), rows) for column in columns)
    if nw.dependencies.is_into_dataframe(X):
        some = nw.from_native(X, eager_only=True)[rows]
        return (_of_narwhals(some[:, column]) for column in columns)
    some = take(X, rows) if hasattr(X, "shape") else np.array(X, object)[rows]
    some = (some.toarray() if issparse(some) else some).reshape(len(rows), -1)
    return (some[:, column] for column in columns)


def _of_pandas(column: Any) -> Any:
    values = np.asarray(column)
    is_narrow_float = values.dtype in (np.float16, np.float32)
    return values if is_narrow_float else column.to_numpy(object)


def _of_arrow(column: Any, rows: NDArray[Any]) -> Any:
    """Read cell by cell, since Arrow cannot ``take`` rows of its view types."""
    values = [column[row].as_py() for row in rows.tolist()]
    return np.array(values, np.float32) if column.type == "float32" else values


def _of_narwhals(column: Any) -> Any:
    if column.dtype == nw.Datetime:  # Python's own times have no nanoseconds.
        in_utc, zone = pd.DatetimeIndex(column.to_numpy()), column.dtype.time_zone
        return in_utc.tz_localize("UTC").tz_convert(zone) if zone else in_utc
    return column.to_numpy() if column.dtype == nw.Float32 else column.to_list()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    if is_missing(value):
        return None
    if isinstance(value, np.float16 | np.float32):
        return float(str(value))  # 5.1 in float32 is not 5.099999905.
    if isinstance(value, np.datetime64):  # With nanoseconds, its item is a number.
        return pd.Timestamp(value)
    if isinstance(value, np.timedelta64):
        return pd.Timedelta(value)
    return value.item() if isinstance(value, np.generic) else value
