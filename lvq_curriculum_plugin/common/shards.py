"""A table of which each process holds only some rows."""

import copy
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple, Self
from zlib import crc32

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import NamedSharding
from numpy.typing import DTypeLike, NDArray
from sklearn.utils import gen_batches

from .collectives import gather, require_equal

_BYTES_AT_ONCE = 2**22
_ROWS_AT_ONCE = 2**13


def spans_processes(values: Any) -> bool:
    """Tell whether this is a JAX array of which other processes hold some parts."""
    is_global = isinstance(values, jax.Array) and not values.is_fully_addressable
    return is_global and not values.is_fully_replicated


def whole(values: Any) -> Any:
    """Return a value a row, such as the labels, in full in every process."""
    if not spans_processes(values):
        return values
    return multihost_utils.process_allgather(values, tiled=True)


class _Shard(NamedTuple):
    """The rows that a device answers for, and the first row that it holds."""

    device: Any
    start: int
    stop: int
    offset: int


class ShardedRows:
    """Some or all rows of a global array, in the place of a NumPy table.

    Indexing brings those rows to every process, so it is for bounded samples. Like
    ``min``, ``max`` and ``checksum``, it must be done by all processes alike.

    Attributes:
        array: The user's array.
        devices: Those that hold it, in the order of their rows.
    """

    ndim = 2

    def __init__(
        self, array: jax.Array, name: str = "X", dtype: DTypeLike = np.float32
    ) -> None:
        self.array, self.dtype = array, np.dtype(dtype)
        self._shards = _shards_of(array, name)
        self.devices = [shard.device for shard in self._shards]
        self._held = {s.device: np.asarray(s.data) for s in array.addressable_shards}
        self._rows = np.arange(
            len(array), dtype=np.int32 if len(array) < 2**31 else int
        )

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.array.shape[1]

    def __array__(self, *arguments: Any, **named: Any) -> NDArray[Any]:
        raise TypeError("No process holds all of these rows, so they are no array.")

    def take(self, rows: NDArray[Any]) -> Self:
        """Return some rows, in rising order, and leave them where they are."""
        view = copy.copy(self)
        view._rows = self._rows[rows]
        return view

    def device_of(self, rows: Any) -> NDArray[Any]:
        """Return the position in ``devices`` of the one that holds each row."""
        stops = [shard.stop for shard in self._shards]
        return np.searchsorted(stops, self._rows[rows], side="right")

    def process_of(self, rows: Any) -> NDArray[Any]:
        """Return the process that holds each row."""
        processes = np.array([d.process_index for d in self.devices], np.int32)
        return processes[self.device_of(rows)]

    def place_in_shard(self, rows: Any) -> NDArray[Any]:
        """Return where each row lies among all that its device holds."""
        offsets = np.array([shard.offset for shard in self._shards], self._rows.dtype)
        return self._rows[rows] - offsets[self.device_of(rows)]

    def stacked(self, by_rows: NamedSharding) -> jax.Array:
        """Return what the devices hold, one below the other, without copying it."""
        held = [shard.data for shard in self.array.addressable_shards]
        shape = len(self.devices) * len(held[0]), self.shape[1]
        return jax.make_array_from_single_device_arrays(shape, by_rows, held)

    def own(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Return rows that this process holds."""
        found = np.empty((len(rows), self.shape[1]), self.dtype)
        for part in gen_batches(len(rows), _ROWS_AT_ONCE) if len(rows) else ():
            device, places = self.device_of(rows[part]), self._rows[rows[part]]
            for i in np.unique(device):
                shard, is_there = self._shards[i], device == i
                held = self._held[shard.device]
                found[part][is_there] = held[places[is_there] - shard.offset]
        return found

    def own_rows(self) -> NDArray[Any]:
        """Return a copy of all the rows that this process holds."""
        is_own = self.process_of(slice(None)) == jax.process_index()
        return self.own(np.flatnonzero(is_own))

    def own_chunks(self, rows: NDArray[Any], at_once: int = _ROWS_AT_ONCE) -> list[Any]:
        """Return those of some rows that this process holds, a few at a time."""
        ours = rows[self.process_of(rows) == jax.process_index()]
        return [ours[i : i + at_once] for i in range(0, len(ours), at_once)]

    def share(self, tables: Sequence[NDArray[Any]], rows: Any, places: Any) -> None:
        """Fill ``table[places]`` with what the process of each row has put there."""
        process = self.process_of(rows)
        by_process = [places[process == p] for p in range(jax.process_count())]
        longest = max(map(len, by_process))
        for table in tables if longest else ():
            # Sizes are powers of two, as JAX compiles each anew.
            fitting = max(1, _BYTES_AT_ONCE // table[:1].nbytes)
            size = 1 << min(max(longest - 1, 63).bit_length(), fitting.bit_length() - 1)
            for first in range(0, longest, size):
                parts = [theirs[first : first + size] for theirs in by_process]
                ours = np.resize(parts[jax.process_index()], size)
                for part, found in zip(parts, gather(table[ours]), strict=True):
                    table[part] = found[: len(part)]

    def __getitem__(self, rows: Any) -> NDArray[Any]:
        if isinstance(rows, tuple):  # One column, as X[:, j].
            return self._column(rows[1])
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        require_equal({"the rows that they sample": rows})
        found = np.zeros((len(rows), self.shape[1]), self.dtype)
        is_own = self.process_of(rows) == jax.process_index()
        found[is_own] = self.own(rows[is_own])
        self.share([found], rows, np.arange(len(rows)))
        return found

    def _column(self, column: int) -> NDArray[Any]:
        found, everything = np.zeros(len(self), self.dtype), np.arange(len(self))
        for rows in self.own_chunks(everything):
            found[rows] = self.own(rows)[:, column]
        self.share([found], everything, everything)
        return found

    def min(self, axis: int) -> NDArray[Any]:
        """Return each column's least value. ``axis`` is 0."""
        return self._reduce(np.minimum, np.inf)

    def max(self, axis: int) -> NDArray[Any]:
        """Return each column's greatest value. ``axis`` is 0."""
        return self._reduce(np.maximum, -np.inf)

    def _reduce(self, pick: np.ufunc, initial: float) -> NDArray[Any]:
        found = np.full(self.shape[1], initial, self.dtype)
        for rows in self.own_chunks(np.arange(len(self))):
            found = pick(found, pick.reduce(self.own(rows)))
        return pick.reduce(gather(found))

    def checksum(self) -> int:
        """Return the table's CRC-32, which each process continues in turn."""
        found, device = 0, self.device_of(slice(None))
        for i, shard in enumerate(self._shards):
            for rows in self.own_chunks(np.flatnonzero(device == i)):
                found = crc32(self.own(rows).data, found)
            found = int(gather(np.array(found))[shard.device.process_index])
        return found


def _shards_of(array: jax.Array, name: str) -> list[_Shard]:
    """Devices that hold the same rows each answer for an equal part of them."""
    if array.ndim != 2 or not array.size or not _is_real(array.dtype):
        raise ValueError(
            f"{name} must be a table of real numbers, but has the shape {array.shape} "
            f"and the type {array.dtype}."
        )
    if array.sharding.shard_shape(array.shape)[1] != array.shape[1]:
        raise ValueError(
            f"{name} is split by columns, as {array.sharding}. Split it by rows only."
        )
    held: Any = array.sharding.devices_indices_map(array.shape)
    ranges = sorted(
        (rows.indices(len(array))[:2], device.id, device)
        for device, (rows, _) in held.items()
    )
    if len({device.process_index for *_, device in ranges}) < jax.process_count():
        raise ValueError(f"{name} must be spread over the devices of all processes.")
    shards = []
    for (start, stop), same in groupby(ranges, lambda entry: entry[0]):
        devices = [device for *_, device in same]
        edges = np.linspace(start, stop, len(devices) + 1, dtype=int).tolist()
        for device, edge in zip(devices, pairwise(edges), strict=True):
            shards.append(_Shard(device, *edge, start))
    return shards


def _is_real(dtype: np.dtype) -> bool:
    return jax.numpy.isdtype(dtype, ("bool", "integral", "real floating"))
