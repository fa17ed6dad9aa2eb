"""Read a run's results off its trainer, as the estimator's fitted attributes."""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Params
from ..errors import warn
from ..scoring.suspects import Opinion
from ..strategies.pipeline import focus_weights
from ..training.blocks import inspect
from ..training.state import Status
from ..training.trainer import Trainer
from .run import Run

_STOP_REASONS = {Status.EPSILON: "epsilon", Status.PATIENCE: "patience"}
_focus = jax.jit(focus_weights)


def outcome(run: Run) -> dict[str, Any]:
    """Finish the model, and return the attributes by name."""
    trainer, inputs = run.trainer, run.inputs
    job, table, last = trainer.job, trainer.table, trainer.step - 1
    params = trainer.final_params()
    job.adapter.finish(params, trainer.summary())
    hardness, margin = inspect(job.objective, params, job.X, job.y)

    if (weighing := jax.device_get(trainer.progress.state.weighing)) is not None:
        difficulty, weights = weighing.difficulty, weighing.weights
        entry = weighing.entry_step
    else:
        current = {"loss": hardness, "boundary": -np.abs(margin)}
        difficulty = current.get(trainer.ranking.source, trainer.ranking.scores)
        weights, entry = table.admitted(last), table.entry_steps(trainer.step)
    weights = weights * job.weight
    if sharpness := table.ticks.sharpness[last]:
        weights = weights * np.asarray(_focus(margin, sharpness))
    reason = "max_iter" if trainer.finished else "paused"
    return {
        "estimator_": job.adapter.model,
        "classes_": inputs.classes,
        "history_": _history(trainer),
        "difficulty_": inputs.spread(difficulty, np.nan),
        "sample_weights_": inputs.spread(weights.astype(np.float32), 0),
        "entry_step_": inputs.spread(entry.astype(np.int32), -1),
        "recipe_": run.notes,
        "stop_reason_": _STOP_REASONS.get(trainer.status, reason),
        "_labels": inputs.spread(inputs.y, -1),
        "_issues": _issues(run, run.opinion or _own_opinion(trainer, params, margin)),
    }


def _history(trainer: Trainer) -> dict[str, NDArray[Any]]:
    records, is_share = trainer.records(), trainer.recipe.measure == "share"
    scheduled = trainer.table.ticks.level[: trainer.step].copy()
    history = {
        "loss": records.loss,
        "fraction": scheduled if is_share else records.admitted / len(trainer.job.y),
        "threshold": records.threshold,
        "mean_weight": records.mean_weight,
    }
    if trainer.job.validation is not None:
        history |= {"val_accuracy": records.val_accuracy, "val_loss": records.val_loss}
    return history


def _own_opinion(trainer: Trainer, params: Params, margin: NDArray[Any]) -> Opinion:
    """Let the fitted model judge the labels, where no teacher did."""
    job = trainer.job
    top = job.adapter.predict(job.X)
    _, best = inspect(job.objective, params, job.X, top)
    return Opinion.from_margins(margin, top, best, job.y)


def _issues(run: Run, opinion: Opinion) -> dict[str, NDArray[Any]]:
    inputs, (rows,) = run.inputs, np.nonzero(opinion.sure)
    rows = rows[np.argsort(-opinion.difficulty[rows], kind="stable")]
    return {
        "row": np.flatnonzero(inputs.used)[rows],
        "label": inputs.classes[inputs.y[rows]],
        "suggested": inputs.classes[opinion.top[rows]],
        "score": opinion.difficulty[rows],
    }


def warn_of_idle_options(trainer: Trainer) -> None:
    """Say which options turned out to have had no effect on a finished run."""
    job, table, admitted = trainer.job, trainer.table, trainer.records().admitted
    if trainer.recipe.measure == "absolute":
        threshold = f"threshold={trainer.recipe.span}"
        selective = np.sum(admitted < trainer.ranking.kept.sum())
        few = max(0, min(max(1, trainer.step // 20), trainer.step - 2))
        if not admitted.any():
            warn(f"{threshold} admitted no row at any step: all are harder than that.")
        elif selective <= few:
            warn(
                f"{threshold} excludes nothing in {trainer.step - selective} of "
                f"{trainer.step} steps, so this is a plain fit. LVQ's margin lies in "
                "[-1, 1]; start and end schedule a share of rows instead."
            )
    if table.settled < table.total_steps - 1 or not table.settled or not job.steer:
        return
    idle = ["patience"] * bool(job.settings.patience)
    idle += ["restore_best"] * (job.settings.restore_best and job.validation is None)
    if idle:
        warn(
            f"{' and '.join(idle)} can act only once the curriculum has stopped "
            "growing, which here is at the last step. Set ramp below 1."
        )
