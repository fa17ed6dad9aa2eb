"""From findings to an ``Audit``, under the user's own rows and labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.tables import listed
from ..errors import warn
from .audit import Audit
from .evidence import Evidence
from .figures import suspects
from .neighbours import SuspectNeighbours
from .pipeline import Findings

NO_SKILL = "the teacher predicts the labels no better than the class sizes do"


@dataclass(frozen=True, kw_only=True)
class AuditedTable:
    """The rows that were audited.

    Attributes:
        X: The used rows; None if they are not all numbers.
        classes: The labels that the evidence's codes stand for.
        labels: The user's labels for all rows, and ``index`` their pandas index.
        used: Which of the user's rows are audited.
        names: The names of the columns.
    """

    X: NDArray[Any] | None
    classes: NDArray[Any]
    labels: NDArray[Any]
    index: Any
    used: NDArray[np.bool_]
    names: list[str]


def publish(table: AuditedTable, evidence: Evidence, found: Findings) -> Audit:
    """Return the audit, and warn of labels that were left unchecked."""
    posterior, used = found.posterior, table.used
    _warn_of_unchecked(table, evidence, posterior.skilled)

    def for_all_rows(values: NDArray[Any], fill: Any) -> NDArray[Any]:
        if used.all():
            return values
        full = np.full((len(used), *values.shape[1:]), fill, values.dtype)
        full[used] = values
        return full

    def as_labels(codes: NDArray[Any]) -> NDArray[Any]:
        labels, changed = table.labels.copy(), codes != evidence.y
        labels[np.flatnonzero(used)[changed]] = table.classes[codes[changed]]
        return labels

    exhibit = None
    if table.X is not None:
        named = suspects(posterior.probability, posterior.difficulty)
        exhibit = SuspectNeighbours.of(
            table.X, evidence.y, posterior.suggested, named, table.names
        )
    if exhibit is not None:
        positions = np.append(np.flatnonzero(used), -1)  # −1 stays "no such row".
        exhibit = exhibit._replace(rows=positions[exhibit.rows])
    return Audit(
        probability=for_all_rows(posterior.probability, np.nan),
        labels=table.labels.copy(),
        suggested=as_labels(posterior.suggested),
        consensus=as_labels(posterior.true_class.argmax(axis=1)),
        difficulty=for_all_rows(posterior.difficulty, np.nan),
        targets=for_all_rows(found.targets, 0),
        classes=table.classes,
        noise_range=posterior.noise_range,
        noise_matrix=posterior.noise_matrix,
        skilled=posterior.skilled,
        verified=for_all_rows(evidence.verified.copy(), False),
        index=table.index,
        exhibit=exhibit,
    )


def _warn_of_unchecked(table: AuditedTable, evidence: Evidence, skilled: bool) -> None:
    if not skilled:
        warn(
            f"No label is cut, changed or named, since {NO_SKILL}. There may be too "
            "few rows, or the columns may say too little. Another teacher may do more."
        )
    elif evidence.lone.any():
        lone = table.classes[np.unique(evidence.y[evidence.lone])]
        warn(
            f"The classes {listed(lone.tolist())} each have a single row, group or set "
            "of copies, whose label no teacher can check. It is kept."
        )
