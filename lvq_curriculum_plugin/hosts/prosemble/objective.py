"""A prosemble model as an ``Objective`` that equal models share code for."""

import copy
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from numpy.typing import NDArray
from typing_extensions import override

from ...adapter import Objective, Params, Rows
from ...common.static import Static
from ...common.tables import slots_by_class
from . import costs, own_loss
from .copies import DERIVED, is_learned
from .distances import Geometry
from .families import ANNEALED, Family, is_stock, overrides
from .gains import with_gains
from .metrics import SHARED_METRICS, find_centre, linear_part
from .optimizers import OWN_RATES, build_optimizer, frozen

# Numbers that enter the compiled code as arguments, so a new value compiles nothing.
_TRACED = "lr", *OWN_RATES.values(), "epsilon", "_gamma_decay", "_lambda_decay"
_TRACED_IF_TUNED = "alpha", "beta", "gamma_resp", "lr_ratio", "margin", "nu", "sigma"
# Options that only the loop or the start reads.
_UNREAD = (
    "class_weight",
    "lr_scheduler",
    "lr_scheduler_kwargs",
    "n_prototypes_per_class",
    "patience",
    "prototype_labels_",
    "prototypes_initializer",
)
_IN_THE_LOOP = "_post_update", "_build_optimizer"
_BY_WINNERS = "glvq", "glvq1", "glvq21", "cross_entropy"
"""These costs read only the nearest prototypes, so idle ones change nothing."""

