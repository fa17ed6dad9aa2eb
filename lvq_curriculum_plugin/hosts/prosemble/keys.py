"""JAX's default random keys in NumPy, since each use of JAX's own would compile.

This is Threefry-2x32 with 20 rounds, from Salmon et al. (2011).
"""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_PARITY = 0x1BD11BDA


def are_default() -> bool:
    """Tell whether JAX draws as this module does."""
    config = jax.config.values
    is_threefry = config["jax_default_prng_impl"] == "threefry2x32"
    return is_threefry and config["jax_threefry_partitionable"]


def split(key: Any, count: int = 2) -> NDArray[np.uint32]:
    """Return what ``jax.random.split`` does."""
    first, second = np.asarray(key).tolist()
    words = first, second, first ^ second ^ _PARITY
    left = np.full(count, first, np.uint32)
    right: Any = np.arange(count, dtype=np.uint32) + np.uint32(second)
    for stage in range(5):
        for turn in _ROTATIONS[stage % 2]:
            left += right
            right = (right << turn | right >> 32 - turn) ^ left
        left += np.uint32(words[(stage + 1) % 3])
        right += np.uint32((words[(stage + 2) % 3] + stage + 1) % 2**32)
    return np.stack([left, right], axis=1)


def shuffled(key: Any, rows: NDArray[Any]) -> NDArray[Any]:
    """Return what ``jax.random.permutation`` does: a few sorts on random bits."""
    for _ in range(int(np.ceil(3 * np.log(len(rows)) / np.log(2**32 - 1)))):
        key, child = split(key)
        bits = np.bitwise_xor.reduce(split(child, len(rows)), axis=1)
        rows = rows[np.argsort(bits, kind="stable")]
    return rows
