"""What sets containers apart: lazy frames, blanks that NumPy hides, and shards."""

from collections import Counter
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ..common.collectives import require_equal
from ..common.shards import spans_processes, whole
from ..common.tables import LONG_INTEGERS, column_names, listed


def refuse_lazy(values: Any, name: str) -> None:
    """Refuse a query that has yet to be run."""
    if nw.dependencies.is_polars_lazyframe(values):
        raise TypeError(
            f"{name} is a polars LazyFrame, which has no rows yet. Pass "
            f"{name}.collect()."
        )


def refuse_repeated_names(values: Any, name: str) -> None:
    """Refuse a table with columns that no output could tell apart."""
    counts = Counter(column_names(values, 0))
    if repeated := [column for column, count in counts.items() if count > 1]:
        raise ValueError(
            f"{name} has several columns called {listed(repeated)}. Give each a name "
            "of its own, or drop the copies."
        )


def with_blanks_shown(values: Any) -> Any:
    """Return Arrow's nulls and masked cells as None, in an array of objects.

    NumPy would put a real value in the place of a null category or a masked cell.
    Anything that has no such blank is returned as it is, unless NumPy lacks its type.
    """
    if nw.dependencies.is_polars_series(values) and str(values.dtype) in LONG_INTEGERS:
        return np.array(values.to_list())
    if np.ma.is_masked(values):
        return np.where(values.mask, np.array(None), values.data)
    if not _is_arrow(values):
        return values
    if not hasattr(values, "columns"):
        return _objects(values) if values.null_count else values
    if not any(column.null_count for column in values.columns):
        return values
    return np.stack([_objects(column) for column in values.columns], axis=1)


def columns_with_hidden_blanks(X: Any) -> list[str]:
    """Name the columns of a table in which ``with_blanks_shown`` would find any."""
    if np.ma.is_masked(X) and X.ndim == 2:
        has_blanks = X.mask.any(axis=0)
    elif _is_arrow(X) and hasattr(X, "columns"):
        has_blanks = [column.null_count > 0 for column in X.columns]
    else:
        return []
    return np.array(column_names(X, len(has_blanks)))[has_blanks].tolist()


def _is_arrow(values: Any) -> bool:
    return hasattr(values, "to_pylist")


def _objects(column: Any) -> NDArray[Any]:
    return np.fromiter(column.to_pylist(), object)


def gathered(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that have a value a row, each whole in every process."""
    require_equal(
        {f"whether {k} is sharded": spans_processes(v) for k, v in arguments.items()}
    )
    return {name: whole(values) for name, values in arguments.items()}


def refuse_sharded(arguments: dict[str, Any], reason: str) -> None:
    """Name the first argument that is spread over processes, but must not be."""
    for name, values in arguments.items():
        if any(map(spans_processes, values if isinstance(values, tuple) else [values])):
            raise ValueError(f"{name} is sharded over processes, but {reason}.")
