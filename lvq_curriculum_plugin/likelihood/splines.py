"""Learned scales: linear splines through which the numeric features go.

    f(x) = Σᵣ hᵣ · clip((x − kᵣ) / (kᵣ₊₁ − kᵣ), 0, 1) − a constant

The knots k are values of the feature, and each piece rises by hᵣ. Where a prototype is
a typical case, it is given in the user's units. The heights may then have any sign, and
a feature gets two curves, which lets classes and prototypes differ in shape. Elsewhere
it gets one, which only rises, so that a prototype can be read back through it.

``SplineBasis`` is the form in which the heights are learned. ``Scales`` is the result.
"""

from types import ModuleType
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from ..common.samples import subsample

N_PIECES = 14
_FEWEST_QUANTILES = 3
_TAIL = 0.01
"""Each tail has a knot at this share of the rows."""

_SHARED = 0.02
_TIMES_AS_COMMON = 3
_MOST_SHARED_VALUES = 3
"""A value stands apart, between its neighbours as knots, if this share of the rows has
it and it is so many times as common as is usual. Codes such as −8 are like that."""

_SHARP_THRESHOLD = 0.4
"""A cut that explains so much of the labels' variance gets a piece of its own."""

_STEP_REACH = 0.004
"""That piece reaches over this share of the rows on either side."""

_PULL_TO_START = 0.1
"""How much a piece's own change is penalised, beside that from one to the next."""

_TINY = 1e-9


class Scales(NamedTuple):
    """Curve j has the value ``levels[:, j]`` at ``knots[:, j]``, and is linear between.

    There is a curve for each feature, and then the second ones. A curve that needs
    fewer knots repeats its last. A feature whose knots are all 0 stays as it is.

    Attributes:
        repeated: The feature that each second curve reads. Curves that have a second
            are flat beyond their knots. Without any, a curve goes on with the slope 1,
            so that it can always be undone.
    """

    knots: NDArray[np.float32]
    levels: NDArray[np.float32]
    repeated: NDArray[np.int32] | None = None

    @property
    def sources(self) -> NDArray[np.intp]:
        """The feature that each curve reads."""
        second = np.zeros(0, int) if self.repeated is None else self.repeated
        return np.append(np.arange(self.knots.shape[1] - len(second)), second)

    @property
    def _outer_slopes(self) -> NDArray[np.float32]:
        if self.repeated is None:
            return np.ones(self.knots.shape[1], np.float32)
        return (np.ptp(self.knots, axis=0) == 0).astype(np.float32)

    def apply(self, X: NDArray[Any], spare: int = 0) -> NDArray[np.float32]:
        """Return rows on these scales, with ``spare`` columns of zeros after them."""
        scaled = np.zeros((len(X), self.knots.shape[1] + spare), np.float32, order="F")
        self._interpolate(X, self.knots, self.levels, scaled)
        return scaled

    def undo(self, points: NDArray[Any]) -> NDArray[Any]:
        """Return the features that some points on rising scales stand for."""
        features = np.empty(points.shape)
        self._interpolate(points, self.levels, self.knots, features)
        return features

    def _interpolate(
        self, X: NDArray[Any], old: NDArray[Any], new: NDArray[Any], out: NDArray[Any]
    ) -> None:
        """Fill ``out`` with the values of the curves through ``(old, new)``.

        Counting the knots below a value finds its piece far sooner than the search in
        ``np.interp``, and serves both curves of a feature.
        """
        old, new = old.astype(out.dtype), new.astype(out.dtype)
        # Before the first knot and after the last, there is one more piece.
        outer = self._outer_slopes
        slopes = np.vstack([outer, _slopes(old, new), outer]).T
        starts, levels = np.vstack([old[0], old]).T, np.vstack([new[0], new]).T
        out[:, : X.shape[1]] = X
        sources = self.sources
        for j in np.flatnonzero(np.ptp(old[:, : X.shape[1]], axis=0)):
            values = np.ascontiguousarray(out[:, j])
            is_past = (values >= old[:, j, None]).view(np.uint8)
            piece = is_past.sum(axis=0, dtype=np.uint8).astype(np.intp)
            along = values - starts[j].take(piece, mode="wrap")  # The quickest mode.
            for curve in np.flatnonzero(sources == j):
                np.multiply(
                    along, slopes[curve].take(piece, mode="wrap"), out[:, curve]
                )
                out[:, curve] += levels[curve].take(piece, mode="wrap")

    def trace(self, X: Array) -> Array:
        """Do what ``apply`` does, in operations that can be exported.

        It needs room for every piece of every cell, which ``apply`` does not.
        """
        if self.repeated is not None:
            again = [X[:, j : j + 1] for j in self.repeated.tolist()]
            X = jnp.concatenate([X, *again], axis=1)
        widths, slopes = np.diff(self.knots, axis=0), _slopes(self.knots, self.levels)
        inside = jnp.minimum(jnp.maximum(X, self.knots[:1]), self.knots[-1:])
        along = jnp.maximum(X[:, None] - self.knots[None, :-1], 0)
        risen = jnp.sum(jnp.minimum(along, widths[None]) * slopes[None], axis=1)
        return risen + self.levels[:1] + (X - inside) * self._outer_slopes[None]


