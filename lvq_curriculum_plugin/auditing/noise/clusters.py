"""Classes whose scores lie far apart, so that a row of one is hardly of the other.

Labels alone cannot show this: two tight clusters with a tenth of their labels
swapped look, to a regression, like two classes that overlap.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .constants import NoisePrior

_TINY = 1e-6


class Clusters(NamedTuple):
    """Gaussian clusters of scores. Scores have the shape (K, rows) here.

    Attributes:
        centres: Each class's median scores.
        precision: 1 / 2σ² along the line between two centres, if they are far apart;
            otherwise 0.
    """

    centres: NDArray[Any]
    precision: NDArray[Any]
    prior: NoisePrior

    @classmethod
    def of(cls, scores: NDArray[Any], y: NDArray[Any], prior: NoisePrior) -> Self:
        """Measure the clusters, in ways that wrong labels hardly move."""
        size = len(scores)
        centres = np.array([np.median(scores[:, y == k], 1) for k in range(size)])
        distances = _distances(centres, scores)
        nearest = distances.argmin(axis=0)
        squared_gaps = np.maximum(_distances(centres, centres.T), _TINY)

        # How far each row lies from its nearest centre, towards each other centre.
        beyond_nearest = (distances - distances.min(axis=0)).T
        gaps = squared_gaps[nearest]
        squared_offsets = (gaps - beyond_nearest) ** 2 / (4 * gaps)
        counts, sums = np.bincount(nearest, minlength=size), np.zeros((size, size))
        np.add.at(sums, nearest, squared_offsets)
        variance = sums / np.maximum(counts, 1)[:, None]
        variance[counts < prior.cluster_rows] = np.inf
        variance = np.maximum(np.maximum(variance, variance.T), _TINY)
        far_apart = squared_gaps >= prior.cluster_gap**2 * variance
        return cls(centres, far_apart / (2 * variance), prior)

    def penalty(self, scores: NDArray[Any]) -> NDArray[np.float32] | None:
        """Return the log-odds against each class; None if no classes are far apart."""
        if not self.precision.any():
            return None
        distances = _distances(self.centres, scores)
        precision = self.precision[distances.argmin(axis=0)].T
        against = (distances - distances.min(axis=0)) * precision
        against -= self.prior.cluster_allowance
        return np.clip(against, 0, self.prior.cluster_limit).astype("f4", order="C")


def _distances(centres: NDArray[Any], scores: NDArray[Any]) -> NDArray[Any]:
    """Return the squared distance from each centre to each row."""
    squares = np.sum(centres**2, axis=1)[:, None] + np.sum(scores**2, axis=0)
    return squares - 2 * centres @ scores
