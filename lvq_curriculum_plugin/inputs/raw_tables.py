"""A table as it comes: encode it, or say why it cannot be taken as it is."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..auditing.teachers.teacher import as_numbers
from ..common.shards import ShardedRows
from ..common.tables import column_names, listed, with_reasons
from ..encoding import cells, kinds
from ..encoding.encoder import Encoder
from ..errors import warn

_ROWS_TO_GLANCE_AT = 50


class Numbers(NamedTuple):
    """A table as numbers, for an audit.

    Attributes:
        owners: For each column of ``rows``, the position of the user's column.
        names: The names of the user's columns.
        left_out: Those that are not used, each with the reason.
    """

    rows: NDArray[Any] | None
    owners: NDArray[Any]
    names: list[str]
    left_out: dict[str, str]


def numbers_of(X: Any, quiet: bool) -> Numbers:
    """Encode a table. One of plain numbers only loses its IDs, and keeps its digits."""
    rows = None if _has_kinds(X) else as_numbers(X)
    if rows is None:
        encoder = Encoder.fit(X)
        rows = encoder.transform(X, quiet)
        return Numbers(rows, encoder.owners, encoder.names, encoder.left_out)
    names = column_names(X, rows.shape[1])
    ids = identifiers(rows, names)
    if isinstance(rows, ShardedRows):  # Its columns stay as they are.
        warn_of_identifiers(
            {names[i]: reason for i, reason in ids.items()}, "Drop them."
        )
        ids = {}
    kept = np.delete(np.arange(len(names)), list(ids))
    left_out = {names[i]: reason for i, reason in ids.items()}
    return Numbers(rows[:, kept] if ids else rows, kept, names, left_out)


def _has_kinds(X: Any) -> bool:
    """Tell whether a frame declares a column that is more than numbers or booleans."""
    if not hasattr(X, "columns"):
        return False
    dtypes = (
        X.dtypes if hasattr(X, "iloc") else (c.dtype for c in cells.read_columns(X)[1])
    )
    return any(dtype.kind not in "biuf" for dtype in dtypes)


def identifiers(rows: NDArray[Any], names: list[str]) -> dict[int, str]:
    """Return the columns that only name their rows, unless there are no others."""
    first = rows[:_ROWS_TO_GLANCE_AT]
    (whole,) = np.nonzero(np.all(first == np.round(first), axis=0))
    found = {int(i): kinds.identifies(names[i], rows[:, i]) for i in whole}
    ids = {i: reason for i, reason in found.items() if reason}
    return ids if len(ids) < len(names) else {}


def warn_of_left_out(left_out: dict[str, str]) -> None:
    """Name the columns that are not used."""
    if left_out:
        warn(f"These columns are left out: {with_reasons(left_out)}.")


def warn_of_identifiers(left_out: dict[str, str], remedy: str) -> None:
    """Name the IDs in a table that is taken as it is."""
    ids = {k: v for k, v in left_out.items() if v in (kinds.ID, kinds.ROW_NUMBER)}
    if ids:
        warn(
            f"These columns seem only to name the rows: {with_reasons(ids)}. In a "
            "table that is sorted by class they hide the wrong labels, and mislead a "
            f"model. {remedy}"
        )


def refuse_raw(X: Any, error: Exception) -> None:
    """If text, dates or blanks are what scikit-learn refused, name their columns."""
    try:
        names, table = cells.read_columns(X)
    except (TypeError, ValueError):
        return
    faults: dict[str, list[str]] = {}
    for name, column in zip(names, table, strict=True):
        numbers, words = cells.as_numbers(column)
        if len(words):
            faults.setdefault("text or dates", []).append(name)
        elif np.isnan(numbers).any():
            faults.setdefault("blanks (NaN)", []).append(name)
    if faults:
        found = " and ".join(
            f"{k} in the columns {listed(v)}" for k, v in faults.items()
        )
        raise ValueError(
            f"X must hold numbers, but has {found}. Fit with_curriculum(encode=True), "
            "which takes a table as it comes. scikit-learn says: "
            f"{str(error).splitlines()[0]}"
        ) from None


def warn_of_similar_labels(classes: NDArray[Any]) -> None:
    """Show the labels that differ only in case or spaces, or that stand for a blank."""
    spellings: dict[str, list[str]] = {}
    for label in classes.tolist():
        if isinstance(label, str):
            spellings.setdefault("".join(label.casefold().split()), []).append(label)
    if similar := [same for same in spellings.values() if len(same) > 1]:
        warn(
            f"Some labels differ only in case or spaces: {listed(similar)}. Each "
            "counts as a class of its own. If they mean the same, spell them alike."
        )
    if blank := spellings.get("", []) + spellings.get("?", []):
        warn(
            f"The labels {blank} count as classes. If they mean 'unknown', drop those "
            "rows."
        )
