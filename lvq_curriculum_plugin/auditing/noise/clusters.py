"""Classes whose scores lie far apart, so that a row of one is hardly of the other.

Labels alone cannot show this: two tight clusters with a tenth of their labels
swapped look, to a regression, like two classes that overlap.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_LEAST_ROWS, _LEAST_GAP = 5, 4.0
_ALLOWED, _MOST = 4.0, 12.0


class Clusters(NamedTuple):
    """Each class's median scores, and 1 / 2σ² for the pairs that are far apart."""

    centres: NDArray[Any]
    precision: NDArray[Any]

    @classmethod
    def of(cls, scores: NDArray[Any], y: NDArray[Any]) -> Self:
        """Measure scores of shape (K, rows), in ways that wrong labels hardly move."""
        centres = np.array(
            [np.median(scores[:, y == k], 1) for k in range(len(scores))]
        )
        nearest = _distances(centres, scores).argmin(axis=0)
        gaps, spread = np.zeros((2, len(scores), len(scores)))
        for k, centre in enumerate(centres):
            gaps[k] = np.linalg.norm(ways := centres - centre, axis=1)
            along = (
                (scores[:, nearest == k].T - centre)
                @ ways.T
                / np.maximum(gaps[k], 1e-9)
            )
            few = len(along) < _LEAST_ROWS
            spread[k] = np.inf if few else np.sqrt(np.mean(along**2, axis=0))
        spread = np.maximum(np.maximum(spread, spread.T), 1e-3)
        return cls(centres, (gaps >= _LEAST_GAP * spread) / (2 * spread**2))

    def cluster_penalty(self, scores: NDArray[Any]) -> NDArray[Any]:
        """Return the log-odds that Gaussian clusters give against each class.

        The first few units are waived and the rest capped, as real tails are heavy.
        """
        distances = _distances(self.centres, scores)
        against = (distances - distances.min(axis=0)) * self.precision[
            distances.argmin(0)
        ].T
        return np.clip(against - _ALLOWED, 0, _MOST).astype(scores.dtype, order="C")


def _distances(centres: NDArray[Any], scores: NDArray[Any]) -> NDArray[Any]:
    """Return squared distances, but for a term that all classes share."""
    return np.sum(centres**2, axis=1)[:, None] - 2 * centres @ scores
