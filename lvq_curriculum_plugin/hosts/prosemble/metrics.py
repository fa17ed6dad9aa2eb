"""The plain metrics: each prototype's squared distance to each row, by matrix products.

    euclidean   |x − w|²               GLVQ (Sato and Yamada, 1996)
    relevance   Σⱼ λⱼ (xⱼ − wⱼ)²       GRLVQ (Hammer and Villmann, 2002)
    global      |(x − w)Ω|²            GMLVQ (Schneider, Biehl and Hammer, 2009)
    local       the same, with an Ω for each prototype; classwise, for each class
    tangent     |(x − w)(I − ΩΩᵀ)|²    GTLVQ (Saralajew and Villmann, 2016)

Results have shape (prototypes, rows), so that reducing over prototypes works on
whole vectors of rows. Rows and prototypes come in centred: the expansion
|x|² − 2x·w + |w|² would otherwise lose features near 1e4 to cancellation.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ...adapter import Params
from .families import Family

# A GPU multiplies float32 with 10 bits of mantissa unless told otherwise.
einsum = partial(jnp.einsum, precision=lax.Precision.HIGHEST)
_ROUNDING = 1e-6  # Of a prototype's squared distance to the centre.
_FAR = 50  # In distances from a prototype to its nearest rival.

SHARED_METRICS = "euclidean", "relevance", "global"
"""Those under which all prototypes measure alike."""


class _Measured(NamedTuple):
    """The distances to the rows, and each prototype's to the origin, shape (P, 1)."""

    to_rows: Array
    to_origin: Array


def _euclidean(X: Array, W: Array, params: Params) -> _Measured:
    cross, own = einsum("pd,nd->pn", -2 * W, X), jnp.sum(W**2, axis=1)[:, None]
    return _Measured(cross + own + jnp.sum(X**2, axis=1)[None], own)


def _relevance(X: Array, W: Array, params: Params) -> _Measured:
    relevance = jax.nn.softmax(params["relevances"])
    scaled = W * relevance[None]
    cross, own = einsum("pd,nd->pn", -2 * scaled, X), jnp.sum(scaled * W, 1)[:, None]
    return _Measured(cross + own + einsum("nd,d->n", X**2, relevance)[None], own)


def _global(X: Array, W: Array, params: Params) -> _Measured:
    omega = params["omega"]
    # With the rows last, their squares are summed as whole vectors.
    rows, W = einsum("dl,nd->ln", omega, X), einsum("pd,dl->pl", W, omega)
    cross, own = einsum("pl,ln->pn", -2 * W, rows), jnp.sum(W**2, axis=1)[:, None]
    return _Measured(cross + own + jnp.sum(rows**2, axis=0)[None], own)


def _local(X: Array, W: Array, params: Params) -> _Measured:
    omegas = params["omegas"]
    n_prototypes, n_features, n_latent = omegas.shape
    if n_features > min(n_latent, n_prototypes):
        return _Measured(*(jnp.sum(v**2, axis=1) for v in _offsets(X, W, omegas)))
    # With few features, the products of a row's features are the smaller array.
    forms = einsum("pdl,pel->pde", omegas, omegas)
    pulled = einsum("pde,pe->pd", forms, W)
    squares = (X[:, :, None] * X[:, None]).reshape(-1, n_features**2)
    norms = einsum("pf,nf->pn", forms.reshape(n_prototypes, -1), squares)
    cross, own = einsum("pd,nd->pn", -2 * pulled, X), jnp.sum(pulled * W, 1)[:, None]
    return _Measured(norms + cross + own, own)


def _tangent(X: Array, W: Array, params: Params) -> _Measured:
    # |v − ΩΩᵀv|² in full. Setting ΩᵀΩ = I would keep the value but not the gradient.
    omegas = params["omegas"]
    gram = einsum("pdl,pdm->plm", omegas, omegas)

    def inside(along: Array) -> Array:
        return jnp.sum(along * (2 * along - einsum("plm,pmn->pln", gram, along)), 1)

    parts = zip(_euclidean(X, W, params), _offsets(X, W, omegas), strict=True)
    return _Measured(*(whole - inside(along) for whole, along in parts))


