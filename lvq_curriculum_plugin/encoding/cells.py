"""Read the columns of any table, and the distinct values in each."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from ..common.tables import as_readable, column_names, is_missing, listed, take

BLANKS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
"""The ways in which a missing value is written as text."""

PRINTED_BLANKS = ("None", "NaT")
"""How Python prints a missing value. These are blank unless they are a category."""

TRUTH_VALUES = {"true": 1.0, "false": 0.0}

_LEAST_CODE = 10**12
"""Whole numbers this long are not made floats for the sake of a blank among them."""

Cells = Any
"""One column: a NumPy array of any kind, pandas' text, or a ``pd.Categorical``."""


def read_columns(X: Any) -> tuple[list[str], list[Cells]]:
    """Return the names and the cells of the columns. A period counts as its start."""
    if issparse(X):
        raise TypeError("Sparse data was passed, but a dense table is required.")
    if hasattr(X, "columns") and not len(X):
        raise ValueError("X has no rows.")
    columns = [
        np.asarray(cells.to_timestamp()) if _has_periods(cells) else cells
        for cells in _unpack(as_readable(X))
    ]
    return column_names(X, len(columns)), columns


def values_at(X: Any, rows: NDArray[np.intp], columns: list[int]) -> NDArray[Any]:
    """Return the cells at some positions as plain objects, to show; None where blank.

    ``X`` may also be sparse, or a list of texts.
    """
    values = np.empty((len(rows), len(columns)), object)
    if values.size:
        part = _part_of(as_readable(X), rows, columns)
        for place, cells in enumerate(_unpack(part)):
            values[:, place] = np.fromiter(map(_plain, cells), object)
    return values


def _part_of(X: Any, rows: NDArray[np.intp], columns: list[int]) -> Any:
    if hasattr(X, "iloc"):
        return pd.DataFrame(X).iloc[rows, columns]
    if nw.dependencies.is_pyarrow_table(X):  # It cannot ``take`` from its view types.
        X = X.select(columns)
        return X.from_batches(X.slice(row, 1).to_batches()[0] for row in rows)
    if nw.dependencies.is_into_dataframe(X):
        return nw.from_native(X, eager_only=True)[rows, columns].to_native()
    some: Any = take(X, rows) if hasattr(X, "shape") else np.array(X, object)[rows]
    some = some.toarray() if issparse(some) else some
    return some.reshape(len(rows), -1)[:, columns]


def _unpack(X: Any) -> list[Cells]:
    """Return the columns of any library's table, with all their digits."""
    if hasattr(X, "iloc") and X.ndim == 2:
        return [_of_pandas(column) for _, column in X.items()]
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        return [_of_narwhals(column) for column in frame.iter_columns()]
    table = np.asarray(X, None if hasattr(X, "__array__") else object)
    if table.ndim != 2 or not table.size:
        raise ValueError(
            f"X must be a table of rows and columns, and has the shape {table.shape}."
        )
    if np.ma.is_masked(X):
        table = np.where(X.mask, np.array(None), table)
    return list(table.T)


def _of_pandas(column: pd.Series) -> Cells:
    if isinstance(column.dtype, pd.CategoricalDtype | pd.PeriodDtype | pd.StringDtype):
        return column.array
    if isinstance(column.dtype, pd.ArrowDtype):
        arrow = nw.from_native(column.array.__arrow_array__(), series_only=True)
        return _of_narwhals(arrow)
    is_plain = isinstance(column.dtype, np.dtype) or column.dtype.kind == "f"
    return np.asarray(column.array) if is_plain else column.to_numpy(object)


