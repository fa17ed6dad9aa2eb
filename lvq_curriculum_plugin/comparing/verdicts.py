"""Decide from paired test results whether one strategy beat another."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

_NO_VARIANCE = 1e-24  # What rounding leaves of none.


class Interval(NamedTuple):
    """A mean difference in the score, and its confidence limits."""

    mean: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        if self.low > 0:
            return "helps"
        return "hurts" if self.high < 0 else "no clear effect"


class Overlap(NamedTuple):
    """How far several splits share their rows.

    Attributes:
        ratio: n_test / n_train.
        reuse: The share of the splits that test on a row or group, given that one does.
        n_units: How many different rows or groups are tested on.
    """

    ratio: float
    reuse: float = 0.0
    n_units: float = np.inf


def paired_interval(
    differences: Any, overlap: Overlap | None, confidence: float
) -> Interval:
    """Return an interval for the gain in the score.

    Args:
        differences: For each split, independent values whose mean is the gain. For
            accuracy they are 1 where only the strategy was right, and −1 where only
            the control was.
        overlap: That of the splits; None for several seeds on one test set.
        confidence: The interval's coverage.
    """
    gain = float(np.mean([part.mean() for part in differences]))
    n_units = len(differences[0]) if overlap is None else overlap.n_units
    if n_units < 2:
        return Interval(gain, -np.inf, np.inf)
    variance, freedom = (
        _on_one_test_set(differences)
        if overlap is None
        else _over_splits(differences, overlap)
    )
    tail = (1 - confidence) / 2
    reach = float(stats.t.isf(tail, freedom) * np.sqrt(variance))
    if variance < _NO_VARIANCE:
        # No unit differed from the rest. This share of them still might, by Clopper
        # and Pearson's bound for a count of zero.
        reach = 1 - tail ** (1 / min(n_units, sum(map(len, differences))))
    return Interval(gain, gain - reach, gain + reach)


def _on_one_test_set(differences: Any) -> tuple[float, float]:
    """Add the test set's sampling error to that of the seeds."""
    n_seeds, n_units = np.shape(differences)
    seeds = np.mean(differences, axis=1).var(ddof=1) / n_seeds
    units = np.mean(differences, axis=0).var(ddof=1) / n_units
    # Welch's degrees of freedom for a sum of two estimated variances.
    noise = seeds**2 / (n_seeds - 1) + units**2 / (n_units - 1)
    return seeds + units, (seeds + units) ** 2 / noise if noise else 1


def _over_splits(differences: Any, overlap: Overlap) -> tuple[float, float]:
    """Splits share rows, so their results vary less than those on new data would.

    Nadeau and Bengio's correction multiplies their variance by 1/k + n_test/n_train,
    not by 1/k. A few splits may also agree by chance, or by testing on the same few
    rows. So the variance is at least what the sampling of the test rows alone gives.
    """
    factor = 1 / len(differences) + overlap.ratio
    between = np.var([part.mean() for part in differences], ddof=1)
    sampling = [part.var(ddof=1) / len(part) for part in differences if len(part) > 1]
    within = np.mean(sampling) if sampling else 0.0
    variance = max(between * factor, within * max(factor, overlap.reuse))
    return float(variance), min(len(differences), overlap.n_units) - 1
