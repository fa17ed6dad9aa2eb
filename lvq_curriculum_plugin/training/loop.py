"""The compiled loop: one program for every strategy, length and schedule."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from ..adapter import Objective, Params
from ..strategies.transform import RowFacts, Selection
from ..strategies.weighing import faulty
from .blocks import by_position, constrain, evaluate
from .gradients import (
    Forward,
    StepGradient,
    full_batch,
    mini_batch,
    refill_pool,
    validate,
)
from .state import (
    Controls,
    EarlyStopping,
    GradientPath,
    Program,
    Record,
    State,
    Status,
    Tick,
    cast_like,
)
from .svrg import sampled_step


def advance(
    program: Program, state: State, ticks: Tick, n_steps: Array
) -> tuple[State, Array]:
    """Take up to ``n_steps`` steps, and return the state and a record a step."""
    first = state.step

    def running(carry: tuple[State, Array]) -> Array:
        return (carry[0].step < first + n_steps) & (carry[0].status == Status.RUNNING)

    def take(carry: tuple[State, Array]) -> tuple[State, Array]:
        before, records = carry
        index = before.step - first
        tick = jax.tree.map(lambda column: column[index], ticks)
        after, record = _step(program, before, tick)
        row = jnp.array(record, records.dtype)
        return cast_like(before, after), lax.dynamic_update_index_in_dim(
            records, row, index, 0
        )

    records = jnp.zeros((len(ticks.admitted), len(Record._fields)), "float32")
    return constrain(lax.while_loop(running, take, (state, records)), program.mesh)


def _step(program: Program, state: State, tick: Tick) -> tuple[State, Record]:
    objective, data, controls = program.objective, program.data, program.controls
    terms, pull_back = jax.vjp(objective.shared_terms, state.params)
    weighed, found = _gradient(program, state._replace(params=terms), tick)
    state = weighed._replace(params=state.params)
    (gradient,) = pull_back(objective.complete_gradient(terms, found.gradient))
    if controls.shrinkage is not None:
        pull = jax.grad(objective.metric_penalty)(state.params)
        gradient = jax.tree.map(lambda g, p: g + controls.shrinkage * p, gradient, pull)
    updates, opt_state = objective.optimizer().update(
        gradient, state.opt_state, state.params
    )
    params = objective.project(optax.apply_updates(state.params, updates))
    params, slow, average = _smooth(objective, controls, state, params)

    record = Record(found.loss, found.mean_weight, 0.0, 0.0, 0.0, 0.0)
    if data.validation is not None:
        val_loss, val_accuracy = validate(objective, params, data.validation)
        record = record._replace(val_loss=val_loss, val_accuracy=val_accuracy)
    stopping, status = _check_progress(controls, state, params, record)

    values = [found.loss, *jax.tree.leaves(params)]
    finite = jnp.isfinite(jnp.concatenate([jnp.ravel(v) for v in values])).all()
    status = jnp.where(finite, status, Status.NOT_FINITE)
    now = state.selection
    if now is not None:
        record = record._replace(threshold=now.threshold, admitted=now.admitted)
        bad = faulty(now.difficulty, now.weights)
        status = jnp.where(bad, Status.BAD_WEIGHTS, status)
        if now.memory is not None:
            status = jnp.where(now.memory.is_faulty, Status.BAD_WEIGHTING, status)
    after = state._replace(
        step=state.step + 1,
        status=status,
        params=params,
        opt_state=opt_state,
        slow=slow,
        average=average,
        stopping=stopping,
        mean_square=found.mean_square,
    )
    return after, record


def _gradient(program: Program, state: State, tick: Tick) -> tuple[State, StepGradient]:
    """Weigh the rows if that is due, and return the step's gradient."""
    train, last = program.data.train, state.selection

    def whole() -> Any:
        known, selection = None, last
        if last is not None:
            if len(train.y) == 1:
                # The weights and the gradient share one pass, which XLA would repeat.
                known = Forward.of(
                    program.objective, state.params, train.X[0], train.y[0]
                )
            selection = _select(program, state, tick, known)
        weighed = state._replace(selection=selection)
        return selection, full_batch(program, weighed, tick, known)

    if program.path is GradientPath.SVRG:
        return sampled_step(program, state, tick, whole)
    if program.path in (GradientPath.PLAIN_LOSS, GradientPath.FULL_BATCH):
        selection, (found, _) = whole()
        return state._replace(selection=selection), found
    if last is not None:
        anew = partial(_select, program, state, tick, None)
        state = state._replace(selection=lax.cond(tick.reweigh, anew, lambda: last))
    state = state._replace(pool=refill_pool(program, state, tick))
    return state, mini_batch(program, state, tick)


