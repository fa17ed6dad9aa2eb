"""Calibrate a model's probabilities at the end of its fit.

The sharpness is fitted on all rows, the cut ones too. A large model fits its training
rows too well. So the probabilities are calibrated partly on a teacher's out-of-fold
predictions:

    targets = (1 - blend_share) * labels + blend_share * prior_targets
    blend_share = min(1, most_optimism / optimism)

``optimism`` is how much more often the model agrees with the labels than with the
teacher. ``most_optimism`` is how much of that overfitting could explain. With ``p``
parameters a row and a training error of ``e``, it is ``(sqrt(p * e) + p) / 2``.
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
from ..auditing.teachers.teacher import Teacher
from ..common.later import Later
from ..inputs.row_data import RowData
from ..planning.decisions import Commitments
from ..strategies.queue import by_share
from ..training.plan import Plan
from .sharpness import Calibration, fit_calibration

_MOST_ROWS, _MOST_CELLS, _LEAST_CLASS_ROWS = 20_000, 100_000, 5
_TEACHER_ROWS = 1500
_MOST_TEACHER_CLASSES = _TEACHER_ROWS // _LEAST_CLASS_ROWS
_ROWS_A_PARAMETER = 10
"""With this many rows for each parameter, a fit asks no teacher about overfitting."""

_UNEQUAL, _BLEND_IF_WEIGHTED = 1.5, 0.4
"""Class weights multiply the small chance that a teacher gives a rare class everywhere,
which would put a floor under the risks. So where they differ by the first factor, the
teacher's share is at most the second, unless the model is far too large.
"""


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
    targets = np.eye(len(present), dtype=np.float32)[y[rows]]
    proven = commitments.teacher.proven_noise or 0.0
    if audit is not None and proven:
        truth = _true_classes(audit, np.flatnonzero(data.used)[rows], targets)
        targets += proven * (truth - targets)
    if data.checked is not None:
        checked = data.renumber(data.checked[rows], like=y)
        targets[checked >= 0] = np.eye(len(present))[checked[checked >= 0]]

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
    is_weighted = factors.max() > _UNEQUAL * factors.min()
    if class_prior is not None and most_optimism > 0:
        prior_targets = proven * class_prior + (1 - proven) * class_prior @ noise
        if data.verified is not None:  # Those labels have no noise to allow for.
            prior_targets[data.verified[rows]] = class_prior[data.verified[rows]]
        optimism = _accuracy(scores, targets) - _accuracy(scores, prior_targets)
        blend_share = most_optimism / max(optimism, most_optimism)
        if is_weighted:
            blend_share = min(
                blend_share, max(_BLEND_IF_WEIGHTED, params_a_row / (1 + params_a_row))
            )
        targets += (prior_targets - targets) * blend_share

    weight = 1 if data.sample_weight is None else data.sample_weight[rows, None]
    fit = partial(
        fit_calibration, scores, targets * factors * weight, is_weighted, by_lead
    )
    return Later(partial(_for_all_classes, fit, present, commitments.class_factors))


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
    posterior, _ = examine(Evidence.of(X, y, groups, verified), source, 0, QUICK)
    return posterior.class_prior, posterior.noise_matrix


def _accuracy(scores: NDArray[Any], targets: NDArray[Any]) -> float:
    return min(float(targets[np.arange(len(scores)), scores.argmax(axis=1)].mean()), 1)


def _sample(y: NDArray[Any], most: int) -> NDArray[Any]:
    """Return about ``most`` rows with the classes in proportion, and some of each."""
    most = max(most, _LEAST_CLASS_ROWS * (y.max() + 1))
    return np.sort(by_share(np.zeros(len(y)), y, 0).rows[:most])


def _true_classes(audit: Audit, rows: NDArray[Any], given: Any) -> NDArray[Any]:
    """Return each row's chances of its true class. A cut row has them too."""
    others = audit.targets[rows] * (1 - given)
    others += 1e-6 * (audit.suggested[rows, None] == audit.classes)
    wrong = audit.probability[rows, None]
    return (1 - wrong) * given + wrong * others / others.sum(axis=1, keepdims=True)
