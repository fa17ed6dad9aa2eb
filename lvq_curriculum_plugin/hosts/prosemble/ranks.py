"""Neural gas: prototypes weighed by the rank of their distance to a row."""

import jax.numpy as jnp
from jax import Array, lax

TINY = 1e-10
"""What the host adds to its denominators."""

_MAX_PAIRWISE = 128


def neighbourhood(distances: Array, width: Array) -> Array:
    """Return exp(−rank / width), ranking along the last axis but one.

    Of two equal distances the first ranks lower, as in the host's stable sort.
    """
    distances, count = lax.stop_gradient(distances), distances.shape[-2]
    if count > _MAX_PAIRWISE:
        ranks = jnp.argsort(jnp.argsort(distances, axis=-2), axis=-2)
    else:
        own, other = distances[..., None, :, :], distances[..., :, None, :]
        earlier = jnp.triu(jnp.ones((count, count), bool), 1)[:, :, None]
        earlier = jnp.broadcast_to(
            earlier, jnp.broadcast_shapes(own.shape, other.shape)
        )
        ranks = jnp.where(earlier, other <= own, other < own).sum(axis=-3)
    return jnp.exp(-ranks.astype(distances.dtype) / (width + TINY))


def normalised(weights: Array) -> Array:
    """Scale to a sum of one along the last axis but one."""
    return weights / (weights.sum(axis=-2, keepdims=True) + TINY)
