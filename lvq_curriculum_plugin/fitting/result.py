"""The result: a trainer's last state as the estimator's fitted attributes."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import keystr
from numpy.typing import NDArray

from ..adapter import Params, Rows
from ..common.later import Later, now
from ..errors import warn
from ..inputs.model_features import profile_of
from ..inputs.row_data import RowData
from ..likelihood.scaled_adapter import ScaledAdapter
from ..predicting.calibration import Calibration
from ..strategies.memory import Memory
from ..strategies.transform import RowFacts, measure_difficulty
from ..training.blocks import for_each_row
from ..training.state import Status
from ..training.trainer import Trainer
from .calibration import calibrate
from .decisions import in_words
from .label_issues import of_audit, of_own_scores
from .planner import Planned
from .row_summary import notes_on
from .shortfall import note_on_shortfall

_STOP_REASONS = {Status.EPSILON: "epsilon", Status.PATIENCE: "patience"}


def model_so_far(trainer: Trainer, planned: Planned) -> dict[str, Any]:
    """Store the parameters in the model, and return the attributes that predict.

    They hold only until training goes on, as some are worked out from the model later.
    """
    plan, data, params = trainer.plan, planned.data, trainer.final_params()
    adapter = plan.adapter
    adapter.finish(params, trainer.summary())
    additions = adapter.additions if isinstance(adapter, ScaledAdapter) else None
    return data.columns | {
        "estimator_": adapter.model,
        "classes_": data.classes,
        "history_": _history(trainer),
        "_additions": additions and additions.to_plain(),
        "_calibration": Later(lambda: now(_calibration(planned, params))),
        "_reading": Later(lambda: notes_on(adapter, data)),
    }


def _calibration(planned: Planned, params: Params) -> Later | dict[str, Any] | None:
    plan, commitments = planned.plan, planned.commitments
    adapter = plan.adapter
    is_likelihood = isinstance(adapter, ScaledAdapter) and adapter.additions.sharpness
    # Its scores are log-odds already, unless rows were picked by how they turned out.
    if is_likelihood and plan.ranking.kept.all() and not plan.recipe.ends_selective:
        factors = commitments.class_factors
        return Calibration(np.ones(len(factors)), factors)._asdict()
    if adapter.has_own("predict_proba"):
        return None
    # A margin loss trains the distances' ratio, and the bare lead ranks risks worse.
    # That costs little where a fit chose this loss, as the classes then lie apart.
    by_lead = planned.chose_objective and adapter.scores_are_distances
    return calibrate(plan, planned.data, planned.audit, commitments, params, by_lead)


def result_of(trainer: Trainer, planned: Planned) -> dict[str, Any]:
    """Return all attributes by name. What is left for later holds no training row."""
    plan, data, params = trainer.plan, planned.data, trainer.final_params()
    table, last = plan.timetable, trainer.step - 1
    predicting = model_so_far(trainer, planned)
    rowwise, state = plan.transform.part(rowwise=True), trainer.state()
    selection = state.selection
    rows, factors = RowFacts(scores=plan.ranking.scores), 1
    if rowwise.links or (selection is None and plan.ranking.source != "fixed"):
        model = plan.objective, params
        extra = rowwise, table.tick(last).step, state.mean_square
        loss, margin, factors = for_each_row(_weighed, extra, *model, plan.X, plan.y)
        rows = rows._replace(loss=loss, margin=margin)

    if selection is not None:
        difficulty, weights = selection.difficulty, selection.weights
        entry = selection.entry_step
    else:
        # A scorer that is measured as training goes is not asked if nothing is paced.
        source = plan.ranking.source.replace("latest", "loss")
        difficulty = measure_difficulty(source, rows)
        weights, entry = table.admitted(last), table.entry_steps(trainer.step)
    weights = weights * plan.weight * factors
    given = plan.adapter.merge_labels(data.y)
    # These two describe a row under its own label, which a relabelled row never has.
    weights, entry = weights * (plan.y == given), np.where(plan.y == given, entry, -1)
    audit = planned.audit
    findings: dict[str, Any]
    if audit is None:
        issues = planned.issues or of_own_scores(plan.adapter, given, data, plan.seed)
        findings = {"_issues": issues}
    else:
        findings = {"_issues": of_audit(audit), "audit_": audit}
    shortfall = note_on_shortfall(planned) if trainer.finished else []
    reason = "max_iter" if trainer.finished else "paused"
    return (
        predicting
        | findings
        | (
            _remembered(selection.memory, data)
            if selection and selection.memory
            else {}
        )
        | {
            "difficulty_": data.spread(difficulty, np.nan),
            "sample_weights_": data.spread(weights.astype(np.float32), 0),
            "entry_step_": data.spread(entry.astype(np.int32), -1),
            "recipe_": in_words([*planned.decisions, *shortfall]),
            "stop_reason_": _STOP_REASONS.get(trainer.status, reason),
            "_labels": data.spread(data.y, -1),
            "_calibration": _calibration(planned, params),
            "_reading": notes_on(plan.adapter, data),
            "_profile": profile_of(data)._asdict(),
        }
    )


def _remembered(memory: Memory, data: RowData) -> dict[str, Any]:
    """Return the rows' history, and the parts of the weighting's state by name."""
    variance = np.maximum(memory.mean_square - memory.mean_margin**2, 0)
    parts = jax.tree.leaves_with_path(memory.state)
    return {
        "row_history_": {
            "mean_margin": data.spread(memory.mean_margin, np.nan),
            "variability": data.spread(np.sqrt(variance), np.nan),
        },
        "weighting_state_": {
            keystr(path, simple=True, separator=".") or "state": np.asarray(values)
            for path, values in parts
        },
    }


def _weighed(rows: Rows, y: Any, extra: Any) -> tuple[Any, Any, Any]:
    """Return the rows' hardness and margins, and what the rowwise links give them."""
    rowwise, step, mean_square = extra
    facts = RowFacts(
        rows.hardness, rows.margin, y, mean_square=mean_square, weight=jnp.ones(len(y))
    )
    return rows.hardness, rows.margin, rowwise.update(None, step, facts)[0]


def _history(trainer: Trainer) -> dict[str, NDArray[Any]]:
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


def warn_of_unadmitted_rows(result: dict[str, Any], planned: Planned) -> None:
    """Say so if the pacing kept checked labels out of a finished run."""
    data = planned.data
    if data.verified is None or not planned.plan.recipe.paced:
        return
    if count := np.sum(data.verified & (result["entry_step_"][data.used] < 0)):
        warn(
            f"{count} verified rows were never admitted: the pacing ends before it "
            "reaches them. With end='auto' or end=1 it reaches every verified row."
        )


def warn_of_idle_options(trainer: Trainer) -> None:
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
    idle = ["patience"] * bool(plan.settings.patience)
    idle += ["restore_best"] * (plan.settings.restore_best and plan.validation is None)
    if idle:
        warn(
            f"{' and '.join(idle)} can act only once the curriculum has stopped "
            "growing, which here is at the last step. Set ramp below 1."
        )
