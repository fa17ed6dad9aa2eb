"""The user's rows and labels. A label's code is its position in ``classes_``."""

from collections.abc import Iterable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from .shards import ShardedRows

LONG_INTEGERS = "Int128", "UInt128"
"""The types of polars that NumPy lacks. ``read_csv`` gives them to long IDs."""


def encode(labels: Any, classes: NDArray[Any], name: str) -> NDArray[np.int32]:
    """Return the codes of some labels; ``name`` says where they came from."""
    codes = {label: code for code, label in enumerate(classes.tolist())}
    values = np.asarray(labels, object).ravel().tolist()
    unknown = list(dict.fromkeys(v for v in values if v not in codes))
    if unknown:
        raise ValueError(
            f"{name} has the labels {unknown[:10]}, which are not among the training "
            f"classes {classes.tolist()}."
        )
    return np.array([codes[value] for value in values], np.int32)


def count_rows(X: Any) -> int:
    """Return the length of a table, which may be sparse or a list; 0 if it has none."""
    if isinstance(X, Sequence):
        return len(X)
    shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
    return shape[0] if shape else 0


def as_readable(X: Any) -> Any:
    """Return a table in a form that narwhals and NumPy can read, if it is in none.

    Arrow's batch becomes a table, and polars' integers of 128 bits become text.
    """
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(X, arrow.RecordBatch):
        return arrow.Table.from_batches([X])
    if nw.dependencies.is_polars_dataframe(X):
        long = [name for name, kind in X.schema.items() if str(kind) in LONG_INTEGERS]
        return X.cast(dict.fromkeys(long, str)) if long else X
    return X


def take(data: Any, rows: NDArray[Any]) -> Any:
    """Select rows by position from a table, a sparse matrix or a list."""
    if isinstance(data, ShardedRows):
        return data[rows]
    if hasattr(data, "iloc"):
        return data.iloc[rows]
    if hasattr(data, "columns") and hasattr(data, "schema"):
        # polars and Arrow keep their names.
        return _safe_indexing(as_readable(data), rows)
    return (data.tocsr() if issparse(data) else np.asarray(data))[rows]


def is_missing(value: Any) -> bool:
    """Tell whether a value is None, NaN or NA."""
    # Only NaN differs from itself, and only pandas's NA cannot say.
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def finite(scores: NDArray[Any]) -> NDArray[Any]:
    """Return a model's scores, unless it could not score some row."""
    sound = np.isfinite(scores)
    if not sound.all():
        rows = np.unique(np.nonzero(~sound)[0]).tolist()
        raise ValueError(
            f"The model cannot score the rows {listed(rows)}: their values are too "
            "large to square in its metric, or lie outside its space."
        )
    return scores


def listed(items: Sequence[Any], most: int = 10) -> str:
    """Return the first few items, for a message."""
    return f"{list(items[:most])}{_and_more(len(items) - most)}"


def with_reasons(reasons: dict[str, str], most: int = 10) -> str:
    """Return the first few names, each with its reason, for a message."""
    parts = [f"{name!r} ({reason})" for name, reason in reasons.items()]
    return ", ".join(parts[:most]) + _and_more(len(parts) - most)


def _and_more(count: int) -> str:
    return f" and {count} more" if count > 0 else ""


def column_names(X: Any, count: int) -> list[str]:
    """Return a table's names for its columns; else x0, x1 and so on."""
    names = getattr(X, "column_names", None) if hasattr(X, "schema") else None  # Arrow
    names = getattr(X, "columns", None) if names is None else names
    return names_or_default(names, count)


def names_or_default(names: Iterable[object] | None, count: int) -> list[str]:
    """Return some names as text; if they are None, x0, x1 and so on."""
    return [f"x{i}" for i in range(count)] if names is None else list(map(str, names))


def names_of(X: Any) -> list[str]:
    """Return the names of the columns. A list of texts counts as one column."""
    if hasattr(X, "columns"):
        return column_names(X, 0)
    row_shape = X.shape[1:] if hasattr(X, "shape") else np.array(X[0], object).shape
    return column_names(X, int(np.prod(row_shape)))


def slots_by_class(codes: NDArray[Any], n_classes: int) -> NDArray[np.int32]:
    """Return a line for each class with its positions in ``codes``, padded with −1."""
    counts = np.bincount(codes, minlength=n_classes)
    slots = np.full((n_classes, counts.max()), -1, np.int32)
    slots[np.arange(counts.max()) < counts[:, None]] = np.argsort(codes, kind="stable")
    return slots