_DRAWS_A_PROTOTYPE = 12
_CPU_BLOCK_CELLS = 160_000
_LARGE_BLOCK_CELLS = 64_000_000


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class HostObjective(Objective):
    """The model, split into what shapes the code and what only feeds it.

    Attributes:
        template: The model without its traced numbers.
        labels: The prototypes' labels; ``slots`` groups them, as a cost needs.
        centre: A point amid the rows, if our distances can use one.
        factors: The learning-rate schedule, if any.
        is_idle: Which prototypes are only padding, if any are.
        batched: Whether one call of the model's loss gives that of every row.
    """

    template: Static = field(metadata={"static": True})
    family: Family = field(metadata={"static": True})
    numbers: dict[str, Any]
    labels: Any
    slots: Any
    centre: Any
    factors: Any
    is_idle: Any = None
    batched: bool = field(default=False, metadata={"static": True})

    @classmethod
    def of(
        cls,
        model: Any,
        family: Family,
        X: NDArray[Any],
        params: Params,
        factors: NDArray[np.float32] | None = None,
    ) -> Self:
        """Split a started or fitted model. ``X`` and ``params`` give the centre."""
        template, numbers = _split(model, family)
        labels = np.asarray(model.prototype_labels_, np.int32)
        centre = None
        is_elsewhere = (
            family.on_manifold or family.by_components or "backbone" in params
        )
        if family.metric or (family.derived_cost and not is_elsewhere):
            centre = find_centre(X, np.asarray(params["prototypes"]), labels)
        slots = _slots(labels, model.n_classes_)
        return cls(Static(template), family, numbers, labels, slots, centre, factors)

    @property
    def model(self) -> Any:
        """The model again, with numbers that may be traced."""
        twin = copy.copy(self.template.value)
        vars(twin).update(self.numbers)
        return twin

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.model, self.family, self.labels, self.centre)

    def table(self, params: Params, distances: Array) -> costs.DistanceTable:
        """Put distances together with all else that a cost reads."""
        if self.is_idle is not None:
            distances = jnp.where(self.is_idle[:, None], jnp.inf, distances)
        return costs.DistanceTable(
            self.model, params, distances, self.labels, self.slots
        )

    @override
    def rows(self, params: Params, X: Array, y: Array) -> Rows:
        model = self.model
        if model.mixed_precision:
            params = jax.tree.map(lambda p: _rounded(p, model.mixed_precision), params)
        evaluate = (
            jax.checkpoint(self._rows) if model.gradient_checkpointing else self._rows
        )
        return evaluate(params, X, y)

    def _rows(self, params: Params, X: Array, y: Array) -> Rows:
        family, model = self.family, self.model
        cost, stock = family.cost or family.derived_cost, None
        if cost is not None:
            table = self.table(params, self.geometry.in_loss(params, X))
            stock = getattr(costs, cost)(table, y)
            if not family.calls_its_loss:
                return stock
        batch = params, X, y, self.labels
        evaluate = own_loss.all_rows if self.batched else own_loss.each_row
        loss = evaluate(own_loss.batch_loss(model), *batch)
        if stock is None:
            return Rows(loss, own_loss.margins(model, *batch))
        difficulty = None if stock.difficulty is None else stock.margin
        return Rows(loss, stock.margin, difficulty)

    @property
    @override
    def has_plain_loss(self) -> bool:
        model = self.model
        is_altered = model.mixed_precision or model.gradient_checkpointing
        return not (self.family.tuned or is_altered)

    @override
    def plain_loss(self, params: Params, X: Array, y: Array) -> Array:
        if not self.has_plain_loss:
            return super().plain_loss(params, X, y)
        return own_loss.batch_loss(self.model)(params, X, y, self.labels)

    @override
    def total(self, means: Array) -> Array:
        return costs.svq_total(self.model, means)

    @override
    def optimizer(self) -> optax.GradientTransformation:
        return build_optimizer(self.model, self.factors)

    @override
    def project(self, params: Params) -> Params:
        model = self.model
        still = (frozen(model) - set(ANNEALED)) & set(params)
        return {**model._post_update(dict(params)), **{k: params[k] for k in still}}

    @override
    def settle(self, average: Params, live: Params) -> Params:
        return {**self.project(average), **self.constants(live)}

    @override
    def constants(self, params: Params) -> dict[str, Any]:
        return {name: params[name] for name in frozen(self.model) & set(params)}

    @override
    def metric_penalty(self, params: Params) -> Array:
        omega = params["omega"]
        identity = jnp.eye(len(omega), dtype=omega.dtype)
        nearest = jnp.sum(omega * identity) / len(omega) * identity
        return jnp.sum((omega - nearest) ** 2) / 2

    @override
    def prototype_distances(self, params: Params, X: Array) -> Array:
        return self.geometry.raw(params, X)

    @override
    def relative_distances(self, params: Params, X: Array) -> Array:
        family = self.family
        is_shared = family.metric in SHARED_METRICS and not family.uses_own_distance
        if not is_shared or self.centre is None:
            return self.prototype_distances(params, X)
        return linear_part(params, X, self.centre)

    @override
    def points(self, params: Params) -> Array:
        return params["prototypes"]

    @override
    def with_points(self, params: Params, points: Array) -> Params:
        if "prototypes" in frozen(self.model):
            return params
        return params | {"prototypes": points}

    @override
    def with_gains(self, params: Params, gains: Array) -> Params:
        return with_gains(self.family, params, gains)

    @override
    def matrix(self, params: Params) -> Array:
        return params["omega"]

    @override
    def with_matrix(self, params: Params, matrix: NDArray[Any]) -> Params:
        return params | {"omega": matrix.astype(np.float32)}

    @override
    def padded(self, params: Params, size: int) -> tuple[Objective, Params]:
        family, counts = self.family, np.bincount(self.labels)
        by_winners = family.tuned and family.has_loss and family.cost in _BY_WINNERS
        if not (by_winners and family.metric in SHARED_METRICS):
            return self, params
        is_idle = np.ravel(np.arange(size) >= counts[:, None])
        given = np.asarray(params["prototypes"])
        prototypes = np.zeros((len(is_idle), given.shape[1]), given.dtype)
        prototypes[~is_idle] = given[np.argsort(self.labels, kind="stable")]
        labels = np.arange(len(counts), dtype=np.int32).repeat(size)
        objective = replace(self, labels=labels, slots=None, is_idle=is_idle)
        return objective, {**params, "prototypes": prototypes}

    @override
    def least_sample(self) -> int:
        return max(512, _DRAWS_A_PROTOTYPE * len(self.labels))

    @override
    def block_rows(self, n_features: int, platform: str) -> int:
        n_prototypes = len(self.labels)
        if self.family.calls_its_loss or (self.family.metric and self.centre is None):
            # One block lets the weights and the gradient share a pass.
            return max(256, _LARGE_BLOCK_CELLS // (n_prototypes * n_features))
        if platform == "cpu":
            # The distances of a block should stay in the cache.
            return int(np.clip(_CPU_BLOCK_CELLS // n_prototypes, 256, 4096))
        is_local = self.family.metric in (None, "local", "classwise", "tangent")
        cells = n_prototypes * n_features if is_local else n_prototypes + n_features
        return max(256, _LARGE_BLOCK_CELLS // cells)


def _split(model: Any, family: Family) -> tuple[Any, dict[str, Any]]:
    """Return a copy with only what shapes the code, and the numbers that feed it."""
    template = copy.copy(model)
    state = vars(template)
    numbers: dict[str, Any] = {"key": np.asarray(state.pop("key"))}
    unread = [*DERIVED, "_callbacks", "devices"]
    # A user's code may read any option, and may need it as a plain number.
    if not (family.own_loss or overrides(model, *_IN_THE_LOOP)):
        traced = list(_TRACED)
        unread += _UNREAD
        if is_stock(type(model)):
            unread += filter(is_learned, state)
            if family.tuned and is_stock(model.transfer_fn):
                traced += _TRACED_IF_TUNED
        for name in traced:
            if isinstance(state.get(name), Real):
                numbers[name] = np.float32(state.pop(name))
        for name in "max_iter", "random_seed":
            numbers[name] = np.asarray(state.pop(name)).astype(np.int32)
    state.update(dict.fromkeys(unread))
    template.n_classes_ = model.n_classes_
    return template, numbers


def _slots(labels: NDArray[Any], n_classes: int) -> NDArray[np.int32] | None:
    counts = np.bincount(labels, minlength=n_classes)
    if np.all(counts == counts[0]) and np.all(np.diff(labels) >= 0):
        return None
    return slots_by_class(labels, n_classes)


def _rounded(values: Array, dtype: str) -> Array:
    """Compute with half-precision values, and update the full-precision ones."""
    half = jnp.finfo(dtype)
    rounded = lax.reduce_precision(values, half.nexp, half.nmant)
    return values + lax.stop_gradient(rounded - values)
