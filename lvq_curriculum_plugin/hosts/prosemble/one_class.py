"""The host's one-class losses, row by row, from a matrix of distances.

Their margin compares a row's distance with a prototype's radius. It is negative
for a target inside and for an outlier outside.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ...adapter import Rows
from .costs import Cost, Scene, contrast
from .ranks import TINY, neighbourhood, normalised


def _sign(scene: Scene, y: Array) -> Array:
    return jnp.where(y == scene.model._target_label, 1.0, -1.0)


def _nearest(scene: Scene) -> Array:
    winner = jnp.argmin(scene.distances, axis=0)
    return jax.nn.one_hot(winner, len(scene.distances), axis=0)


def _gas(scene: Scene) -> Array:
    return normalised(neighbourhood(scene.distances, scene.params["gamma"]))


def _radial(scene: Scene, y: Array, learns: Array, decides: Array) -> Rows:
    """Mix the prototypes' margins: by one set of weights for each purpose."""
    squared_radii = scene.model._recover_thetas(scene.params)[:, None]
    margins = _sign(scene, y)[None] * contrast(scene.distances, squared_radii)
    loss = jnp.sum(learns * scene.transfer(margins), axis=0)
    return Rows(loss, jnp.sum(decides * margins, axis=0))


def one_class(scene: Scene, y: Array) -> Rows:
    return _radial(scene, y, *[_nearest(scene)] * 2)


def one_class_gas(scene: Scene, y: Array) -> Rows:
    return _radial(scene, y, _gas(scene), _nearest(scene))


def one_class_soft(scene: Scene, y: Array) -> Rows:
    return _radial(scene, y, *[scene.posterior()] * 2)


def one_class_soft_gas(scene: Scene, y: Array) -> Rows:
    return _radial(scene, y, *[normalised(scene.posterior() * _gas(scene))] * 2)


def svq(scene: Scene, y: Array) -> Rows:
    """Return the terms whose weighted means ``svq_total`` combines."""
    model, distances = scene.model, scene.distances
    if model.response_type == "gaussian":
        response = jax.nn.softmax(-model.gamma_resp * distances, axis=0)
    elif model.response_type == "student_t":
        response = normalised((1 + distances / model.nu) ** (-(model.nu + 1) / 2))
    else:
        response = jnp.full_like(distances, 1 / len(distances))
    reach = jnp.maximum(scene.params["thetas"], 1e-6)[:, None]
    inside = jax.nn.sigmoid((reach - distances) / (model.sigma + TINY))
    accepted = jnp.clip(jnp.sum(response * inside, axis=0), TINY, 1 - TINY)

    is_target = _sign(scene, y) > 0
    target, miss = is_target.astype(accepted.dtype), jnp.abs(is_target - accepted)
    if model.cost_function == "contrastive":
        errors = [target * accepted, (1 - target) * accepted]
    elif model.cost_function == "brier":
        errors = [(target - accepted) ** 2]
    else:
        # In float32 1 − 1e-10 is 1, so the host's logarithm can be infinite.
        right = jnp.where(is_target, accepted, 1 - accepted)
        errors = [-jnp.log(jnp.maximum(right, TINY))]
    near = neighbourhood(distances, scene.params["lambda_ng"])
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


COSTS: dict[str, Cost] = {
    cost.__name__: cost
    for cost in (one_class, one_class_gas, one_class_soft, one_class_soft_gas, svq)
}
