"""Typos and fill values: cells that lie far outside the rest of their column."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .samples import subsample

_REACH = 3


class Fences(NamedTuple):
    """Each column's limits, three times the width of its core away from that core.

    The core is the middle 80% of the *distinct* values. So a fill value is one
    outlier however many rows have it, and a column of mostly zeros keeps its scale.
    """

    low: NDArray[Any]
    high: NDArray[Any]

    @classmethod
    def of(cls, X: NDArray[Any]) -> Self:
        ordered = np.sort(subsample(X), axis=0).astype(float)
        ranks = np.cumsum(np.diff(ordered, axis=0, prepend=ordered[:1]) > 0, axis=0)
        last, columns = ranks[-1], np.arange(X.shape[1])

        def value(rank: Any) -> NDArray[Any]:
            return ordered[np.argmax(ranks >= rank, axis=0), columns]

        trimmed = np.maximum((last + 1) // 10, 1) * (last > 1)
        low, high = value(trimmed), value(last - trimmed)
        # Of three values, as of a flag with a fill value, the closer two are the core.
        step = np.minimum(low - ordered[0], ordered[-1] - high)
        width = np.where(last == 2, step, high - low)
        reach = np.where(last > 1, _REACH * width, np.inf)
        return cls(low - reach, high + reach)

    def breached(self, X: NDArray[Any]) -> NDArray[np.bool_]:
        """Return which rows have a cell outside."""
        return np.any((self.low > X) | (self.high < X), axis=1)

    def tame(self, X: NDArray[Any]) -> NDArray[np.float64]:
        """Pull outliers in to just beyond the fence. They keep their order."""
        inside = np.clip(X, self.low, self.high)
        where = np.nonzero(inside != X)
        excess, unit = X[where] - inside[where], (self.high - self.low)[where[1]] / 70
        inside[where] += np.sign(excess) * unit * np.log1p(np.abs(excess) / unit)
        return inside
