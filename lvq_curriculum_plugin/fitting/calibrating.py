"""Calibrate a model's probabilities at the end of its fit.

The temperature is fitted on all rows, the cut ones too. A large model fits its training
rows too well. So the probabilities are calibrated partly on a teacher's out-of-fold
predictions:

    targets = (1 - blend_share) * labels + blend_share * prior_targets
    blend_share = min(1, most_optimism / optimism)

``optimism`` is how much more often the model agrees with the labels than with the
teacher. ``most_optimism`` is how much of that overfitting could explain. With ``p``
parameters a row and a training error of ``e``, it is ``(sqrt(p * e) + p) / 2``.

Weights on the classes multiply what a weak teacher gives a rare class everywhere, which
would put a floor under the risks. So with them its share is at most sqrt(p / (1 + p)).
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Params
from ..auditing.evidence import Evidence
from ..auditing.noise.constants import QUICK
from ..auditing.pipeline import examine
from ..auditing.targets import SoftLabels
from ..auditing.teachers.teacher import Teacher
from ..common.samples import in_proportion, stratified_rows
from ..inputs.row_data import RowData
from ..likelihood.fitted_model import FittedModel
from ..likelihood.temperature import tempered
from ..predicting.calibration import Calibration, fit_calibration
from ..training.trainer import Trainer
from .decide import Decisions
from .task import Task

_MOST_ROWS = 20_000
_MOST_CELLS = 100_000
_LEAST_CLASS_ROWS = 5
_TEACHER_ROWS = 1500
_MOST_TEACHER_CLASSES = _TEACHER_ROWS // _LEAST_CLASS_ROWS
_ROWS_A_PARAMETER = 10
"""With this many rows for each parameter, a fit asks no teacher about overfitting."""

_UNEQUAL = 1.5
"""Classes whose weights differ by this factor are weighted on purpose."""


def calibrate(
    task: Task, decisions: Decisions, model: FittedModel, trainer: Trainer
) -> Callable[[], Calibration | None]:
    """Return a function that gives the calibration, and fits it on first use.

    Many fits are never asked for probabilities. So only the work that needs the rows is
    done now, and the function holds none.
    """
    class_factors = decisions.class_factors
    recipe, params = decisions.recipe, trainer.final_params()
    if model.cases is not None:  # Most of the loop's parameters are then not learned.
        params = trainer.plan.model_params(params), params.get("steepness")
    is_mid_pacing = recipe.paced and not trainer.finished
    is_selective = (
        recipe.ends_selective or is_mid_pacing or not decisions.ranking.kept.all()
    )
    # Its scores are log-odds already, unless rows were picked by how they turned out.
    if model.gives_log_odds and not is_selective:
        return lambda: Calibration(np.ones(len(class_factors)), class_factors)
    if model.adapter.has_own("predict_proba"):
        return lambda: None

    present, y = np.unique(task.given_labels, return_inverse=True)
    # The classes that a one-class model merges share the mean of their factors.
    factors = np.bincount(y, class_factors[task.data.y]) / np.bincount(y)
    scores, mass = _scores_and_targets(task.data, decisions, model, params, y, factors)
    # A margin loss trains the distances' ratio, and the bare lead ranks risks worse.
    # That costs little where a fit chose this loss, as the classes then lie apart.
    chose_loss = (
        task.recipe.choices.objective == "auto" and task.data.encoder is not None
    )
    has_distances = model.adapter.scores_are_distances and not model.gives_log_odds
    by_lead = chose_loss and has_distances

    @cache
    def fitted() -> Calibration:
        betas = np.zeros(len(class_factors))
        betas[present], usual_lead = fit_calibration(
            scores, mass, _are_unequal(factors), by_lead
        )
        return Calibration(betas, class_factors, usual_lead)

    return fitted


def _scores_and_targets(
    data: RowData,
    decisions: Decisions,
    model: FittedModel,
    params: Params,
    y: NDArray[Any],
    factors: NDArray[Any],
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return some rows' scores, and how much each of them counts for each class."""
    present = np.unique(decisions.soft_labels.y)
    rows = _sample(y, min(_MOST_ROWS, _MOST_CELLS // len(present)))
    scores = model.class_scores(data.X[rows])[:, present]
    scores = np.nan_to_num(scores, posinf=0, neginf=0)
    audit, followed = decisions.audit, decisions.teacher.followed_share
    soft_labels = SoftLabels(data, y, audit, followed)
    targets = soft_labels.of(rows)

    params_a_row = sum(map(np.size, jax.tree.leaves(params))) / len(y)
    most_optimism = _most_optimism(params_a_row, 1 - _accuracy(scores, targets))
    class_prior = noise = None
    if audit is not None and decisions.teacher.class_prior is not None:
        class_prior, noise = decisions.teacher.class_prior[rows], audit.noise_matrix
    elif params_a_row > 1 / _ROWS_A_PARAMETER and len(present) <= _MOST_TEACHER_CLASSES:
        some = _sample(y[rows], _TEACHER_ROWS)
        rows, scores, targets = rows[some], scores[some], targets[some]
        class_prior, noise = _fit_teacher(data, rows, y[rows])
    mass = targets * factors * data.weights[rows, None]
    if class_prior is None or not most_optimism:
        return scores, mass

    prior_targets = followed * class_prior + (1 - followed) * class_prior @ noise
    if data.verified is not None:  # Those labels have no noise to allow for.
        prior_targets[data.verified[rows]] = class_prior[data.verified[rows]]
    prior_targets = soft_labels.smoothed(prior_targets)
    optimism = _accuracy(scores, targets) - _accuracy(scores, prior_targets)
    blend_share = most_optimism / max(optimism, most_optimism)
    # The teacher saw no weights. A row's weight goes partly with its class.
    mean_weights = np.bincount(y, data.weights) / np.bincount(y)
    by_class, by_row = factors * mean_weights, data.weights / mean_weights[y]
    if _are_unequal(by_class):
        blend_share = min(blend_share, np.sqrt(params_a_row / (1 + params_a_row)))
    prior_targets = tempered([prior_targets], mass, by_class)[0]
    prior_mass = prior_targets * by_class * by_row[rows, None]
    return scores, mass + blend_share * (prior_mass - mass)


def _most_optimism(params_a_row: float, error_rate: float) -> float:
    return (np.sqrt(params_a_row * error_rate) + params_a_row) / 2


def _are_unequal(weights: NDArray[Any]) -> bool:
    return bool(weights.max() > _UNEQUAL * weights.min())


def _fit_teacher(
    data: RowData, rows: NDArray[Any], y: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the built-in teacher's class prior for some rows, and the noise matrix.

    Its seed is fixed, so that all fits on the same rows share its findings.
    """
    X, marks = data.X[rows], (data.groups, data.verified)
    groups, verified = (None if mark is None else mark[rows] for mark in marks)
    source = Teacher().score_source(X, np.unique(y), X)
    posterior = examine(Evidence.of(X, y, groups, verified), source, 0, QUICK)
    return posterior.class_prior, posterior.noise_matrix


def _accuracy(scores: NDArray[Any], targets: NDArray[Any]) -> float:
    return min(float(targets[np.arange(len(scores)), scores.argmax(axis=1)].mean()), 1)


def _sample(y: NDArray[Any], most: int) -> NDArray[Any]:
    """Return about ``most`` rows with the classes in proportion, and some of each."""
    return stratified_rows(y, in_proportion(y, most, _LEAST_CLASS_ROWS))
