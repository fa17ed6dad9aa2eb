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

from ...adapter import Objective, Params, Rows
from ...common.static import Static
from . import costs, general, one_class
from .copies import DERIVED, is_learned
from .derived import derived_distances
from .distances import distances, find_centre, linear_part
from .families import ANNEALED, Family, family_of, is_stock, overrides
from .optimizers import OWN_RATES, build_optimizer, frozen
from .plain_metrics import SHARED_METRICS, with_gains
from .winning import ranking

COSTS = vars(costs) | vars(one_class)  # ``Family.cost`` names a function.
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
# Under these costs and metrics, a prototype that never wins has no effect.
_BY_WINNERS = "glvq", "glvq1", "glvq21", "cross_entropy"
_DRAWS_A_PROTOTYPE = 12
_CPU_BLOCK_CELLS, _LARGE_BLOCK_CELLS = 160_000, 64_000_000


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class HostObjective(Objective):
    """The model, split into what shapes the code and what only feeds it.

    Attributes:
        template: The model without its traced numbers.
        labels: The prototypes' labels; ``slots`` groups them, as in ``Distances``.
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
    def of(cls, model: Any, X: Any, params: Params, factors: Any = None) -> Self:
        """Split a started or fitted model. ``X`` and ``params`` give the centre."""
        family, template = family_of(model), copy.copy(model)
        state = vars(template)
        # A user's code may read any option, and may need it as a plain number.
        is_plain = not (family.own_loss or overrides(model, *_IN_THE_LOOP))
        all_ours = family.tuned and is_stock(model.transfer_fn)
        is_exact = is_plain and type(model) is family.stock
        traced = _TRACED * is_plain + _TRACED_IF_TUNED * (all_ours and is_exact)
        numbers: dict[str, Any] = {
            name: np.float32(state.pop(name))
            for name in traced
            if isinstance(state.get(name), Real)
        }
        numbers["key"] = np.asarray(state.pop("key"))
        for name in ("max_iter", "random_seed") * is_plain:
            numbers[name] = np.asarray(state.pop(name)).astype(np.int32)
        unread = [name for name in state if is_exact and is_learned(name)]
        unread += [*DERIVED, "_callbacks", "devices", *_UNREAD * is_plain]
        state.update(dict.fromkeys(unread))
        template.n_classes_ = model.n_classes_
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

    def distances(self, params: Params, X: Array) -> costs.Distances:
        """Return the distances that the stock loss sees."""
        family, model = self.family, self.model
        if family.metric is None:
            matrix = derived_distances(
                model, family, params, X, self.labels, self.centre
            )
        elif family.uses_own_distance and not family.tuned:
            matrix = model.distance_fn(X, params["prototypes"]).T
        else:
            matrix = distances(family.metric, params, X, self.labels, self.centre)
        if self.is_idle is not None:
            matrix = jnp.where(self.is_idle[:, None], jnp.inf, matrix)
        return costs.Distances(model, params, matrix, self.labels, self.slots)

    def rows(self, params: Params, X: Array, y: Array) -> Rows:
        model = self.model
        if model.mixed_precision:
            params = jax.tree.map(lambda p: _rounded(p, model.mixed_precision), params)
        evaluate = (
            jax.checkpoint(self._rows) if model.gradient_checkpointing else self._rows
        )
        return evaluate(params, X, y)

    def _rows(self, params: Params, X: Array, y: Array) -> Rows:
        family, model, batch = self.family, self.model, (params, X, y, self.labels)
        cost = family.cost or family.derived_cost
        ours = cost and COSTS[cost](self.distances(params, X), y)
        if ours and not family.calls_its_loss:
            return ours
        evaluate = general.all_rows if self.batched else general.each_row
        loss = evaluate(general.batch_loss(model), *batch)
        if not ours:
            return Rows(loss, general.margins(model, *batch))
        return Rows(loss, ours.margin, None if ours.difficulty is None else ours.margin)

    @property
    def has_plain_loss(self) -> bool:
        model = self.model
        is_altered = model.mixed_precision or model.gradient_checkpointing
        return not (self.family.tuned or is_altered)

    def plain_loss(self, params: Params, X: Array, y: Array) -> Array:
        if not self.has_plain_loss:
            return super().plain_loss(params, X, y)
        return general.batch_loss(self.model)(params, X, y, self.labels)

    def total(self, means: Array) -> Array:
        return one_class.svq_total(self.model, means)

    def optimizer(self) -> optax.GradientTransformation:
        return build_optimizer(self.model, self.factors)

    def project(self, params: Params) -> Params:
        model = self.model
        still = (frozen(model) - set(ANNEALED)) & set(params)
        return {**model._post_update(dict(params)), **{k: params[k] for k in still}}

    def settle(self, average: Params, live: Params) -> Params:
        return {**self.project(average), **self.constants(live)}

    def constants(self, params: Params) -> dict[str, Any]:
        return {name: params[name] for name in frozen(self.model) & set(params)}

    def metric_penalty(self, params: Params) -> Array:
        omega = params["omega"]
        identity = jnp.eye(len(omega), dtype=omega.dtype)
        nearest = jnp.sum(omega * identity) / len(omega) * identity
        return jnp.sum((omega - nearest) ** 2) / 2

    def prototype_distances(self, params: Params, X: Array) -> Array:
        return ranking(self, params, X)

    def relative_distances(self, params: Params, X: Array) -> Array:
        family = self.family
        is_shared = family.metric in SHARED_METRICS and not family.uses_own_distance
        if not is_shared or self.centre is None:
            return self.prototype_distances(params, X)
        return linear_part(params, X, self.centre)

    def points(self, params: Params) -> Array:
        return params["prototypes"]

    def with_points(self, params: Params, points: Array) -> Params:
        if "prototypes" in frozen(self.model):
            return params
        return params | {"prototypes": points}

    def with_gains(self, params: Params, gains: Array) -> Params:
        return with_gains(self.family, params, gains)

    def matrix(self, params: Params) -> NDArray[Any]:
        return np.asarray(params["omega"], float)

    def with_matrix(self, params: Params, matrix: NDArray[Any]) -> Params:
        return params | {"omega": matrix.astype(np.float32)}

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

    def least_sample(self) -> int:
        return max(512, _DRAWS_A_PROTOTYPE * len(self.labels))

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


def _slots(labels: NDArray[Any], n_classes: int) -> NDArray[np.int32] | None:
    counts = np.bincount(labels, minlength=n_classes)
    if np.all(counts == counts[0]) and np.all(np.diff(labels) >= 0):
        return None
    slots = np.full((n_classes, counts.max()), -1, np.int32)
    slots[np.arange(counts.max()) < counts[:, None]] = np.argsort(labels, kind="stable")
    return slots


def _rounded(values: Array, dtype: str) -> Array:
    """Compute with half-precision values, and update the full-precision ones."""
    half = jnp.finfo(dtype)
    rounded = lax.reduce_precision(values, half.nexp, half.nmant)
    return values + lax.stop_gradient(rounded - values)
