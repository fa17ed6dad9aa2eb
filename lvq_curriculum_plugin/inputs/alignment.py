"""The one rule by which an argument's rows are matched with the table's.

An argument that has an entry for every row goes by position. ``checked`` and ``votes``
may leave rows out, so as pandas objects they go by index; in a table with no index, a
row's ID is its position. Where both an index and a position could be meant, and they
give different rows, the argument is refused. So is a table that shows an audit's rows.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..common.tables import listed
from ..errors import warn

ABSENT = -1
REPEATED = -2
_STANDARD_ERRORS = 3
"""By this much, one way to match answers must agree better with the labels."""


def index_of(*tables: Any) -> pd.Index | None:
    """Return the index of the first pandas object, if there is one."""
    return next((table.index for table in tables if hasattr(table, "iloc")), None)


def check_order(arguments: dict[str, Any]) -> None:
    """Make sure that some arguments with an entry for every row can go by position."""
    indexed = [(name, v.index) for name, v in arguments.items() if hasattr(v, "iloc")]
    for name, index in indexed[1:]:
        first, reference = indexed[0]
        if len(index) != len(reference) or index.equals(reference):
            continue
        if index.isin(reference).all() and reference.isin(index).all():
            raise _ambiguous(
                name, f"has the index of {first} in another order", f"{first}.index"
            )
        warn(
            f"The index of {name} differs from the index of {first}. Rows are "
            "matched by position, not by index."
        )


def positions_of(
    answers: Any, name: str, index: pd.Index | None, n_rows: int
) -> NDArray[Any]:
    """Return, for each row of some answers, its position in the table or ``ABSENT``."""
    in_order, has_each_row = np.arange(n_rows), len(answers) == n_rows
    if not hasattr(answers, "iloc"):
        if not has_each_row:
            raise ValueError(
                f"{name} has {len(answers)} entries, and needs one for each of the "
                f"{n_rows} rows. Only a pandas object is matched by its index."
            )
        return in_order
    ids = pd.RangeIndex(n_rows) if index is None else index
    if ids.equals(answers.index):
        return in_order
    positions = look_up_ids(answers.index, among=ids)
    if REPEATED in positions:
        repeated = answers.index[positions == REPEATED].unique().tolist()
        raise ValueError(
            f"{name} cannot be matched by index, since the table has several rows "
            f"called {listed(repeated)}. Give the table an index without repeats."
        )
    # The index cannot be meant if only one side has its own: as in a fold behind a
    # scaler, or in a frame that was made from an array.
    if ABSENT in positions and has_each_row:
        if index is None:
            return in_order
        if is_default_index(answers.index):
            return by_position_instead(name, n_rows)
    return positions


def look_up_ids(wanted: pd.Index, among: pd.Index) -> NDArray[np.intp]:
    """Return each wanted ID's position, or else ``ABSENT`` or ``REPEATED``."""
    is_repeated = among.duplicated(keep=False)
    known = np.append(np.flatnonzero(~is_repeated), ABSENT)
    positions = known[among[~is_repeated].get_indexer(wanted)]
    return np.where(wanted.isin(among[is_repeated]), REPEATED, positions)


def is_default_index(index: pd.Index) -> bool:
    """Tell whether an index is only 0, 1, 2 and so on."""
    return bool(index.equals(pd.RangeIndex(len(index))))


def by_position_instead(name: str, n_rows: int) -> NDArray[np.intp]:
    """Say that an argument's default index is passed over, and return the positions."""
    warn(f"{name} lacks the table's index, so its rows are matched by position.")
    return np.arange(n_rows)


def check_index_is_meant(
    name: str,
    has_index: bool,
    right_by_index: NDArray[Any],
    right_by_position: NDArray[Any],
) -> None:
    """Refuse answers for all rows in another order, unless their index is what counts.

    If the table has an index, it counts unless the labels speak against it. If the
    table has none, a scaler may have dropped it, so the labels must speak for it.

    Args:
        name: What the user calls the answers.
        has_index: Whether the table has an index.
        right_by_index: For each row of the answers, the share that equals the label
            when they are matched by index; ``right_by_position`` likewise.
    """
    gain = right_by_index - right_by_position
    by_chance = _STANDARD_ERRORS * np.linalg.norm(gain)
    if has_index and gain.sum() < -by_chance:
        fault = "has the table's index in another order, but fits the labels as it is"
        raise _ambiguous(name, fault, "X.index")
    if not has_index and gain.sum() <= by_chance:
        fault = "has an index that is out of order, and X has none (a scaler drops it)"
        raise _ambiguous(name, fault, "range(len(X))")


def _ambiguous(name: str, fault: str, order: str) -> ValueError:
    return ValueError(
        f"{name} {fault}, so its rows could be meant by index or by position. To match "
        f"them by index, pass {name}.reindex({order}). If they are in the right order "
        f"already, pass {name}.to_numpy()."
    )
