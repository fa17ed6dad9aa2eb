"""Match the rows of a pandas object with those of a table, by their index."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import warn
from .tables import listed


def positions_in(index: Any, n_rows: int, other: Any, name: str) -> NDArray[Any]:
    """Return, for each row of ``other``, its position in the table; −1 if it has none.

    Args:
        index: The table's pandas index. Without one, its rows go by their positions.
        n_rows: The table's length.
        other: A pandas object, or anything else that has one entry a row.
        name: What the user calls ``other``.
    """
    import pandas as pd

    in_order, has_each_row = np.arange(n_rows), len(other) == n_rows
    if not hasattr(other, "iloc"):
        if not has_each_row:
            raise ValueError(
                f"{name} has {len(other)} entries, and needs one for each of the "
                f"{n_rows} rows. Only a pandas object is matched by its index."
            )
        return in_order
    ours = pd.RangeIndex(n_rows) if index is None else index
    if ours.equals(other.index):
        return in_order
    repeated = ours.duplicated(keep=False)
    if ambiguous := other.index[other.index.isin(ours[repeated])].unique().tolist():
        raise ValueError(
            f"{name} cannot be matched by index, since the table has several rows "
            f"called {listed(ambiguous)}. Give the table an index without repeats."
        )
    known = np.append(in_order[~repeated], -1)
    positions = known[ours[~repeated].get_indexer(other.index)]
    if positions.min(initial=0) >= 0 or not has_each_row:
        return positions

    # One side has no index of its own: a fold of an array, or a frame made from one.
    if index is None:
        return in_order
    if other.index.equals(pd.RangeIndex(n_rows)):
        warn(f"{name} lacks the table's index, so its rows are matched by position.")
        return in_order
    return positions