def _offsets(X: Array, W: Array, omegas: Array) -> tuple[Array, Array]:
    """Return Ω_pᵀ(x − w_p), of shape (prototypes, latent, rows), and Ω_pᵀw_p."""
    own = einsum("pdl,pd->pl", omegas, W)[..., None]
    return einsum("pdl,nd->pln", omegas, X) - own, own


_METRICS: dict[str, Callable[..., _Measured]] = {
    "euclidean": _euclidean,
    "relevance": _relevance,
    "global": _global,
    "local": _local,
    "tangent": _tangent,
}


def squared_distances(
    metric: str, params: Params, X: Array, labels: Array, centre: Array | None
) -> Array:
    """Return the distances of one metric, about a centre from ``find_centre``."""
    prototypes, origin = params["prototypes"], jnp.zeros((1, X.shape[1]), X.dtype)
    if metric == "classwise":
        metric, params = "local", {"omegas": params["omegas"][labels]}
    measure = _METRICS[metric]
    if centre is None:

        def about(prototype: Array, omegas: Array | None) -> Array:
            own = params if omegas is None else {"omegas": omegas[None]}
            return measure(X - prototype[None], origin, own).to_rows[0]

        return jax.vmap(about)(prototypes, params.get("omegas"))
    raw, reach = measure(X - centre[None], prototypes - centre[None], params)
    # What is left of a zero after rounding must not pass for a distance, since the
    # margin divides by it.
    return jnp.where(raw < _ROUNDING * jnp.abs(reach), 0, raw)


def linear_part(params: Params, X: Array, centre: Array) -> Array:
    """Return the distances under a shared metric, without each row's own square."""
    W = pulled = params["prototypes"] - centre[None]
    if "relevances" in params:
        pulled = W * jax.nn.softmax(params["relevances"])[None]
    if "omega" in params:
        mapped = einsum("pd,dl->pl", W, params["omega"])
        pulled = einsum("pl,dl->pd", mapped, params["omega"])
    cross = einsum("pd,nd->pn", -2 * pulled, X - centre[None])
    return cross + jnp.sum(pulled * W, axis=1)[:, None]


def through_metric(family: Family, params: Params, labels: Any, offsets: Any) -> Array:
    """Map offsets of shape (prototypes, rows, d) to where the metric is Euclidean."""
    if "omega" in params:
        offsets = einsum("pnd,dl->pnl", offsets, params["omega"])
    if "omegas" in params:
        omegas = params["omegas"]
        omegas = omegas[labels] if family.metric == "classwise" else omegas
        along = einsum("pnd,pdl->pnl", offsets, omegas)
        if family.is_tangent:
            along = offsets - einsum("pnl,pdl->pnd", along, omegas)
        offsets = along
    if "relevances" in params:
        offsets = offsets * jnp.sqrt(jax.nn.softmax(params["relevances"]))[None, None]
    if "omega_hat" in params:
        offsets = einsum("pnd,dl->pnl", offsets, params["omega_hat"])
    return offsets


def find_centre(
    X: NDArray[Any], prototypes: NDArray[Any], labels: NDArray[Any]
) -> NDArray[Any] | None:
    """Return a point amid the rows, or None if no one point will do.

    None will where rival prototypes lie close together and far from the rest.
    Each prototype is then its own centre, which is exact but slower.
    """
    # An actual value of each feature keeps integer data, and its ties, exact.
    sample = X[:: -(-len(X) // 255)]
    centre = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
    offsets = prototypes - centre.astype(float)
    lost = np.linalg.norm(offsets, axis=1) > _FAR * gaps_to_rivals(offsets, labels)
    return None if lost.mean() > 0.1 else centre


def gaps_to_rivals(prototypes: NDArray[Any], labels: NDArray[Any]) -> NDArray[Any]:
    """Return how far each prototype is from its nearest rival that lies elsewhere.

    Where all have one label, every other prototype counts as a rival.
    """
    gaps = cdist(prototypes, prototypes)
    rivals = (labels[:, None] != labels) | (np.ptp(labels) == 0)
    return gaps.min(axis=1, where=rivals & (gaps > 0), initial=np.inf)