def _select(
    program: Program, state: State, tick: Tick, known: Forward | None
) -> Selection:
    """Run the part of the transform that must see all rows."""
    data, objective = program.data, program.objective
    rows = known.rows if known else evaluate(objective, state.params, data.train)
    loss, margin, weight = (
        by_position(values, data.places, program.mesh)[: len(data.y)].astype("float32")
        for values in (rows.hardness, rows.margin, data.train.weight)
    )
    weight *= len(data.y) / program.controls.n_rows  # Its mean leaves out the padding.
    facts = RowFacts(loss, margin, data.y, data.scores, data.kept, weight)
    selecting = program.transform.part(rowwise=False)
    _, selection = selecting.update(state.selection, tick.step, facts)
    return cast_like(state.selection, selection)


def _smooth(
    objective: Objective, controls: Controls, state: State, params: Params
) -> tuple[Params, Params, Params]:
    """Apply lookahead (Zhang et al., 2019), and update the moving average."""
    slow, average = state.slow, state.average
    if slow is not None:
        due = (state.step + 1) % controls.sync_period == 0
        blend = optax.incremental_update(params, slow, controls.slow_step)
        synced = objective.settle(blend, params)
        params, slow = _choose(due, (synced, synced), (params, slow))
    if average is not None:
        average = optax.incremental_update(params, average, 1 - controls.ema_decay)
    return params, slow, average


def _check_progress(
    controls: Controls, state: State, params: Params, record: Record
) -> tuple[EarlyStopping, Array]:
    """Track the best step, and decide whether to stop.

    Training losses are comparable only once the curriculum has settled.
    """
    stopping, period, steer = state.stopping, controls.period, controls.steer
    done = state.step + 1
    due, begun = done % period == 0, done - period
    loss = stopping.running + record.loss / period
    monitored = jnp.where(steer, record.val_loss, loss)
    comparable = due & (steer | (begun >= controls.settled))
    better = comparable & (monitored < stopping.best_loss)

    gained = monitored < stopping.best_loss - controls.epsilon
    counted = due & (begun >= controls.earliest)
    stale = jnp.where(counted, jnp.where(gained, 0, stopping.stale + 1), stopping.stale)
    flat = jnp.abs(loss - stopping.previous) < controls.epsilon
    if state.snapshot is not None:
        # The first snapshot after sampled steps differs from them by their error too.
        flat &= state.snapshot.exact != 1
    status = jnp.where(
        controls.patience > 0,
        (stale >= controls.patience) * Status.PATIENCE,
        (due & flat & (begun - period >= controls.earliest)) * Status.EPSILON,
    )
    best = stopping.best
    if best is not None:
        # One step's training loss is that of the parameters before its update.
        measured = _choose(steer | (period > 1), params, state.params)
        best = _choose(better, measured, best)
    return EarlyStopping(
        running=jnp.where(due, 0, loss),
        previous=jnp.where(due, loss, stopping.previous),
        best_loss=jnp.where(better, monitored, stopping.best_loss),
        stale=stale,
        best=best,
    ), status


def _choose(condition: Array, yes: Any, no: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), yes, no)
