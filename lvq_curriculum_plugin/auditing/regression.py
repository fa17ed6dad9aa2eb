"""Bayesian softmax regression, whose weights w have a standard normal prior.

The fit minimises |w|² / 2 − Σ t · log softmax(offset + inputs · w) over the rows'
targets t. Its uncertainty is Laplace's approximation (Bishop, 2006, section 4.5).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import log_softmax, softmax

_MOST_STEPS = 200
_TOLERANCE = 1e-7


class Term(NamedTuple):
    """A value for each row and class, whose slope is believed to be mean ± spread."""

    values: NDArray[Any]
    mean: float
    spread: float


class Regression(NamedTuple):
    """The inputs of some rows, each multiplied by the prior spread of its weight.

    Attributes:
        offset: Shape (rows, K): the log-odds if every weight is at its prior mean.
        shared: Shape (rows, K, terms): inputs with one weight for all classes.
        by_class: Shape (rows, inputs): inputs with a weight for each class.
    """

    offset: NDArray[Any]
    shared: NDArray[Any]
    by_class: NDArray[Any]

    @classmethod
    def of(cls, terms: Sequence[Term], by_class: NDArray[Any]) -> Self:
        """Gather the terms."""
        values = np.stack([term.values for term in terms], axis=2, dtype=float)
        _, means, spreads = zip(*terms, strict=True)
        return cls(values @ means, values * spreads, by_class)

    def take(self, rows: NDArray[Any]) -> "Regression":
        """Return the inputs of some rows."""
        return Regression(*(part[rows] for part in self))

    def chances(self, weights: NDArray[Any]) -> NDArray[Any]:
        """Return each row's chance of each class."""
        return softmax(self.offset + self._apply(weights), axis=1)

    def gradient(self, by_logits: NDArray[Any]) -> NDArray[Any]:
        """Turn a gradient by the log-odds into one by the weights."""
        shared = np.tensordot(by_logits, self.shared)
        return np.concatenate([shared, (self.by_class.T @ by_logits).ravel()])

    def fit(self, targets: NDArray[Any]) -> NDArray[Any]:
        """Return the likeliest weights, given each row's shares of the classes."""

        def loss(weights: NDArray[Any]) -> tuple[float, NDArray[Any]]:
            logs = log_softmax(self.offset + self._apply(weights), axis=1)
            value = weights @ weights / 2 - np.vdot(targets, logs)
            return value, weights + self.gradient(np.exp(logs) - targets)

        start = np.zeros_like(self.gradient(targets))
        options = {"maxiter": _MOST_STEPS, "ftol": _TOLERANCE}
        return minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x

    def variance(self, weights: NDArray[Any], gradient: NDArray[Any]) -> float:
        """Return the posterior variance of a figure with this gradient by the weights.

        This is Laplace's approximation, round the weights that ``fit`` returned.
        """
        chances = self.chances(weights)

        def times_hessian(step: NDArray[Any]) -> NDArray[Any]:
            change = self._apply(step)
            change -= np.sum(chances * change, axis=1, keepdims=True)
            return step + self.gradient(chances * change)

        hessian = LinearOperator((len(weights),) * 2, times_hessian, dtype=float)
        return float(gradient @ cg(hessian, gradient, maxiter=_MOST_STEPS)[0])

    def _apply(self, weights: NDArray[Any]) -> NDArray[Any]:
        _, n_classes, n_terms = self.shared.shape
        per_class = weights[n_terms:].reshape(-1, n_classes)
        return self.shared @ weights[:n_terms] + self.by_class @ per_class
