"""The noise model: from class scores and labels to each row's true class."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.utils import gen_batches

from ...common.threads import one_thread
from ...strategies.queue import by_share
from .clusters import Clusters
from .hypotheses import weigh_stories
from .likelihood import Likelihood, NoiseHypothesis, ScoredRows

_MOST_ROWS, _LEAST_WEIGHT = 10_000, 2e-3
_MOST_CELLS, _ROWS_A_CLASS = 80_000, 110
_LEAST_SKILL = 4.0


class Labels(NamedTuple):
    """The codes, which of them are verified, and what each is worth as evidence."""

    y: NDArray[Any]
    verified: NDArray[np.bool_]
    weight: NDArray[Any]


@dataclass(frozen=True)
class NoiseModel:
    """An average over stories of the noise.

    Attributes:
        centre: The scores' means. Less those, they are divided by ``spread``.
        weights: How much each story counts.
        rates: The share of wrong labels in each.
        least: A low rate that the labels allow, if the classes just overlap.
        fit: The stories' mean log-likelihood.
    """

    labels: Labels
    centre: NDArray[Any]
    spread: float
    clusters: Clusters
    stories: tuple[NoiseHypothesis, ...] = ()
    weights: Any = None
    rates: Any = None
    least: float = 0.0
    fit: float = 0.0

    @classmethod
    @one_thread("blas")  # NumPy's and SciPy's threads would wait on each other.
    def of(cls, scores: NDArray[Any], labels: Labels) -> Self | None:
        """Return the model; None if the scores say no more than the class sizes do."""
        model, data = cls._scaled(scores, labels)
        clean, _, account = data.fit_link(data.blank())
        skill = data.weight @ np.log(account.chance * data.total / data.sizes[data.y])
        if skill < _LEAST_SKILL:
            return None
        weighed = weigh_stories(data, clean, skill)
        stories, logs, rates, open_minded = zip(*weighed, strict=True)
        (used,) = np.nonzero(softmax(logs) > _LEAST_WEIGHT)
        weights = softmax(np.array(logs)[used])
        stories = tuple(stories[i] for i in used)
        fit = weights @ [data.of(story)[0] for story in stories]
        return replace(
            model,
            stories=stories,
            weights=weights,
            rates=np.array(rates)[used],
            least=_quantile(rates, 0.2, softmax(open_minded)),
            fit=fit,
        )

    @classmethod
    def _scaled(cls, scores: NDArray[Any], labels: Labels) -> tuple[Self, Likelihood]:
        rows = by_share(np.zeros(len(scores)), labels.y, 0).rows[
            : _enough_rows(labels.y)
        ]
        sample = scores[rows] - scores[rows].mean(axis=1, keepdims=True, dtype=float)
        y, verified, weight = (column[rows] for column in labels)
        centre = np.average(sample, 0, weight)
        variance = np.average(np.mean((sample - centre) ** 2, axis=1), 0, weight)
        spread = float(variance) ** 0.5 or 1.0
        clusters = Clusters.of(_standard(sample, centre, spread), y)
        model = cls(labels, centre, spread, clusters)
        return model, Likelihood(model._seen(sample, y, verified), weight)

    def _seen(self, scores: NDArray[Any], y: Any, verified: Any) -> ScoredRows:
        standard = _standard(scores, self.centre, self.spread)
        return ScoredRows(
            standard, self.clusters.cluster_penalty(standard), y, verified
        )

    def refit(self, scores: NDArray[Any]) -> Self:
        """Keep the noise, and fit the links to a teacher that learned corrected labels.

        Such a teacher's scores are too flat within a class to show the noise anew.
        """
        model, data = self._scaled(scores, self.labels)
        blank, fits = data.blank(), []
        for story in self.stories:
            blank, value, _ = data.fit_link(
                blank._replace(odds=story.odds, clustered=story.clustered)
            )
            fits.append((blank, value))
        stories, values = zip(*fits, strict=True)
        found = {
            "weights": self.weights,
            "rates": self.rates,
            "fit": self.weights @ values,
        }
        return replace(model, stories=stories, **found)

    def classes(
        self, scores: NDArray[Any], rows: Any = slice(None)
    ) -> NDArray[np.float32]:
        """Return the chances of the true class before and after the label is seen.

        The shape is (2, n, K). ``rows`` says which rows the scores are for.
        """
        y, verified = self.labels.y[rows], self.labels.verified[rows]
        found = np.zeros((2, *scores.shape), np.float32)
        for chunk in gen_batches(len(y), 8192):
            seen = self._seen(scores[chunk], y[chunk], verified[chunk])
            total: Any = 0
            for weight, story in zip(self.weights.tolist(), self.stories, strict=True):
                account = story.explain(seen)
                total += weight * np.stack([account.prior, account.posterior])
            found[:, chunk] = total.transpose(0, 2, 1)
        found[1, verified] = np.eye(scores.shape[1])[y[verified]]
        return found

    @property
    def matrix(self) -> NDArray[Any]:
        """The chance that a row of class k is labelled j."""
        return np.average([story.noise for story in self.stories], 0, self.weights)

    def rate_range(self, rate: float) -> tuple[float, float]:
        """Return the stories' middle 90%, widened for chance and their own error."""
        ends = _quantile(self.rates, [0.05, 0.95], self.weights)
        ends = np.array([min(ends[0], rate, self.least), max(ends[1], rate)])
        reach = np.sqrt(ends * (1 - ends) / self.labels.weight.sum()) / 2 + 0.05 * ends
        low, high = np.clip(ends + reach * [-1, 1], 0, 1).tolist()
        return low, high


def _enough_rows(y: NDArray[Any]) -> int:
    """Each row costs a cell for each class, but the rarest class must still be seen."""
    sizes = np.bincount(y)
    needed = _ROWS_A_CLASS * len(y) // max(sizes.min(), 1)
    return min(_MOST_ROWS, max(_MOST_CELLS // len(sizes), needed))


def _quantile(values: Any, share: Any, weights: Any) -> Any:
    return np.quantile(values, share, weights=weights, method="inverted_cdf")


def _standard(scores: NDArray[Any], centre: Any, spread: float) -> NDArray[np.float32]:
    centred = scores - scores.mean(axis=1, keepdims=True, dtype=float) - centre
    return np.ascontiguousarray(centred.T / spread, np.float32)
