"""Drive a run from Python: progress, callbacks, Ctrl-C and checkpoints."""

import sys
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ..adapter import Adapter, Objective, Params, Settings, Summary
from ..errors import DivergenceError
from ..strategies.pipeline import faulty_weights
from ..strategies.recipe import Recipe
from .state import Record, State, Status, Watch, Weighing
from .timetable import Ranking, plan

MAX_STRIDE = 512
_SECONDS_A_STRIDE = 0.5


@dataclass(frozen=True, kw_only=True)
class Job:
    """A started model and the rows to train it on.

    Attributes:
        weight: Sample weight times class weight.
        steer: False if the validation data is only watched.
    """

    adapter: Adapter
    objective: Objective
    settings: Settings
    params: Params
    X: NDArray[Any]
    y: NDArray[Any]
    weight: NDArray[Any]
    seed: int
    validation: tuple[NDArray[Any], NDArray[Any]] | None = None
    steer: bool = True


class Progress(NamedTuple):
    """A state with the records that led to it, so that both change at once."""

    state: State
    records: tuple[NDArray[Any], ...]


def progress_bar(wanted: bool | None, **options: Any) -> tqdm:
    """Return a bar that by default shows only where someone watches, and late."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    shown = watched if wanted is None else wanted
    return tqdm(disable=not shown, delay=0 if wanted else 2, **options)


class Trainer(ABC):
    """One run of one curriculum."""

    def __init__(self, job: Job, recipe: Recipe, ranking: Ranking) -> None:
        self.job, self.recipe, self.ranking = job, recipe, ranking
        self.table = plan(recipe, ranking, job.settings, job.y, job.seed)
        self.progress = Progress(self._first_state(), ())

    @abstractmethod
    def _advance(self, state: State, n_steps: int) -> tuple[State, NDArray[Any]]:
        """Take up to ``n_steps`` steps; return the state and a record for each."""

    def _first_state(self) -> State:
        n, zero, nought = len(self.job.y), np.float32(0), np.int32(0)
        blank, never = np.zeros(n, np.float32), np.full(n, -1, np.int32)
        weighing = Weighing(blank, blank, zero, never, zero, nought, nought)
        worst = np.float32(np.inf)
        return State(
            step=nought,
            status=nought,
            params=jax.tree.map(np.asarray, self.job.params),
            opt_state=None,
            slow=None,
            average=None,
            watch=Watch(zero, worst, worst, nought, None),
            weighing=weighing if self.table.rows is None else None,
            pool=None,
        )

    @property
    def step(self) -> int:
        """How many steps were taken."""
        return int(self.progress.state.step)

    @property
    def status(self) -> Status:
        return Status(int(self.progress.state.status))

    @property
    def finished(self) -> bool:
        return self.status != Status.RUNNING or self.step >= self.table.total_steps

    def run(
        self,
        stop_at: int | None = None,
        progress: bool | None = False,
        classes: NDArray[Any] | None = None,
    ) -> None:
        """Train to the end or to ``stop_at``. With ``classes``, call the callbacks.

        Compiled code cannot be interrupted, so it runs in short strides.
        """
        total, per_pass = self.table.total_steps, self.table.steps_per_pass
        last, stride = min(stop_at or total, total), 1
        with progress_bar(progress, total=total, initial=self.step, unit="step") as bar:
            while self.step < last and not self.finished:
                begun, first = time.perf_counter(), self.step
                n_steps = min(stride, last - first)
                if classes is not None:
                    n_steps = min(n_steps, per_pass - first % per_pass)
                state, records = self._advance(self.progress.state, n_steps)
                self.progress = Progress(state, (*self.progress.records, records))
                self._check()
                stride = _next_stride(n_steps, time.perf_counter() - begun)
                latest = Record(*records[-1])
                share = latest.admitted / len(self.job.y)
                bar.set_postfix_str(
                    f"admitted {share:.0%}, loss {latest.loss:.4g}", refresh=False
                )
                bar.update(self.step - first)
                if classes is not None and self.step % per_pass == 0:
                    self.notify("iteration", classes, state.params)

    def _check(self) -> None:
        where = f" at step {self.step - 1}"
        if self.status == Status.BAD_WEIGHTS:
            raise faulty_weights(self.recipe.mode_name, where)
        if self.status == Status.NOT_FINITE:
            raise DivergenceError(
                f"The loss or the parameters became non-finite (NaN or infinite)"
                f"{where} of {self.table.total_steps}. Try a lower lr, or "
                "standardise the features."
            )

    def notify(self, event: str, classes: NDArray[Any], params: Params) -> None:
        """Tell the model's callbacks about the latest pass."""
        per_pass = self.table.steps_per_pass
        recent = Record(
            *np.concatenate(self.progress.records[-per_pass:])[-per_pass:].T
        )
        info = {
            "classes": classes,
            "params": params,
            "iteration": (self.step - 1) // per_pass,
            "loss": float(recent.loss.mean()),
        }
        if self.job.validation is not None:
            info["val_loss"] = float(recent.val_loss[-1])
        self.job.adapter.notify(event, info)

    def records(self) -> Record:
        """Return the records so far, as one array a field."""
        return Record(*np.concatenate(self.progress.records).T.copy())

    def summary(self) -> Summary:
        """Return the losses of each pass."""
        records, best = self.records(), float(self.progress.state.watch.best_loss)
        starts = np.arange(0, self.step, self.table.steps_per_pass)
        ends = np.append(starts[1:], self.step)
        validated = self.job.validation is not None
        return Summary(
            loss=np.add.reduceat(records.loss, starts) / (ends - starts),
            val_loss=records.val_loss[ends - 1] if validated else None,
            best_loss=best if np.isfinite(best) else None,
        )

    def final_params(self) -> Params:
        """Return the best parameters, or else the smoothed, or else the last."""
        state = jax.device_get(self.progress.state)
        if state.watch.best is not None and np.isfinite(state.watch.best_loss):
            return state.watch.best
        for smoothed in state.average, state.slow:
            if smoothed is not None:
                return self.job.objective.settle(smoothed, state.params)
        return state.params

    def checkpoint(self) -> dict[str, Any]:
        """Return the progress as plain containers of NumPy arrays."""
        state = jax.device_get(self.progress.state)
        return {
            **state._asdict(),
            "opt_state": jax.tree.leaves(state.opt_state),
            "watch": state.watch._asdict(),
            "weighing": state.weighing and state.weighing._asdict(),
            "records": self.records()._asdict(),
        }

    def restore(self, checkpoint: dict[str, Any]) -> None:
        """Go on from what ``checkpoint`` returned."""
        state = State(**{name: checkpoint[name] for name in State._fields})
        structure = jax.tree.structure(self.progress.state.opt_state)
        state = state._replace(
            opt_state=jax.tree.unflatten(structure, checkpoint["opt_state"]),
            watch=Watch(**checkpoint["watch"]),
            weighing=checkpoint["weighing"] and Weighing(**checkpoint["weighing"]),
        )
        self.progress = Progress(state, (np.stack(Record(**checkpoint["records"]), 1),))


def _next_stride(n_steps: int, seconds: float) -> int:
    if jax.process_count() > 1:
        return 16  # All processes must take the same strides, whatever their clocks.
    return int(np.clip(n_steps * _SECONDS_A_STRIDE / max(seconds, 1e-6), 1, MAX_STRIDE))
