"""The general path: rows evaluated by the host's own loss."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from prosemble.core.activations import identity

from ...adapter import Params, Rows
from .families import Family, has_own_gradient

_SAMPLE_ROWS = 16


def batch_loss(model: Any) -> Callable[..., Array]:
    """Return the loss that the host's own loop would descend."""
    return model._custom_vjp_loss if has_own_gradient(model) else model._compute_loss


def each_row(
    loss: Callable[..., Array], params: Params, X: Array, y: Array, labels: Array
) -> Array:
    """Apply a loss that is a mean over rows to every row alone."""
    return jax.vmap(lambda x, label: loss(params, x[None], label[None], labels))(X, y)


def whole_batch(
    model: Any, family: Family, params: Params, X: Array, y: Array, labels: Array
) -> Rows | None:
    """Return the rows of a stock loss that is the mean of transfer_fn(μ + margin).

    A stand-in for ``transfer_fn`` sees every row's μ in one call of the batch loss,
    which can take half the time of ``each_row``. Any other loss gives None.
    """
    if family.own_loss or "gamma" in params or not hasattr(model, "beta"):
        return None
    seen: list[Array] = []

    def note(shifted: Array, beta: Any) -> Array:
        seen.append(shifted)
        return shifted

    twin = copy.copy(model)
    twin.transfer_fn = note
    twin._compute_loss(params, X, y, labels)
    if [array.shape for array in seen] != [y.shape]:
        return None
    return Rows(model.transfer_fn(seen[0], model.beta), seen[0] - model.margin)


def margins(
    model: Any, family: Family, params: Params, X: Array, y: Array, labels: Array
) -> Array:
    """Return μ for a model whose distances are known only to its loss."""
    twin = copy.copy(model)
    stock_loss = partial(family.stock._compute_loss, twin)  # type: ignore[attr-defined]
    if family.by_components:
        # Class scores lie in [0, 1], so a hinge at 1 never clips their difference.
        twin.margin = 1.0
        return each_row(stock_loss, params, X, y, labels) - 1
    if hasattr(model, "beta") and not family.stock.__name__.endswith("PrototypeModel"):
        # With no transfer, offset or neighbours, each of these losses is μ.
        twin.transfer_fn, twin.margin = identity, 0.0
        return each_row(stock_loss, {**params, "gamma": 0.0}, X, y, labels)
    # For a negative log-likelihood this is μ of the class probabilities.
    classes = jnp.arange(model.n_classes_, dtype=y.dtype)
    losses = jax.vmap(
        lambda k: each_row(batch_loss(model), params, X, jnp.full_like(y, k), labels)
    )(classes)
    own = classes[:, None] == y[None]
    gap = jnp.where(own, losses, 0).sum(0) - jnp.where(own, jnp.inf, losses).min(0)
    return jnp.tanh(gap / 2)


def check_mean_over_rows(model: Any, params: Params, X: Array, y: Array) -> None:
    """Refuse a user's loss that cannot be split into one term a row."""
    sample = np.linspace(0, len(y) - 1, min(len(y), _SAMPLE_ROWS)).astype(int)
    arguments = params, X[sample], y[sample], model.prototype_labels_
    whole = batch_loss(model)(*arguments)
    parts = each_row(batch_loss(model), *arguments)
    if abs(whole - parts.mean()) > 1e-2 * (abs(parts).mean() + 1e-3):
        raise ValueError(
            f"The loss of {type(model).__name__} is not a mean over rows: a batch "
            f"gives {whole:.4g}, and its rows alone average {parts.mean():.4g}. A "
            "curriculum cannot weigh its rows."
        )
