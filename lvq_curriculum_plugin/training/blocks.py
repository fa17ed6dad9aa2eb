"""Rows laid out in equal blocks: what bounds memory, skips work and shards."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.typing import NDArray

from ..adapter import Objective, Params, Rows
from ..common.devices import AXIS, platform_of
from .caching import compiled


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
        return jax.device_put(tree)
    sharding = NamedSharding(mesh, PartitionSpec(*axes))

    def put(leaf: Any) -> Array:
        array = np.asarray(leaf)
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

    return jax.tree.map(put, tree)


def constrain(tree: Any, mesh: Mesh | None, *axes: str | None) -> Any:
    """Do what ``place`` does, inside compiled code."""
    if mesh is None:
        return tree
    return lax.with_sharding_constraint(tree, NamedSharding(mesh, PartitionSpec(*axes)))


def lay_out(
    X: NDArray[Any],
    y: NDArray[Any],
    weight: NDArray[Any] | None,
    block_rows: int,
    mesh: Mesh | None = None,
    order: NDArray[Any] | None = None,
) -> Blocks:
    """Cut the rows, taken in ``order``, into blocks of about ``block_rows``."""
    n, n_devices = len(X), 1 if mesh is None else mesh.size
    n_blocks = -(-n // (block_rows * n_devices))
    size = -(-n // (n_blocks * n_devices)) * n_devices
    # Padding repeats real rows, whose loss and gradient are known to be finite.
    index = np.resize(np.arange(n) if order is None else order, (n_blocks, size))
    weights = np.ones(index.shape) if weight is None else weight[index]
    weights.reshape(-1)[n:] = 0
    rows = (
        X.reshape(*index.shape, -1) if order is None and index.size == n else X[index]
    )
    blocks = Blocks(rows, y[index].astype("int32"), weights.astype("float32"))  # type: ignore[arg-type]
    return place(blocks, mesh, None, AXIS)


def evaluate(objective: Objective, params: Params, blocks: Blocks) -> Rows:
    """Evaluate every row, padding included, and return flat arrays."""
    rows = lax.map(lambda block: objective.rows(params, block.X, block.y), blocks)
    return jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), rows)


def add_up(term: Callable[[Any], Any], n_blocks: int, limit: Any) -> Any:
    """Return the sum of the pytrees ``term(i)`` over the first ``limit`` blocks."""
    if n_blocks == 1:
        return term(0)
    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(term, 0))
    return lax.fori_loop(
        0, limit, lambda i, total: jax.tree.map(jnp.add, total, term(i)), zeros
    )


def inspect(
    objective: Objective, params: Params, X: NDArray[Any], y: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each row's loss-based difficulty and its margin."""
    blocks = lay_out(X, y, None, objective.block_rows(X.shape[1], platform_of(None)))
    hardness, margin = compiled(_inspect, objective, params, blocks)
    return np.asarray(hardness)[: len(X)], np.asarray(margin)[: len(X)]


def _inspect(
    objective: Objective, params: Params, blocks: Blocks
) -> tuple[Array, Array]:
    rows = evaluate(objective, params, blocks)
    return rows.hardness, rows.margin
