"""The columns of ``label_issues()``, from whoever judged the labels."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..auditing.audit import Audit
from ..auditing.figures import suspects
from ..auditing.partition import Partition
from ..auditing.pipeline import examine
from ..auditing.scores import OutOfFoldScores
from ..auditing.teachers.opinion import Opinion
from .inputs import Inputs

Issues = Mapping[str, NDArray[Any]]
_KEYS = "row", "label", "suggested", "score"


def of_audit(audit: Audit) -> Issues:
    """Name the rows that are more likely wrong than right."""
    rows = audit.suspects
    columns = audit.labels, audit.suggested, audit.probability
    return dict(zip(_KEYS, [rows, *(c[rows] for c in columns)], strict=True))


def of_judgement(judgement: Opinion, inputs: Inputs) -> Issues:
    """Name the rows that a user's own ``Teacher.opinion`` is sure of."""
    (rows,) = np.nonzero(judgement.sure)
    rows = rows[np.argsort(-judgement.difficulty[rows], kind="stable")]
    labels = (inputs.classes[codes[rows]] for codes in (inputs.y, judgement.top))
    columns = np.flatnonzero(inputs.used)[rows], *labels, judgement.difficulty[rows]
    return dict(zip(_KEYS, columns, strict=True))


class OwnIssues(Issues):
    """The noise model on a fitted model's own scores, run when it is first read."""

    def __init__(self, scores: Any, y: NDArray[Any], inputs: Inputs, seed: int) -> None:
        present, codes = np.unique(y, return_inverse=True)
        lesson = OutOfFoldScores(np.asarray(scores, np.float32)[:, present])
        partition = Partition.of(inputs.X, inputs.groups)
        self._case = lesson, codes, partition, inputs.verified, seed
        self._rows, self._classes = np.flatnonzero(inputs.used), inputs.classes[present]
        self._labels = inputs.classes[inputs.y]

    @cached_property
    def _columns(self) -> Issues:
        found = examine(*self._case)
        rows = suspects(found.probability, found.difficulty)
        suggested = self._classes[found.suggested]
        columns = self._rows, self._labels, suggested, found.probability
        return dict(zip(_KEYS, (column[rows] for column in columns), strict=True))

    def __getitem__(self, key: str) -> NDArray[Any]:
        return self._columns[key]

    def __iter__(self) -> Iterator[str]:
        return iter(_KEYS)

    def __len__(self) -> int:
        return len(_KEYS)
