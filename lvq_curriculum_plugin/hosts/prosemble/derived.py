"""Distances that build on the plain metrics: kernels, spreads, backbones, manifolds.

They are the ones that the host's losses see, in shape (prototypes, rows).
"""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax
from prosemble.core.manifolds import SO, Grassmannian

from ...adapter import Params
from .distances import distances, einsum
from .families import Family, overrides
from .metrics import anchors, encoded, through_metric

_METRIC_OF = {"omega": "global", "omegas": "tangent", "relevances": "relevance"}
_GEOMETRY = (
    *("_geodesic_distances", "_diff_distance_squared"),
    *("_compute_tangent_vectors", "_diff_log_map"),
)
_LARGEST_EXPONENT = 20.0


def derived_distances(
    model: Any, family: Family, params: Params, X: Array, labels: Array, centre: Any
) -> Array:
    """Return the distances of a stock model that has none of the plain metrics."""
    if family.on_manifold:
        found = _on_manifold(model, family, params, X, labels)
        if "omega_hat" in params:
            return jnp.exp(jnp.minimum(found, _LARGEST_EXPONENT)) - 1
    elif "omega_hat" in params:
        return _exponential(X, params["prototypes"], params["omega_hat"])
    else:
        X, W = encoded(model, family, params, X), anchors(model, family, params)
        if not getattr(model, "both_path_gradients", True):
            W = lax.stop_gradient(W)
        if "backbone" in params or family.by_components:
            centre = lax.stop_gradient(W.mean(axis=0))
        metric = next((m for k, m in _METRIC_OF.items() if k in params), "euclidean")
        found = distances(metric, {**params, "prototypes": W}, X, labels, centre)
    if "log_variances" in params:
        return found + jnp.exp(params["log_variances"]).sum(axis=1)[:, None]
    if "sigmas" in params:
        widths = jnp.maximum(params["sigmas"], model.sigma_min)[:, None]
        return 2 * (1 - jnp.exp(-found / (2 * widths**2)))
    return found


def _exponential(X: Array, W: Array, omega: Array) -> Array:
    """Return k(x, x) − 2k(x, w) + k(w, w), for k(a, b) = exp(aΩΩᵀb)."""
    X, W = (einsum("nd,dl->nl", A, omega) for A in (X, W))
    own, theirs = (jnp.exp(jnp.sum(A**2, axis=1)) for A in (X, W))
    both = jnp.exp(einsum("pl,nl->pn", W, X))
    return jnp.maximum(own[None] + theirs[:, None] - 2 * both, 0)


def _on_manifold(
    model: Any, family: Family, params: Params, X: Array, labels: Array
) -> Array:
    prototypes, kind = params["prototypes"], type(model.manifold)
    kind = object if overrides(model, *_GEOMETRY) else kind
    points, W = (model._reshape_to_manifold(A, len(A)) for A in (X, prototypes))
    if not hasattr(model, "_compute_tangent_vectors"):
        if kind is SO:  # The host measures along the chord.
            centre = lax.stop_gradient(prototypes.mean(axis=0))
            return distances("euclidean", params, X, labels, centre)
        return model._geodesic_distances(points, W).T

    def mapped(points: Array) -> Array:
        tangents = model._compute_tangent_vectors(points, W).swapaxes(0, 1)
        return through_metric(family, params, labels, tangents)

    if kind not in (SO, Grassmannian) or len(X) < X.shape[1]:
        return jnp.sum(mapped(points) ** 2, axis=2)
    # On these the host's logarithm is linear in the row: one matrix a prototype.
    units = jnp.eye(X.shape[1], dtype=X.dtype)
    maps = mapped(model._reshape_to_manifold(units, len(units)))
    return jnp.sum(einsum("pdl,nd->pln", maps, X) ** 2, axis=1)
