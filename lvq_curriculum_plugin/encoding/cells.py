"""Read the columns of any table, and the numbers, dates or text in them."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from ..common.tables import column_names, listed

BLANKS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
"""The ways in which a missing value is written as text."""

_ISO_DATE = r"\d{4}-\d{2}-\d{2}(?:[ T].*)?"
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
_EPOCH, _SECOND = pd.Timestamp(0, tz="UTC", unit="s"), np.timedelta64(1, "s")

Cells = Any
"""One column: a NumPy array of any kind, or a ``pd.Categorical``."""


def read_columns(X: Any) -> tuple[list[str], list[Cells]]:
    """Return the names and the cells of the columns."""
    if issparse(X):
        raise TypeError("Sparse data was passed, but a dense table is required.")
    if hasattr(X, "columns") and not len(X):
        raise ValueError("X has no rows.")
    if hasattr(X, "iloc") and X.ndim == 2:
        return column_names(X, 0), [_of_pandas(column) for _, column in X.items()]
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        return frame.columns, list(map(_of_narwhals, frame.iter_columns()))
    table = np.asarray(X, None if hasattr(X, "__array__") else object)
    if table.ndim != 2 or not table.size:
        raise ValueError(
            f"X must be a table of rows and columns, and has the shape {table.shape}."
        )
    if np.ma.is_masked(X):
        table = np.where(X.mask, np.array(None), table)
    return column_names(X, table.shape[1]), list(table.T)


def _of_pandas(column: Any) -> Cells:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    is_plain = isinstance(column.dtype, np.dtype)
    return column.to_numpy(None if is_plain else object)


def _of_narwhals(column: Any) -> Cells:
    if column.dtype in (nw.Categorical, nw.Enum):
        return pd.Categorical(column.to_list())
    if column.dtype.is_float() or column.dtype.is_integer():
        return column.to_numpy()
    return np.fromiter(column.to_list(), object)


def as_text(cells: Cells) -> NDArray[Any]:
    """Return each cell as text, without stray spaces, and "" where it is blank."""
    codes, values = _distinct(cells)
    texts = [_text(value) for value in values]
    return np.array([*("" if t in BLANKS else t for t in texts), ""], object)[codes]


def _distinct(cells: Cells) -> tuple[NDArray[Any], Any]:
    try:
        return pd.factorize(cells)
    except TypeError:  # Lists and dicts.
        return pd.factorize(np.array(list(map(str, cells)), object))


def _text(value: Any) -> str:
    """A column of whole numbers turns to floats if it has a blank, so 3.0 is "3"."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value).strip()


def padded_spellings(cells: Cells) -> list[str]:
    """Return the texts that have spaces at either end."""
    values = _distinct(cells)[1]
    return sorted(v for v in values if isinstance(v, str) and v != v.strip())


def as_numbers(cells: Cells) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return floats, with NaN where there is none; and the texts that are no number."""
    if cells.dtype.kind in "biuf":
        return np.asarray(cells, float), np.zeros(0, object)
    codes, texts = pd.factorize(as_text(cells))
    spelt = pd.Series([_TRUTH_VALUES.get(text.lower(), text) for text in texts])
    numbers = pd.to_numeric(spelt, errors="coerce").to_numpy(float)[codes]
    return numbers, texts[codes][np.isnan(numbers) & (texts[codes] != "")]


def is_boolean(texts: Any) -> bool:
    """Tell whether some distinct texts all spell True or False."""
    return all(text.lower() in _TRUTH_VALUES for text in texts)


def as_seconds(cells: Cells) -> tuple[NDArray[Any], NDArray[Any]]:
    """The same as ``as_numbers``, for dates: they count from 1970, in UTC."""
    texts = pd.Series(as_text(cells), dtype=object)
    iso = texts.where(texts.str.fullmatch(_ISO_DATE))
    times = pd.to_datetime(iso, format="ISO8601", utc=True, errors="coerce")
    seconds = ((times - _EPOCH) / _SECOND).to_numpy(float, na_value=np.nan)
    return seconds, texts.to_numpy()[np.isnan(seconds) & (texts != "")]


def as_duration(cells: Cells) -> tuple[NDArray[Any], NDArray[Any]]:
    """The same, for lengths of time, in seconds."""
    texts = as_text(cells)
    seconds = np.asarray(pd.to_timedelta(cells, errors="coerce") / _SECOND, float)
    return seconds, texts[np.isnan(seconds) & (texts != "")]


def refuse_infinite(numbers: NDArray[Any], name: str) -> None:
    """An infinite value is neither a number to scale nor a blank."""
    if rows := np.flatnonzero(np.isinf(numbers)).tolist():
        raise ValueError(
            f"The column {name!r} contains infinity at the positions {listed(rows)}. "
            "Replace it by a number, or by NaN if the value is missing."
        )
