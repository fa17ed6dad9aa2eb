"""Spare a large table most of its rows at most steps, by SVRG.

That is the stochastic variance-reduced gradient of Johnson and Zhang (2013). A
*snapshot* is a step on all rows, at the parameters w̃. It draws a sample S by the rows'
weights. Until the next snapshot, a step at w descends on

    ∇L(w̃) + ∇L_S(w) − ∇L_S(w̃).

So the sample's error is only that of the change, which is small as long as the model
has hardly moved. Unlike the paper, we keep S until the next snapshot, so ∇L_S(w̃) is
computed once. And the further the margins moved between the last two snapshots, the
sooner the next one comes, down to the very next step.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from ..adapter import Params
from .blocks import by_position, padded, take
from .gradients import StepGradient, weighted_gradient
from .state import Data, Program, Snapshot, State, Tick, cast_like

_MOST_DRIFT = 0.05  # The root mean square change of the margins, which lie in ±1.
_MOST_GROWTH = 3  # Of the gap between two snapshots, over the gap before it.
_LONGEST_GAP = 100
_STRETCH = np.float32(1.3)  # A gap grows by so much to meet the timetable's snapshot.
_LEAST_FOCUS = 0.02  # So that a row which comes nearer to the boundary can be drawn.
_GOLDEN = (5**0.5 - 1) / 2


def first_snapshot(terms: Params, n_rows: int, size: int) -> Snapshot:
    """Return the state before the first step, which is then a snapshot.

    ``terms`` has the shapes of ``Objective.shared_terms``.
    """
    zero, blank = np.float32(0), np.zeros(n_rows, np.float32)
    offset = zero, jax.tree.map(lambda t: np.zeros(t.shape, t.dtype), terms), zero
    sample = np.zeros(size, np.int32), np.zeros(size, np.float32)
    return Snapshot(np.int32(-1), np.int32(0), np.int32(0), blank, *sample, offset)


def by_class(y: NDArray[Any], weight: NDArray[Any], length: int) -> tuple[Any, Any]:
    """Return ``Data.by_class`` and ``Data.boost``, which favours the light classes."""
    rows, mass = np.argsort(y, kind="stable"), np.bincount(y, weight)
    boost = np.sqrt(mass.max() / np.maximum(mass, 1e-6 * mass.max()))[y[rows]]
    return padded(rows.astype(np.int32), length), padded(np.float32(boost), length)


def sampled_step(
    program: Program, state: State, tick: Tick, whole: Callable[[], Any]
) -> tuple[State, StepGradient]:
    """Return the step's gradient. ``whole`` gives the selection and ``full_batch``.

    The loss and the mean weight are estimated in the same way as the gradient.
    """
    last, places, mesh = state.snapshot, program.data.places, program.mesh
    assert last is not None
    is_snapshot = tick.reweigh | (state.step >= last.due)

    def anew() -> Any:
        selection, (found, by_slot) = whole()
        margin, given, weight = (by_position(v, places, mesh) for v in by_slot)
        gap = _gap(program.data, last, state.step, margin, weight)
        due = _next_due(last, tick, state.step, gap)
        drawn = partial(_draw, program, len(last.rows), state.step, given, weight)
        rows, factor = lax.cond(
            due > state.step + 1,  # Otherwise no step would use the sample.
            lambda: cast_like((last.rows, last.weight), drawn()),
            lambda: (last.rows, last.weight),
        )
        snapshot = Snapshot(
            state.step, due, last.exact, margin, rows, factor, found[:3]
        )
        return cast_like(before, (selection, snapshot, found.mean_square))

    before = state.selection, last, state.mean_square
    selection, snapshot, mean_square = lax.cond(is_snapshot, anew, lambda: before)

    def on_sample() -> Any:
        batch = take(program.data.train, snapshot.rows, places, mesh)
        batch = batch._replace(weight=snapshot.weight)
        found, _ = weighted_gradient(program, state, tick, lambda _: batch)
        found = found._replace(mean_weight=found.mean_weight / program.controls.n_rows)
        return cast_like(last.offset, found[:3])

    is_unused = is_snapshot & (snapshot.due == state.step + 1)
    nothing = jax.tree.map(jnp.zeros_like, last.offset)
    part = lax.cond(is_unused, lambda: nothing, on_sample)
    found = jax.tree.map(
        lambda o, p: o + jnp.where(is_snapshot, 0, p), snapshot.offset, part
    )
    offset = jax.tree.map(
        lambda o, p: o - jnp.where(is_snapshot, p, 0), snapshot.offset, part
    )
    snapshot = snapshot._replace(offset=offset, exact=is_snapshot * (last.exact + 1))
    state = state._replace(selection=selection, snapshot=snapshot)
    return state, StepGradient(*found)._replace(mean_square=mean_square)


def _gap(
    data: Data, last: Snapshot, step: Array, margin: Array, weight: Array
) -> Array:
    """Return in how many steps the margins will have moved as far as they may.

    All classes count alike, or a rare one could drift far without being noticed.
    """
    weight = jnp.where(last.margin == 0, 0, weight)  # Those were not admitted then.
    weight = weight[data.by_class] * data.boost**2
    change = (margin - last.margin)[data.by_class]
    drift = jnp.sqrt(jnp.sum(weight * change**2) / weight.sum())
    allowed = _MOST_DRIFT * min(1, len(last.rows) / 1024) ** 0.5
    return (step - last.step) * jnp.nan_to_num(allowed / drift)


def _next_due(last: Snapshot, tick: Tick, step: Array, gap: Array) -> Array:
    """Return the step at which a gap ends, once its growth is limited."""
    planned = last.due - last.step  # The timetable may have cut the last gap short.
    longest = jnp.minimum(_MOST_GROWTH * planned, _LONGEST_GAP)
    gap = jnp.maximum(jnp.minimum(gap, longest), 1).astype("int32")
    can_wait = tick.next_reweigh - step <= _STRETCH * gap
    return jnp.where(can_wait, jnp.maximum(step + gap, tick.next_reweigh), step + gap)


def _draw(
    program: Program, size: int, step: Array, given: Array, weight: Array
) -> tuple[Array, Array]:
    """Draw one row from each of ``size`` equal slices of the classes' weight."""
    data = program.data
    chance = (weight + _LEAST_FOCUS * given)[data.by_class] * data.boost
    reach = jnp.cumsum(chance)
    slices, width = jnp.arange(size), reach[-1] / size
    within = (slices * _GOLDEN + step % 4096 * 2**0.5) % 1
    drawn = jnp.minimum(
        jnp.searchsorted(reach, (slices + within) * width), len(reach) - 1
    )
    rows, chance = data.by_class[drawn], chance[drawn]
    return rows, jnp.where(chance > 0, given[rows] * width / chance, 0)
