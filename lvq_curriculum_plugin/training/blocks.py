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
from .caching import compiled, is_small

_FEW_CELLS = 1024


class Blocks(NamedTuple):
    """Rows with the leading shape (blocks, rows a block); padding has no weight.

    Every block is split over all devices, so skipping one spares them all alike.
    """

    X: Array
    y: Array
    weight: Array


def place(tree: Any, mesh: Mesh | None, *axes: str | None) -> Any:
    """Put arrays on the devices: split along ``axes``, or else whole on each.

    Under ``jax.distributed`` every process holds the same arrays, and uploads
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
    blocks = Blocks(X[index], y[index].astype("int32"), weights.astype("float32"))  # type: ignore[arg-type]
    return place(blocks, mesh, None, AXIS)


def take(blocks: Blocks, rows: Array) -> Blocks:
    """Return the rows at some places, as one block with no leading axis."""
    return Blocks(*(array.reshape(-1, *array.shape[2:])[rows] for array in blocks))


def evaluate(objective: Objective, params: Params, blocks: Blocks) -> Rows:
    """Evaluate every row, padding included, and return flat arrays."""
    if len(blocks.X) == 1:
        return objective.rows(params, blocks.X[0], blocks.y[0])
    rows = lax.map(lambda block: objective.rows(params, block.X, block.y), blocks)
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
    blocks = lay_out(X, y, None, objective.block_rows(X.shape[1], platform_of(None)))
    arguments = Partial(read), extra, objective, params, blocks
    found = compiled(_read, *arguments, small=is_small(blocks.y.size, params))
    return jax.tree.map(lambda values: np.asarray(values)[: len(X)], found)


def _read(
    read: Any, extra: Any, objective: Objective, params: Params, blocks: Blocks
) -> Any:
    return read(evaluate(objective, params, blocks), blocks.y.ravel(), extra)


def _hardness_and_margin(rows: Rows, y: Array, extra: None) -> tuple[Array, Array]:
    return rows.hardness, rows.margin
