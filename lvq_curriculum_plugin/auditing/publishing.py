"""Carry out an audit: from a teacher's lesson to the user's rows and labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.tables import listed
from ..errors import warn
from .audit import Audit
from .cache import recalled
from .figures import suspects
from .neighbours import SuspectNeighbours
from .pipeline import Findings, examine
from .teachers.teacher import Teacher, as_numbers

NO_SKILL = "the teacher predicts the labels no better than the class sizes do"


@dataclass(frozen=True, kw_only=True)
class Table:
    """The rows to audit.

    Attributes:
        X: The used rows; None if they are not all numbers.
        y: Their labels, as positions in ``classes``.
        labels: The user's labels for all rows, and ``index`` their pandas index.
        used: Which of the user's rows are audited.
        names: The names of the columns.
    """

    X: NDArray[Any] | None
    y: NDArray[Any]
    classes: NDArray[Any]
    verified: NDArray[np.bool_] | None
    labels: NDArray[Any]
    index: Any
    used: NDArray[np.bool_]
    names: list[str]


def consult(
    teacher: Teacher, features: Any, X: Any, table: Table, groups: Any, seed: int
) -> Findings:
    """Have a teacher judge the table's labels from ``features``; ``X`` breaks ties."""

    def find() -> Findings:
        taught = teacher.teach(features, table.y, table.classes, seed, X, groups)
        return examine(taught[0], table.y, taught[1], table.verified, seed)

    # A user's classifier or subclass may answer otherwise when it is asked again.
    is_built_in = type(teacher) is Teacher and teacher.classifier is None
    if not is_built_in or (rows := as_numbers(features)) is None:
        return find()
    codes = None if groups is None else np.unique(groups, return_inverse=True)[1]
    return recalled(find, rows, table.y, codes, table.verified, seed)


def report(table: Table, found: Findings) -> Audit:
    """Return the audit, and warn of labels that were left unchecked."""
    if not found.skilled:
        warn(
            f"No label is cut, changed or named, since {NO_SKILL}. There may be too "
            "few rows, or the columns may say too little. Another teacher may do more."
        )
    elif len(found.lone):
        warn(
            f"The classes {listed(table.classes[found.lone].tolist())} each have a "
            "single row, group or set of copies, whose label no teacher can check. It "
            "is kept."
        )
    return publish(table, found)


def publish(table: Table, found: Findings) -> Audit:
    """Return findings for all of the user's rows, and in the user's labels."""
    used, exhibit = table.used, None

    def spread(values: NDArray[Any], fill: Any) -> NDArray[Any]:
        if used.all():
            return values
        full = np.full((len(used), *values.shape[1:]), fill, values.dtype)
        full[used] = values
        return full

    if table.X is not None:
        named = suspects(found.probability, found.difficulty)
        exhibit = SuspectNeighbours.of(
            table.X, table.y, found.suggested, named, table.names
        )
    if exhibit is not None:
        exhibit = exhibit._replace(rows=np.r_[np.flatnonzero(used), -1][exhibit.rows])
    suggested, verified = table.labels.copy(), np.zeros(len(used), bool)
    suggested[used] = table.classes[found.suggested]
    verified[used] = False if table.verified is None else table.verified
    return Audit(
        probability=spread(found.probability, np.nan),
        labels=table.labels.copy(),
        suggested=suggested,
        difficulty=spread(found.difficulty, np.nan),
        targets=spread(found.targets, 0),
        classes=table.classes,
        noise_range=found.noise_range,
        noise_matrix=found.noise_matrix,
        skilled=found.skilled,
        verified=verified,
        index=table.index,
        exhibit=exhibit,
    )
