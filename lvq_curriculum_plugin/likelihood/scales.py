"""A rising, piecewise linear scale for each feature, as a classifier keeps it."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray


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
        """Do what ``apply`` does, in operations that can be exported."""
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
