"""Train a model that has a loss: lay out its rows, and feed the compiled loop."""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Objective, Params
from ..common.devices import mesh_of, platform_of, raw_key
from ..common.shards import ShardedRows
from ..strategies import orders, weights
from . import sampling
from .blocks import Blocks, lay_out, lay_out_shards, padded, place, rounded
from .caching import compiled, is_small
from .loop import advance
from .plan import Plan
from .state import MAX_STRIDE, Controls, Data, Program, Record, State

# A queue is cut finer than memory requires, so that there are blocks to skip.
_QUEUE_BLOCKS, _MIN_BLOCK_ROWS = 16, 256
_SHRUNK_IN_FULL = 3000  # On more rows the shrinkage fades, as a prior does.


class GradientSteps:
    """Takes many steps at a time, in compiled code."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        recipe, size = plan.recipe, plan.settings.batch_size
        remembers, mesh = recipe.weighting is not None, mesh_of(plan.settings.devices)
        selects = recipe.cuts or recipe.paced or remembers
        is_hard = (recipe.mode is weights.hard or not recipe.paced) and not remembers
        weighs = selects or plan.transform.part(rowwise=True).links
        n, rows = (
            len(plan.y),
            plan.objective.block_rows(plan.X.shape[1], platform_of(mesh)),
        )
        alike = not (weighs or mesh or size or plan.sample_size or np.ptp(plan.weight))
        uniform = alike and n <= rows and plan.objective.has_plain_loss
        self._small = is_small(
            rounded(n) + plan.objective.added_rows,
            plan.params,
            plan.timetable.total_steps,
        )
        # A small run takes no time worth interrupting, nor measuring first.
        self.first_stride = MAX_STRIDE if self._small else 1
        self.program = Program(
            objective=place(plan.objective, mesh),
            transform=place(plan.transform, mesh),
            data=_data(plan, mesh, n if uniform else rounded(n)),
            controls=place(_controls(plan), mesh),
            batch_size=size and min(size, n),
            draws=bool(size) and selects and is_hard,
            uniform=uniform,
            mesh=mesh,
        )

    def equip(self, state: State) -> State:
        """Add what only gradient steps need to the first state."""
        plan, settings, params = self.plan, self.plan.settings, state.params
        size, pool = self.program.batch_size, None
        if size and not (self.program.draws and state.selection is None):
            pool = np.zeros(plan.timetable.steps_per_pass * size, np.int32)
        best = params if settings.restore_best else None
        opt_state = compiled(_first_opt_state, plan.objective, params, small=True)
        sampled = plan.sample_size
        anchor = (
            sampling.first_anchor(params, len(plan.y), sampled) if sampled else None
        )
        return state._replace(
            opt_state=jax.device_get(opt_state),
            anchor=anchor,
            slow=params if settings.lookahead else None,
            average=params if settings.ema_decay else None,
            stopping=state.stopping._replace(best=best),
            pool=pool,
            mean_square=np.float32(1) if plan.recipe.choices.focus == "auto" else None,
        )

    def advance(self, state: State, n_steps: int) -> tuple[State, NDArray[Any]]:
        """Take up to ``n_steps`` steps; return the state and a record for each."""
        first, table = int(state.step), self.plan.timetable
        if not isinstance(state.step, jax.Array):
            data = self.program.data
            n_positions = (
                data.train.y.size if data.places is None else len(data.places.slot)
            )
            state = resized(state, len(data.y), n_positions)
            state = place(state, self.program.mesh)
        ticks = table.tick(first + np.arange(MAX_STRIDE) % n_steps)
        arguments = self.program, state, ticks, np.int32(n_steps)
        is_long = self.plan.objective.has_long_program
        state, log = compiled(advance, *arguments, small=self._small, long=is_long)
        records = np.array(log)[: int(state.step) - first].copy()
        columns = Record(*records.T)
        columns.mean_weight[:] *= self.plan.weight.mean()
        if table.thresholds is not None:
            columns.threshold[:] = table.thresholds[first : int(state.step)]
            columns.admitted[:] = table.ticks.admitted[first : int(state.step)]
        return state, records


def resized(state: State, n_weighed: int, n_laid_out: int) -> State:
    """Pad, or cut back, the arrays of a state that have a value for each row."""

    def resize(values: Any, length: int) -> Any:
        return padded(values[:length], length) if np.ndim(values) else values

    if (selection := state.selection) is not None:
        # A weighting sees no padding, so its memory stays as it is.
        own = selection._replace(memory=None)
        own = jax.tree.map(lambda values: resize(values, n_weighed), own)
        selection = own._replace(memory=selection.memory)
    if (anchor := state.anchor) is not None:
        anchor = anchor._replace(margin=resize(anchor.margin, n_laid_out))
    return state._replace(selection=selection, anchor=anchor)


def _first_opt_state(objective: Objective, params: Params) -> Any:
    return objective.optimizer().init(params)


def _data(plan: Plan, mesh: Any, room: int) -> Data:
    order, platform, ranking = plan.timetable.rows, platform_of(mesh), plan.ranking
    size = usual = plan.objective.block_rows(plan.X.shape[1], platform)
    if order is not None and plan.recipe.paced and platform == "cpu":
        size = min(size, max(_MIN_BLOCK_ROWS, -(-room // _QUEUE_BLOCKS)))
    weight = plan.weight / plan.weight.mean()
    if isinstance(plan.X, ShardedRows):
        train, places = lay_out_shards(plan.X, plan.y, weight, size, mesh, order)
    else:
        train, places = lay_out(plan.X, plan.y, weight, size, mesh, order, room), None
    validation = plan.validation and _validation(*plan.validation, usual, mesh)
    # Other orders, modes and weightings may read all rows, so they must see no padding.
    pads = (
        plan.recipe.order in orders.ROW_BY_ROW and plan.recipe.mode in weights.BUILT_IN
    )
    pads = pads and plan.recipe.weighting is None
    length = room if pads or order is not None else len(plan.y)
    flat = [padded(plan.y.astype(np.int32), length), padded(ranking.kept, length), None]
    if order is None and ranking.scores is not None:
        flat[-1] = padded(ranking.scores.astype(np.float32), length)
    if plan.sample_size:
        rows = slice(None) if order is None else order
        flat += sampling.by_class(plan.y[rows], (weight * ranking.kept)[rows], room)
    return Data(train, places, validation or None, *place(flat, mesh))


def _validation(X: Any, y: NDArray[Any], block_rows: int, mesh: Any) -> Blocks:
    if isinstance(X, ShardedRows):
        return lay_out_shards(X, y, None, block_rows, mesh)[0]
    return lay_out(X, y, None, block_rows, mesh)


def _controls(plan: Plan) -> Controls:
    settings, table = plan.settings, plan.timetable
    passes = -(-settings.update_every // table.steps_per_pass)
    sync_period, slow_step = settings.lookahead or (1, 1.0)
    earliest = max(table.settled, plan.adapter.earliest_stop(table.total_steps))
    shrinkage = plan.recipe.choices.shrinkage * min(1, _SHRUNK_IN_FULL / len(plan.y))
    return Controls(
        n_rows=np.int32(len(plan.y)),
        key=raw_key(plan.seed),
        period=np.int32(passes * table.steps_per_pass),
        settled=np.int32(table.settled),
        earliest=np.int32(earliest),
        epsilon=np.float32(settings.epsilon),
        patience=np.int32(settings.patience or 0),
        steer=np.bool_(plan.steer and plan.validation is not None),
        ema_decay=np.float32(settings.ema_decay or 0),
        sync_period=np.int32(sync_period),
        slow_step=np.float32(slow_step),
        shrinkage=np.float32(shrinkage) if shrinkage else None,
        stretch=np.float32(plan.anchors.stretch),
        grows_as_planned=np.bool_(plan.anchors.grows_as_planned),
    )
