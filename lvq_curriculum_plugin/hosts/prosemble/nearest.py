"""Find d⁺ and d⁻: a row's least distance within its class, and outside it."""

from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

_LEAST_CELLS, _MOST_A_CLASS = 2**13, 6


def own_and_other(distances: Array, is_own: Array) -> tuple[Array, Array]:
    """Return the least of each column's own distances, and the least of the others."""
    return (
        jnp.where(is_own, distances, jnp.inf).min(axis=0),
        jnp.where(is_own, jnp.inf, distances).min(axis=0),
    )


def pays_by_class(distances: Array, n_classes: int) -> bool:
    """Tell whether ``winners_by_class`` saves more time than it takes to compile."""
    is_short = 1 < len(distances) // n_classes <= _MOST_A_CLASS
    return is_short and distances.size >= _LEAST_CELLS


@jax.custom_jvp
def winners_by_class(grouped: Array, y: Array) -> tuple[Array, Array]:
    """Do what ``own_and_other`` does, in fewer passes over the distances.

    Args:
        grouped: The distances, shape (K, prototypes a class, rows).
        y: The rows' classes.
    """
    by_class = reduce(jnp.minimum, jnp.unstack(grouped, axis=1))
    return own_and_other(by_class, _is_own(grouped, y))


@winners_by_class.defjvp
def _change_of_winners(arguments: Any, changes: Any) -> Any:
    """Prototypes that tie share the gradient equally, as they do in the host."""
    (grouped, y), is_own = arguments, _is_own(*arguments)
    found = winners_by_class(grouped, y)
    least = jnp.where(is_own, *found)
    parts = jnp.unstack(grouped, axis=1)
    n_tied = sum(jnp.where(part == least, 1.0, 0.0) for part in parts)
    change = jnp.where(grouped == least[:, None], changes[0], 0).sum(axis=1)

    def mean_change(classes: Array) -> Array:
        total, n = (jnp.where(classes, v, 0).sum(axis=0) for v in (change, n_tied))
        return total / jnp.maximum(n, 1).astype(total.dtype)

    return found, (mean_change(is_own), mean_change(~is_own))


def _is_own(grouped: Array, y: Array) -> Array:
    return jnp.arange(len(grouped), dtype=y.dtype)[:, None] == y[None]
