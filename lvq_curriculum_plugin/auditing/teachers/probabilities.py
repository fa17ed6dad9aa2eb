"""A user's own out-of-fold probabilities, in the place of a teacher."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.utils import check_array

from ...common.tables import column_names, listed
from ...errors import warn

_ROUNDING = 0.05
_TIMES_AS_OFTEN = 2
_ROWS_MORE = 15
"""Another order of the columns must agree with the labels by this much more."""


def checked_probabilities(
    values: Any, classes: NDArray[Any], y: NDArray[Any]
) -> NDArray[Any]:
    """Return them with a column for each class, in the order of ``classes``."""
    wanted = len(y), len(classes)
    if np.shape(values) != wanted:
        raise ValueError(
            f"The teacher's probabilities must have shape {wanted}: a column for each "
            f"class, in sorted order. They have shape {np.shape(values)}."
        )
    found = check_array(values, dtype=float, input_name="teacher")
    names, columns = list(map(str, classes)), column_names(values, 0)
    if sorted(columns) == sorted(names):
        found = found[:, [columns.index(name) for name in names]]
    if found.min() < 0 or not np.allclose(found.sum(axis=1), 1, atol=_ROUNDING):
        raise ValueError(
            "The teacher's probabilities must not be negative, and must add up to 1 in "
            "each row."
        )
    _warn_of_order(found.argmax(axis=1), y, classes)
    return found


def _warn_of_order(top: NDArray[Any], y: NDArray[Any], classes: NDArray[Any]) -> None:
    """Say so if some columns would fit the labels far better in other places."""
    size = len(classes)
    agreement = np.bincount(size * y + top, minlength=size**2).reshape(size, size)
    labels, columns = linear_sum_assignment(agreement, maximize=True)
    moved = labels[labels != columns]
    as_given = agreement[moved, moved].sum()
    reordered = agreement[moved, columns[moved]].sum()
    needed = max(_TIMES_AS_OFTEN * as_given, as_given + _ROWS_MORE)
    if reordered >= max(needed, agreement[moved].sum() / 2):
        names = classes.tolist()
        fits = {names[columns[k]]: names[k] for k in moved}
        warn(
            "The columns of the teacher's probabilities seem to be in the wrong order: "
            f"those for {listed(list(fits))} fit the labels "
            f"{listed(list(fits.values()))}. The audit means nothing for these classes "
            f"unless the order is that of the sorted labels, {listed(names)}."
        )
