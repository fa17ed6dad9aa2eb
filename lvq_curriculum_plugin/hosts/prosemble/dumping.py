"""A model as plain data, and back. No model of the host's can be pickled."""

import inspect
from functools import cache
from importlib import import_module
from typing import Any

import prosemble.models

from ...common.devices import find_devices, name_devices
from ...errors import warn
from .copies import DERIVED, KEPT_AS, options
from .families import family_of, is_stock, stock_of

_MODULES = "activations", "distance", "initializers", "manifolds", "similarities"
_MARK = "prosemble"


@cache
def _nameable() -> dict[str, Any]:
    """Return the host's functions and classes that an option may hold."""
    return {
        f"{module}.{name}": value
        for module in _MODULES
        for name, value in vars(import_module(f"prosemble.core.{module}")).items()
        if callable(value) and is_stock(value) and not name.startswith("_")
    }


def dump(model: Any, to_file: bool) -> dict[str, Any]:
    """Return the class, the stock constructor's arguments and all other state."""
    stock = family_of(model).stock
    arguments = options(model, stock)
    covered = {*DERIVED, *(KEPT_AS.get(name, name) for name in arguments)}
    state = {name: v for name, v in vars(model).items() if name not in covered}
    if to_file and arguments.get("callbacks"):
        names = ", ".join(type(c).__name__ for c in arguments.pop("callbacks"))
        warn(f"The callbacks ({names}) are code, so the file does not hold them.")
    for values in arguments, state:
        values.update({name: _to_name(value) for name, value in values.items()})
        if "devices" in values:
            values["devices"] = name_devices(values["devices"])
    # A subclass stays a class: pickle can refer to it, and save names it.
    cls = stock.__name__ if type(model) is stock else type(model)
    return {"class": cls, "options": arguments, "state": state}


def restore(dumped: dict[str, Any]) -> Any:
    """Rebuild what ``dump`` took apart."""
    cls = dumped["class"]
    if isinstance(cls, str):
        cls = getattr(prosemble.models, cls, None)
    base = prosemble.models.SupervisedPrototypeModel
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise ValueError(f"prosemble has no supervised model {dumped['class']!r}.")
    arguments, state = (
        {
            name: find_devices(value) if name == "devices" else _from_name(value)
            for name, value in dumped[part].items()
        }
        for part in ("options", "state")
    )
    model: Any = object.__new__(cls)
    stock_of(cls).__init__(model, **arguments)  # type: ignore[misc]
    vars(model).update(state)
    return model


def _to_name(value: Any) -> Any:
    for name, known in _nameable().items():
        if value is known:
            return {_MARK: name}
        if type(value) is known:
            arguments = inspect.signature(known).parameters
            return {_MARK: name, "arguments": {a: getattr(value, a) for a in arguments}}
    return value


def _from_name(value: Any) -> Any:
    if not (isinstance(value, dict) and _MARK in value):
        return value
    known = _nameable()[value[_MARK]]
    if "arguments" in value and isinstance(known, type):
        return known(**value["arguments"])
    return known
