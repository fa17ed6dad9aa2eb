"""From which test images were right to intervals and verdicts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from .protocol import CONFIDENCE, EARLY_CHECKS, MARGIN, Claim

Right = Mapping[str, NDArray[np.bool_]]  # Of shape (seeds, checks, images).


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        text = f"{self.mean:+.1f} ({self.low:+.1f} to {self.high:+.1f})"
        return text.replace("-", "−")


def points(right: NDArray[np.bool_], when: str) -> NDArray[Any]:
    """Return the early or final accuracy in percent, for each seed and image."""
    checks = right[:, :EARLY_CHECKS] if when == "early" else right[:, -1:]
    return 100 * checks.mean(axis=1)


def interval(values: NDArray[Any]) -> Interval:
    """Bound the mean of a (seeds, images) table, for new seeds and new images.

    All seeds meet the same images, so the spread over seeds alone would miss the luck
    of the test set. This is the two-way analysis of variance with random effects, and
    Satterthwaite's degrees of freedom.
    """
    n_seeds, n_images = values.shape
    mean = values.mean()
    by_seed, by_image = values.mean(axis=1), values.mean(axis=0)
    residuals = values - by_seed[:, None] - by_image + mean
    freedom = np.array([n_seeds - 1, n_images - 1, (n_seeds - 1) * (n_images - 1)])
    noise = np.sum(residuals**2) / freedom[2] / values.size
    # Each of the two spreads holds the noise, and neither can truly be below it.
    spreads = by_seed.var(ddof=1) / n_seeds, by_image.var(ddof=1) / n_images
    parts = np.array([*np.maximum(spreads, noise), -noise])
    variance = parts.sum()
    if variance == 0:
        return Interval(mean, mean, mean)
    df = variance**2 / np.sum(parts**2 / freedom)
    return Interval(mean, *stats.t.interval(CONFIDENCE, df, mean, np.sqrt(variance)))


def contrast(right: Right, claim: Claim) -> Interval:
    """Return the difference that a claim is about, paired by seed and image."""
    plus, minus = (
        sum(points(right[name], claim.when) for name in names)
        for names in (claim.plus, claim.minus)
    )
    return interval(np.asarray(plus - minus))


def verdict(kind: str, found: Interval) -> str:
    """Apply the rule that ``Claim`` states."""
    low, high = (-found.high, -found.low) if kind == "no loss" else found[1:]
    if low <= 0 and high >= MARGIN:
        return "undecided"
    return "confirmed" if (low > 0) == (kind == "gain") else "refuted"
