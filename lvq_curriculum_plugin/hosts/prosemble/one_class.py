"""The host's one-class losses, row by row, from a matrix of distances.

Their margin compares a row's distance with a prototype's radius. It is negative
for a target inside and for an outlier outside.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ...adapter import Rows
from .costs import Distances, contrast
from .ranks import TINY, neighbourhood, normalised


def _sign(table: Distances, y: Array) -> Array:
    return jnp.where(y == table.model._target_label, 1.0, -1.0)


def _nearest(table: Distances) -> Array:
    winner = jnp.argmin(table.matrix, axis=0)
    return jax.nn.one_hot(winner, len(table.matrix), axis=0)


def _gas(table: Distances) -> Array:
    return normalised(neighbourhood(table.matrix, table.params["gamma"]))


def _radial(table: Distances, y: Array, learns: Array, decides: Array) -> Rows:
    """Mix the prototypes' margins: by one set of weights for each purpose."""
    squared_radii = table.model._recover_thetas(table.params)[:, None]
    margins = _sign(table, y)[None] * contrast(table.matrix, squared_radii)
    loss = jnp.sum(learns * table.transfer(margins), axis=0)
    return Rows(loss, jnp.sum(decides * margins, axis=0))


def one_class(table: Distances, y: Array) -> Rows:
    return _radial(table, y, *[_nearest(table)] * 2)


def one_class_gas(table: Distances, y: Array) -> Rows:
    return _radial(table, y, _gas(table), _nearest(table))


def one_class_soft(table: Distances, y: Array) -> Rows:
    return _radial(table, y, *[table.posterior()] * 2)


def one_class_soft_gas(table: Distances, y: Array) -> Rows:
    return _radial(table, y, *[normalised(table.posterior() * _gas(table))] * 2)


def svq(table: Distances, y: Array) -> Rows:
    """Return the terms whose weighted means ``svq_total`` combines."""
    model, distances = table.model, table.matrix
    if model.response_type == "gaussian":
        response = jax.nn.softmax(-model.gamma_resp * distances, axis=0)
    elif model.response_type == "student_t":
        response = normalised((1 + distances / model.nu) ** (-(model.nu + 1) / 2))
    else:
        response = jnp.full_like(distances, 1 / len(distances))
    reach = jnp.maximum(table.params["thetas"], 1e-6)[:, None]
    inside = jax.nn.sigmoid((reach - distances) / (model.sigma + TINY))
    accepted = jnp.clip(jnp.sum(response * inside, axis=0), TINY, 1 - TINY)

    is_target = _sign(table, y) > 0
    target, miss = is_target.astype(accepted.dtype), jnp.abs(is_target - accepted)
    if model.cost_function == "contrastive":
        errors = [target * accepted, (1 - target) * accepted]
    elif model.cost_function == "brier":
        errors = [(target - accepted) ** 2]
    else:
        # In float32 1 − 1e-10 is 1, so the host's logarithm can be infinite.
        right = jnp.where(is_target, accepted, 1 - accepted)
        errors = [-jnp.log(jnp.maximum(right, TINY))]
    near = neighbourhood(distances, table.params["lambda_ng"])
    spread = target * jnp.sum(near * distances, axis=0)
    return Rows(jnp.stack([target, spread, *errors], axis=1), 2 * miss - 1, miss)


def svq_total(model: Any, means: Array) -> Array:
    """Combine the weighted means of the terms of ``svq``."""
    targets, spread, *errors = means
    error = errors[0]
    if model.cost_function == "contrastive":
        hits, false_alarms = errors
        misses, rejections = targets - hits, 1 - targets - false_alarms
        both = (hits + false_alarms + TINY) * (rejections + misses + TINY)
        error = 1 - (hits * rejections - false_alarms * misses) / both
    return model.alpha * spread / (targets + TINY) + (1 - model.alpha) * error
