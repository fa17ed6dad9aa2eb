"""Read what people have said of the rows: an expert's checks, and raters' votes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..common.tables import column_names, listed
from ..errors import warn
from .alignment import ABSENT, check_index_is_meant, positions_of
from .containers import with_blanks_shown
from .labels import plain_labels

NOT_GIVEN = -1


class Answers(NamedTuple):
    """Labels for some of a table's rows, in one or more columns.

    Attributes:
        codes: Shape (rows, columns): positions in ``values``, or ``NOT_GIVEN``.
        values: The distinct labels.
        columns: The names of the columns.
    """

    codes: NDArray[Any]
    values: list[Any]
    columns: list[Any]

    def as_classes(self, classes: NDArray[Any]) -> tuple[NDArray[np.int32], list[Any]]:
        """Return the codes as positions in ``classes``, and the labels of no class."""
        position = {label: k for k, label in enumerate(classes.tolist())}
        found = [position.get(value, NOT_GIVEN) for value in self.values]
        used = np.unique(self.codes[self.codes != NOT_GIVEN])
        unknown = [self.values[i] for i in used if found[i] == NOT_GIVEN]
        return np.array([*found, NOT_GIVEN], np.int32)[self.codes], unknown

    def blank_outside(self, rows: NDArray[np.bool_]) -> "Answers":
        """Return the answers with none for the rows outside a mask."""
        return self._replace(codes=np.where(rows[:, None], self.codes, NOT_GIVEN))

    def share_equal_to(self, labels: NDArray[Any]) -> NDArray[Any]:
        """Return, for each row, the share of its answers that are the row's label."""
        classes, y = np.unique(labels, return_inverse=True)
        n_equal = np.sum(self.as_classes(classes)[0] == y[:, None], axis=1)
        return n_equal / np.maximum(np.sum(self.codes != NOT_GIVEN, axis=1), 1)


def read_answers(
    given: Any,
    name: str,
    index: pd.Index | None,
    n_rows: int,
    labels: NDArray[Any] | None,
) -> Answers | None:
    """Line answers up with the rows of a table, whose labels may be unknown."""
    if given is None or isinstance(given, Answers):
        return given
    is_mapping = isinstance(given, Mapping)
    given = pd.Series(given, dtype=object) if is_mapping else given
    answers = _in_own_order(given, name)
    positions = positions_of(given, name, index, n_rows)
    lined_up = _lined_up(answers, positions, n_rows, given, name)

    has_each_row = len(positions) == n_rows and ABSENT not in positions
    if has_each_row and not is_mapping and np.any(lined_up.codes != answers.codes):
        by_index = by_position = np.zeros(n_rows)
        if labels is not None:
            by_index = answers.share_equal_to(labels[positions])
            by_position = answers.share_equal_to(labels)
        check_index_is_meant(name, index is not None, by_index, by_position)
    return lined_up


def _in_own_order(given: Any, name: str) -> Answers:
    """A blank of any kind, or text of spaces only, is no answer."""
    if hasattr(given, "iloc"):
        cells = given.to_numpy(object)
    else:
        cells = np.array(with_blanks_shown(given), object)
    if cells.ndim not in (1, 2):
        raise ValueError(f"{name} must hold labels by row, got shape {cells.shape}.")
    cells = cells[:, None] if cells.ndim == 1 else cells
    try:
        codes, values = pd.factorize(cells.ravel())
    except TypeError as error:
        raise TypeError(f"{name} must hold one label in each cell: {error}.") from None
    is_blank = [isinstance(value, str) and not value.strip() for value in values]
    codes[np.array([*is_blank, True])[codes]] = NOT_GIVEN

    columns: list[Any] = list(range(cells.shape[1]))
    if isinstance(given, pd.DataFrame):
        columns = given.columns.tolist()
    elif not isinstance(given, pd.Series) and hasattr(given, "columns"):
        columns = column_names(given, len(columns))
    return Answers(codes.reshape(cells.shape), values.tolist(), columns)


def _lined_up(
    answers: Answers, positions: NDArray[Any], n_rows: int, given: Any, name: str
) -> Answers:
    is_answered = np.any(answers.codes != NOT_GIVEN, axis=1)
    is_unknown = is_answered & (positions == ABSENT)
    if is_unknown.any():
        raise ValueError(
            f"{name} has the IDs {listed(given.index[is_unknown].tolist())}, which are "
            "not in the table's index. To fit on a part of a table, as "
            f"cross-validation does, give one entry a row: {name}.reindex(X.index)."
        )
    codes = np.full((n_rows, len(answers.columns)), NOT_GIVEN, np.int32)
    codes[positions[is_answered]] = answers.codes[is_answered]
    differs = is_answered & np.any(codes[positions] != answers.codes, axis=1)
    if differs.any():
        raise ValueError(
            f"{name} has different answers for the same IDs: "
            f"{listed(given.index[differs].unique().tolist())}."
        )
    return answers._replace(codes=codes)


