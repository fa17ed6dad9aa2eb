"""Train a model that has a loss: lay out its rows, and feed the compiled loop."""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..common.devices import mesh_of, platform_of
from ..strategies import weights
from .blocks import lay_out, place
from .caching import compiled
from .loop import advance
from .plan import Plan
from .state import MAX_STRIDE, Controls, Data, Program, Record, State

# A queue is cut finer than memory requires, so that there are blocks to skip.
_QUEUE_BLOCKS, _MIN_BLOCK_ROWS = 16, 256


class GradientSteps:
    """Takes many steps at a time, in compiled code."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        recipe, size = plan.recipe, plan.settings.batch_size
        selects, mesh = recipe.cuts or recipe.paced, mesh_of(plan.settings.devices)
        is_hard = recipe.mode is weights.hard or not recipe.paced
        weighs = selects or plan.transform.part(rowwise=True).links
        self.program = Program(
            objective=place(plan.objective, mesh),
            transform=place(plan.transform, mesh),
            data=_data(plan, mesh),
            controls=place(_controls(plan), mesh),
            batch_size=size and min(size, len(plan.y)),
            draws=bool(size) and selects and is_hard,
            uniform=not (weighs or mesh or np.ptp(plan.weight)),
            mesh=mesh,
        )

    def equip(self, state: State) -> State:
        """Add what only gradient steps need to the first state."""
        plan, settings, params = self.plan, self.plan.settings, state.params
        size, pool = self.program.batch_size, None
        if size and not (self.program.draws and state.selection is None):
            pool = np.zeros(plan.timetable.steps_per_pass * size, np.int32)
        best = params if settings.restore_best else None
        return state._replace(
            opt_state=jax.tree.map(np.asarray, plan.objective.optimizer().init(params)),
            slow=params if settings.lookahead else None,
            average=params if settings.ema_decay else None,
            stopping=state.stopping._replace(best=best),
            pool=pool,
        )

    def advance(self, state: State, n_steps: int) -> tuple[State, NDArray[Any]]:
        """Take up to ``n_steps`` steps; return the state and a record for each."""
        first, table = int(state.step), self.plan.timetable
        if not isinstance(state.step, jax.Array):
            state = place(state, self.program.mesh)
        ticks = table.tick(first + np.arange(MAX_STRIDE) % n_steps)
        state, log = compiled(advance, self.program, state, ticks, np.int32(n_steps))
        records = np.array(log)[: int(state.step) - first].copy()
        columns = Record(*records.T)
        columns.mean_weight[:] *= self.plan.weight.mean()
        if table.thresholds is not None:
            columns.threshold[:] = table.thresholds[first : int(state.step)]
            columns.admitted[:] = table.ticks.admitted[first : int(state.step)]
        return state, records


def _data(plan: Plan, mesh: Any) -> Data:
    order, platform, ranking = plan.timetable.rows, platform_of(mesh), plan.ranking
    size = usual = plan.objective.block_rows(plan.X.shape[1], platform)
    if order is not None and plan.recipe.paced and platform == "cpu":
        size = min(size, max(_MIN_BLOCK_ROWS, -(-len(order) // _QUEUE_BLOCKS)))
    train = lay_out(plan.X, plan.y, plan.weight / plan.weight.mean(), size, mesh, order)
    validation = plan.validation and lay_out(*plan.validation, None, usual, mesh)
    scores = ranking.scores if order is None else None
    scores = None if scores is None else scores.astype(np.float32)
    flat = plan.y.astype(np.int32), ranking.kept, scores
    return Data(train, validation or None, *place(flat, mesh))


def _controls(plan: Plan) -> Controls:
    settings, table = plan.settings, plan.timetable
    passes = -(-settings.update_every // table.steps_per_pass)
    sync_period, slow_step = settings.lookahead or (1, 1.0)
    earliest = max(table.settled, plan.adapter.earliest_stop(table.total_steps))
    return Controls(
        key=jax.random.PRNGKey(plan.seed),
        period=np.int32(passes * table.steps_per_pass),
        settled=np.int32(table.settled),
        earliest=np.int32(earliest),
        epsilon=np.float32(settings.epsilon),
        patience=np.int32(settings.patience or 0),
        steer=np.bool_(plan.steer and plan.validation is not None),
        ema_decay=np.float32(settings.ema_decay or 0),
        sync_period=np.int32(sync_period),
        slow_step=np.float32(slow_step),
    )
