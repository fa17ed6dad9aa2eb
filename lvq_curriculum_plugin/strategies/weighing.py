"""From difficulties and a threshold to weights, and on to the weighted loss."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from .quantiles import quantiles
from .weights import WeightMode


def as_floats(values: ArrayLike) -> Array:
    """Return ``values`` as a JAX array of float32 or wider."""
    values = jnp.asarray(values)
    return values if values.dtype == "float64" else values.astype("float32")


def as_vector(values: ArrayLike, name: str) -> Array:
    """Return one float a row, refusing shapes that would broadcast silently."""
    values = as_floats(values)
    if values.ndim != 1 or not values.size:
        raise ValueError(
            f"{name} must hold one value a row, shape (n,), got shape {values.shape}."
        )
    return values


def share_threshold(
    difficulty: Array,
    share: ArrayLike,
    groups: Array | None = None,
    n_groups: int = 1,
    mask: Any = True,
) -> tuple[Array, Array]:
    """Return the threshold λ that admits a share, and the scale λ − min(0, min ℓ).

    With groups, both have one entry a row.
    """
    mask = jnp.broadcast_to(mask, difficulty.shape)
    found = quantiles(difficulty, share, groups, n_groups, mask)
    threshold = found[0] if groups is None else found[groups]
    return threshold, threshold - jnp.min(difficulty, where=mask, initial=0)


def weigh(
    mode: WeightMode, name: str, difficulty: Array, threshold: Any, scale: Any
) -> Array:
    """Apply a weight mode. The weights are constants to the gradient."""
    difficulty, threshold, scale = lax.stop_gradient((difficulty, threshold, scale))
    scale = jnp.clip(scale, 1e-10, jnp.finfo(difficulty.dtype).max)
    weights = jnp.asarray(mode(difficulty, threshold, scale), difficulty.dtype)
    if weights.shape != difficulty.shape:
        raise ValueError(
            f"The weight mode {name!r} returned shape {weights.shape} for "
            f"difficulties of shape {difficulty.shape}."
        )
    if not isinstance(weights, jax.core.Tracer) and faulty(difficulty, weights):
        raise faulty_weights(name)
    return lax.stop_gradient(weights)


def faulty(difficulty: Array, weights: Array) -> Array:
    """Tell whether finite difficulties got a weight that is not a weight."""
    valid = jnp.isfinite(weights) & (weights >= 0)
    return jnp.isfinite(difficulty).all() & ~valid.all()


def faulty_weights(name: str, where: str = "") -> ValueError:
    """Return the error for a weight mode that ``faulty`` caught."""
    return ValueError(
        f"The weight mode {name!r} returned NaN, infinite or negative weights{where}."
    )


def weighted_mean(losses: Array, weights: Array) -> Array:
    """Return Σwℓ / Σw, or 0 if nothing has weight."""
    total = weights.sum()
    losses = jnp.where((weights == 0) & jnp.isinf(losses), 0, losses)
    return jnp.sum(weights / jnp.where(total > 0, total, 1) * losses)
