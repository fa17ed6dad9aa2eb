"""The scales while they are learned: each is a sum of ramps between its knots."""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from ..common.samples import subsample
from .scales import Scales

N_RAMPS = 12
_LEAST_RAMPS = 4
"""Where most rows share a value, the knots come from the distinct values too."""

_SHARP_THRESHOLD, _STEP_REACH = 0.4, 0.004
"""A cut that explains so much of the labels' variance gets a ramp of its own, which
reaches over this share of the rows on either side."""

_PULL_TO_RANK = 0.1
"""How much a ramp's own change is penalised, beside that from one ramp to the next."""


class Ramps(NamedTuple):
    """The fixed part of the scales. What is learned is each ramp's log-steepness.

    A scale starts as its feature's rank, and always has the mean 0 and the variance 1.
    Categories, and features of only two values, stay as they are.

    Attributes:
        features: The positions of the m features that have a scale.
        knots: Shape (ramps + 1, m). A feature with fewer repeats its last.
        rises: Shape (ramps, m): how far each ramp rises at first.
        means: The ramps' means over the rows, where each runs from 0 to 1.
        covariances: Theirs, shape (m, ramps, ramps).
    """

    features: Any
    knots: Any
    rises: Any
    means: Any
    covariances: Any

    @classmethod
    def of(
        cls, X: NDArray[Any], is_numeric: NDArray[np.bool_], y: NDArray[Any]
    ) -> Self | None:
        """Place the knots. Return None if no feature needs a scale."""
        sample = subsample(X)
        order = np.argsort(sample, axis=0)
        ordered = np.take_along_axis(sample, order, axis=0)
        ordered[0], ordered[-1] = X.min(axis=0), X.max(axis=0)
        n_values = 1 + np.count_nonzero(np.diff(ordered, axis=0), axis=0)
        (features,) = np.nonzero(is_numeric & (n_values > 2))
        if not len(features):
            return None
        labels = subsample(y)
        found = (_ramps_of(ordered[:, j], labels[order[:, j]]) for j in features)
        parts = zip(*found, strict=True)
        knots, rises, means, covariances = (np.array(p, np.float32) for p in parts)
        return cls(features.astype(np.int32), knots.T, rises.T, means.T, covariances)

    def heights(self, steepness: Any) -> Any:
        """Return how far each ramp rises. It takes NumPy or JAX arrays."""
        xp = steepness.__array_namespace__()
        rises = self.rises * xp.exp(steepness)
        products = rises.T[:, :, None] * rises.T[:, None] * self.covariances
        return rises / xp.sqrt(xp.sum(products, axis=(1, 2)))[None]

    def apply(self, steepness: Array, X: Array) -> Array:
        """Return rows on the scales as they are now."""
        heights, widths = self.heights(steepness), self.knots[1:] - self.knots[:-1]
        slopes = 1 / jnp.where(widths > 0, widths, 1)
        # With the rows last, both this and its gradient are quick matrix products.
        along = X.T[self.features][:, None] - self.knots[:-1].T[..., None]
        climbed = jnp.clip(along * slopes.T[..., None], 0, 1)
        scaled = jnp.einsum("mrn,rm->mn", climbed, heights, precision="highest")
        scaled -= jnp.sum(self.means * heights, axis=0)[:, None]
        return X.T.at[self.features].set(scaled, unique_indices=True).T

    def roughness(self, steepness: Array) -> Array:
        """Return the penalty that keeps the scales smooth."""
        bends = (steepness[1:] - steepness[:-1]) * (self.rises[1:] > 0)
        return jnp.sum(bends**2) + _PULL_TO_RANK * jnp.sum(steepness**2)

    def fixed(self, steepness: NDArray[Any], n_features: int) -> Scales:
        """Return the scales of all features, as a classifier keeps them."""
        heights = self.heights(np.asarray(steepness, float))
        knots, levels = np.zeros((2, N_RAMPS + 1, n_features), np.float32)
        knots[:, self.features] = self.knots
        risen = np.cumsum(np.pad(heights, ((1, 0), (0, 0))), axis=0)
        levels[:, self.features] = risen - np.sum(self.means * heights, axis=0)
        return Scales(knots, levels)

    def first(self) -> NDArray[np.float32]:
        """Return the steepness at which each scale is its feature's rank."""
        return np.zeros(self.rises.shape, np.float32)


def _knots_of(ordered: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """Return quantiles, and two knots round a threshold that parts the classes."""

    def quantiles(values: NDArray[Any], count: int) -> NDArray[Any]:
        return values[np.linspace(0, len(values) - 1, count + 1).round().astype(int)]

    steps = _round_threshold(ordered, y)
    knots = np.union1d(quantiles(ordered, N_RAMPS - len(steps)), steps)
    if len(knots) <= _LEAST_RAMPS:
        return np.union1d(knots, quantiles(np.unique(ordered), _LEAST_RAMPS))
    return knots


def _round_threshold(ordered: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """Find the one cut that explains most of the labels' variance, if that is much."""
    n_rows, (ends,) = len(y), np.nonzero(np.diff(ordered))
    centred = y[:, None] == np.unique(y)
    centred = centred - centred.mean(axis=0)
    below, n_below = np.cumsum(centred, axis=0)[ends], ends + 1
    explained = np.sum(below**2, axis=1) * n_rows / (n_below * (n_rows - n_below))
    if explained.max() < _SHARP_THRESHOLD * np.sum(centred**2):
        return ordered[:0]
    end, reach = ends[explained.argmax()], int(_STEP_REACH * n_rows)
    return ordered[np.clip([end - reach, end + 1 + reach], 0, n_rows - 1)]


def _ramps_of(ordered: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Return one feature's knots, rises, means and covariances."""
    knots = _knots_of(ordered, y)
    knots = np.pad(knots, (0, N_RAMPS + 1 - len(knots)), mode="edge").astype(float)
    below, up_to = (np.searchsorted(ordered, knots, side) for side in ("left", "right"))
    rises, widths = np.diff(below + up_to) / (2 * len(ordered)), np.diff(knots)
    along = (ordered[:, None] - knots[:-1]) / np.where(widths > 0, widths, np.inf)
    climbed = along.clip(0, 1)
    return knots, rises, climbed.mean(axis=0), np.cov(climbed.T, bias=True)
