"""The values of a user's table, whichever library holds it."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from .matching import positions_in
from .tables import column_names, is_missing, listed, take


def values_of(
    X: Any, rows: NDArray[Any], index: Any, n_rows: int
) -> tuple[list[str], NDArray[Any]]:
    """Return the names of the columns, and some rows as objects: None where blank.

    ``rows`` are positions in an audited table, with whose index ``X`` is matched.
    """
    X = X.toarray() if issparse(X) else X
    positions = positions_in(index, n_rows, X, "X")
    in_x = np.full(n_rows + 1, -1)
    in_x[positions] = np.arange(len(X))
    if absent := np.flatnonzero(in_x[:-1] < 0).tolist():
        names = absent if index is None else index[absent].tolist()
        raise ValueError(
            f"X must be the audited table, but lacks the rows {listed(names)}."
        )
    return cells_of(X, in_x[rows])


def cells_of(X: Any, rows: NDArray[Any]) -> tuple[list[str], NDArray[Any]]:
    """Return the same as ``values_of``, for positions in ``X`` itself."""
    some = take(X, rows) if hasattr(X, "shape") else np.array(X, object)[rows]
    if hasattr(some, "iloc"):
        cells = some.to_numpy(object)
    elif nw.dependencies.is_into_dataframe(some):
        frame = nw.from_native(some, eager_only=True)
        columns = [np.fromiter(c.to_list(), object) for c in frame.iter_columns()]
        return frame.columns, _plain_cells(np.stack(columns, axis=1))
    else:
        cells = some.astype(object)
    cells = cells.reshape(len(rows), -1 if len(rows) else 0)
    return column_names(X, cells.shape[1]), _plain_cells(cells)


def _plain(value: Any) -> Any:
    if np.ndim(value) == 0 and is_missing(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    if (
        isinstance(value, float)
        and abs(value) < 2**24
        and value == float(np.float32(value))
    ):
        return float(str(np.float32(value)))  # 5.1 in float32 is not 5.099999905.
    return value


_plain_cells = np.frompyfunc(_plain, 1, 1)
