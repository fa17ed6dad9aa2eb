"""What any stock model makes of some rows, as pure functions of JAX arrays.

``predict``, the probabilities, the reject option and both exports are all made of
these, and so agree. Arrays have the shape (prototypes, rows), or (K, rows).
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ...adapter import Params
from .costs import Distances, contrast, support
from .families import has_matching_proba
from .objective import COSTS, HostObjective
from .winning import ranking

# The host's default beta. It turns margins into probabilities where no distance can.
SHARPNESS = 10.0
_LEAST = 1e-30
_TIE = 2e-7  # A few times the rounding of one half in float32.


def distances(objective: HostObjective, params: Params, X: Array) -> Array:
    """Return the distances that the model's loss sees."""
    found = ranking(objective, params, X)
    if "sigmas" in params:
        return 2 * (1 - jnp.exp(-found))
    if "omega_hat" in params and objective.family.on_manifold:
        return jnp.exp(jnp.minimum(found, 20)) - 1
    return found


def _table(objective: HostObjective, params: Params, matrix: Array) -> Distances:
    return Distances(objective.model, params, matrix, objective.labels, objective.slots)


def acceptance(objective: HostObjective, params: Params, X: Array) -> Array:
    """Return how far a one-class model takes each row for its target, from 0 to 1."""
    model, cost = objective.model, objective.family.cost or "one_class"
    table = _table(objective, params, distances(objective, params, X))
    margin = COSTS[cost](table, jnp.full(X.shape[:1], model._target_label)).margin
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


def gives_shares(objective: HostObjective) -> bool:
    """Tell whether a model decides by shares, not by its nearest prototype."""
    family = objective.family
    return family.one_class or family.by_components or family.descends("PLVQ")


def _log_shares(objective: HostObjective, params: Params, X: Array) -> Array:
    family, model = objective.family, objective.model
    if family.one_class:
        return logarithm(shares_of(model, acceptance(objective, params, X)))
    closeness = -ranking(objective, params, X) / (2 * model.sigma**2)
    if not family.by_components:
        grouped, real = _table(objective, params, closeness).by_class()
        grouped = jnp.where(real, grouped, -jnp.inf)
        top = grouped.max(axis=1)
        return top + jnp.log(jnp.exp(grouped - top[:, None]).sum(axis=1))
    return logarithm(support(params["reasonings"], closeness))


def scores(objective: HostObjective, params: Params, X: Array) -> Array:
    """Return minus the unsquared distance to each class, or its log-share."""
    if gives_shares(objective):
        return _log_shares(objective, params, X)
    table = _table(objective, params, ranking(objective, params, X))
    nearest = table.nearest_by_class()
    return -jnp.sign(nearest) * jnp.sqrt(jnp.abs(nearest))


def logits(objective: HostObjective, params: Params, X: Array) -> Array:
    """Return the logits of the probabilities before any calibration."""
    family, stock = objective.family, objective.family.stock
    if gives_shares(objective):
        return _log_shares(objective, params, X)
    table = _table(objective, params, distances(objective, params, X))
    found = table.nearest_by_class()
    if (family.tuned and not family.own_distance) or has_matching_proba(stock):
        return -found
    # The inherited predict_proba is Euclidean, and so would contradict predict.
    is_other = ~jnp.eye(len(found), dtype=bool)[..., None]
    rival = jnp.where(is_other, found[None], jnp.inf).min(axis=1)
    return -SHARPNESS / 2 * contrast(found, rival)
