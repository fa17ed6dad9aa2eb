"""Find the audited rows in a table that the user passes to show their values."""

from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..common.tables import count_rows, listed
from .alignment import (
    ABSENT,
    REPEATED,
    by_position_instead,
    is_default_index,
    look_up_ids,
)


class AuditedRows(Protocol):
    """What is known of the audited rows: their pandas index, if any, and labels."""

    @property
    def index(self) -> Any: ...

    @property
    def labels(self) -> NDArray[Any]: ...


def find_rows(audit: AuditedRows, X: Any) -> NDArray[Any]:
    """Return, for each audited row, its position in ``X``.

    If both have a pandas index, they are matched by it, and otherwise by position.
    Where either could be meant, ``X`` is refused.
    """
    in_order = np.arange(len(audit.labels))
    if hasattr(X, "iloc") and audit.index is not None:
        return in_order if audit.index.equals(X.index) else _by_index(audit, X)
    if count_rows(X) != len(in_order):
        raise ValueError(
            f"X must be the audited table, of {len(in_order):,} rows, and has "
            f"{count_rows(X):,}. Rows are matched by index only if both the audited "
            "table and X have a pandas index."
        )
    if hasattr(X, "iloc") and _has_shuffled_positions(X.index):
        raise ValueError(
            "The audited table had no index, and the index of X holds the positions "
            "of its rows in another order, so either could be meant. If X is in the "
            "audited order, pass X.reset_index(drop=True). If it was sorted or "
            "shuffled since, pass X.sort_index()."
        )
    return in_order


def _has_shuffled_positions(index: pd.Index) -> bool:
    return set(index) == set(range(len(index))) and not is_default_index(index)


def _by_index(audit: AuditedRows, X: Any) -> NDArray[Any]:
    # As objects, indexes of any two types can be compared.
    ours, theirs = (i.to_flat_index().astype(object) for i in (audit.index, X.index))
    positions = look_up_ids(ours, among=theirs)
    lacking = ours[positions == ABSENT].tolist()
    repeated = ours[ours.duplicated() | (positions == REPEATED)].unique().tolist()
    has_no_index = len(theirs) == len(ours) and is_default_index(X.index)
    if has_no_index and (lacking or repeated):
        return by_position_instead("X", len(ours))
    if lacking:
        raise ValueError(
            f"X must be the audited table, but lacks the rows {listed(lacking)}."
        )
    if repeated:
        raise ValueError(
            "X cannot be matched by index, since several rows are called "
            f"{listed(repeated)}. Pass X with just the index that was audited."
        )
    if has_no_index:
        _refuse_reset_index(audit, X, positions)
    return positions


def _refuse_reset_index(audit: AuditedRows, X: Any, positions: NDArray[Any]) -> None:
    """A column with the audited index or labels shows that ``X`` was renumbered."""
    for name, column in pd.DataFrame(X).items():
        for known in audit.index, audit.labels:
            if _are_equal(column, known) and not _are_equal(column[positions], known):
                raise ValueError(
                    f"The column {name!r} shows that X is in the audited order, but "
                    "its index says otherwise, as after reset_index. Pass X with the "
                    "index that was audited."
                )


def _are_equal(first: Any, second: Any) -> bool:
    first, second = (pd.Series(np.asarray(v, object)) for v in (first, second))
    return bool(first.equals(second))
