"""What the noise model reads of a teacher's scores, on a common scale."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..scores import OutOfFoldScores
from .constants import NoisePrior, NoiseSettings
from .likelihood import ScoredRows

_TINY = 1e-6


class Clusters(NamedTuple):
    """Gaussian clusters of scores, which have the shape (K, rows) here.

    A row of one cluster is hardly of a far one. Labels alone cannot show this: to a
    regression, two tight clusters with some labels swapped look as if they overlap.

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


class LinkInputs(NamedTuple):
    """Makes one or two standardised inputs of each score.

    A flexible teacher's shares level off at the rate of the noise, where a softmax
    could explain light noise away. So a second input, which does not level off, stands
    beside them: a linear model's scores, or else the logarithm of the probabilities.

    Attributes:
        centre: Each input's mean for each class, shape (inputs, K, 1).
        spread: Each input's deviation, shape (inputs, 1, 1).
        clusters: Those of the scores; None among very many classes.
    """

    centre: NDArray[Any]
    spread: NDArray[Any]
    clusters: Clusters | None
    prior: NoisePrior

    @classmethod
    def of(
        cls,
        scores: OutOfFoldScores,
        y: NDArray[Any],
        weight: NDArray[Any],
        settings: NoiseSettings,
    ) -> Self:
        """Measure the scale and the clusters on some weighted rows."""
        prior, clusters = settings.prior, None
        inputs = _raw_inputs(scores, prior)
        centre = np.average(inputs, 2, weight, keepdims=True)
        squares = np.mean((inputs - centre) ** 2, axis=1, keepdims=True)
        spread = np.sqrt(np.average(squares, 2, weight, keepdims=True))
        spread[spread == 0] = 1
        if scores.scores.shape[1] <= settings.effort.most_coupled_classes:
            clusters = Clusters.of(_points(scores, spread), y, prior)
        return cls(centre, spread, clusters, prior)

    def read(
        self, scores: OutOfFoldScores, y: NDArray[Any], verified: NDArray[np.bool_]
    ) -> ScoredRows:
        """Return some rows as the likelihood takes them."""
        standard = (_raw_inputs(scores, self.prior) - self.centre) / self.spread
        penalty = None
        if self.clusters is not None:
            penalty = self.clusters.penalty(_points(scores, self.spread))
        return ScoredRows(standard.astype(np.float32), penalty, y, verified)


def _points(scores: OutOfFoldScores, spread: NDArray[Any]) -> NDArray[Any]:
    """Return the scores themselves, shape (K, rows), at about the scale of one."""
    points = scores.scores.T.astype(float, order="C")
    return (points - points.mean(axis=0)) / spread[0]


def _raw_inputs(scores: OutOfFoldScores, prior: NoisePrior) -> NDArray[Any]:
    inputs = [scores.scores]
    if scores.are_shares:
        shares, second = np.maximum(scores.scores, 0), scores.linear
        if second is None:
            second = np.log(np.maximum(shares, prior.least_share))
        offset = prior.two_class_offset if shares.shape[1] == 2 else prior.share_offset
        inputs = [np.log(shares + offset), second]
    stacked = np.array([values.T for values in inputs], float, order="C")
    return stacked - stacked.mean(axis=1, keepdims=True)


def _distances(centres: NDArray[Any], scores: NDArray[Any]) -> NDArray[Any]:
    """Return the squared distance from each centre to each row."""
    squares = np.sum(centres**2, axis=1)[:, None] + np.sum(scores**2, axis=0)
    return squares - 2 * centres @ scores
