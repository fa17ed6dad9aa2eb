"""Rows laid out in equal blocks: what bounds memory, skips work and shards."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jax.tree_util import Partial
from numpy.typing import NDArray

from ..adapter import Objective, Params, Rows
from ..common.devices import AXIS, platform_of
from ..common.rows import map_rows
from ..common.shards import ShardedRows
from .caching import compiled, is_small
from .in_place import ALIGNMENT, RowsInPlace, ShardsInPlace, can_stay

_FEW_CELLS = 1024
_CELLS_AT_ONCE = 2**22


class Blocks(NamedTuple):
    """Rows with the leading shape (blocks, rows a block); padding has no weight.

    Every block is split over all devices, so skipping one spares them all alike.
    ``X`` is an array, or one of the stand-ins of ``in_place.py``.
    """

    X: Any
    y: Array
    weight: Array


class Places(NamedTuple):
    """Where the rows lie in blocks of which each device holds only its own.

    A row's position is its place in the order of training. Its slot is its place in
    the flattened blocks. Elsewhere the two are the same.

    Attributes:
        position: That of the row in each slot, in the shape of the blocks.
        slot: That of each position. Those past the last row are padding.
    """

    position: Array
    slot: Array


def place(tree: Any, mesh: Mesh | None, *axes: str | None) -> Any:
    """Put arrays on the devices: split along ``axes``, or else whole on each.

    Under ``jax.distributed`` every process holds these arrays whole, and uploads
    only its own devices' parts.
    """
    if mesh is None:
        return jax.tree.map(_upload, tree)
    sharding = NamedSharding(mesh, PartitionSpec(*axes))

    def put(leaf: Any) -> Array:
        array = np.asarray(leaf)
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

    return jax.tree.map(put, tree)


def _upload(leaf: Any) -> Any:
    """A small array is handed over sooner by each call than by ``device_put``."""
    return jax.device_put(leaf) if np.size(leaf) > _FEW_CELLS else leaf


def constrain(tree: Any, mesh: Mesh | None, *axes: str | None) -> Any:
    """Do what ``place`` does, inside compiled code."""
    if mesh is None:
        return tree
    return lax.with_sharding_constraint(tree, NamedSharding(mesh, PartitionSpec(*axes)))


def rounded(n_rows: int) -> int:
    """Return a few rows more, so that nearby counts share compiled code."""
    unit = 1 << max(5, n_rows.bit_length() - 5)
    return -(-n_rows // unit) * unit


def padded(values: Any, length: int) -> Any:
    """Return one value a row, with zeros up to a length."""
    return np.pad(values, (0, length - len(values)))


def lay_out(
    X: NDArray[Any],
    y: NDArray[Any],
    weight: NDArray[Any] | None,
    block_rows: int,
    mesh: Mesh | None = None,
    order: NDArray[Any] | None = None,
    room: int | None = None,
) -> Blocks:
    """Cut the rows, taken in ``order``, into blocks of about ``block_rows``.

    The blocks have ``room`` for at least so many rows. Default: ``rounded``.
    """
    n, n_devices = len(X), 1 if mesh is None else mesh.size
    room = room or rounded(n)
    n_blocks = -(-room // (block_rows * n_devices))
    size = -(-room // (n_blocks * n_devices)) * n_devices
    # Padding repeats real rows, whose loss and gradient are known to be finite.
    index = np.resize(np.arange(n) if order is None else order, (n_blocks, size))
    weights = np.ones(index.shape) if weight is None else weight[index]
    weights.reshape(-1)[n:] = 0
    stays = mesh is None and platform_of(None) == "cpu" and can_stay(X)
    rows = RowsInPlace.of(X, index) if stays else _aligned_rows(X, index)
    parts: Any = rows, y[index].astype("int32"), weights.astype("float32")
    blocks = Blocks(*parts)
    return place(blocks, mesh, None, AXIS)


def _aligned_rows(X: NDArray[Any], index: NDArray[Any]) -> NDArray[Any]:
    """Return ``X[index]`` at an address from which JAX on a CPU need not copy it."""
    n_bytes = index.size * X.shape[1] * X.itemsize
    memory = np.empty(n_bytes + ALIGNMENT, np.uint8)
    first = -memory.ctypes.data % ALIGNMENT
    rows = memory[first : first + n_bytes].view(X.dtype).reshape(*index.shape, -1)
    return np.take(X, index, axis=0, out=rows, mode="clip")


def lay_out_shards(
    X: ShardedRows,
    y: NDArray[Any],
    weight: NDArray[Any] | None,
    block_rows: int,
    mesh: Mesh,
    order: NDArray[Any] | None = None,
) -> tuple[Blocks, Places]:
    """Do what ``lay_out`` does, but leave each row where it lies on its device."""
    n, order = len(X), np.arange(len(X)) if order is None else order
    device = X.device_of(order)
    room = rounded(int(np.bincount(device).max()) + 1)  # The last slot is padding.
    n_blocks = -(-room // block_rows)
    width = -(-room // n_blocks)
    by_device = np.full((mesh.size, n_blocks * width), n, np.int32)
    for i, positions in enumerate(by_device):
        own = np.flatnonzero(device == i)
        positions[: len(own)] = own
    position = np.hstack(list(by_device.reshape(-1, n_blocks, width)))
    is_real = position < n
    slot = np.full(rounded(n), position.size - 1, np.int32)
    slot[position[is_real]] = np.flatnonzero(is_real)
    rows = np.append(order, 0).astype(np.int32)[position]
    in_shard = np.where(is_real, X.place_in_shard(rows), -1).astype("int32")
    weights = is_real * (1 if weight is None else weight[rows])
    per_slot = in_shard, y[rows].astype("int32"), weights.astype("float32"), position
    in_shard, labels, weights, position = place(per_slot, mesh, None, AXIS)
    shards = X.stacked(NamedSharding(mesh, PartitionSpec(AXIS)))
    values = ShardsInPlace(in_shard, shards, place(X[:1], mesh), mesh)
    return Blocks(values, labels, weights), Places(position, place(slot, mesh))


def by_position(values: Array, places: Places | None, mesh: Mesh | None) -> Array:
    """Turn a value for each slot into one for each position, whole on every device."""
    values = constrain(values.reshape(-1), mesh)
    return values if places is None else values[places.slot]


def take(
    blocks: Blocks, rows: Array, places: Places | None, mesh: Mesh | None
) -> Blocks:
    """Return the rows at some positions, as one block with no leading axis."""
    if mesh is None:
        slots = jnp.divmod(rows, blocks.y.shape[1])
        return Blocks(*(part[slots] for part in blocks))

    is_in_place = isinstance(blocks.X, ShardsInPlace)

    def add_own(blocks: Blocks, slots: Array) -> Blocks:
        """Each device gives the rows that it holds, so that no other has to move."""
        (X, y, weight), width = blocks, blocks.y.shape[1]
        block, column = jnp.divmod(slots, width * mesh.size)
        is_own = column // width == lax.axis_index(AXIS)
        at = block, column % width
        picked = (X.own(at) if is_in_place else X[at]).T, y[at], weight[at]
        own = (jnp.where(jnp.broadcast_to(is_own, p.shape), p, 0).T for p in picked)
        return lax.psum(Blocks(*own), AXIS)

    split, whole = PartitionSpec(None, AXIS), PartitionSpec()
    specs: Any = blocks.X.specs if is_in_place else split, split, split
    across = jax.shard_map(
        add_own, mesh=mesh, in_specs=(Blocks(*specs), whole), out_specs=whole
    )
    batch = across(blocks, rows if places is None else places.slot[rows])
    return constrain(batch, mesh, AXIS)


def evaluate(objective: Objective, params: Params, blocks: Blocks) -> Rows:
    """Evaluate every row, padding included, and return flat arrays."""
    X, y, _ = blocks
    if len(y) == 1:
        return objective.rows(params, X[0], y[0])
    rows = lax.map(lambda i: objective.rows(params, X[i], y[i]), jnp.arange(len(y)))
    return jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), rows)


def add_up(term: Callable[[Any], Any], n_blocks: int, limit: Any) -> tuple[Any, Any]:
    """Sum the first part of ``term(i)`` over ``limit`` blocks, and join the second.

    Both are pytrees. The second has a value for each row, which is 0 past the limit.
    """
    if n_blocks == 1:
        return term(0)
    sums, rows = jax.eval_shape(term, 0)

    def add(i: Array, found: Any) -> Any:
        sums, rows = term(i)
        return (
            jax.tree.map(jnp.add, found[0], sums),
            jax.tree.map(lambda all_, own: all_.at[i].set(own), found[1], rows),
        )

    sums = jax.tree.map(jnp.zeros_like, sums)
    rows = jax.tree.map(lambda r: jnp.zeros((n_blocks, *r.shape), r.dtype), rows)
    sums, rows = lax.fori_loop(0, limit, add, (sums, rows))
    return sums, jax.tree.map(jnp.ravel, rows)


def inspect(
    objective: Objective, params: Params, X: NDArray[Any], y: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each row's loss-based difficulty and its margin."""
    return for_each_row(_hardness_and_margin, None, objective, params, X, y)


def for_each_row(
    read: Callable[[Rows, Array, Any], Any],
    extra: Any,
    objective: Objective,
    params: Params,
    X: NDArray[Any],
    y: NDArray[Any],
) -> Any:
    """Evaluate the rows and return ``read(rows, labels, extra)``, in one program."""
    block_rows = objective.block_rows(X.shape[1], platform_of(None))

    def of_rows(X: NDArray[Any], y: NDArray[Any]) -> Any:
        blocks = lay_out(X, y, None, block_rows)
        arguments = Partial(read), extra, objective, params, blocks
        found = compiled(_read, *arguments, small=is_small(blocks.y.size, params))
        return jax.tree.map(lambda values: np.asarray(values)[: len(X)], found)

    # Few rows are laid out at a time, which spares a large table its copy.
    return map_rows(
        of_rows, X, y, at_once=max(block_rows, _CELLS_AT_ONCE // X.shape[1])
    )


def _read(
    read: Any, extra: Any, objective: Objective, params: Params, blocks: Blocks
) -> Any:
    return read(evaluate(objective, params, blocks), blocks.y.ravel(), extra)


def _hardness_and_margin(rows: Rows, y: Array, extra: None) -> tuple[Array, Array]:
    return rows.hardness, rows.margin
