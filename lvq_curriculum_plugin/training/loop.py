"""The compiled loop: one program for every strategy, length and schedule."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from ..adapter import Objective, Params
from ..strategies.pipeline import faulty
from .blocks import constrain, evaluate
from .gradients import Forward, full_batch, mini_batch, refill_pool, validate
from .state import Controls, Data, Program, Record, State, Status, Tick, Watch
from .weighing import reweigh


def advance(
    program: Program,
    objective: Objective,
    data: Data,
    controls: Controls,
    state: State,
    ticks: Tick,
    n_steps: Array,
) -> tuple[State, Array]:
    """Take up to ``n_steps`` steps, and return the state and a record a step."""
    first = state.step

    def running(carry: tuple[State, Array]) -> Array:
        return (carry[0].step < first + n_steps) & (carry[0].status == Status.RUNNING)

    def take(carry: tuple[State, Array]) -> tuple[State, Array]:
        before, records = carry
        index = before.step - first
        tick = Tick(*(column[index] for column in ticks))
        after, record = _step(program, objective, data, controls, before, tick)
        row = jnp.array(record, records.dtype)
        return _like(before, after), lax.dynamic_update_index_in_dim(
            records, row, index, 0
        )

    records = jnp.zeros((len(ticks.level), len(Record._fields)), "float32")
    return constrain(lax.while_loop(running, take, (state, records)), program.mesh)


def _step(
    program: Program,
    objective: Objective,
    data: Data,
    controls: Controls,
    state: State,
    tick: Tick,
) -> tuple[State, Record]:
    known, every_step = None, program.batch_size is None
    if (last := state.weighing) is not None:
        if every_step and len(data.train.X) == 1:
            # The weights and the gradient share one pass, which XLA would repeat.
            known = Forward.of(
                objective, state.params, data.train.X[0], data.train.y[0]
            )

        def anew(state: State = state) -> Any:
            rows = (
                known.rows if known else evaluate(objective, state.params, data.train)
            )
            return _like(last, reweigh(program, rows, data, controls, state, tick))

        weighing = anew() if every_step else lax.cond(tick.reweigh, anew, lambda: last)
        state = state._replace(weighing=weighing)
    if every_step:
        descent = full_batch(program, objective, data, state, tick, known)
    else:
        state = state._replace(pool=refill_pool(program, data, controls, state, tick))
        descent = mini_batch(program, objective, data, controls, state, tick)

    updates, opt_state = objective.optimizer().update(
        descent.gradient, state.opt_state, state.params
    )
    params = objective.project(optax.apply_updates(state.params, updates))
    params, slow, average = _smooth(objective, controls, state, params)

    record = Record(descent.loss, descent.mean_weight, 0.0, 0.0, 0.0, 0.0)
    if data.validation is not None:
        val_loss, val_accuracy = validate(objective, params, data.validation)
        record = record._replace(val_loss=val_loss, val_accuracy=val_accuracy)
    watch, status = _watch(controls, state, params, record)

    values = [descent.loss, *jax.tree.leaves(params)]
    finite = jnp.isfinite(jnp.concatenate([jnp.ravel(v) for v in values])).all()
    status = jnp.where(finite, status, Status.NOT_FINITE)
    if (now := state.weighing) is not None:
        record = record._replace(threshold=now.threshold, admitted=now.admitted)
        bad = faulty(now.difficulty, now.weights)
        status = jnp.where(bad, Status.BAD_WEIGHTS, status)
    after = state._replace(
        step=state.step + 1,
        status=status,
        params=params,
        opt_state=opt_state,
        slow=slow,
        average=average,
        watch=watch,
    )
    return after, record


def _smooth(
    objective: Objective, controls: Controls, state: State, params: Params
) -> tuple[Params, Params, Params]:
    """Apply lookahead, and update the moving average."""
    slow, average = state.slow, state.average
    if slow is not None:
        due = (state.step + 1) % controls.sync_period == 0
        blend = optax.incremental_update(params, slow, controls.slow_step)
        synced = objective.settle(blend, params)
        params, slow = _choose(due, (synced, synced), (params, slow))
    if average is not None:
        average = optax.incremental_update(params, average, 1 - controls.ema_decay)
    return params, slow, average


def _watch(
    controls: Controls, state: State, params: Params, record: Record
) -> tuple[Watch, Array]:
    """Track the best step, and decide whether to stop.

    Training losses are comparable only once the curriculum has settled.
    """
    watch, period, steer = state.watch, controls.period, controls.steer
    done = state.step + 1
    due, begun = done % period == 0, done - period
    loss = watch.running + record.loss / period
    monitored = jnp.where(steer, record.val_loss, loss)
    comparable = due & (steer | (begun >= controls.settled))
    better = comparable & (monitored < watch.best_loss)

    gained = monitored < watch.best_loss - controls.epsilon
    counted = due & (begun >= controls.earliest)
    stale = jnp.where(counted, jnp.where(gained, 0, watch.stale + 1), watch.stale)
    flat = jnp.abs(loss - watch.previous) < controls.epsilon
    status = jnp.where(
        controls.patience > 0,
        (stale >= controls.patience) * Status.PATIENCE,
        (due & flat & (begun - period >= controls.earliest)) * Status.EPSILON,
    )
    best = watch.best
    if best is not None:
        # One step's training loss is that of the parameters before its update.
        measured = _choose(steer | (period > 1), params, state.params)
        best = _choose(better, measured, best)
    return Watch(
        running=jnp.where(due, 0, loss),
        previous=jnp.where(due, loss, watch.previous),
        best_loss=jnp.where(better, monitored, watch.best_loss),
        stale=stale,
        best=best,
    ), status


def _choose(condition: Array, yes: Any, no: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), yes, no)


def _like(template: Any, tree: Any) -> Any:
    """Cast a pytree to the template's dtypes, which a loop's carry must keep."""
    return jax.tree.map(lambda old, new: jnp.asarray(new, old.dtype), template, tree)