def _of_narwhals(column: nw.Series[Any]) -> Cells:
    if column.dtype in (nw.Categorical, nw.Enum):
        # Before 1.32, polars calls every Categorical ordered, by first appearance.
        is_plain = column.implementation.is_polars() and column.dtype == nw.Categorical
        is_ordered = not is_plain and nw.is_ordered_categorical(column)
        if not is_ordered:
            return pd.Categorical(column.to_list())
        # Arrow's dictionary may hold a null, and a value twice.
        levels = pd.Index(column.cat.get_categories().to_list(), object)
        return pd.Categorical(column.to_list(), list(levels.dropna().unique()), True)
    if isinstance(column.dtype, nw.Datetime):  # Python's times have no nanoseconds.
        in_utc, zone = column.to_numpy(), column.dtype.time_zone
        if zone:
            return pd.DatetimeIndex(in_utc, tz="UTC").tz_convert(zone).to_numpy(object)
        return in_utc
    if column.dtype.is_float():
        return column.to_numpy()
    if column.dtype.is_integer():
        numbers = column.to_numpy()
        if not (column.null_count() and np.any(np.abs(numbers) >= _LEAST_CODE)):
            return numbers
    return np.fromiter(column.to_list(), object)


def _has_periods(cells: Cells) -> bool:
    return isinstance(cells.dtype, pd.PeriodDtype)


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


class Distinct(NamedTuple):
    """A column as its distinct values, so that each is parsed only once.

    Attributes:
        values: The values as they were given. The last is None, for missing cells.
        texts: Each value as text, without stray spaces.
        codes: For each row, the position of its value.
    """

    values: NDArray[Any]
    texts: NDArray[Any]
    codes: NDArray[Any]

    @classmethod
    def of(cls, cells: Cells) -> Self:
        """Find the distinct values of a column."""
        if cells.dtype == object and pd.api.types.infer_dtype(cells)[:5] == "mixed":
            cells = np.fromiter(map(_as_key, cells), object)
        codes, found = pd.factorize(cells)
        values = np.fromiter([*found, None], object)
        codes[codes < 0] = len(found)
        texts = np.array([*map(text_of, values[:-1]), ""], object)
        return cls(values, texts, codes)

    def texts_without(self, blanks: tuple[str, ...]) -> NDArray[Any]:
        """Return the texts, with "" in place of each of ``blanks``."""
        return np.where(pd.Index(self.texts, object).isin(blanks), "", self.texts)

    def counts(self, blanks: tuple[str, ...]) -> pd.Series:
        """Return a pandas series of the number of rows for each text but the blanks."""
        merged, texts = pd.factorize(self.texts_without(blanks))
        rows = np.bincount(merged[self.codes], minlength=len(texts))
        return pd.Series(rows, pd.Index(texts, object))[texts != ""]

    def unread(self, numbers: NDArray[Any]) -> NDArray[Any]:
        """Return the texts that are not blank, and yet have NaN as their number."""
        texts = self.texts_without(BLANKS + PRINTED_BLANKS)
        return texts[np.isnan(numbers) & (texts != "")]


def _as_key(value: Any) -> Any:
    """A list cannot be hashed, and True would be merged with 1."""
    if isinstance(value, bool | np.bool_ | tuple) or not isinstance(value, Hashable):
        return str(value)
    return value


def text_of(value: Any) -> str:
    """A column of whole numbers turns to floats if it has a blank, so 3.0 is "3"."""
    if type(value) is str:
        return value.strip()
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value).strip()


def plain_numbers(texts: Iterable[str]) -> NDArray[Any]:
    """Read texts as a CSV reader would, with NaN for those that are no number."""
    spelt = np.array([TRUTH_VALUES.get(text.lower(), text) for text in texts], object)
    return np.array(pd.to_numeric(spelt, errors="coerce"), float)


def as_numbers(cells: Cells) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return floats, with NaN where there is none; and the texts that are no number."""
    if cells.dtype.kind in "biuf":
        return np.asarray(cells, float), np.zeros(0, object)
    distinct = Distinct.of(cells)
    numbers = plain_numbers(distinct.texts)
    return numbers[distinct.codes], distinct.unread(numbers)


def refuse_infinite(numbers: NDArray[Any], name: str) -> None:
    """An infinite value is neither a number to scale nor a blank."""
    rows = np.flatnonzero(np.isinf(numbers)).tolist()
    if rows:
        raise ValueError(
            f"The column {name!r} contains infinity at the positions {listed(rows)}. "
            "Replace it by a number, or by NaN if the value is missing."
        )
