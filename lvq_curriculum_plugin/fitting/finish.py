"""Step 5: from the loop's last state to the classifier's fitted state."""

from functools import cache
from importlib.metadata import version
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import keystr
from numpy.typing import NDArray

from ..adapter import Rows
from ..common.samples import subsample
from ..errors import warn
from ..inputs.model_features import profile_of
from ..inputs.row_data import RowData
from ..likelihood.fitted_model import FittedModel
from ..likelihood.storing import store
from ..predicting.predictor import Predictor
from ..strategies.memory import Memory
from ..strategies.transform import RowFacts, measure_difficulty
from ..training.blocks import for_each_row
from ..training.state import Status
from ..training.trainer import Trainer
from . import label_issues, notes
from .calibrating import calibrate
from .decide import Decisions
from .fitted import Arrays, Fitted, Provenance
from .resuming import Checkpoint, plain_choices
from .row_summary import summarise_rows
from .task import Task
from .train import Run

_STOP_REASONS = {Status.EPSILON: "epsilon", Status.PATIENCE: "patience"}

_LEAST_SHORTFALL = 0.03
_STANDARD_ERRORS = 2
"""A model is said to fall short of its teacher only by more than both of these."""


def finish(task: Task, run: Run) -> Fitted:
    """Return the result of a run that has ended, or is paused."""
    trainer, decisions, data = run.trainer, run.decisions, task.data
    params = trainer.final_params()
    model = store(trainer.plan, params, trainer.summary(), trainer.finished)
    difficulty, weights, entry_step = _fates_of_rows(task, trainer)
    recipe, selection = decisions.recipe, trainer.state().selection
    memory = None if selection is None else selection.memory

    if trainer.finished:
        _warn_of_idle_options(trainer)
        _warn_of_unadmitted_rows(task, decisions, entry_step)
        if shortfall := _shortfall(task, decisions, model):
            recipe = recipe.noted(prototypes=shortfall)
        if model.cases is not None and params["shift"].any():
            recipe = recipe.noted(cases=notes.SHIFTED_CASES)
        stop_reason, checkpoint = _STOP_REASONS.get(trainer.status, "max_iter"), None
    else:
        stop_reason, checkpoint = "paused", _checkpoint(task, run)

    summary = summarise_rows(model, task, trainer.plan.y)
    return Fitted(
        model=model,
        classes=data.classes,
        columns=data.columns,
        calibration=calibrate(task, decisions, model, trainer),
        summary=lambda: summary,
        profile=profile_of(data),
        history=_history(trainer),
        labels=data.spread(data.y, -1),
        difficulty=data.spread(difficulty, np.nan),
        sample_weights=data.spread(weights.astype(np.float32), 0),
        entry_step=data.spread(entry_step.astype(np.int32), -1),
        notes=notes.in_order(recipe),
        stop_reason=stop_reason,
        issues=label_issues.find(task, decisions.audit, model),
        identity=task.identity,
        provenance=_provenance(task, decisions),
        audit=decisions.audit,
        row_history=None if memory is None else _row_history(memory, data),
        weighting_state=None if memory is None else _weighting_state(memory),
        checkpoint=checkpoint,
    )


def predictor_so_far(task: Task, run: Run) -> Predictor:
    """Return the model in mid-run. It holds only until training goes on."""
    params = run.trainer.final_params()
    model = store(run.trainer.plan, params, run.trainer.summary())
    return Predictor(
        model=model,
        classes=task.data.classes,
        columns=task.data.columns,
        calibration=cache(lambda: calibrate(task, run.decisions, model, run.trainer)()),
        summary=cache(lambda: summarise_rows(model, task, run.trainer.plan.y)),
    )


def _provenance(task: Task, decisions: Decisions) -> Provenance:
    trust = decisions.ranking.trust
    return Provenance(
        version=version("lvq-curriculum-plugin"),
        seed=task.seed,
        n_synthetic=decisions.n_synthetic,
        doubts_labels=trust is not None and bool(np.any(trust < 1)),
    )


def _checkpoint(task: Task, run: Run) -> Checkpoint:
    decisions = run.decisions
    return Checkpoint(
        seed=task.seed,
        preset=task.preset,
        inputs={name: getattr(task.data, name) for name in Checkpoint.INPUTS},
        choices=plain_choices(decisions.recipe),
        ranking=decisions.ranking,
        teacher=decisions.teacher,
        counts=decisions.counts,
        progress=run.trainer.checkpoint(),
    )


def _fates_of_rows(task: Task, trainer: Trainer) -> tuple[NDArray[Any], ...]:
    """Return each row's last difficulty, its last weight, and its step of entry."""
    plan, state = trainer.plan, trainer.state()
    table, last, selection = plan.timetable, trainer.step - 1, state.selection
    rowwise = plan.transform.part(rowwise=True)
    rows, focus = RowFacts(scores=plan.ranking.scores), 1
    if rowwise.links or (selection is None and plan.ranking.source != "fixed"):
        extra = rowwise, table.tick(last).step, state.mean_square
        loss, margin, focus = for_each_row(
            _weighed, extra, plan.objective, trainer.final_params(), plan.X, plan.y
        )
        rows = rows._replace(loss=loss, margin=margin)

    if selection is not None:
        difficulty, weights = selection.difficulty, selection.weights
        entry_step = selection.entry_step
    else:
        # A scorer that is measured as training goes is not asked if nothing is paced.
        source = plan.ranking.source.replace("latest", "loss")
        difficulty = measure_difficulty(source, rows)
        weights, entry_step = table.admitted(last), table.entry_steps(trainer.step)
    # The last two describe a row under its own label, which a relabelled row never has.
    keeps_label = plan.y == task.given_labels
    weights = weights * plan.weight * focus * keeps_label
    return difficulty, weights, np.where(keeps_label, entry_step, -1)


