"""Read ``monotonic_cst``: the direction in which each column may move the risk."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.keywords import closest
from ..encoding.encoder import Encoder
from ..encoding.kinds import CATEGORY


def feature_directions(monotonic_cst: Any, encoder: Encoder) -> NDArray[np.float32]:
    """Return 1, −1 or 0 for each feature. A column that is left out has no effect."""
    directions = np.zeros(len(encoder.features), np.float32)
    for j, direction in _by_position(monotonic_cst, encoder.names).items():
        column = encoder.columns[j]
        if not (isinstance(direction, Real) and direction in (1, -1, 0)):
            raise ValueError(
                f"monotonic_cst must be 1, -1 or 0 for each column, got {direction!r} "
                f"for {column.name!r}."
            )
        if direction and (column.kind == CATEGORY or column.has_time_of_day):
            raise ValueError(
                f"monotonic_cst cannot apply to the column {column.name!r}, which is a "
                f"{column.kind}. Give its order as a column of numbers."
            )
        if column.is_used:
            directions[np.argmax(encoder.owners == j)] = direction
    return directions


def _by_position(monotonic_cst: Any, names: list[str]) -> dict[int, Any]:
    if not (isinstance(monotonic_cst, Mapping) or hasattr(monotonic_cst, "iloc")):
        if np.ndim(monotonic_cst) != 1 or len(monotonic_cst) != len(names):
            raise ValueError(
                "monotonic_cst must be a dict by column, or have one number for each "
                f"of the {len(names)} columns."
            )
        return dict(enumerate(monotonic_cst))
    found: dict[int, Any] = {}
    for key, direction in monotonic_cst.items():
        places = [j for j, name in enumerate(names) if name == str(key)]
        if not places and isinstance(key, Integral) and 0 <= int(key) < len(names):
            places = [int(key)]
        if not places:
            raise ValueError(
                f"monotonic_cst names {key!r}, which is no column of X."
                f"{closest(str(key), names)}"
            )
        found |= dict.fromkeys(places, direction)
    return found
