"""Evaluate rows by the model's own loss, where the user has changed it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...adapter import Params
from ...training.caching import compiled
from .families import has_own_gradient

_SAMPLE_ROWS = 16


def batch_loss(model: Any) -> Callable[..., Array]:
    """Return the loss that the host's own loop would descend."""
    return model._custom_vjp_loss if has_own_gradient(model) else model._compute_loss


def each_row(
    loss: Callable[..., Array], params: Params, X: Array, y: Array, labels: Array
) -> Array:
    """Apply a loss that is a mean over rows to every row alone."""
    return jax.vmap(lambda x, label: loss(params, x[None], label[None], labels))(X, y)


def all_rows(
    loss: Callable[..., Array], params: Params, X: Array, y: Array, labels: Array
) -> Array:
    """Return what ``each_row`` does, if possible from one call for all rows."""
    from .row_terms import row_terms  # Slow to import, and few models need it.

    found = row_terms(lambda X, y: loss(params, X, y, labels), X, y)
    return each_row(loss, params, X, y, labels) if found is None else found


def margins(model: Any, params: Params, X: Array, y: Array, labels: Array) -> Array:
    """Return μ for a model whose distances are known only to its loss.

    For a negative log-likelihood this is μ of the class probabilities.
    """
    classes = jnp.arange(model.n_classes_, dtype=y.dtype)
    losses = jax.vmap(
        lambda k: each_row(batch_loss(model), params, X, jnp.full_like(y, k), labels)
    )(classes)
    own = classes[:, None] == y[None]
    gap = jnp.where(own, losses, 0).sum(0) - jnp.where(own, jnp.inf, losses).min(0)
    return jnp.tanh(gap / 2)


def is_batched(objective: Any, params: Params, X: Any, y: Any) -> bool:
    """Tell whether ``all_rows`` is right for a loss; refuse one that is no mean."""
    sample = np.linspace(0, len(y) - 1, min(len(y), _SAMPLE_ROWS)).astype(int)
    arguments = objective, params, X[sample], y[sample].astype(np.int32)
    whole, parts, batched = jax.device_get(
        compiled(_three_ways, *arguments, small=True)
    )
    size = abs(parts).mean() + 1e-3
    if abs(whole - parts.mean()) > 1e-2 * size:
        raise ValueError(
            f"The loss of {type(objective.model).__name__} is not a mean over rows: a "
            f"batch gives {whole:.4g}, and its rows alone average {parts.mean():.4g}. "
            "A curriculum cannot weigh its rows."
        )
    return bool(abs(batched - parts).max() < 1e-3 * size)


def _three_ways(objective: Any, params: Params, X: Array, y: Array) -> Any:
    loss, batch = batch_loss(objective.model), (params, X, y, objective.labels)
    return loss(*batch), each_row(loss, *batch), all_rows(loss, *batch)
