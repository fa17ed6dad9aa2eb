"""What any stock model makes of some rows, as pure functions of JAX arrays.

``predict``, the probabilities, the reject option and both exports are all made of
these, and so agree. Arrays have the shape (prototypes, rows), or (K, rows).
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ...adapter import Params
from . import costs
from .families import has_matching_proba
from .objective import HostObjective

# The host's default beta. As an inverse temperature, it turns margins into
# probabilities where no distance can.
MARGIN_BETA = 10.0
_LEAST = 1e-30
_TIE = 2e-7  # A few times the rounding of one half in float32.


def raw_distances(objective: HostObjective, params: Params, X: Array) -> Array:
    """Return the distances by which a prototype wins."""
    return objective.geometry.raw(params, X)


def distances(objective: HostObjective, params: Params, X: Array) -> Array:
    """Return those distances after the model's kernel, if it has one."""
    return objective.geometry.bent(params, raw_distances(objective, params, X))


def acceptance(objective: HostObjective, params: Params, X: Array) -> Array:
    """Return how far a one-class model takes each row for its target, from 0 to 1."""
    model, cost = objective.model, objective.family.cost or "one_class"
    table = objective.table(params, distances(objective, params, X))
    margin = getattr(costs, cost)(
        table, jnp.full(X.shape[:1], model._target_label)
    ).margin
    found = (1 - margin) / 2 if cost == "svq" else jax.nn.sigmoid(-model.beta * margin)
    # The host gives a tie to the target. No rounding on the way may undo that.
    accepted, rejected = jnp.maximum(found, 0.5 + _TIE), jnp.minimum(found, 0.5 - _TIE)
    return jnp.where(found >= 0.5, accepted, rejected)


def shares_of(model: Any, accepted: Array) -> Array:
    """Return an acceptance as the shares of the target and of the first other class."""
    codes = jnp.arange(model.n_classes_)[:, None]
    other = jnp.where(codes == model._non_target_label, 1 - accepted[None], 0)
    return jnp.where(codes == model._target_label, accepted[None], other)


def logarithm(shares: Array) -> Array:
    """Return finite logarithms."""
    return jnp.log(jnp.maximum(shares, _LEAST))


def _log_shares(objective: HostObjective, params: Params, X: Array) -> Array:
    family, model = objective.family, objective.model
    if family.one_class:
        return logarithm(shares_of(model, acceptance(objective, params, X)))
    closeness = -raw_distances(objective, params, X) / (2 * model.sigma**2)
    if not family.by_components:
        grouped, real = objective.table(params, closeness).by_class()
        grouped = jnp.where(real, grouped, -jnp.inf)
        top = grouped.max(axis=1)
        return top + jnp.log(jnp.exp(grouped - top[:, None]).sum(axis=1))
    return logarithm(costs.support(params["reasonings"], closeness))


def scores(objective: HostObjective, params: Params, X: Array) -> Array:
    """Return minus the unsquared distance to each class, or its log-share."""
    if objective.family.decides_by_shares:
        return _log_shares(objective, params, X)
    table = objective.table(params, raw_distances(objective, params, X))
    nearest = table.nearest_by_class()
    return -jnp.sign(nearest) * jnp.sqrt(jnp.abs(nearest))


def logits(objective: HostObjective, params: Params, X: Array) -> Array:
    """Return the logits of the probabilities before any calibration."""
    family, stock = objective.family, objective.family.stock
    if objective.family.decides_by_shares:
        return _log_shares(objective, params, X)
    table = objective.table(params, distances(objective, params, X))
    found = table.nearest_by_class()
    if (family.tuned and not family.own_distance) or has_matching_proba(stock):
        return -found
    # The inherited predict_proba is Euclidean, and so would contradict predict.
    is_other = ~jnp.eye(len(found), dtype=bool)[..., None]
    rival = jnp.where(is_other, found[None], jnp.inf).min(axis=1)
    return -MARGIN_BETA / 2 * costs.contrast(found, rival)
