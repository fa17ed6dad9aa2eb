"""Reuse compiled code across fits, without ever running stale code."""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache, partial
from hashlib import blake2b
from types import FunctionType, MethodType, ModuleType
from typing import Any

import jax
import numpy as np


class Static:
    """Any value as a static argument, compared by what it held when wrapped.

    Containers, arrays and objects compare by content, so two equal models share
    code and a changed attribute does not. Functions compare by identity.
    """

    def __init__(self, value: Any) -> None:
        self.value = value
        self._opaque: list[Any] = []  # Kept alive, so that no id is used again.
        self._key = self._freeze(value, ())
        self._hash = hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

    def _freeze(self, value: Any, parents: tuple[int, ...]) -> Any:
        if value is None or isinstance(value, int | float | str | bytes | np.generic):
            return type(value), value
        if id(value) in parents:
            return "cycle", parents.index(id(value))
        freeze = partial(self._freeze, parents=(*parents, id(value)))
        if isinstance(value, np.ndarray | jax.Array):
            if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
                value = jax.random.key_data(value)
            digest = blake2b(np.asarray(value).tobytes()).digest()
            return value.dtype, value.shape, digest
        if isinstance(value, Mapping):
            return frozenset((key, freeze(item)) for key, item in value.items())
        if isinstance(value, list | tuple | set):
            return type(value), *map(freeze, value)
        if isinstance(value, partial):
            return freeze((value.func, value.args, value.keywords))
        if isinstance(value, MethodType):
            return freeze((value.__func__, value.__self__))
        is_code = isinstance(value, type | FunctionType | ModuleType)
        if not is_code and not hasattr(value, "__wrapped__"):
            state = value.__getstate__()
            if state is not None or hasattr(value, "__dict__"):
                return type(value), freeze(state)
        self._opaque.append(value)
        return "id", id(value)


def compiled(function: Callable[..., Any], static: Hashable, *arguments: Any) -> Any:
    """Call ``function(static, *arguments)`` under ``jax.jit``.

    Only the most recent programs are kept, so a long search does not grow memory.
    """
    leaves, structure = jax.tree.flatten(arguments)
    shapes = tuple(np.shape(leaf) for leaf in leaves)
    return _program(function, static, structure, shapes)(static, *arguments)


@lru_cache(maxsize=48)
def _program(function: Callable[..., Any], *signature: Hashable) -> Any:
    # JAX frees a program along with its function, so each gets one of its own.
    return jax.jit(partial(function), static_argnums=0)
