"""Reuse compiled code across fits, and compile small work in a hurry."""

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any

import jax
import numpy as np

from ..adapter import Params
from ..common.devices import platform_of

_SMALL_WORK = 1e7  # In rows times parameters, over all steps.
_COST_OF_A_STEP = 20_000  # In the same unit.
_PLAIN_EMITTERS: dict[str, Any] = {}
if jax.__version_info__ < (0, 11):  # XLA refuses an option that it no longer has.
    _PLAIN_EMITTERS = {
        "xla_cpu_use_fusion_emitters": False,
        "xla_cpu_parallel_codegen_split_count": 2,
    }
_BRISK = {"xla_backend_optimization_level": 1} | _PLAIN_EMITTERS
_HURRY = {"xla_backend_optimization_level": 0} | _PLAIN_EMITTERS


def is_small(
    n_rows: int, params: Params, n_steps: int = 1, cells_a_row: int | None = None
) -> bool:
    """Tell whether optimised code would save less time than it takes to compile.

    Matrix products are library calls, which are as quick either way.
    """
    size = sum(map(np.size, jax.tree.leaves(params)))
    a_step = n_rows * size + _COST_OF_A_STEP
    if cells_a_row is not None:
        a_step = n_rows * cells_a_row + size
    return n_steps * a_step <= _SMALL_WORK


def compiled(
    function: Callable[..., Any],
    *arguments: Any,
    small: bool = False,
    long: bool = False,
) -> Any:
    """Call a function of pytrees under ``jax.jit``; unoptimised if ``small``.

    A ``long`` program is compiled by the older of XLA's two code generators, in half
    the time. Only the most recent programs are kept, so a search does not grow memory.
    """
    leaves, structure = jax.tree.flatten(arguments)
    shapes = tuple(np.shape(leaf) for leaf in leaves)
    options = _HURRY if small else _BRISK if long else {}
    on_cpu = tuple(options.items()) if platform_of(None) == "cpu" else ()
    return _program(function, on_cpu, structure, shapes)(*arguments)


@lru_cache(maxsize=48)
def _program(function: Callable[..., Any], options: Any, *signature: Hashable) -> Any:
    # JAX frees a program along with its function, so each gets one of its own.
    @wraps(function)
    def exact(*arguments: Any) -> Any:
        with jax.default_matmul_precision("highest"):
            return function(*arguments)

    return jax.jit(exact, compiler_options=dict(options) or None)
