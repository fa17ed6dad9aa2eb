"""What the training rows' columns were like, and how other rows differ from that.

All goes by ``Encoder.read``'s numbers: one for each used column, in which a category is
its position, and NaN stands for a blank or for what cannot be read.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, bdtri

from ..common.samples import USUAL_SAMPLE, rows_by_weight, stratified_rows
from ..common.tables import with_reasons
from ..encoding.columns import Column
from ..encoding.kinds import BOOLEAN, CATEGORY, DURATION, NUMBER
from ..errors import warn

LEVELS = np.array([0.01, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99])
"""The quantiles that are kept."""

_USUAL_RANGE = np.array([0.03, 0.97])  # The quantiles of a class that set its limits.
_LEAST_CLASS_ROWS = 20
_OTHER_SIZE = 3.0
_MOSTLY = 0.7
"""A column is in other units if so much of it is too large or small by that factor."""

_NEARLY_ALL = 0.9  # So much of a column must lie outside its bounds.
_LEAST_ROWS = 5
_BY_CHANCE = 1e-6  # So seldom does a sound batch seem to be blank or stuck.
_UNDERSTATED = 0.01  # So seldom is a value's share in a class above its upper bound.
_CHECKED_ROWS = 256  # A prediction looks at so many rows, and fewer if they are wide.
_CHECKED_CELLS = 2**13
_LEAST_CHECKED_ROWS = 16
_WITH_UNITS = NUMBER, BOOLEAN, DURATION
"""Dates move on with time, so a later one is no break."""


class ColumnProfile(NamedTuple):
    """Each field has an entry for each used column, along its last axis. None is a row.

    The limits of a break are those of the most extreme class, so that a sound batch of
    one class stays within them.

    Attributes:
        quantiles: Those at ``LEVELS``; ``below`` and ``up_to`` are their exact shares.
        blanks: The share of blanks, and ``most_blanks`` the highest of any class.
        bounds: The values, and ``sizes`` the absolute values but for 0, beyond which a
            column looks broken.
        commonest: The value that fills most of some class, if any does.
        most_alike: The highest share that it can have in a class, and that which any
            other value can. Files before format 5 lack these two.
    """

    quantiles: NDArray[Any]
    below: NDArray[Any]
    up_to: NDArray[Any]
    blanks: NDArray[Any]
    most_blanks: NDArray[Any]
    bounds: NDArray[Any]
    sizes: NDArray[Any]
    commonest: NDArray[Any] | None = None
    most_alike: NDArray[Any] | None = None

    @classmethod
    def of(
        cls,
        read: Callable[[NDArray[Any]], Any],
        y: NDArray[Any],
        weight: NDArray[Any],
        kinds: Sequence[str],
    ) -> Self:
        """``read`` gives the numbers of some rows, by their positions."""
        of_all = rows_by_weight(weight)
        class_rows = max(_LEAST_CLASS_ROWS, USUAL_SAMPLE // (y.max() + 1))
        of_classes = stratified_rows(y, class_rows)
        rows = np.union1d(of_all, of_classes)
        numbers = np.asarray(read(rows), float)
        usual = numbers[np.searchsorted(rows, of_all)]
        places, labels = np.searchsorted(rows, of_classes), y[of_classes]
        by_class = [numbers[places[labels == k]] for k in np.unique(labels)]

        def widest(tables: list[NDArray[Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
            ends = np.array([_quantiles(table, _USUAL_RANGE) for table in tables])
            return np.fmin.reduce(ends[:, 0]), np.fmax.reduce(ends[:, 1])

        low, high = widest(by_class)
        least, most = widest([np.where(t == 0, np.nan, np.abs(t)) for t in by_class])
        has_units = np.where(np.isin(kinds, _WITH_UNITS), 1, np.nan)
        quantiles = _quantiles(usual, LEVELS)
        # One blank more and one cell more allow for what a small class has not shown.
        blanks = [(np.isnan(t).sum(axis=0) + 1) / (len(t) + 2) for t in by_class]
        commonest, most_alike = _most_alike(by_class)
        may_be_stuck = np.isin(kinds, (*_WITH_UNITS, CATEGORY))
        return cls(
            quantiles,
            *_shares_below(usual, quantiles),
            blanks=np.isnan(usual).mean(axis=0),
            most_blanks=np.max(blanks, axis=0),
            bounds=has_units * [2 * low - high, 2 * high - low],
            sizes=has_units * [least / _OTHER_SIZE, most * _OTHER_SIZE],
            commonest=commonest,
            most_alike=np.where(may_be_stuck, most_alike, 1),
        )

    def breaks(self, table: NDArray[Any], stride: int = 1) -> dict[int, str]:
        """Say which used columns are grossly unlike those of training, and how."""
        numbers = table[::stride]
        n_rows = len(numbers)
        if n_rows < _LEAST_ROWS:
            return {}
        size, n_blank = np.abs(numbers), np.isnan(numbers).sum(axis=0)
        n_zero = (size == 0).sum(axis=0)
        many = np.maximum(_MOSTLY * (n_rows - n_blank - n_zero), _LEAST_ROWS)
        nearly_all = np.maximum(_NEARLY_ALL * (n_rows - n_blank), _LEAST_ROWS)
        is_outside = (numbers < self.bounds[0]) | (numbers > self.bounds[1])
        is_blank = n_blank >= n_rows * (1 + self.most_blanks) / 2
        if is_blank.any():
            is_blank &= bdtrc(n_blank - 1, n_rows, self.most_blanks) < _BY_CHANCE
        n_small = (size < self.sizes[0]).sum(axis=0) - n_zero
        signs = {
            "far outside its usual range": is_outside.sum(axis=0) >= nearly_all,
            "far smaller than usual": n_small >= many,
            "far larger than usual": (size > self.sizes[1]).sum(axis=0) >= many,
            "stuck at one value": self._is_stuck(table, numbers),
            "mostly blank or unknown": is_blank,
        }
        return {int(j): how for how, has in signs.items() for j in np.flatnonzero(has)}

    def _is_stuck(self, table: NDArray[Any], sample: NDArray[Any]) -> NDArray[np.bool_]:
        """Tell where more cells have a single value than any one class would."""
        if self.most_alike is None:
            return np.zeros(table.shape[1], bool)
        value = np.fmax.reduce(sample)
        share = np.where(value == self.commonest, *self.most_alike)
        is_stuck = (np.fmin.reduce(sample) == value) & (
            share ** len(table) < _BY_CHANCE
        )
        if is_stuck.any():  # The sample may have met only one phase of a cycle.
            cells = table[:, is_stuck]
            n_alike = np.sum(cells == value[is_stuck], axis=0)
            is_alone = n_alike == np.sum(~np.isnan(cells), axis=0)
            is_stuck[is_stuck] = is_alone & (share[is_stuck] ** n_alike < _BY_CHANCE)
        return is_stuck

    def warn_of_breaks(self, numbers: NDArray[Any], names: Callable[[], Any]) -> None:
        """Look at a few of the rows, evenly spread. ``names`` gives the columns'."""
        most = min(_CHECKED_ROWS, _CHECKED_CELLS // numbers.shape[1])
        stride = max(1, len(numbers) // max(most, _LEAST_CHECKED_ROWS))
        broken = sorted(self.breaks(numbers, stride).items())
        if broken:
            used = names()
            said = with_reasons({str(used[j]): how for j, how in broken})
            warn(
                f"These columns are unlike those of training: {said}. They may be in "
                "other units, or their source may be broken, and then the predictions "
                "are wrong. drift(X) compares all columns."
            )

    def changes(self, numbers: NDArray[Any], columns: Sequence[Column]) -> NDArray[Any]:
        """Return each column's largest difference in a share of the rows, from 0 to 1.

        For a number that is the Kolmogorov-Smirnov distance, at the kept quantiles.
        """
        below, up_to = _shares_below(numbers, self.quantiles)
        moved = np.maximum(np.abs(below - self.below), np.abs(up_to - self.up_to))
        found = np.nan_to_num(moved).max(axis=0)
        for j, column in enumerate(columns):
            if column.kind == CATEGORY:
                found[j] = _change_of_categories(numbers[:, j], column)
        return np.maximum(found, np.abs(np.isnan(numbers).mean(axis=0) - self.blanks))


def _most_alike(by_class: list[NDArray[Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return ``commonest`` and ``most_alike``, from the numbers of each class.

    Only a class's median can fill over half of it. The bound on its share is that of
    Clopper and Pearson, as a small class may by chance show less than it has.
    """
    medians = np.array([_quantiles(table, np.array([0.5]))[0] for table in by_class])
    pairs = zip(by_class, medians, strict=True)
    n_alike = np.array([np.sum(table == median, axis=0) for table, median in pairs])
    n_filled = np.array([np.sum(~np.isnan(table), axis=0) for table in by_class])
    shares, is_common = np.full(medians.shape, 0.5), n_alike >= _LEAST_ROWS
    bounds = bdtri(n_alike[is_common], n_filled[is_common], _UNDERSTATED)
    shares[is_common] = np.nan_to_num(bounds, nan=1).clip(min=0.5)
    values = np.where(shares > 0.5, medians, np.nan)
    commonest = values[shares.argmax(axis=0), np.arange(values.shape[1])]
    of_others = np.where(values == commonest, 0.5, shares).max(axis=0)
    return commonest, np.array([shares.max(axis=0), of_others])


def _change_of_categories(positions: NDArray[Any], column: Column) -> float:
    """Return the total variation distance. Blanks and rare values count as one."""
    is_named = np.array([bool(text) for text in column.categories])
    usual = is_named * column.shares * (1 - column.rare_share)
    known = positions[positions < len(usual)].astype(int)
    differences = np.bincount(known, minlength=len(usual)) / len(positions) - usual
    return float(np.abs(differences).sum() + abs(differences.sum())) / 2


def _quantiles(numbers: NDArray[Any], levels: NDArray[Any]) -> NDArray[Any]:
    """Do what ``np.nanquantile`` does by the nearest rank.

    That loops over the columns, which on 784 of them takes 0.1 s for each class.
    """
    last = np.maximum(np.sum(~np.isnan(numbers), axis=0) - 1, 0)
    ranks = np.round(levels[:, None] * last).astype(int)
    return np.take_along_axis(np.sort(numbers, axis=0), ranks, axis=0)


def _shares_below(numbers: NDArray[Any], cuts: NDArray[Any]) -> tuple[Any, Any]:
    """Return the shares of the filled cells below each cut, and up to it."""
    columns = np.ascontiguousarray(numbers.T)  # Whole lines are counted sooner.
    filled = np.sum(~np.isnan(columns), axis=1).astype(float)
    filled[filled == 0] = np.nan
    below = np.array([np.sum(columns < cut[:, None], axis=1) for cut in cuts])
    up_to = np.array([np.sum(columns <= cut[:, None], axis=1) for cut in cuts])
    return below / filled, up_to / filled
