"""What the noise model reads of a teacher's scores, on a common scale."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..scores import OutOfFoldScores
from .clusters import Clusters
from .constants import NoisePrior, NoiseSettings
from .likelihood import ScoredRows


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
        y: Any,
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

    def read(self, scores: OutOfFoldScores, y: Any, verified: Any) -> ScoredRows:
        """Return some rows as the likelihood takes them."""
        standard = (_raw_inputs(scores, self.prior) - self.centre) / self.spread
        penalty = self.clusters and self.clusters.penalty(_points(scores, self.spread))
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
