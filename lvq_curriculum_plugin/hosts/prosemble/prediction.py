"""Predict with a fitted model in bounded memory, by our measures or a user's code."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy.special import softmax

from ...adapter import Params
from ...common.devices import platform_of
from ...common.tables import finite
from ...training.caching import compiled, is_small
from . import measures, own_loss
from .copies import in_floats
from .families import Family, has_matching_proba, overrides
from .metrics import SHARED_METRICS
from .objective import HostObjective

_HOST_CELLS = 16_000_000
_USES = 20  # A program that predicts is called again and again.
_SPARE_DIRECTIONS = 4
_LEFT_BY_ROUNDING = 1e-5
"""A narrow Ω may lose this share of a feature's weight. Distances lose its square."""

Measure = Callable[[HostObjective, Params, Array], Array]


class Predictor:
    """A fitted model. Labels are codes, and results have one line a row."""

    def __init__(self, model: Any, family: Family) -> None:
        self.model, self.family = in_floats(model), family

    @cached_property
    def params(self) -> Params:
        """The stock model's parameters that the fitted attributes stand for."""
        model = self.model
        stock: Any = self.family.stock
        params = dict(
            stock._get_resume_params(model, {"prototypes": model.prototypes_})
        )
        if self.family.descends("GRLVQ", "SRNG"):
            # These two keep only the softmax of what was trained.
            params["relevances"] = jnp.log(model.relevances_)
        return params

    @cached_property
    def measuring_params(self) -> Params:
        """Those that give the same distances soonest."""
        if self.family.metric != "global":
            return self.params
        omega = _narrowed(self.params["omega"], len(self.model.prototypes_))
        return self.params | {"omega": omega}

    @cached_property
    def objective(self) -> HostObjective:
        # Centring on the prototypes makes a row's result independent of other rows.
        prototypes = np.asarray(self.model.prototypes_, "float32")
        return HostObjective.of(self.model, self.family, prototypes, self.params)

    @cached_property
    def own_predict(self) -> bool:
        """Whether the user's code decides, directly or through what it calls."""
        if self.family.one_class:
            return overrides(self.model, "predict", "decision_function")
        if self.family.descends("PLVQ", "ImageCBC"):
            return overrides(self.model, "predict", "predict_proba")
        return overrides(self.model, "predict")

    @property
    def has_winner(self) -> bool:
        """Whether the nearest prototype decides, against one of another class."""
        return not (self.family.decides_by_shares or self.own_predict)

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        if self.own_predict:
            return self._by_host(self.model.predict, X)
        return finite(self.scores(X)).argmax(axis=1)

    def scores(self, X: NDArray[Any]) -> NDArray[Any]:
        """Return a score for each class, of which ``predict``'s is the largest."""
        if not self.own_predict:
            return self.measure(measures.scores, X)
        if self.family.one_class:
            shares = measures.shares_of(self.model, jnp.asarray(self.acceptance(X)))
            found = np.array(measures.logarithm(shares).T)
        elif self.family.own_loss:
            found = -self.measure(_loss_as_each_class, X, self._all_params())
        else:
            found = self.measure(measures.scores, X)
        rows, chosen = np.arange(len(X)), self._codes(self.predict(X))
        best = found.max(axis=1)
        found[rows, found.argmax(axis=1)] = found[rows, chosen]
        found[rows, chosen] = best + 1e-6 * np.abs(best) + 1e-9
        return found

    def _codes(self, predicted: NDArray[Any]) -> NDArray[Any]:
        if not np.isin(predicted, np.arange(self.model.n_classes_)).all():
            raise ValueError(
                f"{type(self.model).__name__}.predict must return positions in "
                f"classes_, as prototype_labels_ holds them: {np.unique(predicted)}."
            )
        return predicted.astype(int)

    def acceptance(self, X: NDArray[Any]) -> NDArray[Any]:
        """Return a one-class model's score for its target, from 0 to 1."""
        if overrides(self.model, "decision_function"):
            return self._by_host(self.model.decision_function, X)
        return finite(self.measure(measures.acceptance, X))

    def plain_proba(self, X: NDArray[Any]) -> NDArray[Any]:
        """Return the probabilities before any calibration, or the user's own."""
        model = self.model
        if self.family.one_class:
            found = np.zeros((len(X), model.n_classes_))
            found[:, model._target_label] = accepted = self.acceptance(X)
            found[:, model._non_target_label] = 1 - accepted
        elif not overrides(model, "predict", "predict_proba"):
            found = softmax(finite(self.measure(measures.logits, X)), axis=1)
        elif has_matching_proba(type(model)):
            found = self._by_host(model.predict_proba, X)
        else:
            margins = self.measure(_margin_as_each_class, X, self._all_params())
            found = softmax(-measures.MARGIN_BETA / 2 * margins, axis=1)
        found = np.maximum(found.astype(float), np.finfo(float).tiny)
        return found / found.sum(axis=1, keepdims=True)

    def measure(self, function: Measure, X: Any, params: Params = None) -> NDArray[Any]:
        """Apply one of the measures to any number of rows."""
        objective, X = self.objective, np.asarray(X, np.float32)
        params = self.measuring_params if params is None else params
        size = objective.block_rows(X.shape[1], platform_of(None))
        lies_by_column = X.flags.fnc and len(X) > size
        function = _of_transposed(function) if lies_by_column else function

        # One metric for all prototypes is applied by matrix products.
        is_shared = self.family.metric in SHARED_METRICS
        cells = X.shape[1] + len(objective.labels) if is_shared else None

        def apply(chunk: NDArray[Any]) -> NDArray[Any]:
            small = len(chunk) >= len(X) and is_small(len(chunk), params, _USES, cells)
            chunk = chunk.T if lies_by_column else chunk
            return np.asarray(
                compiled(function, objective, params, chunk, small=small)
            ).T

        return _in_chunks(apply, X, size)

    def traceable(self) -> Callable[[Array], tuple[Array, Array]]:
        """Return ``X -> (scores, logits)``, or refuse what cannot be traced."""
        for name in "predict", "predict_proba", "decision_function":
            if overrides(self.model, name):
                raise ValueError(
                    f"{type(self.model).__name__} cannot be exported: its own {name} "
                    "is Python code, which the export would not follow."
                )
        if getattr(self.model, "_off_manifold_", False):
            raise ValueError(
                f"{type(self.model).__name__} cannot be exported: its rows lay so far "
                "off its manifold that rounding decides, which differs by runtime."
            )
        parts = self.objective, self.measuring_params
        objective, params = jax.tree.map(jnp.asarray, parts)
        return lambda X: (
            measures.scores(objective, params, X).T,
            measures.logits(objective, params, X).T,
        )

    def _all_params(self) -> Params:
        """A user's loss may read entries of which the stock model knows nothing."""
        resumed = self.model._get_resume_params({"prototypes": self.model.prototypes_})
        trained = getattr(self.model, "_trained_params_", None) or {}
        return {**trained, **resumed, **self.params}

    def _by_host(self, method: Callable[..., Any], X: NDArray[Any]) -> NDArray[Any]:
        cells = len(self.model.prototypes_) * X.shape[1]
        return _in_chunks(method, X, max(256, _HOST_CELLS // cells))


@cache
def _of_transposed(function: Measure) -> Measure:
    """Spare JAX the reordering of a table that lies in memory column by column."""
    return lambda objective, params, columns: function(objective, params, columns.T)


def _narrowed(omega: Any, n_prototypes: int) -> Any:
    """Return an Ω of few columns with the same ΩΩᵀ, if there is one; or else ``omega``.

    A square Ω that keeps only what decides has no higher rank than it has prototypes.
    A few random mixtures of its rows then span them all: this is the randomised range
    finder of Halko, Martinsson and Tropp.
    """
    width = n_prototypes + _SPARE_DIRECTIONS
    if 2 * width > min(omega.shape):
        return omega
    full = np.asarray(omega, float)
    lengths = np.linalg.norm(full, axis=1, keepdims=True)
    rows = full / np.maximum(lengths, np.finfo(float).tiny)
    mixtures = np.random.default_rng(0).normal(size=(width, len(rows))) @ rows
    basis = np.linalg.qr(mixtures.T)[0]
    lost = np.linalg.norm(rows - rows @ basis @ basis.T, axis=1).max()
    return (full @ basis).astype(np.float32) if lost < _LEFT_BY_ROUNDING else omega


def _loss_as_each_class(objective: HostObjective, params: Params, X: Array) -> Array:
    loss = own_loss.batch_loss(objective.model)
    return jax.vmap(
        lambda k: own_loss.each_row(
            loss, params, X, jnp.full(len(X), k), objective.labels
        )
    )(jnp.arange(objective.model.n_classes_, dtype="int32"))


def _margin_as_each_class(objective: HostObjective, params: Params, X: Array) -> Array:
    return jax.vmap(lambda k: objective.rows(params, X, jnp.full(len(X), k)).margin)(
        jnp.arange(objective.model.n_classes_, dtype="int32")
    )


def _in_chunks(
    function: Callable[..., Any], X: NDArray[Any], most: int
) -> NDArray[Any]:
    """Apply a function to chunks of few different lengths, as each one compiles."""
    size = 1 << min(max(len(X) - 1, 63).bit_length(), most.bit_length() - 1)
    chunks = [X[first : first + size] for first in range(0, len(X), size)]
    chunks[-1] = chunks[-1][np.arange(size) % len(chunks[-1])]
    return np.concatenate([function(chunk) for chunk in chunks])[: len(X)]
