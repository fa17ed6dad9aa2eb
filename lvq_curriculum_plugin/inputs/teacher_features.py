"""The table that a teacher sees. A fit and an audit prepare it alike."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array

from ..common.shards import ShardedRows
from ..common.tables import column_names, with_reasons
from ..encoding import kinds
from ..encoding.encoder import Encoder
from ..errors import warn
from .containers import columns_with_hidden_blanks
from .row_data import RowData

_ROWS_TO_GLANCE_AT = 50
_FOR_BOOSTERS = str.maketrans('[]{}<,:"\n\r', "［］｛｝＜，：＂  ")
"""XGBoost and LightGBM refuse these signs in a name, but not their wide forms."""


class Numbers(NamedTuple):
    """The used rows as numbers, for the built-in teacher.

    Attributes:
        owners: For each column of ``rows``, the position of the user's column.
        names: The names of the user's columns.
        left_out: Those that are not used, each with the reason.
    """

    rows: Any
    owners: NDArray[Any]
    names: list[str]
    left_out: dict[str, str]


def numbers_of(data: RowData, quiet: bool) -> Numbers:
    """Encode a table. One of plain numbers only loses its IDs, and keeps its digits."""
    table = data.of_used_rows(data.table)
    rows = _plain_numbers(table)
    if rows is None:
        # A teacher also sees the columns that max_columns keeps from the model.
        own = data.encoder
        is_whole = own is not None and kinds.NOT_CHOSEN not in own.left_out.values()
        encoder = own if own and is_whole else Encoder.fit(table)
        rows = data.X if is_whole else _float32(encoder.transform(table, quiet))
        return Numbers(rows, encoder.owners, encoder.names, encoder.left_out)
    names = column_names(table, rows.shape[1])
    # The columns of sharded rows stay as they are.
    ids = {} if isinstance(rows, ShardedRows) else identifiers(rows, names)
    kept = np.delete(np.arange(len(names)), list(ids))
    left_out = {names[i]: reason for i, reason in ids.items()}
    return Numbers(rows[:, kept] if ids else rows, kept, names, left_out)


def table_for_own_teacher(data: RowData) -> Any:
    """Return the used rows as the user gave them, unless a fit had to convert them."""
    if data.encoder:
        names = [name.translate(_FOR_BOOSTERS) for name in data.encoder.features]
        return pd.DataFrame(data.X, columns=names)
    table = data.of_used_rows(data.table)
    if data.X is None or _holds_number_types(table):
        return table
    # Numbers that were typed as text or objects. A pipeline may pick them by name.
    given = data.feature_names
    return data.X if given is None else pd.DataFrame(data.X, columns=given)


def checked_numbers(features: Any, name: str) -> Any:
    """Return a table as finite floats, with all the digits that it has."""
    if isinstance(features, ShardedRows):
        return features
    if blanks := columns_with_hidden_blanks(features):
        raise ValueError(f"{name} has blanks (nulls) in the columns {blanks}.")
    return check_array(features, dtype=["float64", "float32"], input_name=name)


def as_numbers(features: Any) -> NDArray[Any] | None:
    """Return a table as finite floats, or None if it is anything else."""
    try:
        return checked_numbers(features, "X")
    except (TypeError, ValueError):
        return None


def identifiers(rows: NDArray[Any], names: list[str]) -> dict[int, str]:
    """Return the columns that only name their rows, unless there are no others."""
    first = rows[:_ROWS_TO_GLANCE_AT]
    (whole,) = np.nonzero(np.all(first == np.round(first), axis=0))
    found = {int(i): kinds.identifies(names[i], rows[:, i]) for i in whole}
    ids = {i: reason for i, reason in found.items() if reason}
    return ids if len(ids) < len(names) else {}


def warn_of_identifiers(numbers: Numbers, remedy: str) -> None:
    """Name the IDs in a table that a model or a teacher takes as it is."""
    left_out = numbers.left_out
    if isinstance(numbers.rows, ShardedRows):
        found = identifiers(numbers.rows, numbers.names)  # type: ignore[arg-type]
        left_out = {numbers.names[i]: reason for i, reason in found.items()}
    ids = {k: v for k, v in left_out.items() if v in (kinds.ID, kinds.ROW_NUMBER)}
    if ids:
        warn(
            f"These columns seem only to name the rows: {with_reasons(ids)}. In a "
            "table that is sorted by class they hide the wrong labels, and mislead a "
            f"model. {remedy}"
        )


def _float32(features: NDArray[Any]) -> NDArray[np.float32]:
    """Round as a fit does. A fill value that float32 cannot hold stays an outlier."""
    largest = np.finfo(np.float32).max
    return np.ascontiguousarray(features.clip(-largest, largest), np.float32)


def _plain_numbers(table: Any) -> Any:
    """Return None for a frame that declares more than numbers and booleans."""
    is_raw = hasattr(table, "columns") and not _holds_number_types(table)
    return None if is_raw else as_numbers(table)


def _holds_number_types(table: Any) -> bool:
    if hasattr(table, "iloc"):
        dtypes = table.dtypes if table.ndim == 2 else [table.dtype]
    elif nw.dependencies.is_into_dataframe(table):
        schema = nw.from_native(table, eager_only=True).schema
        return all(kind.is_numeric() or kind == nw.Boolean for kind in schema.values())
    else:
        dtypes = [table.dtype] if isinstance(table, np.ndarray) else [np.dtype(object)]
    return all(dtype.kind in "biuf" for dtype in dtypes)
