"""Decide from paired test results whether one strategy beat another."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats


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


def paired_interval(
    differences: Any, overlap: float | None, confidence: float
) -> Interval:
    """Return an interval for the gain in the score.

    Random splits share rows, so their results vary less than those on new data
    would. Nadeau and Bengio's correction multiplies their variance by
    1/k + n_test/n_train, not by 1/k. A few splits may also agree by chance, so the
    variance is taken to be at least what the sampling of test rows alone gives.

    With one fixed test set, its sampling error adds to that of the seeds.

    Args:
        differences: For each split, values whose mean is the gain. For accuracy they
            are 1 where only the strategy was right and −1 where only the control was.
        overlap: n_test / n_train for random splits; None for one fixed test set.
        confidence: The interval's coverage.
    """
    n_seeds, n_rows = len(differences), len(differences[0])
    gains = np.array([part.mean() for part in differences])
    between = gains.var(ddof=1)
    if overlap is None:
        seeds, rows = between / n_seeds, np.mean(differences, axis=0).var() / n_rows
        variance = seeds + rows
        # Welch's degrees of freedom for a sum of two estimated variances.
        noise = seeds**2 / (n_seeds - 1) + rows**2 / max(n_rows - 1, 1)
        freedom = variance**2 / noise if noise else 1
    else:
        within = np.mean([part.var() / len(part) for part in differences])
        variance = max(between, within) * (1 / n_seeds + overlap)
        freedom = n_seeds - 1
    reach = stats.t.ppf((1 + confidence) / 2, freedom) * np.sqrt(variance)
    return Interval(*(gains.mean() + np.array([0, -reach, reach])).tolist())
