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
from .families import ANNEALED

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
    rates = [*_own_rates(model).values(), *["lr_scheduler"] * bool(model.lr_scheduler)]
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
    if unknown := sorted(set(model.freeze_params or ()) - set(params)):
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
    rates, still = _own_rates(model), frozen(model)
    parts = {
        name: model._build_optimizer(model._optimizer_spec, getattr(model, name))
        for name in ("lr", *rates.values())
    }
    optimizer = optax.multi_transform(
        {**parts, "none": optax.set_to_zero()},
        lambda params: {
            k: "none" if k in still else rates.get(k, "lr") for k in params
        },
    )
    if factors is not None:
        optimizer = optax.chain(
            optimizer,
            optax.scale_by_schedule(lambda i: jnp.take(factors, i, mode="clip")),
        )
    if (every := model.gradient_accumulation_steps or 1) > 1:
        return optax.MultiSteps(optimizer, every).gradient_transformation()
    return optimizer
