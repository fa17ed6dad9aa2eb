"""The distances of any stock model, in shape (prototypes, rows).

A model measures a *raw* distance: a plain metric, perhaps after a backbone or on a
manifold's tangents. That decides which prototype wins. A kernel may then bend it for
the loss. The bend keeps the order, but far away it makes all distances equal.
"""

import copy
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from prosemble.core.manifolds import SO, Grassmannian

from ...adapter import Params
from .families import Family, overrides
from .metrics import einsum, squared_distances, through_metric

_METRIC_OF = {"omega": "global", "omegas": "tangent", "relevances": "relevance"}
_MANIFOLD_METHODS = (
    "_compute_tangent_vectors",
    "_diff_distance_squared",
    "_diff_log_map",
    "_geodesic_distances",
)
_HOSTS_LARGEST_EXPONENT = 20.0
_SAFE_EXPONENT = 60.0  # float32 overflows at 88.


class Geometry(NamedTuple):
    """How a model measures.

    Attributes:
        labels: The prototypes' labels.
        centre: A point amid the rows, from ``find_centre``.
    """

    model: Any
    family: Family
    labels: Array
    centre: Array | None

    def raw(self, params: Params, X: Array) -> Array:
        """Return the distances by which a prototype wins."""
        if self.family.uses_own_distance:
            return self.model.distance_fn(X, params["prototypes"]).T
        return self._measured(params, X, for_loss=False)

    def in_loss(self, params: Params, X: Array) -> Array:
        """Return the distances that the stock loss sees."""
        # The models with no loss predict by distance_fn, but train without it.
        if self.family.uses_own_distance and not self.family.tuned:
            return self.raw(params, X)
        return self.bent(params, self._measured(params, X, for_loss=True))

    def bent(self, params: Params, raw: Array) -> Array:
        """Apply the kernel: 2(1 − exp(−d)) if Gaussian; exp(d) − 1 on a manifold."""
        if "sigmas" in params:
            return 2 * (1 - jnp.exp(-raw))
        if "omega_hat" in params and self.family.on_manifold:
            return jnp.exp(jnp.minimum(raw, _HOSTS_LARGEST_EXPONENT)) - 1
        return raw

    def _measured(self, params: Params, X: Array, *, for_loss: bool) -> Array:
        model, family = self.model, self.family
        if family.metric:
            return squared_distances(family.metric, params, X, self.labels, self.centre)
        if family.on_manifold:
            with jax.default_matmul_precision("highest"):
                found = self._on_manifold(params, X)
        elif "omega_hat" in params:
            return _exponential_kernel(params, X, rescale=not for_loss)
        else:
            X = encoded(model, family, params, X)
            W = encoded_prototypes(model, family, params)
            if for_loss and not getattr(model, "both_path_gradients", True):
                W = lax.stop_gradient(W)
            found = self._by_plain_metric(params, X, W)
        if "log_variances" in params:  # The Wasserstein models' prototypes are spread.
            found += jnp.exp(params["log_variances"]).sum(axis=1)[:, None]
        if "sigmas" in params:
            widths = jnp.maximum(params["sigmas"], model.sigma_min)
            found /= 2 * widths[:, None] ** 2
        return found

    def _by_plain_metric(self, params: Params, X: Array, W: Array) -> Array:
        """Measure by the metric that the parameters hold, if any."""
        centre = self.centre
        if "backbone" in params or self.family.by_components or self.family.on_manifold:
            centre = lax.stop_gradient(W.mean(axis=0))
        metric = next((m for k, m in _METRIC_OF.items() if k in params), "euclidean")
        params = {**params, "prototypes": W}
        return squared_distances(metric, params, X, self.labels, centre)

    def _on_manifold(self, params: Params, X: Array) -> Array:
        model, prototypes = self.model, params["prototypes"]
        kind = None if overrides(model, *_MANIFOLD_METHODS) else type(model.manifold)

        def as_points(rows: Array) -> Array:
            return model._reshape_to_manifold(rows, rows.shape[0])

        if not hasattr(model, "_compute_tangent_vectors"):
            if kind is SO:  # The host measures along the chord.
                return self._by_plain_metric({}, X, prototypes)
            return model._geodesic_distances(as_points(X), as_points(prototypes)).T

        def mapped(rows: Array) -> Array:
            tangents = model._compute_tangent_vectors(
                as_points(rows), as_points(prototypes)
            )
            return through_metric(
                self.family, params, self.labels, tangents.swapaxes(0, 1)
            )

        n_rows, n_features = X.shape  # An export may leave the number of rows open.
        has_few_rows = isinstance(n_rows, int) and n_rows < n_features
        if has_few_rows or kind not in (SO, Grassmannian):
            return jnp.sum(mapped(X) ** 2, axis=2)
        # On these the host's logarithm is linear in the row: one matrix a prototype.
        maps = mapped(jnp.eye(n_features, dtype=X.dtype))
        return jnp.sum(einsum("pdl,nd->pln", maps, X) ** 2, axis=1)


def _exponential_kernel(params: Params, X: Array, *, rescale: bool) -> Array:
    """Return k(x, x) − 2k(x, w) + k(w, w), for k(a, b) = exp(aΩΩᵀb).

    ``rescale`` scales down the distances of a row that would overflow. That keeps its
    winner, but not the host's loss.
    """
    X, W = (
        einsum("nd,dl->nl", A, params["omega_hat"]) for A in (X, params["prototypes"])
    )
    own, theirs = jnp.sum(X**2, axis=1)[None], jnp.sum(W**2, axis=1)[:, None]
    both = einsum("pl,nl->pn", W, X)
    excess = jnp.maximum(own - _SAFE_EXPONENT, 0) if rescale else 0
    own, theirs, both = (jnp.exp(power - excess) for power in (own, theirs, both))
    return jnp.maximum(own + theirs - 2 * both, 0)


def encoded(model: Any, family: Family, params: Params, X: Any) -> Any:
    """Return rows as the metric sees them: after the backbone, if there is one."""
    if "backbone" not in params:
        return X
    twin, stock = copy.copy(model), family.stock
    twin.backbone_params_ = params["backbone"]
    twin.prototypes_ = twin.components_ = ()  # So that it counts as fitted.
    with jax.default_matmul_precision("highest"):
        return stock.transform(twin, X)  # type: ignore[attr-defined]


def encoded_prototypes(model: Any, family: Family, params: Params) -> Array:
    """Return the prototypes, or components, in the same space."""
    points = params["components" if family.by_components else "prototypes"]
    if family.latent_prototypes:
        return points
    return encoded(model, family, params, points.reshape(len(points), -1))
