"""The noise model: from class scores and labels to each row's true class."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.utils import gen_batches

from ...common.devices import array_namespace
from ...common.progress import step_of
from ...common.threads import one_thread
from ..evidence import Evidence
from ..scores import OutOfFoldScores
from .constants import Effort, NoiseSettings
from .hypotheses import weigh_hypotheses, without_noise
from .likelihood import Likelihood, NoiseHypothesis
from .link import LinkInputs
from .optimisers import fit_link
from .overlap import without_mere_confusions, without_refuted

_CELLS_AT_ONCE = 2**16
_CELLS_ON_AN_ACCELERATOR = 2**22


class ClassChances(NamedTuple):
    """The chances of the true class before and after the label is seen: (n, K) each."""

    prior: NDArray[np.float32]
    posterior: NDArray[np.float32]


@dataclass(frozen=True)
class WeightedLabels:
    """The labels as the noise model reads them.

    Attributes:
        trusted: The labels that are verified, or that no teacher can check.
        sample: The rows to which the model is fitted.
        weight: How much of an independent witness each row is.
    """

    y: NDArray[Any]
    trusted: NDArray[np.bool_]
    sample: NDArray[Any]
    weight: NDArray[Any]
    settings: NoiseSettings

    @classmethod
    def of(
        cls, evidence: Evidence, scores: OutOfFoldScores, settings: NoiseSettings
    ) -> Self:
        """Weigh the rows, and draw the sample."""
        y, size = evidence.y, _sample_size(evidence.y, settings.effort)
        sample = evidence.partition.shuffled(y, seed=0)[:size]
        trusted = evidence.verified | evidence.lone
        slip = settings.prior.verified_slip * (1 - evidence.verified.mean())
        prior, effort = replace(settings.prior, verified_slip=slip), settings.effort
        if size < len(y):
            effort = effort.roughly()
        settings = NoiseSettings(prior, effort)
        return cls(y, trusted, sample, evidence.weights(scores.scores), settings)

    def likelihood(self, scores: OutOfFoldScores) -> tuple[LinkInputs, Likelihood]:
        """Return the scale of some scores, and the sample's likelihood under them."""
        rows = self.sample
        scores, weight = scores.take(rows), self.weight[rows]
        inputs = LinkInputs.of(scores, self.y[rows], weight, self.settings)
        scored = inputs.read(scores, self.y[rows], self.trusted[rows])
        return inputs, Likelihood(scored, weight, self.settings)


@dataclass(frozen=True)
class NoiseModel:
    """An average over hypotheses about the noise.

    Attributes:
        weights: How much each hypothesis counts.
        rates: The share of wrong labels under each.
        log_likelihood: Their mean log-likelihood.
    """

    labels: WeightedLabels
    inputs: LinkInputs
    hypotheses: tuple[NoiseHypothesis, ...]
    weights: NDArray[Any]
    rates: NDArray[Any]
    log_likelihood: float

    @classmethod
    @one_thread("blas")  # NumPy's and SciPy's threads would wait on each other.
    def fit(cls, scores: OutOfFoldScores, labels: WeightedLabels) -> Self | None:
        """Return the model; None if the scores say no more than the class sizes do."""
        inputs, data = labels.likelihood(scores)
        clean, _, rows = fit_link(data, data.first_guess())
        by_sizes = data.sizes[data.rows.y] / data.total
        skill = data.weight @ np.log(rows.label_chance / by_sizes)
        if skill < data.prior.least_skill:
            return None
        if labels.trusted.all():  # No label can be wrong, so no noise is tried.
            tried = [without_noise(data, clean, skill)]
        else:
            tried = without_refuted(data, weigh_hypotheses(data, clean, skill))
            tried = without_mere_confusions(data, tried)
        weights = softmax([one.log_weight for one in tried])
        kept = [tried[i] for i in np.flatnonzero(weights > data.effort.least_weight)]
        hypotheses, log_weights, values, rates = zip(*kept, strict=True)
        weights = softmax(log_weights)
        fit = float(weights @ values)
        return cls(labels, inputs, hypotheses, weights, np.array(rates), fit)

    @one_thread("blas")
    def refit(self, scores: OutOfFoldScores) -> Self:
        """Keep the noise, and fit the links to a teacher that learned corrected labels.

        Such a teacher's scores are too flat within a class to show the noise anew.
        """
        inputs, data = self.labels.likelihood(scores)
        latest, hypotheses, values = data.first_guess(), [], []
        for earlier in self.hypotheses:
            start = latest._replace(odds=earlier.odds, clustered=earlier.clustered)
            latest, value, _ = fit_link(data, start)
            hypotheses.append(latest)
            values.append(value)
        fit = float(self.weights @ values)
        return replace(
            self, inputs=inputs, hypotheses=tuple(hypotheses), log_likelihood=fit
        )

    def chances(self, scores: OutOfFoldScores, rows: Any = slice(None)) -> ClassChances:
        """Average over the hypotheses. ``rows`` says which rows the scores are for."""
        y, trusted = self.labels.y[rows], self.labels.trusted[rows]
        size, slip = scores.scores.shape[1], self.labels.settings.prior.verified_slip
        # Two arrays, since a fit keeps the prior long after it has freed the posterior.
        prior, posterior = (np.zeros((size, len(y)), np.float32) for _ in range(2))
        xp = array_namespace(len(y))
        cells = _CELLS_AT_ONCE if xp is np else _CELLS_ON_AN_ACCELERATOR
        for part in gen_batches(len(y), max(size, cells // size)):
            step_of("judging the rows")
            scored = self.inputs.read(scores.take(part), y[part], trusted[part])
            scored = jax.tree.map(xp.asarray, scored)
            before, after = xp.zeros((2, *scored.inputs.shape[1:]), np.float32)
            for i, weight in enumerate(self.weights.tolist()):
                found = self.hypotheses[i].explain(scored, slip)
                before += weight * found.prior
                after += weight * found.posterior
            prior[:, part], posterior[:, part] = before, after
        posterior[:, trusted] = np.eye(size)[:, y[trusted]]
        return ClassChances(prior.T, posterior.T)

    @property
    def noise_matrix(self) -> NDArray[Any]:
        """The chance that a row of class k is labelled j."""
        matrices = [hypothesis.noise_matrix for hypothesis in self.hypotheses]
        return np.average(matrices, 0, self.weights)

    def rate_quantile(self, share: float) -> float:
        """Return the rate below which that share of the hypotheses' weight lies."""
        return float(
            np.quantile(self.rates, share, weights=self.weights, method="inverted_cdf")
        )


def _sample_size(y: NDArray[Any], effort: Effort) -> int:
    """Each row costs a cell for each class, but the rarest class must still be seen."""
    sizes = np.bincount(y)
    for_rarest = effort.rows_of_rarest * len(y) // sizes.min()
    wanted = max(effort.usual_cells // len(sizes), for_rarest)
    allowed = min(effort.most_rows, effort.most_cells // len(sizes))
    return max(min(wanted, allowed), effort.least_class_rows * len(sizes))
