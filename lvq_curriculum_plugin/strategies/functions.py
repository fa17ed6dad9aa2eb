"""Stand-ins for the three functions of ``prosemble.core.curriculum``."""

from numbers import Real

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ..plugins.registry import label, lookup
from .recipe import check_schedule
from .schedules import Schedule, progress_at
from .weighing import as_floats, as_vector, share_threshold, weigh, weighted_mean
from .weights import WeightMode


def curriculum_weights(
    per_sample_loss: ArrayLike,
    threshold: ArrayLike,
    mode: str | WeightMode = "hard",
    *,
    scale: ArrayLike | None = None,
) -> Array:
    """Weigh each loss ℓ against a threshold λ.

    With e = max(ℓ − λ, 0), ``hard`` gives [ℓ ≤ λ], ``soft`` exp(−e/s) and
    ``linear`` max(0, 1 − e/s). No gradient flows through the result.

    Args:
        per_sample_loss: The losses.
        threshold: λ, of either sign.
        mode: A weight mode or its name.
        scale: s, which must be positive. Default: |λ|.

    >>> curriculum_weights(jnp.array([-0.9, -0.25, 0.8]), -0.5, "linear").tolist()
    [1.0, 0.5, 0.0]
    """
    if isinstance(scale, Real) and not float(scale) > 0:
        raise ValueError(f"scale must be positive, got {scale}.")
    losses = as_floats(per_sample_loss)
    threshold = jnp.asarray(threshold, losses.dtype)
    if threshold.shape not in ((), (1,), losses.shape):
        raise ValueError(
            f"threshold must be a scalar or have the losses' shape {losses.shape}, "
            f"got shape {threshold.shape}."
        )
    scale = jnp.abs(threshold) if scale is None else jnp.asarray(scale, losses.dtype)
    return weigh(lookup("weight mode", mode), label(mode), losses, threshold, scale)


def curriculum_threshold(
    iteration: ArrayLike,
    max_iter: ArrayLike,
    init_threshold: ArrayLike = 0.3,
    final_threshold: ArrayLike | None = None,
    schedule: str | Schedule = "linear",
) -> Array:
    """Return the scheduled threshold at one step.

    Args:
        iteration: The step, from 0; it may be traced.
        max_iter: The number of steps.
        init_threshold: The value at step 0.
        final_threshold: The value from step ``max_iter`` − 1 on. Default: 100.
        schedule: A schedule or its name.

    >>> float(curriculum_threshold(2, 5, 1.0, 3.0))
    2.0
    """
    final = 100.0 if final_threshold is None else final_threshold
    function = lookup("schedule", schedule)
    if isinstance(init_threshold, Real) and isinstance(final, Real):
        check_schedule(function, label(schedule), float(init_threshold), float(final))
    return jnp.asarray(
        function(progress_at(iteration, max_iter), init_threshold, final)
    )


def apply_curriculum_to_loss(
    per_sample_losses: ArrayLike,
    iteration: ArrayLike,
    max_iter: ArrayLike,
    init_percentile: ArrayLike = 0.3,
    schedule: str | Schedule = "linear",
    mode: str | WeightMode = "soft",
) -> Array:
    """Return the weighted mean Σwℓ / Σw of a self-paced curriculum.

    The schedule gives a share f. The threshold λ is the loss of rank
    min(⌊fn⌋, n − 1), and the weights have scale λ − min(0, min ℓ).

    Args:
        per_sample_losses: Shape (n,).
        iteration: The step, from 0; it may be traced.
        max_iter: The number of steps.
        init_percentile: The share at step 0, in [0, 1]. It grows to 1.
        schedule: A schedule or its name.
        mode: A weight mode or its name.

    >>> float(apply_curriculum_to_loss(jnp.arange(4.0), 0, 9, 0.25, mode="hard"))
    0.5
    """
    if isinstance(init_percentile, Real) and not 0 <= float(init_percentile) <= 1:
        raise ValueError(f"init_percentile must be in [0, 1], got {init_percentile}.")
    losses = as_vector(per_sample_losses, "per_sample_losses")
    share = curriculum_threshold(iteration, max_iter, init_percentile, 1.0, schedule)
    threshold, scale = share_threshold(losses, share)
    weights = weigh(lookup("weight mode", mode), label(mode), losses, threshold, scale)
    return weighted_mean(losses, weights)
