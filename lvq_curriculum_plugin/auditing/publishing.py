"""From findings to an ``Audit``, under the user's own rows and labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.tables import listed
from ..errors import warn
from ..inputs.row_data import RowData
from ..inputs.teacher_features import Numbers
from .audit import Audit
from .evidence import Evidence
from .figures import suspects
from .neighbours import SuspectNeighbours
from .posterior import MORE_LIKELY_THAN_NOT, Posterior
from .targets import targets_of
from .votes.raters import RaterFigures

NO_SKILL = "the teacher predicts the labels no better than the class sizes do"
_ENOUGH_TO_TELL = 5
_FEW_CHECKS = 10
_MANY_OVERTURNED = 0.05
"""A warning is due if under so many checks overturn this share of the other labels."""


def publish(
    data: RowData,
    numbers: Numbers,
    classes: NDArray[Any],
    evidence: Evidence,
    posterior: Posterior,
    relabel: bool | str,
) -> Audit:
    """Return the audit, and warn of labels that were left unchecked.

    ``classes`` has the labels that the evidence's codes stand for.
    """
    used = data.used
    _warn_of_unchecked(classes, evidence, posterior)
    _warn_of_misleading_checks(posterior)
    checked, unaided = posterior.checked, posterior.unaided_probability
    checked = np.zeros(len(evidence.y), bool) if checked is None else checked

    def for_all_rows(values: NDArray[Any], fill: float) -> NDArray[Any]:
        if used.all():
            return values
        full = np.full((len(used), *values.shape[1:]), fill, values.dtype)
        full[used] = values
        return full

    def as_labels(codes: NDArray[Any]) -> NDArray[Any]:
        labels, changed = data.labels.copy(), codes != evidence.y
        labels[np.flatnonzero(used)[changed]] = classes[codes[changed]]
        return labels

    named = suspects(posterior.probability, posterior.difficulty)
    neighbours = SuspectNeighbours.of(numbers, posterior, named)
    if neighbours is not None:
        positions = np.append(np.flatnonzero(used), -1)  # −1 stays "no such row".
        neighbours = neighbours._replace(rows=positions[neighbours.rows])
        neighbours = neighbours.filled(data.table, data.labels, np.arange(len(used)))
    raters = None
    if evidence.votes is not None:
        unseen = posterior.noise_range[1] - posterior.probability.mean()
        raters = RaterFigures.of(evidence.votes, posterior.true_class, unseen)
    return Audit(
        probability=for_all_rows(posterior.probability, np.nan),
        labels=data.labels.copy(),
        suggested=as_labels(posterior.suggested),
        consensus=as_labels(posterior.true_class.argmax(axis=1)),
        difficulty=for_all_rows(posterior.difficulty, np.nan),
        targets=for_all_rows(targets_of(posterior, relabel), 0),
        classes=classes,
        noise_range=posterior.noise_range,
        noise_matrix=posterior.noise_matrix,
        skilled=posterior.skilled,
        verified=for_all_rows(posterior.verified.copy(), False),
        checked=for_all_rows(checked, False),
        unaided_probability=None if unaided is None else for_all_rows(unaided, np.nan),
        rater_names=data.raters,
        rater_figures=raters,
        index=data.index,
        left_out=numbers.left_out,
        exhibit=neighbours,
    )


def _warn_of_misleading_checks(posterior: Posterior) -> None:
    """Checks that leave out the labels found right would make all labels look wrong."""
    checked, unaided = posterior.checked, posterior.unaided_probability
    if checked is None or unaided is None or not checked.any():
        return
    n_checks, all_wrong = checked.sum(), not posterior.verified[checked].any()
    looked_right = unaided[checked].mean() < MORE_LIKELY_THAN_NOT
    is_named = posterior.probability > MORE_LIKELY_THAN_NOT
    overturned = is_named & (unaided <= MORE_LIKELY_THAN_NOT) & ~checked
    if all_wrong and looked_right and n_checks >= _ENOUGH_TO_TELL:
        warn(
            f"All {n_checks} checked labels were wrong, although most looked "
            "right. checked must also hold the rows that were found to be right, or "
            "the audit takes far too many labels for wrong."
        )
    elif n_checks < _FEW_CHECKS and overturned.mean() >= _MANY_OVERTURNED:
        warn(
            f"Because of only {n_checks} checked rows, {overturned.sum():,} other "
            "labels that looked right are now taken for wrong. checked must also hold "
            "the rows that were found to be right. Check more before you rely on this."
        )


def _warn_of_unchecked(
    classes: NDArray[Any], evidence: Evidence, posterior: Posterior
) -> None:
    if posterior.is_informed or evidence.verified.all():
        return
    if not posterior.skilled:
        warn(
            f"No label is cut, changed or named, since {NO_SKILL}. There may be too "
            "few rows, or the columns may say too little. Another teacher may do more."
        )
    elif evidence.lone.any():
        lone = classes[np.unique(evidence.y[evidence.lone])]
        warn(
            f"The classes {listed(lone.tolist())} each have a single row, group or set "
            "of copies, whose label no teacher can check. It is kept."
        )
