"""Make sure that a resumed run is the same run."""

from collections.abc import Mapping
from hashlib import blake2b
from numbers import Number
from typing import Any

import jax
import numpy as np

from ..adapter import Adapter
from ..registry import lookup
from ..strategies.recipe import Recipe
from .inputs import Inputs

_FREE = "callbacks", "devices"
_PART_KINDS = {
    "difficulty": "difficulty",
    "schedule": "schedule",
    "weight_mode": "weight mode",
    "order": "order",
}


def identify(
    adapter: Adapter, recipe: Recipe, random_state: Any, inputs: Inputs
) -> dict[str, dict[str, str]]:
    """Return short descriptions of a run's data and options, by name."""
    choices = {
        name: lookup(_PART_KINDS[name], value) if name in _PART_KINDS else value
        for name, value in vars(recipe.choices).items()
    }
    model = {
        f"estimator__{k}": v for k, v in adapter.get_params().items() if k not in _FREE
    }
    weight = inputs.weight
    data = {
        "X": inputs.X,
        "y": (inputs.y, inputs.classes.tolist()),
        "sample_weight": None if weight is None or np.all(weight == 1) else weight,
        "validation_data": inputs.validation,
    }
    options = {
        "estimator": type(adapter.model),
        "random_state": random_state,
        **choices,
        **model,
    }
    # These are used before the first step, so a resumed fit need not repeat them.
    once = {
        "difficulty": inputs.difficulty,
        "initial_prototypes": inputs.prototypes,
        "initial_labels": inputs.prototype_labels,
    }
    groups = {"data": data, "options": options, "once": once}
    return {
        g: {k: _describe(v) for k, v in group.items()} for g, group in groups.items()
    }


def check_same(
    before: dict[str, dict[str, str]], now: dict[str, dict[str, str]]
) -> None:
    """Refuse to resume on other data or with other options."""
    changed = {
        group: [k for k, v in before[group].items() if now[group].get(k, v) != v]
        for group in before
    }
    repeated = [name for name in changed["once"] if now["once"][name] != "None"]
    if data := changed["data"] + repeated:
        raise ValueError(
            f"Cannot resume on other data: {', '.join(data)} must be the same as in "
            "the stopped fit."
        )
    if changed["options"]:
        raise ValueError(
            f"Cannot resume: {', '.join(changed['options'])} changed since the fit "
            "stopped. Fit without resume=True to start again."
        )


def _describe(value: Any) -> str:
    """Describe a value in a way that holds across processes and library versions."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | Number):
        return repr(value)
    if isinstance(value, np.ndarray | jax.Array):
        digest = blake2b(np.ascontiguousarray(value).data, digest_size=16).hexdigest()
        return f"{value.shape}{digest}"
    if isinstance(value, Mapping):
        return str(sorted(_describe(item) for item in value.items()))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_describe, value))}]"
    if hasattr(value, "__dataclass_fields__") and not isinstance(value, type):
        return f"{type(value).__name__}{_describe(vars(value))}"
    return getattr(value, "__name__", type(value).__name__)
