"""Measure each numeric column's scale, and the limits beyond which it is flat."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from ..common.outliers import Fences
from .columns import Column
from .kinds import BOOLEAN, CLOCK

_LEAST_IN_A_TAIL = 3
"""Fewer outliers than this are typos, and fewer distinct ones are fill values."""

_FAR = 2
"""A new value is reported if it is so many usual ranges beyond all that were seen."""


def with_scales(columns: list[Column], numbers: list[Any]) -> Iterator[Column]:
    """Extreme values, such as −999, are ignored when a scale is measured."""
    table = np.array(numbers).T
    is_blank, medians = np.isnan(table), np.median(table, axis=0)
    has_blanks = is_blank.any(axis=0)
    medians[has_blanks] = np.nanmedian(table[:, has_blanks], axis=0)
    # Once they are sorted, nothing depends on the order of the rows.
    table = np.asfortranarray(np.where(is_blank, medians, table))
    table.sort(axis=0)
    fences, least, most = Fences.of(table), table[0].copy(), table[-1].copy()
    low, high = least.copy(), most.copy()
    for i in np.flatnonzero(most > fences.high).tolist():
        high[i] = _upper_limit(table[:, i], fences.high[i])
    for i in np.flatnonzero(least < fences.low).tolist():
        low[i] = -_upper_limit(-table[::-1, i], -fences.low[i])
    scaler = StandardScaler().fit(fences.tame(table.clip(low, high)))
    far_below = least - _FAR * (high - low)
    far_above = most + _FAR * (high - low)
    for i, column in enumerate(columns):
        column = column._replace(
            fill=float(medians[i]), marks_blanks=bool(has_blanks[i])
        )
        if column.kind == BOOLEAN:
            yield column._replace(limits=(0.0, 1.0), expected=(0.0, 1.0))
            continue
        column = column._replace(
            centre=float(scaler.mean_[i]),
            scale=float(scaler.scale_[i]),
            limits=(float(low[i]), float(high[i])),
        )
        expected = float(far_below[i]), float(far_above[i])
        yield column if column.kind == CLOCK else column._replace(expected=expected)


def _upper_limit(ordered: NDArray[Any], fence: float) -> float:
    """Return the highest value that counts, of some that go beyond their fence.

    A typo counts as the highest of the other values. A fill value stays apart from
    them, at the fence. A long tail is real, and loses only its very end.
    """
    inside, outside = np.split(ordered, [np.searchsorted(ordered, fence, "right")])
    if len(outside) < _LEAST_IN_A_TAIL:
        return inside[-1]
    tail = np.unique(outside)
    return fence if len(tail) < _LEAST_IN_A_TAIL else tail[-_LEAST_IN_A_TAIL]
