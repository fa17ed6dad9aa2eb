"""Weight modes: what a row of difficulty ℓ weighs at threshold λ and scale s."""

from collections.abc import Callable
from math import e

import jax.numpy as jnp
from jax import Array

from ..hookspecs import hookimpl

WeightMode = Callable[[Array, Array, Array], Array]

lvq_curriculum_api = 1


def _distance(difficulty: Array, threshold: Array, scale: Array) -> Array:
    """Return (ℓ − λ) / s. Halving first keeps the difference from overflowing."""
    return 2 * ((difficulty / 2 - threshold / 2) / scale)


def hard(difficulty: Array, threshold: Array, scale: Array) -> Array:
    """1 if ℓ ≤ λ, else 0.

    >>> hard(jnp.array([1.0, 2.0, 3.0]), 2.0, 2.0).tolist()
    [1.0, 1.0, 0.0]
    """
    return jnp.where(difficulty <= threshold, 1.0, 0.0).astype(difficulty.dtype)


def soft(difficulty: Array, threshold: Array, scale: Array) -> Array:
    """exp(−max(ℓ − λ, 0) / s): 1 up to the threshold, then towards 0.

    >>> [round(w, 3) for w in soft(jnp.array([1.0, 4.0]), 2.0, 2.0).tolist()]
    [1.0, 0.368]
    """
    return jnp.exp(-jnp.maximum(_distance(difficulty, threshold, scale), 0))


def linear(difficulty: Array, threshold: Array, scale: Array) -> Array:
    """1 − (ℓ − λ) / s, clipped to [0, 1].

    >>> linear(jnp.array([1.0, 3.0, 5.0]), 2.0, 2.0).tolist()
    [1.0, 0.5, 0.0]
    """
    return jnp.clip(1 - _distance(difficulty, threshold, scale), 0, 1)


def superloss(difficulty: Array, threshold: Array, scale: Array) -> Array:
    """exp(−W₀(½ max(−2/e, (ℓ − λ) / s))), after Castells et al. (2020).

    It is 1 at the threshold, rises to e for easy rows and falls towards 0.

    >>> [round(w, 3) for w in superloss(jnp.array([-9.0, 0.0]), 0.0, 1.0).tolist()]
    [2.718, 1.0]
    """
    x = jnp.clip(_distance(difficulty, threshold, scale) / 2, -1 / e, 1e30)
    return jnp.exp(-_lambert_w(x))


def _lambert_w(x: Array) -> Array:
    """The principal branch of Lambert's W on [−1/e, ∞).

    Newton's method divides by zero at −1/e, so a series takes over near there.
    """
    near = x < -0.33
    gap = jnp.where(near, e * x + 1, 1.0)
    p = jnp.where(gap > 2e-7, jnp.sqrt(2 * jnp.maximum(gap, 2e-7)), 0.0)
    terms = (-221 / 8505, 769 / 17280, -43 / 540, 11 / 72, -1 / 3, 1, -1)
    series = jnp.polyval(jnp.array(terms, x.dtype), p)

    far = jnp.where(near, 0.0, x)
    w = jnp.log1p(far)
    w = w * (1 - jnp.log1p(w) / (2 + w))
    for _ in range(4):
        w = w - (w - far * jnp.exp(-w)) / (1 + w)
    return jnp.where(near, series, w)


FLAT_BELOW_THRESHOLD = (hard, soft, linear)
BUILT_IN = (*FLAT_BELOW_THRESHOLD, superloss)


@hookimpl
def lvq_curriculum_weight_modes() -> dict[str, WeightMode]:
    return {mode.__name__: mode for mode in BUILT_IN}
