"""Train a model that has no loss, in stages on a growing subset of the rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..strategies.recipe import Recipe
from .blocks import inspect
from .state import Record, State, Status, Weighing
from .timetable import Ranking, line_up
from .trainer import Job, Trainer

# Each new subset size makes the host compile again, so the stages are few.
_GROWING_STAGES = 4


class StagedTrainer(Trainer):
    """A run of the model's own passes, each starting where the last one ended."""

    def __init__(self, job: Job, recipe: Recipe, ranking: Ranking) -> None:
        super().__init__(job, recipe, ranking)
        table, steps = self.table, np.arange(self.table.total_steps)
        starts = np.unique(
            np.linspace(0, table.settled, _GROWING_STAGES + 1, dtype=int)
        )
        held = starts[np.searchsorted(starts, steps, side="right") - 1]
        ticks = table.ticks._replace(
            level=table.ticks.level[held],
            admitted=table.ticks.admitted[held],
            reweigh=(held == steps) | (ranking.source == "aum"),
        )
        thresholds = None if table.thresholds is None else table.thresholds[held]
        self.table = replace(table, ticks=ticks, thresholds=thresholds)

    def _advance(self, state: State, n_steps: int) -> tuple[State, NDArray[Any]]:
        job, table, step = self.job, self.table, int(state.step)
        if table.thresholds is not None:
            inside, threshold = table.admitted(step), table.thresholds[step]
        else:
            weighing = self._reweigh(state)
            state = state._replace(weighing=weighing)
            inside, threshold = weighing.weights > 0, weighing.threshold
        params, loss = state.params, 0.0
        if inside.any():
            params, loss = job.adapter.update(params, job.X[inside], job.y[inside])

        record = Record(loss, inside.mean(), threshold, inside.sum(), 0.0, 0.0)
        if job.validation is not None:
            cost, margin = inspect(job.objective, params, *job.validation)
            record = record._replace(
                val_loss=cost.mean(), val_accuracy=np.mean(margin < 0)
            )
        flat = abs(loss - state.watch.previous) < job.settings.epsilon
        status = Status.EPSILON if flat and step > table.settled else Status.RUNNING
        return state._replace(
            step=np.int32(step + 1),
            status=np.int32(status if np.isfinite(loss) else Status.NOT_FINITE),
            params=params,
            watch=state.watch._replace(previous=np.float32(loss)),
        ), np.array([record], np.float32)

    def _reweigh(self, state: State) -> Weighing:
        job, last, step = self.job, state.weighing, int(state.step)
        assert last is not None
        if not self.table.ticks.reweigh[step]:
            return last
        _, margin = inspect(job.objective, state.params, job.X, job.y)
        difficulty = -np.abs(margin)
        if self.ranking.source == "aum":
            difficulty = (last.count * last.difficulty + margin) / (last.count + 1)
        line, ranked = line_up(
            self.recipe, difficulty, self.ranking.kept, job.y, job.seed
        )
        count = line.admitted(self.table.ticks.level[step])
        inside = np.isin(np.arange(len(job.y)), line.rows[:count])
        return Weighing(
            difficulty=difficulty.astype(np.float32),
            weights=inside.astype(np.float32),
            mean_weight=np.float32(inside.mean()),
            entry_step=np.where(inside & (last.entry_step < 0), step, last.entry_step),
            threshold=ranked[:count].max(initial=-np.inf),
            admitted=count,
            count=last.count + 1,
        )
