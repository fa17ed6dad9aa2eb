"""Build the optimizer that a model's options describe.

The host's own is of no use here: its rate is fixed in the compiled code, its
frozen entries climb the loss, and a scheduler turns it into plain SGD.
"""

import copy
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

from ...adapter import Params
from .families import ANNEALED, overrides

OWN_RATES = {"backbone": "bb_lr", "omegas": "omega_lr"}
"""Entries of the parameters that may have a rate of their own, and its option."""

_UNUSABLE = {
    "lbfgs": "its line search needs a loss that stays the same from step to step",
    "dpsgd": "it needs a gradient for each row, and options the host cannot pass",
}


def _own_rates(model: Any) -> dict[str, str]:
    return {k: n for k, n in OWN_RATES.items() if getattr(model, n, None) is not None}


def chosen_optimizer(model: Any) -> Any:
    """Return an unfitted model's option, or an optimizer that was swapped in since."""
    swapped = model._optimizer is not model._active_optimizer and not _own_rates(model)
    return model._optimizer if swapped else model._optimizer_spec


def check_optimizer(model: Any) -> None:
    """Refuse what cannot be honoured, by name."""
    chosen = model._optimizer_spec
    if isinstance(chosen, str):
        if chosen in _UNUSABLE:
            raise ValueError(f"optimizer={chosen!r} is refused: {_UNUSABLE[chosen]}.")
        return
    rates = list(_own_rates(model).values())
    if model.lr_scheduler:
        rates.append("lr_scheduler")
    if rates:
        raise ValueError(
            f"{' and '.join(rates)} cannot change the rate inside an optimizer "
            "object. Name the optimizer, or build that into the object."
        )


def frozen(model: Any) -> set[str]:
    """Return the entries that no gradient moves."""
    return {*(model.freeze_params or ()), *ANNEALED}


def check_frozen(model: Any, params: Params) -> None:
    """Refuse ``freeze_params`` that name nothing."""
    unknown = sorted(set(model.freeze_params or ()) - set(params))
    if unknown:
        raise ValueError(
            f"freeze_params names {unknown}, but the parameters of "
            f"{type(model).__name__} are {sorted(params)}."
        )


def rate_factors(model: Any, total_steps: int) -> NDArray[np.float32] | None:
    """Return the scheduled rate over ``lr`` for every update, if there is one."""
    schedule = model.lr_scheduler
    if schedule is None:
        return None
    updates = max(1, total_steps // (model.gradient_accumulation_steps or 1))
    if isinstance(schedule, str):
        # By default a schedule lasts max_iter updates, and is meant to last the run.
        twin = copy.copy(model)
        twin.max_iter = max(updates, model.max_iter)
        schedule = twin._build_schedule(schedule, model.lr_scheduler_kwargs or {})
    rates = jax.vmap(schedule)(np.arange(updates, dtype=np.int32))
    return np.asarray(rates, np.float32) / np.float32(model.lr)


def build_optimizer(model: Any, factors: Array | None) -> optax.GradientTransformation:
    """Return the optimizer. The model's rates may be traced."""
    optimizer = _at_rate(model, 1) if factors is None else _scheduled(model, factors)
    every = model.gradient_accumulation_steps or 1
    if every > 1:
        return optax.MultiSteps(optimizer, every).gradient_transformation()
    return optimizer


def _at_rate(model: Any, factor: Array | float) -> optax.GradientTransformation:
    rates, still = _own_rates(model), frozen(model)
    parts = {
        name: model._build_optimizer(
            model._optimizer_spec, factor * getattr(model, name)
        )
        for name in ("lr", *rates.values())
    }
    return optax.multi_transform(
        {**parts, "none": optax.set_to_zero()},
        lambda params: {
            k: "none" if k in still else rates.get(k, "lr") for k in params
        },
    )


def _scheduled(model: Any, factors: Array) -> optax.GradientTransformation:
    """Hand each update its rate: those of fromage and lars do not scale with it."""

    def factor(count: Array) -> Array:
        return jnp.take(factors, count, mode="clip")

    scaled = optax.chain(_at_rate(model, 1), optax.scale_by_schedule(factor))
    # rprop reads its rate only at the start, and a user's code may need a number.
    if model._optimizer_spec == "rprop" or overrides(model, "_build_optimizer"):
        return scaled

    def update(gradient: Params, state: Any, params: Params = None) -> Any:
        inner, clock = state
        now = _at_rate(model, factor(clock.count))
        updates, inner = now.update(gradient, inner, params)
        return updates, (inner, clock._replace(count=clock.count + 1))

    return optax.GradientTransformation(scaled.init, update)
