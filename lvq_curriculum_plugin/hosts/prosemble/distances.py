"""Squared distances from every prototype to every row, by matrix products.

Results have shape (prototypes, rows), so that reducing over prototypes works on
whole vectors of rows. Rows and prototypes come in centred: the expansion
|x|² − 2x·w + |w|² would otherwise lose features near 1e4 to cancellation.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from ...adapter import Params

# A GPU multiplies float32 with 10 bits of mantissa unless told otherwise.
_product = partial(jnp.einsum, precision=lax.Precision.HIGHEST)


def _euclidean(X: Array, W: Array, params: Params, labels: Array) -> Array:
    cross = _product("pd,nd->pn", -2 * W, X)
    return cross + jnp.sum(W**2, axis=1)[:, None] + jnp.sum(X**2, axis=1)[None]


def _relevance(X: Array, W: Array, params: Params, labels: Array) -> Array:
    relevance = jax.nn.softmax(params["relevances"])
    scaled = W * relevance[None]
    cross = _product("pd,nd->pn", -2 * scaled, X)
    norms = _product("nd,d->n", X**2, relevance)
    return cross + jnp.sum(scaled * W, axis=1)[:, None] + norms[None]


def _global(X: Array, W: Array, params: Params, labels: Array) -> Array:
    rows, prototypes = (_product("nd,dl->nl", A, params["omega"]) for A in (X, W))
    return _euclidean(rows, prototypes, params, labels)


def _local(X: Array, W: Array, params: Params, labels: Array) -> Array:
    omegas = params["omegas"]
    n_prototypes, n_features, n_latent = omegas.shape
    if n_features > min(n_latent, n_prototypes):
        return jnp.sum(_offsets(X, W, omegas) ** 2, axis=1)
    # With few features, the products of a row's features are the smaller array.
    forms = _product("pdl,pel->pde", omegas, omegas)
    pulled = _product("pde,pe->pd", forms, W)
    squares = (X[:, :, None] * X[:, None]).reshape(len(X), -1)
    return (
        _product("pf,nf->pn", forms.reshape(n_prototypes, -1), squares)
        + _product("pd,nd->pn", -2 * pulled, X)
        + jnp.sum(pulled * W, axis=1)[:, None]
    )


def _classwise(X: Array, W: Array, params: Params, labels: Array) -> Array:
    return _local(X, W, {"omegas": params["omegas"][labels]}, labels)


def _tangent(X: Array, W: Array, params: Params, labels: Array) -> Array:
    # |v − ΩΩᵀv|² in full. Setting ΩᵀΩ = I would keep the value but not the gradient.
    omegas = params["omegas"]
    along = _offsets(X, W, omegas)
    gram = _product("pdl,pdm->plm", omegas, omegas)
    inside = jnp.sum(
        along * (2 * along - _product("plm,pmn->pln", gram, along)), axis=1
    )
    return _euclidean(X, W, params, labels) - inside


def _offsets(X: Array, W: Array, omegas: Array) -> Array:
    """Return Ω_pᵀ(x − w_p), of shape (prototypes, latent, rows)."""
    return (
        _product("pdl,nd->pln", omegas, X)
        - _product("pdl,pd->pl", omegas, W)[..., None]
    )


_METRICS: dict[str, Callable[..., Array]] = {
    "euclidean": _euclidean,
    "relevance": _relevance,
    "global": _global,
    "local": _local,
    "classwise": _classwise,
    "tangent": _tangent,
}


def distances(
    metric: str, params: Params, X: Array, labels: Array, centre: Array
) -> Array:
    """Return the distances of one metric. ``centre`` is any point amid the rows."""
    rows, prototypes = X - centre[None], params["prototypes"] - centre[None]
    raw = _METRICS[metric](rows, prototypes, params, labels)
    # Rounding may go below zero. The gradient stays that of the formula.
    return raw - lax.stop_gradient(jnp.minimum(raw, 0))
