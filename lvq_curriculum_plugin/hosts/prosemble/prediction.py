"""Predict with a fitted model, in bounded memory."""

import copy
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from ...adapter import Params
from ...training.caching import compiled
from .families import Family, overrides
from .objective import HostObjective

# The host's default beta. It turns margins into probabilities where no distance can.
_SHARPNESS = 10.0
_HOST_CELLS = 16_000_000


def fitted_params(model: Any, family: Family) -> Params:
    """Return the parameters that a fitted model's attributes stand for."""
    params = dict(model._get_resume_params({"prototypes": model.prototypes_}))
    if family.descends("GRLVQ", "SRNG"):
        # These two keep only the softmax of what was trained.
        params["relevances"] = jnp.log(model.relevances_)
    return params


def predict(model: Any, family: Family, X: NDArray[Any]) -> NDArray[Any]:
    """Return the code of each row's class."""
    if not _is_ours(model, family):
        return _by_host(model, model.predict, X)
    if family.one_class:
        accepted = _ours(_acceptance, model, family, X) >= 0.5
        return np.where(accepted, model._target_label, model._non_target_label)
    return _ours(_winning_label, model, family, X)


def predict_proba(model: Any, family: Family, X: NDArray[Any]) -> NDArray[Any]:
    """Return class probabilities whose largest is the predicted class's."""
    ours = _is_ours(model, family)
    if family.one_class:
        accepted = (
            _ours(_acceptance, model, family, X)
            if ours
            else _by_host(model, model.decision_function, X)
        )
        scores = np.zeros((len(X), model.n_classes_))
        scores[:, model._target_label] = accepted
        scores[:, model._non_target_label] = 1 - accepted
    elif ours:
        scores = _ours(_softmin_of_distances, model, family, X)
    elif issubclass(_owner(model, "predict_proba"), _owner(model, "predict")):
        scores = _by_host(model, model.predict_proba, X)
    else:
        # The inherited predict_proba is Euclidean, and so contradicts predict.
        scores = _ours(_softmin_of_margins, model, family, X)
    scores = np.maximum(scores.astype(float), np.finfo(float).tiny)
    return scores / scores.sum(axis=1, keepdims=True)


def class_scores(model: Any, family: Family, X: NDArray[Any]) -> NDArray[Any]:
    """Return −μ for each class as the label; failing that, log-probabilities."""
    if family.one_class:
        return 2 * predict_proba(model, family, X) - 1
    if _is_ours(model, family):
        nearest = _ours(_class_distances, model, family, X).astype(float)
        best, second = np.partition(nearest, 1)[:, :2, None].transpose(1, 0, 2)
        rival = np.where(nearest == best, second, best)
        return (rival - nearest) / (rival + nearest + 1e-30)
    return np.log(np.maximum(predict_proba(model, family, X), 1e-12))


def with_our_metric(model: Any, family: Family) -> Any:
    """Return a copy whose reject option measures and predicts as we do."""
    twin = copy.copy(model)
    if _is_ours(model, family) and not family.one_class:
        twin.predict = lambda X: predict(model, family, np.asarray(X))
        twin._compute_distances_for_rejection = lambda X: _ours(
            _distances, model, family, np.asarray(X)
        )
    return twin


def _is_ours(model: Any, family: Family) -> bool:
    replaced = overrides(model, "predict", "predict_proba", "decision_function")
    return family.tuned and not (replaced or family.own_distance)


def _owner(model: Any, method: str) -> type:
    return next(base for base in type(model).__mro__ if method in vars(base))


def _by_host(model: Any, method: Callable[..., Any], X: NDArray[Any]) -> NDArray[Any]:
    cells = len(model.prototypes_) * X.shape[1]
    return _in_chunks(method, X, max(256, _HOST_CELLS // cells))


def _ours(
    function: Callable[..., Array], model: Any, family: Family, X: NDArray[Any]
) -> NDArray[Any]:
    # Centring on the prototypes makes a row's result independent of other rows.
    params = fitted_params(model, family)
    objective = HostObjective.of(
        model, np.asarray(model.prototypes_, "float32"), params
    )
    size = objective.block_rows(X.shape[1], jax.default_backend())
    return _in_chunks(lambda A: compiled(function, objective, params, A), X, size)


def _in_chunks(
    function: Callable[..., Any], X: NDArray[Any], most: int
) -> NDArray[Any]:
    """Apply a function to chunks of few different lengths, as each one compiles."""
    size = 1 << min(max(len(X) - 1, 63).bit_length(), most.bit_length() - 1)
    chunks = np.resize(np.arange(len(X)), (-(-len(X) // size), size))
    return np.concatenate([function(X[rows]) for rows in chunks])[: len(X)]


def _distances(objective: HostObjective, params: Params, X: Array) -> Array:
    return objective.distances(params, X).matrix.T


def _winning_label(objective: HostObjective, params: Params, X: Array) -> Array:
    return objective.labels[jnp.argmin(objective.distances(params, X).matrix, axis=0)]


def _class_distances(objective: HostObjective, params: Params, X: Array) -> Array:
    return objective.distances(params, X).nearest_by_class().T


def _softmin_of_distances(objective: HostObjective, params: Params, X: Array) -> Array:
    return jax.nn.softmax(-objective.distances(params, X).nearest_by_class(), axis=0).T


def _softmin_of_margins(objective: HostObjective, params: Params, X: Array) -> Array:
    margins = jax.vmap(
        lambda label: objective.rows(params, X, jnp.full(len(X), label)).margin
    )(jnp.arange(objective.model.n_classes_, dtype="int32"))
    return jax.nn.softmax(-_SHARPNESS / 2 * margins, axis=0).T


def _acceptance(objective: HostObjective, params: Params, X: Array) -> Array:
    model = objective.model
    margin = objective.rows(params, X, jnp.full(len(X), model._target_label)).margin
    if objective.family.cost == "svq":
        return (1 - margin) / 2
    return jax.nn.sigmoid(-model.beta * margin)
