"""Train a model that has a loss: lay out its rows, and feed the compiled loop."""

from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from numpy.typing import NDArray

from ..adapter import Objective, Params
from ..common.devices import mesh_of, platform_of, raw_key
from ..common.shards import ShardedRows
from ..strategies import orders, weights
from ..strategies.recipe import Recipe
from . import svrg
from .blocks import Blocks, lay_out, lay_out_shards, padded, place, rounded
from .caching import compiled, is_small
from .loop import advance
from .plan import Plan
from .state import MAX_STRIDE, Controls, Data, GradientPath, Program, Record, State

# A queue is cut finer than memory requires, so that there are blocks to skip.
_QUEUE_BLOCKS = 16
_MIN_BLOCK_ROWS = 256
_SHRUNK_IN_FULL = 3000  # On more rows the shrinkage fades, as a prior does.


def gradient_path(plan: Plan) -> GradientPath:
    """Choose which rows give each step its gradient."""
    recipe = plan.recipe
    if plan.settings.batch_size:
        # Where each row is either in or out, a batch wastes no place on the latter.
        is_in_or_out = recipe.mode is weights.hard if recipe.paced else recipe.cuts
        if is_in_or_out and recipe.weighting is None:
            return GradientPath.DRAWN_BATCHES
        return GradientPath.SHUFFLED_BATCHES
    if plan.sample_size:
        return GradientPath.SVRG
    if plan.objective.has_plain_loss and _weighs_alike(plan) and _is_one_block(plan):
        return GradientPath.PLAIN_LOSS
    return GradientPath.FULL_BATCH


def _weighs_alike(plan: Plan) -> bool:
    recipe = plan.recipe
    if recipe.cuts or recipe.paced or recipe.weighting is not None:
        return False
    has_focus = bool(plan.transform.part(rowwise=True).links)
    return not has_focus and np.ptp(plan.weight) == 0


def _is_one_block(plan: Plan) -> bool:
    if plan.settings.devices is not None:
        return False
    return len(plan.y) <= plan.objective.block_rows(plan.X.shape[1], platform_of(None))


class GradientSteps:
    """Takes many steps at a time, in compiled code."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        path = gradient_path(plan)
        mesh = mesh_of(plan.settings.devices)
        n_rows, batch_size = len(plan.y), plan.settings.batch_size
        # The plain loss takes no weights, so it must see no padding.
        room = n_rows if path is GradientPath.PLAIN_LOSS else rounded(n_rows)
        rows_a_step = rounded(n_rows) + plan.objective.added_rows
        n_steps = plan.timetable.total_steps
        self._small = is_small(rows_a_step, plan.params, n_steps, plan.cells_a_row)
        # A small run takes no time worth interrupting, nor measuring first.
        self.first_stride = MAX_STRIDE if self._small else 1
        self.program = Program(
            objective=place(plan.objective, mesh),
            transform=place(plan.transform, mesh),
            data=_data(plan, mesh, room),
            controls=place(_controls(plan), mesh),
            path=path,
            batch_size=min(batch_size, n_rows) if batch_size else None,
            mesh=mesh,
        )

    def equip(self, state: State) -> State:
        """Add what only gradient steps need to the first state."""
        plan, settings, params = self.plan, self.plan.settings, state.params
        path, batch_size = self.program.path, self.program.batch_size
        pool = snapshot = None
        draws_from_queue = (
            path is GradientPath.DRAWN_BATCHES and state.selection is None
        )
        if batch_size and not draws_from_queue:
            pool = np.zeros(plan.timetable.steps_per_pass * batch_size, np.int32)
        if path is GradientPath.SVRG:
            terms = jax.eval_shape(plan.objective.shared_terms, params)
            snapshot = svrg.first_snapshot(terms, len(plan.y), plan.sample_size)
        best = params if settings.restore_best else None
        opt_state = compiled(_first_opt_state, plan.objective, params, small=True)
        return state._replace(
            opt_state=jax.device_get(opt_state),
            snapshot=snapshot,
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

    selection, snapshot = state.selection, state.snapshot
    if selection is not None:
        # A weighting sees no padding, so its memory stays as it is.
        own = selection._replace(memory=None)
        own = jax.tree.map(lambda values: resize(values, n_weighed), own)
        selection = own._replace(memory=selection.memory)
    if snapshot is not None:
        snapshot = snapshot._replace(margin=resize(snapshot.margin, n_laid_out))
    return state._replace(selection=selection, snapshot=snapshot)


def _first_opt_state(objective: Objective, params: Params) -> Any:
    return objective.optimizer().init(params)


def _data(plan: Plan, mesh: Mesh | None, room: int) -> Data:
    order, platform, ranking = plan.timetable.rows, platform_of(mesh), plan.ranking
    size = usual = plan.objective.block_rows(plan.X.shape[1], platform)
    if order is not None and plan.recipe.paced and platform == "cpu":
        size = min(size, max(_MIN_BLOCK_ROWS, -(-room // _QUEUE_BLOCKS)))
    weight = plan.weight / plan.weight.mean()
    if isinstance(plan.X, ShardedRows):
        assert mesh is not None
        train, places = lay_out_shards(plan.X, plan.y, weight, size, mesh, order)
    else:
        X = plan.X if plan.prepared_rows is None else plan.prepared_rows
        train, places = lay_out(X, plan.y, weight, size, mesh, order, room), None
    validation = None
    if plan.validation is not None:
        validation = _validation(*plan.validation, usual, mesh)
    length = room if order is not None or _ignores_padding(plan.recipe) else len(plan.y)
    scores = by_class = boost = None
    if order is None and ranking.scores is not None:
        scores = padded(ranking.scores.astype(np.float32), length)
    if plan.sample_size:
        rows = slice(None) if order is None else order
        mass = weight * ranking.kept
        by_class, boost = svrg.by_class(plan.y[rows], mass[rows], room)
    y, kept = padded(plan.y.astype(np.int32), length), padded(ranking.kept, length)
    flat = place((y, kept, scores, by_class, boost), mesh)
    return Data(train, places, validation, *flat)


def _ignores_padding(recipe: Recipe) -> bool:
    """Other orders, modes and weightings may read all rows, padding included."""
    is_row_by_row = (
        recipe.order in orders.ROW_BY_ROW and recipe.mode in weights.BUILT_IN
    )
    return is_row_by_row and recipe.weighting is None


def _validation(
    X: NDArray[Any] | ShardedRows, y: NDArray[Any], block_rows: int, mesh: Mesh | None
) -> Blocks:
    if isinstance(X, ShardedRows):
        assert mesh is not None
        return lay_out_shards(X, y, None, block_rows, mesh)[0]
    return lay_out(X, y, None, block_rows, mesh)


def _controls(plan: Plan) -> Controls:
    settings, table = plan.settings, plan.timetable
    passes = -(-settings.update_every // table.steps_per_pass)
    sync_period, slow_step = settings.lookahead or (1, 1.0)
    earliest = max(table.settled, plan.earliest_stop)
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
    )
