"""Calibrate a model's probabilities at the end of its fit.

The sharpness is fitted on all rows, the cut ones too. A large model fits its training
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
from functools import partial
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..auditing.audit import Audit
from ..auditing.evidence import Evidence
from ..auditing.noise.constants import QUICK
from ..auditing.pipeline import examine
from ..auditing.targets import SoftLabels
from ..auditing.teachers.teacher import Teacher
from ..common.later import Later
from ..inputs.row_data import RowData
from ..likelihood.tempering import tempered
from ..predicting.calibration import Calibration, fit_calibration
from ..strategies.queue import by_share
from ..training.plan import Plan
from .decisions import Commitments

_MOST_ROWS, _MOST_CELLS, _LEAST_CLASS_ROWS = 20_000, 100_000, 5
_TEACHER_ROWS = 1500
_MOST_TEACHER_CLASSES = _TEACHER_ROWS // _LEAST_CLASS_ROWS
_ROWS_A_PARAMETER = 10
"""With this many rows for each parameter, a fit asks no teacher about overfitting."""

_UNEQUAL = 1.5
"""Classes whose weights differ by this factor are weighted on purpose."""


def calibrate(
    plan: Plan,
    data: RowData,
    audit: Audit | None,
    commitments: Commitments,
    params: Any,
    by_lead: bool,
) -> Later:
    """Return the fields of a ``Calibration``. Only the work on the rows is done now."""
    present, y = np.unique(plan.adapter.merge_labels(data.y), return_inverse=True)
    rows = _sample(y, min(_MOST_ROWS, _MOST_CELLS // len(present)))
    scores = plan.adapter.class_scores(plan.X[rows])[:, present]
    scores = np.nan_to_num(scores, posinf=0, neginf=0)
    followed = commitments.teacher.followed_share or 0.0
    soft_labels = SoftLabels(data, y, audit, followed)
    targets = soft_labels.of(rows)

    params_a_row = sum(map(np.size, jax.tree.leaves(params))) / len(y)
    most_optimism = (
        np.sqrt(params_a_row * (1 - _accuracy(scores, targets))) + params_a_row
    ) / 2
    class_prior = noise = None
    if audit is not None and commitments.teacher.class_prior is not None:
        class_prior, noise = commitments.teacher.class_prior[rows], audit.noise_matrix
    elif params_a_row > 1 / _ROWS_A_PARAMETER and len(present) <= _MOST_TEACHER_CLASSES:
        some = _sample(y[rows], _TEACHER_ROWS)
        rows, scores, targets = rows[some], scores[some], targets[some]
        class_prior, noise = _fit_teacher(data, rows, y[rows])
    # The classes that a one-class model merges share the mean of their factors.
    factors = np.bincount(y, commitments.class_factors[data.y]) / np.bincount(y)
    weight = np.ones(len(y)) if data.sample_weight is None else data.sample_weight
    mass = targets * factors * weight[rows, None]
    if class_prior is not None and most_optimism > 0:
        prior_targets = followed * class_prior + (1 - followed) * class_prior @ noise
        if data.verified is not None:  # Those labels have no noise to allow for.
            prior_targets[data.verified[rows]] = class_prior[data.verified[rows]]
        prior_targets = soft_labels.smoothed(prior_targets)
        optimism = _accuracy(scores, targets) - _accuracy(scores, prior_targets)
        blend_share = most_optimism / max(optimism, most_optimism)
        # The teacher saw no weights. A row's weight goes partly with its class.
        mean_weights = np.bincount(y, weight) / np.bincount(y)
        by_class, by_row = factors * mean_weights, weight / mean_weights[y]
        if _are_unequal(by_class):
            blend_share = min(blend_share, np.sqrt(params_a_row / (1 + params_a_row)))
        prior_targets = tempered([prior_targets], mass, by_class)[0]
        mass += (prior_targets * by_class * by_row[rows, None] - mass) * blend_share

    fit = partial(fit_calibration, scores, mass, _are_unequal(factors), by_lead)
    return Later(partial(_for_all_classes, fit, present, commitments.class_factors))


def _are_unequal(weights: NDArray[Any]) -> bool:
    return bool(weights.max() > _UNEQUAL * weights.min())


def _for_all_classes(
    fit: Callable[[], Any], present: NDArray[Any], class_factors: NDArray[Any]
) -> dict[str, Any]:
    sharpness = np.zeros(len(class_factors))
    sharpness[present], usual_lead = fit()
    return Calibration(sharpness, class_factors, usual_lead)._asdict()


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
    most = max(most, _LEAST_CLASS_ROWS * (y.max() + 1))
    return np.sort(by_share(np.zeros(len(y)), y, 0).rows[:most])
