"""Bounded samples of a table's rows, for figures that do not need all of them.

They go by the rows' positions, and are the same at every call. Where the order of the
table must not matter, take the head of ``Partition.shuffled`` instead.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

USUAL_SAMPLE = 4000


def subsample(values: NDArray[Any], most: int = USUAL_SAMPLE) -> NDArray[Any]:
    """Return at most so many random rows: the same ones for arrays of one length."""
    if len(values) <= most:
        return values[:]
    return values[np.random.default_rng(0).choice(len(values), most, replace=False)]


def rows_by_weight(weight: NDArray[Any], most: int = USUAL_SAMPLE) -> NDArray[np.intp]:
    """Return the positions of rows that stand for a table. A heavy row is repeated."""
    if not np.ptp(weight):
        return subsample(np.arange(len(weight)), most)
    order = np.random.default_rng(0).permutation(len(weight))
    reached = np.cumsum(weight[order])
    return order[np.searchsorted(reached, (np.arange(most) + 0.5) * reached[-1] / most)]


def stratified_rows(
    y: NDArray[np.integer],
    counts: ArrayLike,
    preferred: NDArray[np.bool_] | None = None,
) -> NDArray[np.intp]:
    """Return the positions of some random rows of each class, in rising order.

    Args:
        y: The rows' labels, as codes.
        counts: How many rows a class gives at most: one number, or one for each class.
        preferred: The rows that are taken first, if any are.
    """
    sizes = np.bincount(y)
    ticket = np.random.default_rng(0).random(len(y))
    order = np.argsort(2.0 * y + (ticket if preferred is None else ticket - preferred))
    place_in_class = np.arange(len(y)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    most = np.repeat(np.broadcast_to(counts, sizes.shape), sizes)
    return np.sort(order[place_in_class < most])


def in_proportion(y: NDArray[np.integer], total: int, at_least: int) -> NDArray[Any]:
    """Share a sample's rows among the classes by their sizes, with a floor for each."""
    return np.maximum(np.bincount(y) * total / len(y), at_least)
