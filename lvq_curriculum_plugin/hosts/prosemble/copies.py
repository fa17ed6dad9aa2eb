"""Read a model's options, and make copies. The host's own clone loses some."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any

from .families import family_of, original
from .optimizers import chosen_optimizer

KEPT_AS = {
    "optimizer": "_optimizer_spec",
    "callbacks": "_callbacks",
    "n_classes": "_n_classes",
    "similarity_fn": "_similarity_fn",
}
"""Options that the constructor stores under another name."""

DERIVED = "_optimizer", "_active_optimizer", "_opt_state", "_mesh", "_mp_dtype"
"""Attributes that the constructor, or the host's own loop, builds from options."""


def options(model: Any, cls: type | None = None) -> dict[str, Any]:
    """Return the arguments for the constructor of ``cls``, by default its own."""
    found = {}
    for base in (cls or type(model)).__mro__:
        if "__init__" not in vars(base):
            continue
        _, *arguments = inspect.signature(vars(base)["__init__"]).parameters.values()
        for argument in arguments:
            attribute = KEPT_AS.get(argument.name, argument.name)
            if hasattr(model, attribute):
                found[argument.name] = getattr(model, attribute)
        if not any(argument.kind is argument.VAR_KEYWORD for argument in arguments):
            break
    if "optimizer" in found and model.prototypes_ is None:
        found["optimizer"] = chosen_optimizer(model)
    return found


def duplicate(model: Any) -> Any:
    """Return a copy that shares arrays, functions and callbacks, but no container."""
    twin = copy.copy(model)
    for name, value in vars(model).items():
        if isinstance(value, list | dict):
            setattr(twin, name, copy.copy(value))
    return twin


def unfitted(model: Any) -> Any:
    """Return a copy that has forgotten any fit."""
    twin = duplicate(model)
    # A search that runs in several processes sends bare models through cloudpickle.
    vars(twin).update({k: original(v) for k, v in vars(twin).items() if callable(v)})
    if model.prototypes_ is not None:
        vars(twin).update({name: None for name in vars(model) if is_learned(name)})
        twin._active_optimizer = twin._optimizer
        twin._opt_state = twin._mesh = None
        for name in "_quantized_dtype", "_int8_scales":
            vars(twin).pop(name, None)
    return twin


def in_floats(model: Any) -> Any:
    """Return the model, or if it is quantised a copy that is not."""
    return duplicate(model).dequantize() if model.is_quantized else model


def chosen_options(model: Any) -> dict[str, Any]:
    """Return the options that differ from those of a model built with none."""
    stock, found = family_of(model).stock, options(model)
    arguments = inspect.signature(stock).parameters.values()
    needed = {
        a.name: getattr(model, a.name)
        for a in arguments
        if a.default is a.empty and a.kind is a.POSITIONAL_OR_KEYWORD
    }
    usual = {k: repr(v) for k, v in options(stock(**needed)).items()}
    return {k: v for k, v in found.items() if k in needed or repr(v) != usual.get(k)}


def is_learned(name: str) -> bool:
    """Tell whether an attribute of this name holds the result of a fit."""
    return name.endswith("_") or name == "_raw_relevances"


def with_options(model: Any, changes: Mapping[str, Any]) -> Any:
    """Return a new model, so that all that follows from an option is built anew."""
    known = options(model)
    signature = inspect.signature(type(model)).parameters
    unread = set(signature) - set(known) - {"args", "kwargs"}
    if not any(signature[n].kind is signature[n].POSITIONAL_OR_KEYWORD for n in unread):
        return type(model)(**{**known, **changes})
    # A subclass that does not keep all its arguments cannot be constructed again.
    stock, twin = family_of(model).stock, unfitted(model)
    arguments = options(model, stock)
    stock.__init__(twin, **{n: changes.get(n, v) for n, v in arguments.items()})  # type: ignore[misc]
    vars(twin).update({n: v for n, v in changes.items() if n not in arguments})
    return twin
