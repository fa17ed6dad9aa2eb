"""The audit of ``RowData``, which ``audit`` and ``fit`` share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import warn
from ..inputs.row_data import RowData
from ..inputs.teacher_features import Numbers, table_for_own_teacher
from .audit import Audit
from .evidence import Evidence
from .pipeline import examine
from .posterior import Posterior
from .publishing import publish
from .scores import ScoreSource
from .teachers.teacher import Teacher, comparable

_MOSTLY = 0.9
_SOME = 0.05
"""Rows look like votes if most groups repeat one row, and some of those disagree."""


def audit_rows(
    data: RowData,
    numbers: Numbers,
    teacher: Teacher | NDArray[Any],
    y: NDArray[Any],
    seed: int,
    progress: bool | None,
    relabel: bool | str,
) -> tuple[Audit, Posterior]:
    """Return the audit, and the posterior of the used rows behind it.

    Args:
        data: The rows.
        numbers: The same rows as numbers, which the audit's page compares.
        teacher: A teacher, or the user's own out-of-fold probabilities.
        y: The codes to judge: those of ``data``, in which a model may merge classes.
        seed: The seed.
        progress: Whether to show progress.
        relabel: The user's option, which the audit's targets follow.
    """
    classes = data.classes[np.unique(y)]
    rows = data.of_used_rows(data.table) if numbers.rows is None else numbers.rows
    if isinstance(teacher, Teacher):
        features = features_for(teacher, data, numbers)
        source = teacher.score_source(features, classes, rows)
        compared = teacher.comparable_rows(features, rows)
    else:
        features, source = None, ScoreSource.given(teacher, are_shares=True)
        compared = comparable(rows, rows)
    if features is not numbers.rows and not data.encoder:
        numbers = numbers._replace(left_out={})  # The teacher may have used any column.
    evidence = evidence_of(data, compared, y)
    _warn_of_rows_that_are_votes(evidence)
    posterior = examine(evidence, source, seed, progress=progress)
    return publish(data, numbers, classes, evidence, posterior, relabel), posterior


def features_for(teacher: Teacher, data: RowData, numbers: Numbers) -> Any:
    """Return what a teacher sees of the rows."""
    if data.teacher_features is not None:
        return data.teacher_features
    return numbers.rows if teacher.classifier is None else table_for_own_teacher(data)


def evidence_of(data: RowData, rows: NDArray[Any], y: NDArray[Any]) -> Evidence:
    """Return what is known of the labels, with the classes merged as in ``y``."""
    codes = np.unique(y, return_inverse=True)[1]
    checked = data.renumber(data.checked, like=codes)
    votes = data.renumber(data.votes, like=codes)
    return Evidence.of(rows, codes, data.groups, data.verified, checked, votes)


def _warn_of_rows_that_are_votes(evidence: Evidence) -> None:
    """A table with one row for each vote would have each vote judged by itself."""
    partition = evidence.partition
    if not partition.grouped or evidence.votes is not None:
        return

    def distinct_in_each_group(values: NDArray[Any]) -> NDArray[Any]:
        count = values.max() + 1
        return np.bincount(np.unique(partition.group * count + values) // count)

    has_several_rows = np.bincount(partition.group) > 1
    repeats_a_row = has_several_rows & (distinct_in_each_group(partition.copy) == 1)
    disagrees = repeats_a_row & (distinct_in_each_group(evidence.y) > 1)
    mostly_repeats = repeats_a_row.sum() >= _MOSTLY * has_several_rows.sum()
    if mostly_repeats and disagrees.mean() >= _SOME:
        warn(
            f"In {disagrees.sum():,} groups, copies of one row have different labels. "
            "If these are several raters' labels, the audit does not see them agree or "
            "disagree. Give each item one row, and its labels as votes=, with a column "
            "for each rater."
        )
