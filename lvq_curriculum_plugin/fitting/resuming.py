"""Make sure that a resumed run is the same run."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import partial
from numbers import Real
from types import FunctionType
from typing import Any
from zlib import crc32

import jax
import joblib
import numpy as np
from sklearn.base import BaseEstimator

from ..adapter import Adapter
from ..auditing.teachers.teacher import chosen_params
from ..common.shards import ShardedRows
from ..inputs.row_data import RowData
from ..plugins.registry import lookup, registered_name
from ..strategies.presets import Strategy
from ..strategies.recipe import KEYWORDS, Recipe

USED_ONCE = (
    "difficulty",
    "prototypes",
    "prototype_labels",
    "groups",
    "verified",
    "checked",
    "votes",
    "selection_optimism",
)
"""The fields of ``RowData`` that a paused fit keeps, so that they need no repeating."""

_DEEPEST = 12
_FREE = "callbacks", "devices"
_WHEN_OFF = {
    "relabel": False,
    "sampling": False,
    "shrinkage": 0,
    "prototypes": None,
    "objective": "host",
    "scales": "standard",
    "practice": 0,
    "weighting": None,
    "max_columns": None,
}
_PART_KINDS = {
    "difficulty": "difficulty",
    "schedule": "schedule",
    "weight_mode": "weight mode",
    "order": "order",
    "weighting": "weighting",
}


def identify(
    adapter: Adapter, recipe: Recipe, own: dict[str, Any], data: RowData
) -> dict[str, dict[str, str]]:
    """Return short descriptions of a run's data and options, by name.

    ``own`` has the classifier's options that are no part of a recipe.
    """
    choices = {
        name: _named(lookup(_PART_KINDS[name], value)) if name in _PART_KINDS else value
        for name, value in vars(recipe.choices).items()
    }
    model = {
        f"estimator__{k}": v for k, v in adapter.get_params().items() if k not in _FREE
    }
    weight, features = data.sample_weight, data.teacher_features
    rows = {
        "X": data.X,
        "y": (data.y, data.classes.tolist()),
        "sample_weight": None if weight is None or np.all(weight == 1) else weight,
        "validation_data": data.validation,
    }
    options = {
        "estimator": type(adapter.model),
        **own,
        **choices,
        **model,
    }
    # These are used before the first step, so a resumed fit need not repeat them.
    is_plain = features is None or isinstance(features, ShardedRows)
    once = {
        "difficulty": data.difficulty,
        "teacher_features": features if is_plain else joblib.hash(features),
        "initial_prototypes": data.prototypes,
        "initial_labels": data.prototype_labels,
        "groups": data.groups,
        "verified": data.verified,
        "checked": data.checked,
        "votes": data.votes,
    }
    groups = {"data": rows, "options": options, "once": once}
    return {
        g: {k: _describe(v) for k, v in group.items()} for g, group in groups.items()
    }


def check_same(
    before: dict[str, dict[str, str]], now: dict[str, dict[str, str]]
) -> None:
    """Refuse to resume on other data or with other options."""
    before = before | {"once": dict.fromkeys(now["once"], "None") | before["once"]}
    # A choice that did not exist when the fit began was off.
    off = {name: _describe(value) for name, value in _WHEN_OFF.items()}
    before = before | {"options": off | before["options"]}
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


def is_training_data(identity: dict[str, dict[str, str]], X: Any) -> bool:
    """Tell whether these are the rows that a fit used, in the same order."""
    return identity["data"]["X"] == _describe(X)


def pin(strategy: Any, recipe: Recipe) -> dict[str, Any]:
    """Note what a named strategy stands for now, since a release may change that."""
    own = {k: v for k, v in vars(recipe.choices).items() if k not in recipe.given}
    plain = {k: v for k, v in own.items() if isinstance(v, Real | str | tuple | None)}
    name = strategy if isinstance(strategy, str) else None
    return {"name": name, "choices": plain, "known": list(KEYWORDS)}


def pinned(strategy: Any, checkpoint: dict[str, Any] | None) -> dict[str, Any]:
    """Return the choices that ``pin`` noted, unless the strategy is another now."""
    same = checkpoint and strategy == checkpoint["preset"]["name"]
    if not (checkpoint and same):
        return {}
    # A choice that did not exist then is as in a bare Strategy, which has it off.
    preset = checkpoint["preset"]
    newer = {k: v for k, v in vars(Strategy()).items() if k not in preset["known"]}
    return newer | preset["choices"]


def _named(part: Any) -> Any:
    """A plugin's part goes by its name, which outlives a change to its code."""
    name = registered_name(part)
    return part if name is None else name.rpartition(":")[2]


def _describe(value: Any, depth: int = 0) -> str:
    """Describe a value in a way that holds across processes and library versions."""
    inner = partial(_describe, depth=depth + 1)
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bytes | bool):
        return repr(value)
    if isinstance(value, Real):
        return repr(float(value))
    if isinstance(value, ShardedRows):
        return f"{value.shape}{value.checksum():08x}"
    if isinstance(value, np.ndarray | jax.Array):
        return f"{value.shape}{crc32(np.ascontiguousarray(value).data):08x}"
    if isinstance(value, Mapping):
        return f"{{{', '.join(sorted(map(inner, value.items())))}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inner, value))}]"
    name = getattr(value, "__name__", type(value).__name__)
    content = _content(value) if depth < _DEEPEST else None
    return name if content is None else name + inner(content)


def _content(value: Any) -> Any:
    """Return what tells an object from others of its name, if anything does."""
    if isinstance(value, type):
        return None
    if isinstance(value, BaseEstimator):
        return chosen_params(value)
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, FunctionType) and "<" in value.__qualname__:
        # A lambda, or a closure such as an optimizer's, which no file can hold.
        held = (cell.cell_contents for cell in value.__closure__ or ())
        fixed = [v for v in held if isinstance(v, Real | str | tuple | FunctionType)]
        code = value.__code__
        return code.co_code, code.co_consts, code.co_names, fixed
    return vars(value) if is_dataclass(value) else None
