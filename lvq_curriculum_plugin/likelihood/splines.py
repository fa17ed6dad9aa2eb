"""Learned scales: a monotone linear spline for each numeric feature.

    f(x) = Σᵣ hᵣ · clip((x − kᵣ) / (kᵣ₊₁ − kᵣ), 0, 1) − a constant

The knots k are quantiles of the feature. Each piece rises by hᵣ > 0, so f can be
undone. ``SplineBasis`` is the form in which the heights are learned. ``Scales`` is the
result.
"""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from ..common.samples import subsample

N_PIECES = 12
_LEAST_PIECES = 4
"""Where most rows share a value, the knots come from the distinct values too."""

_SHARP_THRESHOLD = 0.4
"""A cut that explains so much of the labels' variance gets a piece of its own."""

_STEP_REACH = 0.004
"""That piece reaches over this share of the rows on either side."""

_PULL_TO_RANK = 0.1
"""How much a piece's own change is penalised, beside that from one piece to the
next."""


class Scales(NamedTuple):
    """Feature j is mapped to ``levels[:, j]`` at ``knots[:, j]``, and linearly between.

    The knots span the training rows, beyond which the encoder lets no value go. For
    other points the scale goes on with the slope 1, so that it can always be undone.
    A feature that needs fewer knots repeats its last.
    """

    knots: NDArray[np.float32]
    levels: NDArray[np.float32]

    def apply(self, X: NDArray[Any]) -> NDArray[np.float32]:
        """Return rows on these scales."""
        return _interpolate(X, self.knots, self.levels).astype(np.float32)

    def undo(self, points: NDArray[Any]) -> NDArray[Any]:
        """Return the features that some points on these scales stand for."""
        return _interpolate(points, self.levels, self.knots)

    def trace(self, X: Array) -> Array:
        """Do what ``apply`` does, in operations that can be exported.

        It needs room for every piece of every cell, which ``apply`` does not.
        """
        widths, rises = np.diff(self.knots, axis=0), np.diff(self.levels, axis=0)
        slopes = np.divide(rises, widths, where=widths > 0, out=np.zeros_like(rises))
        inside = jnp.minimum(jnp.maximum(X, self.knots[:1]), self.knots[-1:])
        along = jnp.maximum(X[:, None] - self.knots[None, :-1], 0)
        risen = jnp.sum(jnp.minimum(along, widths[None]) * slopes[None], axis=1)
        return risen + self.levels[:1] + (X - inside)


def _interpolate(X: NDArray[Any], old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
    found = X - np.clip(X, old[0], old[-1]).astype(float)
    for j, values in enumerate(np.transpose(X)):
        found[:, j] += np.interp(values, old[:, j], new[:, j])
    return found


class SplineBasis(NamedTuple):
    """The fixed part of the scales. What is learned is each piece's log-steepness.

    A scale starts as its feature's rank, and always has the mean 0 and the variance 1.
    Categories, and features of only two values, stay as they are.

    Attributes:
        features: The positions of the m features that have a scale.
        knots: Shape (pieces + 1, m). A feature with fewer repeats its last.
        rises: Shape (pieces, m): how far each piece rises at first.
        means: The pieces' means over the rows, where each runs from 0 to 1.
        covariances: Theirs, shape (m, pieces, pieces).
    """

    features: NDArray[np.int32]
    knots: NDArray[np.float32]
    rises: NDArray[np.float32]
    means: NDArray[np.float32]
    covariances: NDArray[np.float32]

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
        found = (_pieces_of(ordered[:, j], labels[order[:, j]]) for j in features)
        parts = zip(*found, strict=True)
        knots, rises, means, covariances = (np.array(p, np.float32) for p in parts)
        return cls(features.astype(np.int32), knots.T, rises.T, means.T, covariances)

    def heights(self, steepness: Any) -> Any:
        """Return how far each piece rises. It takes NumPy or JAX arrays."""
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
        knots, levels = np.zeros((2, N_PIECES + 1, n_features), np.float32)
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
    knots = np.union1d(quantiles(ordered, N_PIECES - len(steps)), steps)
    if len(knots) <= _LEAST_PIECES:
        return np.union1d(knots, quantiles(np.unique(ordered), _LEAST_PIECES))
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


def _pieces_of(ordered: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Return one feature's knots, rises, means and covariances."""
    knots = _knots_of(ordered, y)
    knots = np.pad(knots, (0, N_PIECES + 1 - len(knots)), mode="edge").astype(float)
    below, up_to = (np.searchsorted(ordered, knots, side) for side in ("left", "right"))
    rises, widths = np.diff(below + up_to) / (2 * len(ordered)), np.diff(knots)
    along = (ordered[:, None] - knots[:-1]) / np.where(widths > 0, widths, np.inf)
    climbed = along.clip(0, 1)
    return knots, rises, climbed.mean(axis=0), np.cov(climbed.T, bias=True)
