"""Orders: which end of the ranking comes first. Rows of low value are admitted."""

from collections.abc import Callable

import jax
from jax import Array

from ..hookspecs import hookimpl

Order = Callable[..., Array]

lvq_curriculum_api = 1


def easy_first(difficulty: Array, *, key: Array) -> Array:
    """The curriculum."""
    return difficulty


def hard_first(difficulty: Array, *, key: Array) -> Array:
    """The control that reverses it."""
    return -difficulty


def random(difficulty: Array, *, key: Array) -> Array:
    """The control that deals the same difficulties out to other rows."""
    return jax.random.permutation(key, difficulty)


ROW_BY_ROW = easy_first, hard_first
BUILT_IN = (*ROW_BY_ROW, random)


@hookimpl
def lvq_curriculum_orders() -> dict[str, Order]:
    return {order.__name__: order for order in BUILT_IN}
