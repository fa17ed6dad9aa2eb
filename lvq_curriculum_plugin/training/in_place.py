"""Let compiled code read a large table where it lies, and so spare a copy of it.

JAX on a CPU shares NumPy's memory only from an address that is a multiple of 64, where
a table seldom begins. So it is given the cells from the first such address on, and a
copy of the few rows that begin before it. A sharded table is on its devices already.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, PartitionSpec
from numpy.typing import NDArray

from ..common.devices import AXIS

ALIGNMENT = 64

LEAST_CELLS = 2**26
"""A smaller table is copied in the order of training, which is quicker to read."""

_MOST_CELLS = np.iinfo(np.int32).max


def can_stay(X: NDArray[Any]) -> bool:
    """Tell whether a table is large, and one run of cells that JAX can number."""
    return LEAST_CELLS <= X.size <= _MOST_CELLS and X.flags.c_contiguous


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RowsInPlace:
    """Stands for the array ``X[index]``, of which it gathers a part when asked.

    Attributes:
        index: The table's row for each slot, in the shape of the blocks.
        cells: The flattened table, less its first ``skipped`` cells.
        head: The table's first rows, among them all that have a skipped cell.
    """

    index: Any
    cells: Any
    skipped: Any
    head: Any

    @classmethod
    def of(cls, X: NDArray[Any], index: NDArray[Any]) -> Self:
        skipped = -X.ctypes.data % ALIGNMENT // X.itemsize
        cells, head = X.reshape(-1)[skipped:], X[: ALIGNMENT // X.itemsize].copy()
        return cls(index.astype(np.int32), cells, np.int32(skipped), head)

    def __getitem__(self, slots: Any) -> Array:
        """Return the rows of one block, or those at some blocks and columns."""
        rows, width = self.index[slots], self.head.shape[1]

        def read(first_cell: Array) -> Array:
            return lax.dynamic_slice_in_dim(self.cells, first_cell, width)

        found = jax.vmap(read)(rows * width - self.skipped)
        from_head = jnp.take(self.head, rows, axis=0, mode="clip")
        return jnp.where(rows[:, None] < len(self.head), from_head, found)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ShardsInPlace:
    """Stands for blocks of sharded rows, which each device gathers from its own shard.

    Attributes:
        index: Each slot's row within its device's shard, or −1 for padding.
        shards: The devices' shards, one below the other.
        filler: The row that stands in for padding, in the type that the model reads.
    """

    index: Any
    shards: Any
    filler: Any
    mesh: Mesh = field(metadata={"static": True})

    @property
    def specs(self) -> "ShardsInPlace":
        """How the arrays are split over the devices, for ``jax.shard_map``."""
        by_slots, by_rows = PartitionSpec(None, AXIS), PartitionSpec(AXIS)
        return ShardsInPlace(by_slots, by_rows, PartitionSpec(), self.mesh)

    def __getitem__(self, block: Any) -> Array:
        """Return the rows of one block, split over the devices."""
        on_each_device = jax.shard_map(
            ShardsInPlace.own,
            mesh=self.mesh,
            in_specs=(self.specs, PartitionSpec()),
            out_specs=PartitionSpec(AXIS),
        )
        return on_each_device(self, jnp.asarray(block))

    def own(self, slots: Any) -> Array:
        """Within ``jax.shard_map``, return the rows at some of a device's own slots."""
        rows = self.index[slots]
        found = jnp.take(self.shards, rows, axis=0, mode="clip")
        return jnp.where(
            rows[:, None] < 0, self.filler, found.astype(self.filler.dtype)
        )