def _weighed(rows: Rows, y: Array, extra: Any) -> tuple[Array, Array, Array]:
    """Return the rows' hardness and margins, and what the rowwise links give them."""
    rowwise, step, mean_square = extra
    facts = RowFacts(
        rows.hardness, rows.margin, y, mean_square=mean_square, weight=jnp.ones(len(y))
    )
    return rows.hardness, rows.margin, rowwise.update(None, step, facts)[0]


def _history(trainer: Trainer) -> Arrays:
    records, is_share = trainer.records(), trainer.plan.recipe.measure == "share"
    scheduled = trainer.plan.timetable.ticks.step.level[: trainer.step].copy()
    history = {
        "loss": records.loss,
        "fraction": scheduled if is_share else records.admitted / len(trainer.plan.y),
        "threshold": records.threshold,
        "mean_weight": records.mean_weight,
    }
    if trainer.plan.validation is not None:
        history |= {"val_accuracy": records.val_accuracy, "val_loss": records.val_loss}
    return history


def _row_history(memory: Memory, data: RowData) -> Arrays:
    variance = np.maximum(memory.mean_square - memory.mean_margin**2, 0)
    return {
        "mean_margin": data.spread(memory.mean_margin, np.nan),
        "variability": data.spread(np.sqrt(variance), np.nan),
    }


def _weighting_state(memory: Memory) -> Arrays:
    return {
        keystr(path, simple=True, separator=".") or "state": np.asarray(values)
        for path, values in jax.tree.leaves_with_path(memory.state)
    }


def _shortfall(task: Task, decisions: Decisions, model: FittedModel) -> str | None:
    """Say so if the model is too simple for what its teacher has learned.

    The model is scored on its own training rows, and the teacher on unseen ones. That
    favours the model, so a shortfall is at least as large on new rows.
    """
    data, y, predicted = task.data, task.given_labels, decisions.teacher.predicted
    if predicted is None or not decisions.recipe.audits or decisions.counts:
        return None
    rows = subsample(np.arange(len(y)))
    ours = model.predict(data.X[rows]) == y[rows]
    theirs = np.unique(y)[predicted[rows]] == y[rows]
    weight = decisions.class_factors[data.y[rows]] * data.weights[rows]
    share, lost = weight / weight.sum(), theirs.astype(float) - ours
    error = np.linalg.norm(share * (lost - share @ lost))
    if share @ lost < max(_LEAST_SHORTFALL, _STANDARD_ERRORS * error):
        return None
    remedy = "prototypes='auto'" if task.settings.resizable else "a larger model"
    if task.options.max_columns is not None:
        remedy = f"a larger max_columns, {remedy}"
    if decisions.recipe.choices.objective == "likelihood" and not data.encoder:
        remedy += ", objective='host'"  # A margin loss spends few prototypes better.
    return (
        "as given, and well short of the teacher: the model agrees with "
        f"{share @ ours:.0%} of its training labels, and the teacher, which did not "
        f"see them, with {share @ theirs:.0%}. Try {remedy}, or more steps"
    )


def _warn_of_unadmitted_rows(
    task: Task, decisions: Decisions, entry_step: NDArray[Any]
) -> None:
    """Say so if the pacing kept verified labels out of a finished run."""
    if task.data.verified is None or not decisions.recipe.paced:
        return
    if count := np.sum(task.data.verified & (entry_step < 0)):
        warn(
            f"{count} verified rows were never admitted: the pacing ends before it "
            "reaches them. With end='auto' or end=1 it reaches every verified row."
        )


def _warn_of_idle_options(trainer: Trainer) -> None:
    """Say which options turned out to have had no effect on a finished run."""
    plan, admitted = trainer.plan, trainer.records().admitted
    table = plan.timetable
    if plan.recipe.measure == "absolute":
        threshold = f"threshold={plan.recipe.span}"
        selective = np.sum(admitted < plan.ranking.kept.sum())
        few = max(0, min(max(1, trainer.step // 20), trainer.step - 2))
        if not admitted.any():
            warn(f"{threshold} admitted no row at any step: all are harder than that.")
        elif selective <= few:
            warn(
                f"{threshold} excludes nothing in {trainer.step - selective} of "
                f"{trainer.step} steps, so this is a plain fit. LVQ's margin lies in "
                "[-1, 1]; start and end schedule a share of rows instead."
            )
    if table.settled < table.total_steps - 1 or not table.settled or not plan.steer:
        return
    idle = ["patience"] if plan.settings.patience else []
    if plan.settings.restore_best and plan.validation is None:
        idle.append("restore_best")
    if idle:
        warn(
            f"{' and '.join(idle)} can act only once the curriculum has stopped "
            "growing, which here is at the last step. Set ramp below 1."
        )
