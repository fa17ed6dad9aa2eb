"""A pandas index as plain values, which do not depend on the version of pandas."""

from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import warn

_STORABLE = str, int, float, bool, bytes, UUID, Decimal, date, datetime, time


def flatten_index(index: pd.Index | None, to_file: bool) -> dict[str, list[Any]] | None:
    """Return each level's values, dtype and name."""
    if index is None:
        return None
    levels = [index.get_level_values(i) for i in range(index.nlevels)]
    values, dtypes = zip(*(_flatten(level, to_file) for level in levels), strict=True)
    names = list(map(plain_name, index.names))
    return {"levels": list(values), "dtypes": list(dtypes), "names": names}


def rebuild_index(stored: dict[str, list[Any]] | None) -> pd.Index | None:
    """Undo ``flatten_index``."""
    if stored is None:
        return None
    levels = list(map(_level, stored["levels"], stored["dtypes"], stored["names"]))
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def _flatten(level: pd.Index, to_file: bool) -> tuple[NDArray[Any], str]:
    """Return plain values, and the dtype that makes the level of them."""
    if isinstance(level.dtype, np.dtype) and not level.dtype.hasobject:
        return np.array(level), str(level.dtype)

    # Periods and times with a zone come back from their text.
    as_text = np.fromiter(map(plain_name, level.astype(object)), object, len(level))
    as_text[level.isna()] = None
    as_they_are = [] if to_file else [np.fromiter(level, object, len(level))]
    for values in as_text, *as_they_are:
        with suppress(TypeError, ValueError):
            if _level(values, str(level.dtype), None).equals(level):
                return values, str(level.dtype)
    if as_they_are:
        return as_they_are[0], "object"
    if not _level(as_text, "object", None).dropna().equals(level.dropna()):
        warn(
            f"A file cannot hold an index of {type(level.dropna()[0]).__name__}, so "
            "it will come back as text. A pickle keeps it as it is."
        )
    return as_text, "object"


def _level(values: NDArray[Any], dtype: str, name: Any) -> pd.Index:
    if dtype == "date":  # Format 2 held dates as text.
        return pd.Index(pd.to_datetime(values).date, name=name)
    return pd.Index(values, values.dtype, name=name, tupleize_cols=False).astype(dtype)


def plain_name(value: Any) -> Any:
    """Return a name as a value that a file can hold."""
    if isinstance(value, tuple):
        return tuple(map(plain_name, value))
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or type(value) in _STORABLE else str(value)
