"""Have the teachers that a fit has consulted score its practice rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..auditing.row_audit import Consultation
from ..auditing.scores import OutOfFoldScores
from ..auditing.teachers.teacher import Teacher
from ..common.tables import as_readable
from ..inputs.teacher_features import Numbers, numbers_of
from ..likelihood.distillation import Mixing, rows_at
from ..likelihood.teacher import Predictions
from .decide import Decisions
from .task import Task

_LEAST_CHANCE = 1e-4


def known_scores(task: Task, decisions: Decisions, mixing: Mixing) -> list[Predictions]:
    """Return the scores of the built-in teacher, and of the user's classifier if any.

    The audit's teacher serves wherever it saw the model's own columns.
    """
    data, consulted = task.data, decisions.consulted
    if consulted is None and task.teacher is not None:  # The fit has been resumed.
        numbers = numbers_of(data, quiet=True)
        consulted = Consultation(
            data, numbers, task.teacher, task.given_labels, task.seed
        )
    is_built_in = task.teacher is not None and task.teacher.classifier is None
    saw_other_columns = data.teacher_features is not None or task.options.max_columns
    built_in = consulted
    if built_in is None or not is_built_in or saw_other_columns:
        encoder = data.columns.as_encoder()
        numbers = Numbers(data.X, encoder.owners, encoder.names, {})
        alone = replace(data, teacher_features=None)
        built_in = Consultation(alone, numbers, Teacher(), task.given_labels, task.seed)
    found = [_of_built_in(built_in, decisions, mixing)]
    if consulted is not None and task.own_teacher_marks:
        found.append(_of_classifier(consulted, task, mixing))
    return found


def _of_built_in(
    consulted: Consultation, decisions: Decisions, mixing: Mixing
) -> Predictions:
    scores, labels = consulted.scores(), decisions.soft_labels
    if labels.followed or labels.data.checked is not None:
        assert scores.relearn is not None
        scores = (
            scores.relearn(labels.of_true_class(np.arange(len(labels.y)))) or scores
        )
    rows, owners = consulted.numbers.rows, consulted.numbers.owners
    return _both(scores, mixing.of(rows_at(rows, mixing.taught), owners), mixing)


def _of_classifier(consulted: Consultation, task: Task, mixing: Mixing) -> Predictions:
    """It gets the new rows in the form in which it learned the real ones."""
    table, scores = consulted.features, consulted.scores()
    owners = task.data.columns.as_encoder().owners
    if table.shape[1] != len(owners):  # It also saw what max_columns leaves out.
        owners = np.arange(table.shape[1])
    if hasattr(table, "columns"):
        new = mixing.of_frame(as_readable(table), owners)
    else:
        new = mixing.of(rows_at(table, mixing.taught), owners)
    both = _both(scores, new, mixing)
    if scores.are_shares:
        return Predictions(*(np.log(chances + _LEAST_CHANCE) for chances in both))
    return Predictions(*(values / (both.real.std() or 1) for values in both))


def _both(scores: OutOfFoldScores, new: Any, mixing: Mixing) -> Predictions:
    assert scores.predict is not None
    return Predictions(scores.scores[mixing.taught], scores.predict(new))
