"""How well a hypothesis about the noise explains the labels, and its gradient.

With the link's inputs u and v, a row's true class has the probabilities

    P = softmax(a (I + A) u + c v + b).

A row of class k is labelled j with probability T[k, j]. The small mixing matrix A lets
some classes overlap more than others, which would otherwise pass for noise between
them. Arrays have the shape (K, rows), so that sums over classes work on whole vectors.
``explain`` takes NumPy's arrays or JAX's, so an accelerator can judge a large table.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .constants import NoiseSettings

_LEAST_LOGIT = -60  # Smaller exponentials would be slow to multiply.


class ScoredRows(NamedTuple):
    """Some rows.

    Attributes:
        inputs: The link's, shape (inputs, K, rows).
        cluster_penalty: The log-odds against far classes, if there are any.
    """

    inputs: NDArray[Any]
    cluster_penalty: NDArray[Any] | None
    y: NDArray[Any]
    verified: NDArray[np.bool_]


class RowPosterior(NamedTuple):
    """What a hypothesis says of some rows.

    Attributes:
        mixed: The link's inputs, the first times I + A.
        prior: The chances of the true class, before the label is seen.
        posterior: The same, after it is seen.
        label_chance: The chance of the label that each row has.
    """

    mixed: list[NDArray[Any]]
    prior: NDArray[Any]
    posterior: NDArray[Any]
    label_chance: NDArray[Any]


class NoiseHypothesis(NamedTuple):
    """One set of parameters. A gradient has the same parts.

    Attributes:
        slopes: a and, if the link has a second input, c.
        bias: b.
        mixing: A, or None for zeros.
        odds: T[k, j] / T[k, k], with zeros on the diagonal.
        clustered: Whether the cluster penalty is taken from the log-odds.
    """

    slopes: NDArray[Any]
    bias: NDArray[Any]
    mixing: NDArray[Any] | None
    odds: NDArray[Any]
    clustered: bool = False

    @property
    def noise_matrix(self) -> NDArray[Any]:
        """T."""
        table = self.odds + np.eye(len(self.odds))
        return table / table.sum(axis=1, keepdims=True)

    @property
    def is_paired(self) -> bool:
        """Whether some wrong labels are likelier than others."""
        between_classes = self.odds[~np.eye(len(self.odds), dtype=bool)]
        return not np.allclose(between_classes, between_classes[0])

    def explain(self, rows: ScoredRows, verified_slip: float) -> RowPosterior:
        """Apply Bayes' rule to each row."""
        mixed, dtype, size = list(rows.inputs), rows.inputs.dtype, len(self.bias)
        if self.mixing is not None:
            mixed[0] = mixed[0] + self.mixing.astype(dtype) @ mixed[0]
        xp, logits = rows.inputs.__array_namespace__(), self.bias[:, None].astype(dtype)
        for slope, values in zip(self.slopes.tolist(), mixed, strict=True):
            logits = logits + slope * values
        if self.clustered and rows.cluster_penalty is not None:
            logits -= rows.cluster_penalty
        logits -= logits.max(axis=0)
        prior = xp.exp(xp.maximum(logits, _LEAST_LOGIT))
        prior /= prior.sum(axis=0)

        nearly_exact = (1 - verified_slip) * np.eye(size) + verified_slip / size
        by_label = xp.asarray(np.hstack([self.noise_matrix, nearly_exact]), dtype)
        joint = by_label.take(rows.y + size * rows.verified, axis=1)
        joint *= prior
        label_chance = joint.sum(axis=0)
        joint /= label_chance
        return RowPosterior(mixed, prior, joint, label_chance)


class Likelihood:
    """Weighted rows, to which hypotheses are fitted.

    Attributes:
        sizes: The weight of each label's rows.
        mixes: Whether there are enough rows to fit a mixing matrix.
    """

    def __init__(
        self,
        rows: ScoredRows,
        weight: NDArray[Any],
        settings: NoiseSettings,
    ) -> None:
        self.rows, self.weight = rows, weight.astype(rows.inputs.dtype)
        self.prior, self.effort = settings.prior, settings.effort
        n_inputs, size, n_rows = rows.inputs.shape
        self.n_classes, self.total = size, weight.sum()
        self.sizes = np.bincount(rows.y, weight, size)
        self.mixes = size > 2 and n_rows >= self.effort.rows_a_mixing_entry * size**2

        spreads = self.prior.slope_spread, self.prior.second_slope_spread
        self.slope_precision = np.array(spreads[:n_inputs]) ** -2
        self.bias_precision = size / self.prior.bias_spread**2
        self.mixing_precision = size / self.prior.mixing_spread**2
        open_weight = self.weight * ~rows.verified
        self._by_label = csr_array((open_weight, (rows.y, np.arange(n_rows))))

    def first_guess(self) -> NoiseHypothesis:
        """Return a hypothesis with no noise, from which to start."""
        slopes, bias = np.eye(len(self.slope_precision))[0], np.log(self.sizes)
        odds = np.zeros((self.n_classes, self.n_classes))
        return NoiseHypothesis(slopes, bias - bias.mean(), None, odds)

    def value(self, hypothesis: NoiseHypothesis) -> tuple[float, RowPosterior]:
        """Return the log-likelihood plus the link's log-prior, and the rows' part."""
        found = hypothesis.explain(self.rows, self.prior.verified_slip)
        cost = self.slope_precision @ hypothesis.slopes**2
        cost += self.bias_precision * np.sum(hypothesis.bias**2)
        if hypothesis.mixing is not None:
            cost += self.mixing_precision * np.sum(hypothesis.mixing**2)
        return self.weight @ np.log(found.label_chance, dtype=float) - cost / 2, found

    def gradient(
        self, hypothesis: NoiseHypothesis, found: RowPosterior
    ) -> NoiseHypothesis:
        """Return the gradient of ``value``, given the rows' part that it returned."""
        by_logits = (found.posterior - found.prior) * self.weight
        slopes = np.array([np.vdot(by_logits, values) for values in found.mixed])
        slopes = slopes - self.slope_precision * hypothesis.slopes
        bias = by_logits.sum(axis=1) - self.bias_precision * hypothesis.bias
        mixing = None
        if hypothesis.mixing is not None:
            mixing = hypothesis.slopes[0] * (by_logits @ self.rows.inputs[0].T)
            mixing -= self.mixing_precision * hypothesis.mixing

        # Raising one entry of the odds lowers the rest of its line of T.
        matrix = hypothesis.noise_matrix
        by_matrix = self.sum_by_label(found.prior / found.label_chance)
        odds = by_matrix - np.sum(by_matrix * matrix, axis=1, keepdims=True)
        odds *= matrix.diagonal()[:, None]
        return NoiseHypothesis(slopes, bias, mixing, odds)

    def sum_by_label(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return, at [k, j], the weighted sum of line k over unverified labels j."""
        return (self._by_label @ values.T).T
