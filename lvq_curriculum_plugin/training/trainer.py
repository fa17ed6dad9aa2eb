"""Drive a run from Python: progress, callbacks, Ctrl-C and checkpoints."""

import time
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Params, Summary
from ..common.collectives import gather, together
from ..common.progress import progress_bar
from ..common.shards import ShardedRows
from ..errors import DivergenceError
from ..strategies.memory import faulty_weighting
from ..strategies.transform import Selection
from ..strategies.weighing import faulty_weights
from .gradient_steps import GradientSteps, resized
from .host_passes import HostPasses
from .plan import Plan
from .state import MAX_STRIDE, EarlyStopping, Record, Snapshot, State, Status

_SECONDS_A_STRIDE = 0.5
_SNAPSHOT_KEY = "anchor"  # What saved files call SVRG's snapshot.


class Progress(NamedTuple):
    """A state with the records that led to it, so that both change at once."""

    state: State
    records: tuple[NDArray[Any], ...]


class Trainer:
    """Carries out a plan, from its first step or from a checkpoint."""

    def __init__(self, plan: Plan, checkpoint: dict[str, Any] | None = None) -> None:
        self.plan = plan
        self._stepper = (GradientSteps if plan.settings.has_loss else HostPasses)(plan)
        zero, worst = np.int32(0), np.float32(np.inf)
        first = State(
            step=zero,
            status=zero,
            params=jax.tree.map(np.asarray, plan.params),
            stopping=EarlyStopping(np.float32(0), worst, worst, zero, None),
            selection=plan.transform.init(len(plan.y)),
        )
        self.progress = Progress(self._stepper.equip(first), ())
        if checkpoint is not None:
            self._restore(checkpoint)

    @property
    def step(self) -> int:
        """How many steps were taken."""
        return int(self.progress.state.step)

    @property
    def status(self) -> Status:
        return Status(int(self.progress.state.status))

    @property
    def finished(self) -> bool:
        return (
            self.status != Status.RUNNING
            or self.step >= self.plan.timetable.total_steps
        )

    def run(
        self,
        stop_at: int | None = None,
        progress: bool | None = False,
        classes: NDArray[Any] | None = None,
    ) -> None:
        """Train to the end or to ``stop_at``. With ``classes``, call the callbacks.

        Compiled code cannot be interrupted, so it runs in short strides.
        """
        total = self.plan.timetable.total_steps
        per_pass = self.plan.timetable.steps_per_pass
        last, stride = min(stop_at or total, total), self._stepper.first_stride
        with progress_bar(progress, total=total, initial=self.step, unit="step") as bar:
            while self.step < last and not self.finished:
                begun, first = time.perf_counter(), self.step
                n_steps = min(stride, last - first)
                if classes is not None:
                    n_steps = min(n_steps, per_pass - first % per_pass)
                state = self.progress.state
                scorer = self._scorer()
                if scorer is not None:
                    n_steps = min(n_steps, scorer.every - first % scorer.every)
                    if first % scorer.every == 0:
                        state = self._remeasured()
                if first in self.plan.interludes:
                    state = self._after_interlude(state)
                later = [step - first for step in self.plan.interludes if step > first]
                n_steps = min([n_steps, *later])
                state, records = self._stepper.advance(state, n_steps)
                self.progress = Progress(state, (*self.progress.records, records))
                self._check()
                stride = _next_stride(n_steps, time.perf_counter() - begun)
                latest = Record(*records[-1])
                share = latest.admitted / len(self.plan.y)
                bar.set_postfix_str(
                    f"admitted {share:.0%}, loss {latest.loss:.4g}", refresh=False
                )
                bar.update(self.step - first)
                if classes is not None and self.step % per_pass == 0:
                    self.notify("iteration", classes, state.params)

    def _after_interlude(self, state: State) -> State:
        """Change the parameters, and forget what was measured on the former ones."""
        state = resized(jax.device_get(state), *[len(self.plan.y)] * 2)
        params = self.plan.interludes[self.step](state.params)
        worst, snapshot = np.float32(np.inf), state.snapshot
        return state._replace(
            params=params,
            slow=None if state.slow is None else params,
            average=None if state.average is None else params,
            stopping=state.stopping._replace(best_loss=worst, stale=np.int32(0)),
            snapshot=None if snapshot is None else snapshot._replace(due=state.step),
        )

    def _scorer(self) -> Any:
        """Return the scorer that is called between steps, if there is one."""
        if (
            self.plan.ranking.source != "latest"
            or self.progress.state.selection is None
        ):
            return None
        return self.plan.remeasured

    def _remeasured(self) -> State:
        """Return the state with that scorer's difficulties for the model as it is."""
        state = self.state()
        key = jax.random.fold_in(jax.random.key(self.plan.seed), self.step)
        scores = self._scorer().measure(self.plan, state.params, key)
        assert state.selection is not None
        selection = state.selection._replace(difficulty=scores.astype(np.float32))
        return state._replace(selection=selection)

    def _check(self) -> None:
        where = f" at step {self.step - 1}"
        if self.status == Status.BAD_WEIGHTING:
            raise faulty_weighting(self.plan.recipe.weighting_name, where)
        if self.status == Status.BAD_WEIGHTS:
            raise faulty_weights(self.plan.recipe.mode_name, where)
        if self.status == Status.NOT_FINITE:
            raise DivergenceError(
                f"The loss or the parameters became non-finite (NaN or infinite)"
                f"{where} of {self.plan.timetable.total_steps}. Try a lower lr, or "
                "standardise the features."
            )

    def release_rows(self) -> None:
        """Free the copy of the rows that training works on. No step may follow."""
        del self._stepper

    def is_observed(self) -> bool:
        """Tell whether the model has callbacks; on sharded rows, in any process."""
        observed = self.plan.settings.observed
        if isinstance(self.plan.X, ShardedRows):
            return bool(gather(np.array(observed)).any())
        return observed

    def notify_start(self, classes: NDArray[Any], X: Any) -> None:
        """Show the callbacks the rows, or those that their process holds."""
        if isinstance(X, ShardedRows) and self.plan.settings.observed:
            X = X.own_rows()
        self._call_back("start", {"classes": classes, "X": X})

    def notify(self, event: str, classes: NDArray[Any], params: Params) -> None:
        """Tell the model's callbacks about the latest pass."""
        per_pass = self.plan.timetable.steps_per_pass
        recent = Record(
            *np.concatenate(self.progress.records[-per_pass:])[-per_pass:].T
        )
        info = {
            "classes": classes,
            "params": self.plan.model_params(params),
            "iteration": (self.step - 1) // per_pass,
            "loss": float(recent.loss.mean()),
        }
        if self.plan.validation is not None:
            info["val_loss"] = float(recent.val_loss[-1])
        self._call_back(event, info)

    def _call_back(self, event: str, info: dict[str, Any]) -> None:
        if not isinstance(self.plan.X, ShardedRows):
            self.plan.adapter.notify(event, info)
            return
        # A callback may run, or fail, in one process only. It gets no global array.
        with together():
            if self.plan.settings.observed:
                self.plan.adapter.notify(event, jax.device_get(info))

    def records(self) -> Record:
        """Return the records so far, as one array a field."""
        return Record(*np.concatenate(self.progress.records).T.copy())

    def summary(self) -> Summary:
        """Return the losses of each pass."""
        records, best = self.records(), float(self.progress.state.stopping.best_loss)
        starts = np.arange(0, self.step, self.plan.timetable.steps_per_pass)
        ends = np.append(starts[1:], self.step)
        validated = self.plan.validation is not None
        return Summary(
            loss=np.add.reduceat(records.loss, starts) / (ends - starts),
            val_loss=records.val_loss[ends - 1] if validated else None,
            best_loss=best if np.isfinite(best) else None,
        )

    def state(self) -> State:
        """Return the state as NumPy arrays, without the padding of the rows."""
        n_rows = len(self.plan.y)
        return resized(jax.device_get(self.progress.state), n_rows, n_rows)

    def final_params(self) -> Params:
        """Return the best parameters, or else the smoothed, or else the last."""
        state = jax.device_get(self.progress.state)
        if state.stopping.best is not None and np.isfinite(state.stopping.best_loss):
            return state.stopping.best
        for smoothed in state.average, state.slow:
            if smoothed is not None:
                return self.plan.objective.settle(smoothed, state.params)
        return state.params

    def checkpoint(self) -> dict[str, Any]:
        """Return the progress as plain containers of NumPy arrays."""
        state = self.state()
        stored = state._asdict()
        stored["opt_state"] = jax.tree.leaves(state.opt_state)
        stored["stopping"] = state.stopping._asdict()
        stored["records"] = self.records()._asdict()
        if state.selection is not None:
            stored["selection"] = selection = state.selection._asdict()
            if selection["memory"] is not None:
                selection["memory"] = jax.tree.leaves(selection["memory"])
        snapshot = stored.pop("snapshot")
        stored[_SNAPSHOT_KEY] = None if snapshot is None else snapshot._asdict()
        return stored

    def _restore(self, stored: dict[str, Any]) -> None:
        """Go on from what ``checkpoint`` returned. What it lacks starts afresh."""
        fresh = self.progress.state
        state = fresh._replace(
            **{k: v for k, v in stored.items() if k in fresh._fields}
        )
        structure = jax.tree.structure(fresh.opt_state)
        state = state._replace(
            opt_state=jax.tree.unflatten(structure, stored["opt_state"]),
            stopping=EarlyStopping(**stored["stopping"]),
        )
        if stored["selection"] is not None:
            state = state._replace(selection=self._selection(stored["selection"]))
        if fresh.snapshot is not None and stored.get(_SNAPSHOT_KEY):
            state = state._replace(snapshot=Snapshot(**stored[_SNAPSHOT_KEY]))
        self.progress = Progress(state, (np.stack(Record(**stored["records"]), 1),))

    def _selection(self, stored: dict[str, Any]) -> Selection:
        selection, fresh = Selection(**stored), self.progress.state.selection
        if selection.memory is None or fresh is None:
            return selection
        leaves, structure = jax.tree.flatten(fresh.memory)
        if list(map(np.shape, leaves)) != list(map(np.shape, selection.memory)):
            raise ValueError(
                f"Cannot resume: the weighting {self.plan.recipe.weighting_name!r} now "
                "keeps another state than when the fit stopped."
            )
        return selection._replace(
            memory=jax.tree.unflatten(structure, selection.memory)
        )


def _next_stride(n_steps: int, seconds: float) -> int:
    if jax.process_count() > 1:
        return 16  # All processes must take the same strides, whatever their clocks.
    return int(np.clip(n_steps * _SECONDS_A_STRIDE / max(seconds, 1e-6), 1, MAX_STRIDE))
