"""The columns of ``label_issues()``, from whoever judged the labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..auditing.audit import Audit
from ..auditing.evidence import Evidence
from ..auditing.figures import suspects
from ..auditing.noise.constants import QUICK
from ..auditing.pipeline import MOST_CLASSES, examine
from ..auditing.row_audit import evidence_of
from ..auditing.scores import ScoreSource
from ..common.rows import map_rows
from ..likelihood.fitted_model import FittedModel
from .fitted import Arrays
from .task import Task

_COLUMNS = "row", "label", "suggested", "score"
_MOST_KEPT_SCORES = 2**25


class _Names(NamedTuple):
    """What the user calls the rows and classes that are judged.

    Attributes:
        positions: Each row's position in the user's table.
        given: Its label, as a position in ``classes``.
        present: The position in ``classes`` of each class that is judged.
    """

    positions: NDArray[Any]
    classes: NDArray[Any]
    given: NDArray[Any]
    present: NDArray[Any]


def find(task: Task, audit: Audit | None, model: FittedModel) -> Callable[[], Arrays]:
    """Return a function that names the rows that are more likely wrong than right.

    With no audit, the model's own scores judge them. Few fits are asked, so the scores
    are kept and judged on first use. That is done at once if they take much room, or if
    checks or votes need the rows.
    """
    if audit is not None:
        return partial(_of_audit, audit)
    data, y = task.data, task.given_labels
    present = np.unique(y)
    if len(present) > MOST_CLASSES:  # label_issues() then says why it has no answer.
        return lambda: dict.fromkeys(_COLUMNS, np.zeros(0, int))
    scores = np.asarray(map_rows(model.class_scores, data.X), np.float32)
    evidence = evidence_of(data, data.X, y)
    names = _Names(np.flatnonzero(data.used), data.classes, data.y, present)
    needs_rows = evidence.checked is not None or evidence.votes is not None
    if needs_rows or scores.size > _MOST_KEPT_SCORES:
        return _judge(scores, evidence, names, task.seed).copy
    without_rows = replace(evidence, rows=np.empty((len(y), 0)))
    return cache(partial(_judge, scores, without_rows, names, task.seed))


def _of_audit(audit: Audit) -> Arrays:
    rows = audit.suspects
    return {
        "row": rows,
        "label": audit.labels[rows],
        "suggested": audit.suggested[rows],
        "score": audit.probability[rows],
    }


def _judge(
    scores: NDArray[Any], evidence: Evidence, names: _Names, seed: int
) -> Arrays:
    scores = np.nan_to_num(scores[:, names.present], copy=False, posinf=0, neginf=0)
    source = ScoreSource.given(scores, are_shares=False)
    posterior = examine(evidence, source, seed, QUICK)
    rows = suspects(posterior.probability, posterior.difficulty)
    return {
        "row": names.positions[rows],
        "label": names.classes[names.given[rows]],
        "suggested": names.classes[names.present[posterior.suggested[rows]]],
        "score": posterior.probability[rows],
    }
