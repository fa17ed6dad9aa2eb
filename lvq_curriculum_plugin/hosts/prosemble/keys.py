"""JAX's default random keys in NumPy, since each use of JAX's own would compile.

This is Threefry-2x32 with 20 rounds, from Salmon et al. (2011).
"""

from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike, NDArray

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_PARITY = 0x1BD11BDA
_WORD = 2**32 - 1


def are_default() -> bool:
    """Tell whether JAX draws as this module does."""
    config = jax.config.values
    is_threefry = config["jax_default_prng_impl"] == "threefry2x32"
    return is_threefry and config["jax_threefry_partitionable"]


def split(key: ArrayLike) -> NDArray[np.uint32]:
    """Return what ``jax.random.split`` does."""
    return np.array([_encrypted(key, 0), _encrypted(key, 1)], np.uint32)


def shuffled(key: ArrayLike, rows: NDArray[Any]) -> NDArray[Any]:
    """Return what ``jax.random.permutation`` does: a few sorts on random bits."""
    for _ in range(int(np.ceil(3 * np.log(len(rows)) / np.log(_WORD)))):
        key, child = split(key)
        left, right = _encrypted(child, np.arange(len(rows), dtype=np.uint32))
        rows = rows[np.argsort(left ^ right, kind="stable")]
    return rows


def _encrypted(key: ArrayLike, counter: Any) -> tuple[Any, Any]:
    """Return the two random words of a counter, which is a number or an array."""
    first, second = np.asarray(key).tolist()
    words = first, second, first ^ second ^ _PARITY
    left, right = first, (counter + second) & _WORD
    for stage in range(5):
        for turn in _ROTATIONS[stage % 2]:
            left = (left + right) & _WORD
            right = ((right << turn) & _WORD | right >> (32 - turn)) ^ left
        left = (left + words[(stage + 1) % 3]) & _WORD
        right = (right + words[(stage + 2) % 3] + stage + 1) & _WORD
    return left, right
