"""Exact quantiles within groups, in linear time."""

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

_BITS = 8
_BINS = 1 << _BITS
_MOST_SORTED = 256  # So few values are sorted sooner, and with less to compile.


def _rank(share: ArrayLike, size: Array) -> Array:
    wanted = (jnp.asarray(share, float) * size.astype(float)).astype("int32")
    return jnp.clip(wanted, 0, size - 1)


def quantiles(
    values: Array,
    share: ArrayLike,
    groups: Array | None = None,
    n_groups: int = 1,
    mask: Array | None = None,
) -> Array:
    """Return, for each group of m values, the one of rank min(⌊share · m⌋, m − 1).

    This is radix selection. Floats map to integers of the same order; each pass
    counts the next byte of the values that match the answer so far, and the
    counts give that byte of the answer.

    Args:
        values: Shape (n,), float32 or float64.
        share: A number in [0, 1].
        groups: Each value's group, from 0 to ``n_groups`` − 1. Default: one group.
        n_groups: The length of the result. An empty group's entry is meaningless.
        mask: Which values count. Default: all.

    >>> quantiles(jnp.array([3.0, -1.0, 2.0, 7.0]), 0.5).tolist()
    [3.0]
    """
    group = jnp.zeros(values.shape, "int32") if groups is None else groups
    counted = jnp.ones(values.shape, bool) if mask is None else mask
    if len(values) <= _MOST_SORTED:
        group = jnp.where(counted, group.astype("int32"), n_groups)
        _, ordered = lax.sort((group, lax.stop_gradient(values)), num_keys=2)
        each = jnp.arange(n_groups, dtype="int32")[:, None]
        before, size = (
            (group[None] < each).sum(axis=1),
            (group[None] == each).sum(axis=1),
        )
        return ordered[before + _rank(share, size)]

    width = 8 * values.dtype.itemsize
    unsigned = jnp.dtype(f"uint{width}")
    sign = unsigned.type(1 << (width - 1))
    bits = lax.bitcast_convert_type(lax.stop_gradient(values), unsigned)
    keys = jnp.where(bits >= sign, ~bits, bits | sign)

    def narrow(index: Array, found: tuple[Array, Array]) -> tuple[Array, Array]:
        prefix, rank = found
        head = keys >> (width - _BITS * (index + 1)).astype(unsigned)
        matches = counted & (head >> _BITS == prefix[group])
        bins = group.astype("int32") * _BINS + (head % _BINS).astype("int32")
        cells = jnp.zeros(n_groups * _BINS, "int32").at[bins]
        counts = cells.add(matches.astype("int32")).reshape(n_groups, _BINS)
        totals = lax.cumsum(counts, axis=1)
        # The first pass matches every value, so it also gives the groups' sizes.
        rank = jnp.where(index == 0, _rank(share, totals[:, -1]), rank)
        below = totals <= rank[:, None]
        byte = below.sum(axis=1, dtype=unsigned)
        skipped = jnp.where(below, counts, 0).sum(axis=1, dtype="int32")
        return prefix << _BITS | byte, rank - skipped

    nothing = jnp.zeros(n_groups, unsigned), jnp.zeros(n_groups, "int32")
    key, _ = lax.fori_loop(0, width // _BITS, narrow, nothing)
    return lax.bitcast_convert_type(
        jnp.where(key >= sign, key ^ sign, ~key), values.dtype
    )
