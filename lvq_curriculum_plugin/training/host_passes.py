"""Train a model that has no loss, by its own passes over the admitted rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..strategies.transform import RowFacts
from .blocks import inspect
from .caching import compiled
from .plan import Plan
from .state import Record, State, Status


class HostPasses:
    """Takes one pass a step, each from where the last one ended."""

    first_stride = 1

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def equip(self, state: State) -> State:
        """Passes need nothing beyond the common state."""
        return state

    def advance(self, state: State, n_steps: int) -> tuple[State, NDArray[Any]]:
        """Take one step, and return the state and its record."""
        plan, table, step = self.plan, self.plan.timetable, int(state.step)
        if table.thresholds is not None:
            inside, threshold = table.admitted(step), table.thresholds[step]
        else:
            selection: Any = state.selection
            tick = table.tick(step)
            if tick.reweigh:
                _, margin = inspect(plan.objective, state.params, plan.X, plan.y)
                rows = RowFacts(margin=margin, label=plan.y, kept=plan.ranking.kept)
                arguments = plan.transform, selection, tick.step, rows
                _, selection = compiled(type(plan.transform).update, *arguments)
            state = state._replace(selection=selection)
            inside, threshold = np.asarray(selection.weights) > 0, selection.threshold
        params, loss = state.params, 0.0
        if inside.any():
            params, loss = plan.adapter.update(params, plan.X[inside], plan.y[inside])

        record = Record(loss, inside.mean(), threshold, inside.sum(), 0.0, 0.0)
        if plan.validation is not None:
            cost, margin = inspect(plan.objective, params, *plan.validation)
            record = record._replace(
                val_loss=cost.mean(), val_accuracy=np.mean(margin < 0)
            )
        flat = abs(loss - state.stopping.previous) < plan.settings.epsilon
        status = Status.EPSILON if flat and step > table.settled else Status.RUNNING
        return state._replace(
            step=np.int32(step + 1),
            status=np.int32(status if np.isfinite(loss) else Status.NOT_FINITE),
            params=params,
            stopping=state.stopping._replace(previous=np.float32(loss)),
        ), np.array([record], np.float32)
