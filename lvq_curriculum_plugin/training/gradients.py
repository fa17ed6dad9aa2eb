"""The weighted loss and its gradient, over all admitted rows or one batch."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from ..adapter import Objective, Params, Rows
from ..strategies.transform import RowFacts
from .blocks import Blocks, add_up, evaluate, take
from .state import GradientPath, Program, State, Tick

_EXACT = lax.Precision.HIGHEST
_ROWS_A_MEAN = 256  # Smaller batches measure the margins' mean square together.


class StepGradient(NamedTuple):
    """A step's loss, its gradient, the mean weight, and ``State.mean_square``."""

    loss: Array
    gradient: Params
    mean_weight: Array
    mean_square: Any = None


class Forward(NamedTuple):
    """A block's rows, and the map from their losses' weights to the gradient."""

    rows: Rows
    pull_back: Callable[[Array], tuple[Params]]

    @classmethod
    def of(cls, objective: Objective, params: Params, X: Array, y: Array) -> Self:
        def evaluated(params: Params) -> tuple[Array, Rows]:
            rows = objective.rows(params, X, y)
            return rows.loss, rows

        _, pull_back, rows = jax.vjp(evaluated, params, has_aux=True)
        return cls(rows, pull_back)


def full_batch(
    program: Program, state: State, tick: Tick, known: Forward | None
) -> tuple[StepGradient, Any]:
    """Descend on all rows. A queue's blocks past the head are never touched.

    ``known`` is the pass over the only block, if the weights needed it already.
    A run that samples also gets each row's margin, and its weight before and after
    the rowwise links.
    """
    (X, y, weight), objective = program.data.train, program.objective
    n_blocks, size = y.shape
    if program.path is GradientPath.PLAIN_LOSS:
        plain = jax.value_and_grad(objective.plain_loss)(state.params, X[0], y[0])
        return StepGradient(*plain, jnp.ones(())), None
    places = program.data.places
    if state.selection is not None:
        chosen = state.selection.weights
        if places is None:
            weight *= jnp.pad(chosen, (0, y.size - len(chosen))).reshape(y.shape)
        else:
            weight *= jnp.take(chosen, places.position, mode="clip")

    def block(i: Any) -> Blocks:
        position = i * size + jnp.arange(size) if places is None else places.position[i]
        return Blocks(X[i], y[i], jnp.where(position < tick.admitted, weight[i], 0))

    if places is None:
        limit = (tick.admitted + size - 1) // size
    else:
        limit = jnp.sum(places.position.min(axis=1) < tick.admitted)
    found, rows = weighted_gradient(program, state, tick, block, n_blocks, limit, known)
    return found._replace(mean_weight=found.mean_weight / program.controls.n_rows), rows


