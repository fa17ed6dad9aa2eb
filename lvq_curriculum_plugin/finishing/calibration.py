"""Calibrate a model's probabilities at the end of its fit.

The sharpness is fitted on all rows, the cut ones too. A model is surer of the rows that
it was trained on than of new ones, so their targets are moved towards what the built-in
teacher says of them out of fold: as far as overfitting could explain the difference.
"""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..auditing.audit import Audit
from ..auditing.evidence import Evidence
from ..auditing.noise.constants import QUICK
from ..auditing.pipeline import examine
from ..auditing.teachers.teacher import Teacher
from ..inputs.row_data import Inputs
from ..strategies.queue import by_share
from ..training.plan import Plan
from .sharpness import fit_sharpness

_MOST_ROWS, _MOST_CELLS, _LEAST_CLASS_ROWS = 20_000, 100_000, 5
_TEACHER_ROWS = 1500
_MOST_TEACHER_CLASSES = _TEACHER_ROWS // _LEAST_CLASS_ROWS
_ROWS_A_PARAMETER = 10
"""With this many rows for each parameter, a fit asks no teacher about overfitting."""

_UNEQUAL, _WAY_IF_WEIGHTED = 1.5, 0.4
"""Class weights multiply the small chance that a teacher gives a rare class everywhere,
which would put a floor under the risks. So where they differ by the first factor, the
targets go only this part of the way to the teacher, unless the model is far too large.
"""


def calibrate(
    plan: Plan,
    inputs: Inputs,
    audit: Audit | None,
    decisions: dict[str, Any],
    params: Any,
) -> dict[str, NDArray[Any]]:
    """Return each class's ``sharpness``, and the ``class_factors`` it holds for."""
    present, y = np.unique(plan.adapter.merge_labels(inputs.y), return_inverse=True)
    rows = _sample(y, min(_MOST_ROWS, _MOST_CELLS // len(present)))
    scores = plan.adapter.class_scores(plan.X[rows])[:, present]
    scores = np.nan_to_num(scores, posinf=0, neginf=0)
    targets = np.eye(len(present), dtype=np.float32)[y[rows]]
    proven = decisions["proven_noise"] or 0.0
    if audit is not None and proven:
        truth = _true_classes(audit, np.flatnonzero(inputs.used)[rows], targets)
        targets += proven * (truth - targets)
    if inputs.checked is not None:
        checked = inputs.as_in(y, inputs.checked[rows])
        targets[checked >= 0] = np.eye(len(present))[checked[checked >= 0]]

    load = sum(map(np.size, jax.tree.leaves(params))) / len(y)
    max_optimism = (np.sqrt(load * (1 - _accuracy(scores, targets))) + load) / 2
    class_prior = noise = None
    if audit is not None and decisions["class_prior"] is not None:
        class_prior, noise = decisions["class_prior"][rows], audit.noise_matrix
    elif load > 1 / _ROWS_A_PARAMETER and len(present) <= _MOST_TEACHER_CLASSES:
        some = _sample(y[rows], _TEACHER_ROWS)
        rows, scores, targets = rows[some], scores[some], targets[some]
        class_prior, noise = _fit_teacher(inputs, rows, y[rows])
    # The classes that a one-class model merges share the mean of their factors.
    factors = np.bincount(y, decisions["class_factors"][inputs.y]) / np.bincount(y)
    is_weighted = factors.max() > _UNEQUAL * factors.min()
    if class_prior is not None and max_optimism > 0:
        blind = proven * class_prior + (1 - proven) * class_prior @ noise
        optimism = _accuracy(scores, targets) - _accuracy(scores, blind)
        way = max_optimism / max(optimism, max_optimism)
        if is_weighted:
            way = min(way, max(_WAY_IF_WEIGHTED, load / (1 + load)))
        targets += (blind - targets) * way

    weight = 1 if inputs.weight is None else inputs.weight[rows, None]
    sharpness = np.zeros(len(inputs.classes))
    sharpness[present] = fit_sharpness(scores, targets * factors * weight, is_weighted)
    return {"sharpness": sharpness, "class_factors": decisions["class_factors"]}


def _fit_teacher(
    inputs: Inputs, rows: NDArray[Any], y: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the built-in teacher's class prior for some rows, and the noise matrix.

    Its seed is fixed, so that all fits on the same rows share its findings.
    """
    X, marks = inputs.X[rows], (inputs.groups, inputs.verified)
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
