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
from .scores import OutOfFoldScores, ScoreSource
from .teachers.teacher import Teacher, comparable

_MOSTLY = 0.9
_SOME = 0.05
"""Rows look like votes if most groups repeat one row, and some of those disagree."""


class Consultation:
    """A teacher, and the rows that it is asked about. It learns their labels once.

    Attributes:
        features: What it sees of the rows.
        numbers: The rows as numbers, which the audit's page compares.
    """

    def __init__(
        self,
        data: RowData,
        numbers: Numbers,
        teacher: Teacher | NDArray[Any],
        y: NDArray[Any],
        seed: int,
    ) -> None:
        """``teacher`` may be the user's own out-of-fold probabilities.

        ``y`` has the codes to judge: those of ``data``, or with some classes merged.
        """
        self._data, self._seed, self._classes = data, seed, data.classes[np.unique(y)]
        rows = data.of_used_rows(data.table) if numbers.rows is None else numbers.rows
        if isinstance(teacher, Teacher):
            self.features = features_for(teacher, data, numbers)
            self._source = teacher.score_source(self.features, self._classes, rows)
            compared = teacher.comparable_rows(self.features, rows)
        else:
            self.features = None
            self._source = ScoreSource.given(teacher, are_shares=True)
            compared = comparable(rows, rows)
        if self.features is not numbers.rows and not data.encoder:
            numbers = numbers._replace(left_out={})  # It may have used any column.
        self.numbers, self._evidence = numbers, evidence_of(data, compared, y)
        self._scores: OutOfFoldScores | None = None

    def scores(self) -> OutOfFoldScores:
        """Return its scores for the labels as given."""
        if self._scores is None:
            self._scores = self._source.score(self._evidence, self._seed)
        return self._scores

    def audit(
        self, progress: bool | None, relabel: bool | str, keeps_scores: bool = False
    ) -> tuple[Audit, Posterior]:
        """Return the audit, and the posterior of the used rows behind it."""
        evidence = self._evidence
        _warn_of_rows_that_are_votes(evidence)

        def score(asked: Evidence, seed: int) -> OutOfFoldScores:
            if np.array_equal(asked.y, evidence.y):  # Votes may lead to other labels.
                return self.scores()
            return self._source.score(asked, seed)

        source = self._source._replace(score=score)
        posterior = examine(evidence, source, self._seed, progress=progress)
        if not keeps_scores:  # They are among the largest arrays of a fit.
            self._scores = None
        parts = self._data, self.numbers, self._classes, evidence, posterior
        return publish(*parts, relabel), posterior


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