def checked_classes(
    checked: Answers | None,
    classes: NDArray[Any],
    y: NDArray[Any],
    verified: NDArray[np.bool_] | None,
) -> NDArray[np.int32] | None:
    """Return each row's true class, or ``NOT_GIVEN``; None if no row was checked."""
    if checked is None:
        return None
    if checked.codes.shape[1] != 1:
        raise ValueError(
            "checked must be one column of true labels, and has "
            f"{len(checked.columns)}. Give the labels of several raters as votes."
        )
    codes, unknown = checked.as_classes(classes)
    is_mask = all(isinstance(value, bool | np.bool_) for value in checked.values)
    if is_mask and checked.values and classes.dtype != bool:
        raise ValueError(
            "checked holds True and False, but must hold the true labels. For a mask "
            "of the labels that are right, use verified."
        )
    if unknown:
        raise ValueError(
            f"checked has the labels {listed(unknown)}, which are not among the "
            f"classes {listed(classes.tolist())}. Leave a row missing (None or NaN) if "
            "it was not checked."
        )
    truth = codes[:, 0]
    if np.all(truth == NOT_GIVEN):
        warn("checked has no label for any of these rows, so it has no effect.")
        return None
    corrected = (truth != NOT_GIVEN) & (truth != y)
    if verified is not None and np.any(corrected & verified):
        rows = np.flatnonzero(corrected & verified).tolist()
        raise ValueError(
            f"verified says that the labels at the positions {listed(rows)} are right, "
            "and checked says that they are wrong."
        )
    return truth


def voted_classes(
    votes: Answers | None, classes: NDArray[Any]
) -> NDArray[np.int32] | None:
    """Return the class of each vote, or ``NOT_GIVEN``, with a column for each rater."""
    if votes is None:
        return None
    codes, unknown = votes.as_classes(classes)
    if np.all(codes == NOT_GIVEN):
        raise ValueError(
            f"votes has no vote for any of the classes {listed(classes.tolist())}. It "
            f"holds {listed(unknown)}."
        )
    if unknown:
        count = np.sum((codes == NOT_GIVEN) & (votes.codes != NOT_GIVEN))
        warn(
            f"{count} votes for {listed(unknown)} are left out, since no row has such "
            f"a label. The classes are {listed(classes.tolist())}."
        )
    return codes


def majority(votes: Answers) -> NDArray[Any]:
    """Return the label that most raters gave each row.

    A tie goes to the label whose raters agree more often with the others.
    """
    row, rater = np.nonzero(votes.codes != NOT_GIVEN)
    n_rows, choice = len(votes.codes), votes.codes[row, rater]
    if silent := np.setdiff1d(np.arange(n_rows), row).tolist():
        raise ValueError(
            f"The rows at the positions {listed(silent)} have no vote. Drop them, or "
            "pass y with a label for every row."
        )
    labels = _labels(votes.values, np.unique(choice))
    cell = np.unique(row * len(labels) + choice, return_inverse=True)[1]
    agreeing, others = np.bincount(cell)[cell] - 1, np.bincount(row)[row] - 1
    agreement = (np.bincount(rater, agreeing) + 1) / (np.bincount(rater, others) + 2)
    backing = np.bincount(cell, agreement[rater])[cell].round(9)
    by_name = np.argsort(np.argsort(labels))[choice]
    best_last = np.lexsort((by_name, backing, agreeing, row))
    return labels[choice[best_last[np.cumsum(np.bincount(row)) - 1]]]


def _labels(values: list[Any], voted: NDArray[Any]) -> NDArray[Any]:
    """Return the values as an array. Whole numbers were floats only for the blanks."""
    given = [values[i] for i in voted]
    if all(isinstance(value, float) and value.is_integer() for value in given):
        given = list(map(int, given))
    if len({isinstance(value, str) for value in given}) > 1:
        raise ValueError(f"votes mixes text and numbers: {listed(given)}.")
    if -1 in given and 0 in given:
        warn("votes holds -1, which is read as a class. For no vote, use NaN or None.")
    labels = plain_labels(given)
    places = np.searchsorted(voted, np.arange(len(values)))
    return labels[places.clip(max=len(voted) - 1)]