def refill_pool(program: Program, state: State, tick: Tick) -> Array | None:
    """Return the rows that batches come from: the admitted, or this pass's order."""
    pool, selection, n = state.pool, state.selection, program.controls.n_rows
    if pool is None or program.batch_size is None:
        return None
    epoch, position = jnp.divmod(state.step, len(pool) // program.batch_size)

    def admitted_rows() -> Array:
        assert selection is not None
        (rows,) = jnp.nonzero(selection.weights, size=len(pool))
        return rows.astype(pool.dtype)

    def shuffled_rows() -> Array:
        key = jax.random.fold_in(program.controls.key, epoch)
        return (jax.random.permutation(key, len(pool)) % n).astype(pool.dtype)

    if program.path is GradientPath.DRAWN_BATCHES:
        return lax.cond(tick.reweigh, admitted_rows, lambda: pool)
    return lax.cond(position == 0, shuffled_rows, lambda: pool)


def mini_batch(program: Program, state: State, tick: Tick) -> StepGradient:
    """Descend on one batch."""
    size, selection, data = program.batch_size, state.selection, program.data
    assert size is not None
    admitted = tick.admitted if selection is None else selection.admitted
    if program.path is GradientPath.DRAWN_BATCHES:
        key = jax.random.fold_in(program.controls.key, state.step)
        rows = jax.random.randint(key, (size,), 0, admitted, "int32")
        rows = rows if selection is None else state.pool[rows]
    else:
        rows = lax.dynamic_slice_in_dim(
            state.pool, state.step % (len(state.pool) // size) * size, size
        )
    batch = take(data.train, rows, data.places, program.mesh)
    if selection is None:
        curriculum, overall = rows < admitted, admitted / program.controls.n_rows
    else:
        curriculum, overall = selection.weights[rows], selection.mean_weight
    batch = batch._replace(weight=batch.weight * curriculum)
    found, _ = weighted_gradient(program, state, tick, lambda _: batch)
    loss, gradient, mass, mean_square = found
    if mean_square is not None:
        share = min(1, size / _ROWS_A_MEAN)
        mean_square = optax.incremental_update(mean_square, state.mean_square, share)
    # Scale by the batch's weight against that of an average batch. Normalising
    # each batch on its own would undo the weights, wholly so for a single row.
    expected = 1.0 if program.path is GradientPath.DRAWN_BATCHES else overall
    heft = _ratio(batch.weight.mean(), expected)
    return StepGradient(
        loss,
        jax.tree.map(lambda g: g * heft, gradient),
        overall * _ratio(mass, batch.weight.sum()),
        mean_square,
    )


def validate(
    objective: Objective, params: Params, blocks: Blocks
) -> tuple[Array, Array]:
    """Return the plain loss and the accuracy on held-out rows."""
    rows = evaluate(objective, params, blocks)
    share = blocks.weight.reshape(-1) / blocks.weight.sum()
    loss = _total(objective, jnp.dot(share, rows.loss, precision=_EXACT))
    hits = jnp.sum((rows.margin < 0) * blocks.weight.ravel())
    return loss, hits / blocks.weight.sum()


def weighted_gradient(
    program: Program,
    state: State,
    tick: Tick,
    block: Callable[[Any], Blocks],
    n_blocks: int = 1,
    limit: Any = 1,
    known: Forward | None = None,
) -> tuple[StepGradient, Any]:
    """Return Σ wᵢ·lossᵢ / Σ wᵢ over ``limit`` blocks, its gradient, and Σ wᵢ.

    The second result is that of ``full_batch``.
    """
    objective, rowwise = program.objective, program.transform.part(rowwise=True)
    params = state.params

    @jax.jit  # So that it is traced once, however often add_up asks.
    def sums_and_gradient(i: Any, slope: Any = None) -> Any:
        X, y, given = block(i)
        rows, pull_back = (
            Forward.of(objective, params, X, y) if known is None else known
        )
        facts = RowFacts(
            rows.hardness, rows.margin, y, mean_square=state.mean_square, weight=given
        )
        weight, _ = rowwise.update(None, tick.step, facts)
        total, gradient = jnp.dot(weight, rows.loss, precision=_EXACT), None
        if not total.ndim or slope is not None:
            # XLA takes a stack apart again, but would pick at an outer product's cells.
            pull = jnp.stack([weight * s for s in slope], 1) if total.ndim else weight
            (gradient,) = pull_back(pull.astype(rows.loss.dtype))
        each = None if state.snapshot is None else (rows.margin, given, weight)
        squares = None
        if state.mean_square is not None:
            squares = jnp.sum(given * rows.margin**2), given.sum()
        return (total, gradient, weight.sum(), squares), each

    (total, gradient, mass, squares), each = add_up(sums_and_gradient, n_blocks, limit)
    means = _ratio(total, mass)
    if total.ndim:
        # A loss of several terms: its slope in each is known only after one pass.
        slope = jax.grad(objective.total)(means)
        gradient = add_up(lambda i: sums_and_gradient(i, slope), n_blocks, limit)[0][1]
    gradient = jax.tree.map(lambda g: _ratio(g, mass), gradient)
    mean_square = None
    if squares is not None:
        mean_square = jnp.where(squares[1] > 0, _ratio(*squares), state.mean_square)
    return StepGradient(_total(objective, means), gradient, mass, mean_square), each


def _total(objective: Objective, means: Array) -> Array:
    return objective.total(means) if means.ndim else means


def _ratio(value: Array, weight: Array | float) -> Array:
    return value / jnp.where(weight > 0, weight, 1)