def _slopes(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
    """Return the slope of each piece. One that has no width gets 0."""
    widths, rises = np.diff(old, axis=0), np.diff(new, axis=0)
    return np.divide(rises, widths, where=widths > 0, out=np.zeros_like(rises))


class SplineBasis(NamedTuple):
    """The fixed part of the scales. What is learned is each piece's *steepness*.

    The first curve starts as its feature's rank, and the second as an arch. Each always
    has the mean 0 and the variance 1. Categories, and features of only two values, stay
    as they are.

    Attributes:
        features: The positions of the m features that have curves.
        knots: Shape (m, pieces + 1). A feature with fewer repeats its last.
        rises: Shape (m, pieces): the share of the rows that each piece spans.
        means: The pieces' means over the rows, where each runs from 0 to 1.
        covariances: Theirs, shape (m, pieces, pieces).
        first_slopes: Shape (m, 2, pieces), if the curves may turn: their slopes over
            the rank, to which the steepness is added. Else it is the slope's logarithm.
    """

    features: NDArray[np.int32]
    knots: NDArray[np.float32]
    rises: NDArray[np.float32]
    means: NDArray[np.float32]
    covariances: NDArray[np.float32]
    first_slopes: NDArray[np.float32] | None

    @classmethod
    def of(
        cls,
        X: NDArray[Any],
        is_numeric: NDArray[np.bool_],
        y: NDArray[Any],
        may_turn: bool = False,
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
        first_slopes = None
        if may_turn:
            arch = np.cos(np.pi * (np.cumsum(rises, axis=1) - rises / 2))
            first_slopes = np.stack([np.ones_like(arch), arch], axis=1)
        positions = features.astype(np.int32)
        return cls(positions, knots, rises, means, covariances, first_slopes)

    def first(self) -> NDArray[np.float32]:
        """Return the steepness at the start, shape (m, curves, pieces)."""
        n_curves = 1 if self.first_slopes is None else 2
        return np.zeros((len(self.features), n_curves, N_PIECES), np.float32)

    def heights(self, steepness: Any) -> Any:
        """Return how far each piece rises. It takes NumPy or JAX arrays."""
        xp = steepness.__array_namespace__()
        if self.first_slopes is None:
            rises = self.rises[:, None] * xp.exp(steepness)
        else:
            rises = self.rises[:, None] * (self.first_slopes + steepness)
        variances = xp.sum(rises @ self.covariances * rises, axis=2, keepdims=True)
        return rises / xp.sqrt(variances + _TINY)

    def apply(self, steepness: Array, X: Array) -> Array:
        """Return rows on rising scales, as those are now."""
        heights, climbed = self.heights(steepness)[:, 0], self._climbed(X)
        # With the rows last, both this and its gradient are quick matrix products.
        curves = jnp.einsum("mrn,mr->mn", climbed, heights, precision="highest")
        return X.T.at[self.features].set(curves, unique_indices=True).T

    def _climbed(self, X: Any) -> Any:
        """Return how far each row is up each piece, less its mean: (m, pieces, n)."""
        xp = X.__array_namespace__()
        widths = self.knots[:, 1:] - self.knots[:, :-1]
        slopes = 1 / xp.where(widths > 0, widths, xp.inf)
        along = X.T[self.features][:, None] - self.knots[:, :-1, None]
        return xp.clip(along * slopes[..., None], 0, 1) - self.means[..., None]

    def pieces(self, X: Any) -> Any:
        """Return the rows' features, and after them how far they are up each piece."""
        xp = X.__array_namespace__()
        return xp.concat([X, self._climbed(X).reshape(-1, len(X)).T], axis=1)

    def for_each_piece(self, values: Array) -> Array:
        """Return a value for each feature, and after them that of each piece's."""
        return jnp.concatenate([values, values[self.features].repeat(N_PIECES)])

    def on_curves(self, heights: Any, pieces: Any) -> Any:
        """Return the rows with these ``pieces`` on scales that have second curves."""
        xp, n_features = pieces.__array_namespace__(), pieces.shape[1] - self.means.size
        X, picks = pieces[:, :n_features], self._picks(n_features, xp)
        climbed = pieces[:, n_features:].reshape(len(X), len(heights), 1, N_PIECES)
        curves = xp.sum(climbed * heights[None], axis=3)
        first = X * (1 - picks.sum(axis=0))[None] + curves[..., 0] @ picks
        return xp.concat([first, curves[..., 1]], axis=1)

    def on_pieces(self, heights: Any, slopes: Any) -> Any:
        """Turn the slopes of linear scores of those rows into weights on the pieces."""
        xp, n_features = slopes.__array_namespace__(), slopes.shape[1] - len(heights)
        first, second = slopes[:, :n_features], slopes[:, n_features:]
        picks = self._picks(n_features, xp)
        rises = (first @ picks.T)[..., None] * heights[None, :, 0]
        rises += second[..., None] * heights[None, :, 1]
        straight = first * (1 - picks.sum(axis=0))[None]
        return xp.concat([straight, rises.reshape(len(slopes), -1)], axis=1)

    def _picks(self, n_features: int, xp: ModuleType) -> Any:
        """Mark each curve's feature. A product compiles sooner than indexing does."""
        is_picked = self.features[:, None] == xp.arange(n_features)[None]
        return is_picked.astype(np.float32)

    def first_steepness_for(self, heights: NDArray[Any]) -> NDArray[Any]:
        """Return the steepness that gives each first curve, which may turn, a shape."""
        largest = heights.max(axis=1, keepdims=True)
        shape = np.where(largest > 0, heights / np.maximum(largest, _TINY), self.rises)
        return shape / np.where(self.rises > 0, self.rises, 1) - 1

    def roughness(self, steepness: Array) -> Array:
        """Return the penalty that keeps the scales smooth."""
        bends = (steepness[..., 1:] - steepness[..., :-1]) * (
            self.rises[:, None, 1:] > 0
        )
        return jnp.sum(bends**2) + _PULL_TO_START * jnp.sum(steepness**2)

    def fixed(self, steepness: NDArray[Any], n_features: int) -> Scales:
        """Return the scales of all features, as a classifier keeps them."""
        heights = self.heights(np.asarray(steepness, float))
        risen = np.cumsum(np.pad(heights, ((0, 0), (0, 0), (1, 0))), axis=2)
        curves = risen - np.sum(self.means[:, None] * heights, axis=2, keepdims=True)
        knots, levels = np.zeros((2, N_PIECES + 1, n_features), np.float32)
        knots[:, self.features], levels[:, self.features] = self.knots.T, curves[:, 0].T
        if self.first_slopes is None:
            return Scales(knots, levels)
        levels = np.hstack([levels, curves[:, 1].T], dtype=np.float32)
        return Scales(np.hstack([knots, self.knots.T]), levels, self.features)


def shared_values(feature: NDArray[Any]) -> NDArray[Any]:
    """Return the few values that so many rows share that they may be codes."""
    values, counts = np.unique(feature, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_SHARED_VALUES]
    least = max(_SHARED * len(feature), _TIMES_AS_COMMON * np.median(counts))
    return values[commonest[counts[commonest] > least]]


def _knots_of(ordered: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """Return the ends, the values that stand apart, and quantiles of all the others."""
    values = np.unique(ordered)
    if len(values) <= N_PIECES + 1:
        return values
    shared = np.searchsorted(values, shared_values(ordered))
    rest = ordered[~np.isin(ordered, values[shared])]
    beside = np.clip([shared - 1, shared, shared + 1], 0, len(values) - 1).ravel()
    knots = np.union1d(values[[0, -1, *beside]], _round_threshold(ordered, y))
    n_free = N_PIECES + 1 - len(knots)
    shares = np.linspace(0, 1, n_free + 2)[1:-1]
    if n_free >= _FEWEST_QUANTILES + 2:
        shares = np.array([_TAIL, *np.linspace(0, 1, n_free)[1:-1], 1 - _TAIL])
    return np.union1d(knots, np.quantile(rest, shares, method="nearest"))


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
