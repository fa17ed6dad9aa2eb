"""Reuse compiled code across fits."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np


def compiled(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function of pytrees under ``jax.jit``.

    Only the most recent programs are kept, so a long search does not grow memory.
    """
    leaves, structure = jax.tree.flatten(arguments)
    shapes = tuple(np.shape(leaf) for leaf in leaves)
    return _program(function, structure, shapes)(*arguments)


@lru_cache(maxsize=48)
def _program(function: Callable[..., Any], *signature: Hashable) -> Any:
    # JAX frees a program along with its function, so each gets one of its own.
    return jax.jit(partial(function))
