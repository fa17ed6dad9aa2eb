"""Python values as static arguments of compiled code, compared by content."""

import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from types import CodeType, FunctionType, ModuleType
from typing import Any

import jax
import numpy as np

# Packages whose globals and class attributes nobody changes between two fits.
_LIBRARIES = sys.stdlib_module_names - {"__main__"} | {
    *("jax", "jaxlib", "numpy", "scipy", "optax", "sklearn", "pandas"),
    *("prosemble", "lvq_curriculum_plugin"),
}
_JITTED = type(jax.jit(abs))


class Static:
    """A value that equals another if tracing either would read the same things.

    That takes in what its functions close over, their defaults, the globals that
    they name, and the attributes of its classes, all as they were when wrapped.
    """

    def __init__(self, value: Any) -> None:
        self.value = value
        self._seen: dict[int, Any] = {}
        self._alive: list[Any] = []  # So that no id is used again.
        try:
            self._key = self._freeze(value)
        except RecursionError:
            self._key = object()  # Too deep to read, so it shares code with nothing.
        self._hash = hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

    def _freeze(self, value: Any) -> Any:
        if value is None or isinstance(value, int | float | str | bytes | np.generic):
            return type(value), value
        if id(value) not in self._seen:
            self._alive.append(value)
            self._seen[id(value)] = "cycle", len(self._alive)
            self._seen[id(value)] = self._content(value)
        return self._seen[id(value)]

    def _content(self, value: Any) -> Any:
        freeze = self._freeze
        if isinstance(value, np.ndarray | jax.Array):
            if isinstance(value, jax.core.Tracer):
                return id(value)
            if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
                value = jax.random.key_data(value)
            digest = blake2b(np.asarray(value).tobytes()).digest()
            return value.dtype, value.shape, digest
        if type(value) is dict:
            return frozenset((key, freeze(item)) for key, item in value.items())
        if type(value) in (list, tuple, set, frozenset):
            return type(value), *map(freeze, value)
        if isinstance(value, FunctionType):
            return value.__code__, freeze(_reach(value))
        if _is_jitted_by_a_library(value):
            return id(value)  # Its content is large, and never changes.
        if isinstance(value, type):
            own = [vars(b) for b in value.__mro__ if not _is_library(b.__module__)]
            return value, freeze([dict(attributes) for attributes in own])
        if isinstance(value, property):
            return freeze(value.fget)
        if hasattr(type(value), "__get__") and hasattr(value, "__func__"):
            return freeze((value.__func__, getattr(value, "__self__", None)))
        if isinstance(value, Mapping):
            return freeze((type(value), dict(value)))
        # What pickle would store, unless the value is a module, a lock or the like.
        with suppress(Exception):
            if not isinstance(parts := value.__reduce_ex__(4), str):
                return freeze(
                    [list(p) if isinstance(p, Iterator) else p for p in parts]
                )
        wrapped = getattr(value, "__dict__", {}).get("__wrapped__")
        return id(value), freeze(wrapped)


def _is_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _is_jitted_by_a_library(value: object) -> bool:
    """Tell whether this is a library's own jitted function, under its own name."""
    if type(value) is not _JITTED:
        return False
    scope = getattr(getattr(value, "__wrapped__", None), "__globals__", {})
    is_there = scope.get(getattr(value, "__name__", "")) is value
    return is_there and _is_library(scope["__name__"])


def _names(code: CodeType) -> set[str]:
    inner = (_names(c) for c in code.co_consts if isinstance(c, CodeType))
    return set(code.co_names).union(*inner)


def _reach(function: FunctionType) -> list[Any]:
    """Return all that a function can read, besides its arguments."""
    module = function.__globals__.get("__name__")
    found: list[Any] = [
        module,
        function.__defaults__,
        function.__kwdefaults__,
        vars(function),
    ]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The cell is still empty.
            found.append(cell.cell_contents)
    if not _is_library(module):
        names = sorted(_names(function.__code__))
        scope = ChainMap(function.__globals__, sys.modules)
        found += [scope[name] for name in names if name in scope]
        opened = set()
        for value in found:  # It grows, as one module leads to another.
            is_new = isinstance(value, ModuleType) and value not in opened
            if is_new and not _is_library(value.__name__):
                opened.add(value)
                found += [vars(value)[name] for name in names if name in vars(value)]
    return found
