"""Train a model that has a loss, in the compiled loop."""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..devices import mesh_of, platform_of
from ..strategies import weights
from ..strategies.recipe import Recipe
from .blocks import lay_out, place
from .caching import Static, compiled
from .loop import advance
from .state import Controls, Data, Program, Record, State, Tick
from .timetable import Ranking
from .trainer import MAX_STRIDE, Job, Trainer

# A queue is cut finer than memory requires, so that there are blocks to skip.
_QUEUE_BLOCKS, _MIN_BLOCK_ROWS = 16, 256


class GradientTrainer(Trainer):
    """A run of gradient steps."""

    def __init__(self, job: Job, recipe: Recipe, ranking: Ranking) -> None:
        super().__init__(job, recipe, ranking)
        self.program = self._program()
        self.data = self._data()
        self.controls = self._controls()
        self.progress = self.progress._replace(state=self._equip(self.progress.state))
        self.objective = place(job.objective, self.program.mesh)

    def _program(self) -> Program:
        job, recipe, size = self.job, self.recipe, self.job.settings.batch_size
        selects = recipe.cuts or recipe.paced
        focuses, mesh = recipe.choices.focus > 0, mesh_of(job.settings.devices)
        is_hard = recipe.mode is weights.hard or not recipe.paced
        if self.table.rows is not None:
            # Where a queue decides, the mode and order are no part of the code.
            parts: Any = "queue", Static(None), "", Static(None), "share", None
        else:
            groups = int(job.y.max()) + 1 if recipe.balanced else None
            mode = Static(recipe.mode), recipe.mode_name
            order = Static(recipe.order)
            parts = self.ranking.source, *mode, order, recipe.measure, groups
        return Program(
            *parts,
            focuses=focuses,
            batch_size=size and min(size, len(job.y)),
            draws=bool(size) and selects and is_hard,
            uniform=not (selects or focuses or mesh or np.ptp(job.weight)),
            mesh=mesh,
        )  # type: ignore[misc]

    def _data(self) -> Data:
        job, mesh, order = self.job, self.program.mesh, self.table.rows
        platform = platform_of(mesh)
        size = usual = job.objective.block_rows(job.X.shape[1], platform)
        if order is not None and self.recipe.paced and platform == "cpu":
            size = min(size, max(_MIN_BLOCK_ROWS, -(-len(order) // _QUEUE_BLOCKS)))
        train = lay_out(job.X, job.y, job.weight / job.weight.mean(), size, mesh, order)
        validation = job.validation and lay_out(*job.validation, None, usual, mesh)
        scores = self.ranking.scores if self.program.source == "fixed" else None
        scores = None if scores is None else scores.astype(np.float32)
        flat = job.y.astype(np.int32), self.ranking.kept, scores
        return Data(train, validation or None, *place(flat, mesh))

    def _controls(self) -> Controls:
        job, settings, table = self.job, self.job.settings, self.table
        passes = -(-settings.update_every // table.steps_per_pass)
        sync_period, slow_step = settings.lookahead or (1, 1.0)
        earliest = max(table.settled, job.adapter.earliest_stop(table.total_steps))
        controls = Controls(
            key=jax.random.PRNGKey(job.seed),
            period=np.int32(passes * table.steps_per_pass),
            settled=np.int32(table.settled),
            earliest=np.int32(earliest),
            epsilon=np.float32(settings.epsilon),
            patience=np.int32(settings.patience or 0),
            steer=np.bool_(job.steer and job.validation is not None),
            ema_decay=np.float32(settings.ema_decay or 0),
            sync_period=np.int32(sync_period),
            slow_step=np.float32(slow_step),
        )
        return place(controls, self.program.mesh)

    def _equip(self, state: State) -> State:
        """Add what only gradient steps need to the first state."""
        settings, params = self.job.settings, state.params
        size, pool = self.program.batch_size, None
        if size and not (self.program.draws and state.weighing is None):
            pool = np.zeros(self.table.steps_per_pass * size, np.int32)
        return state._replace(
            opt_state=jax.tree.map(
                np.asarray, self.job.objective.optimizer().init(params)
            ),
            slow=params if settings.lookahead else None,
            average=params if settings.ema_decay else None,
            watch=state.watch._replace(best=params if settings.restore_best else None),
            pool=pool,
        )

    def _advance(self, state: State, n_steps: int) -> tuple[State, NDArray[Any]]:
        first, program = int(state.step), self.program
        if not isinstance(state.step, jax.Array):
            state = place(state, program.mesh)
        window = slice(first, first + n_steps)
        ticks = Tick(*(np.resize(t[window], MAX_STRIDE) for t in self.table.ticks))
        arguments = self.objective, self.data, self.controls, state, ticks
        state, table = compiled(advance, program, *arguments, np.int32(n_steps))
        records = np.array(table)[: int(state.step) - first].copy()
        columns = Record(*records.T)
        columns.mean_weight[:] *= self.job.weight.mean()
        if self.table.thresholds is not None:
            columns.threshold[:] = self.table.thresholds[first : int(state.step)]
            columns.admitted[:] = self.table.ticks.admitted[first : int(state.step)]
        return state, records
