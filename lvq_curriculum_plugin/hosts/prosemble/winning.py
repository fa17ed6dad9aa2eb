"""The distances by which a prototype wins, for any stock model."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from ...adapter import Params
from .metrics import anchors, encoded, through_metric

_LARGEST_EXPONENT = 60.0


def ranking(objective: Any, params: Params, X: Array) -> Array:
    """Return the distances by which a prototype wins.

    A kernel that only bends a distance is left out: far away it makes all equal.
    """
    family, model = objective.family, objective.model
    if family.uses_own_distance:
        return model.distance_fn(X, params["prototypes"]).T
    if family.metric:
        return objective.distances(params, X).matrix
    X, W = encoded(model, family, params, X), anchors(model, family, params)
    if "omega_hat" in params and not family.on_manifold:
        return _exponential_kernel(X, W, params["omega_hat"])
    if not family.on_manifold:
        offsets = X[None] - W[:, None]
    else:
        X, W = (model._reshape_to_manifold(A, A.shape[0]) for A in (X, W))
        with jax.default_matmul_precision("highest"):
            if not hasattr(model, "_compute_tangent_vectors"):
                return _in_widths(objective, params, model._geodesic_distances(X, W).T)
            offsets = model._compute_tangent_vectors(X, W).swapaxes(0, 1)
    mapped = through_metric(family, params, objective.labels, offsets)
    found = jnp.sum(mapped**2, axis=2)
    if "log_variances" in params:
        found += jnp.exp(params["log_variances"]).sum(axis=1)[:, None]
    return _in_widths(objective, params, found)


def _in_widths(objective: Any, params: Params, found: Array) -> Array:
    if "sigmas" not in params:
        return found
    widths = jnp.maximum(params["sigmas"], objective.model.sigma_min)
    return found / (2 * widths[:, None] ** 2)


def _exponential_kernel(X: Array, W: Array, omega: Array) -> Array:
    """Return k(x, x) − 2k(x, w) + k(w, w), scaled down where it would overflow."""
    X, W = (jnp.dot(A, omega, precision=lax.Precision.HIGHEST) for A in (X, W))
    own, theirs = jnp.sum(X**2, axis=1)[None], jnp.sum(W**2, axis=1)[:, None]
    both = jnp.dot(W, X.T, precision=lax.Precision.HIGHEST)
    excess = jnp.maximum(own - _LARGEST_EXPONENT, 0)
    own, theirs, both = (jnp.exp(power - excess) for power in (own, theirs, both))
    return jnp.maximum(own + theirs - 2 * both, 0)
