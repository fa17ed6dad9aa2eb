"""Read what people have said of the rows: an expert's checks, and raters' votes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.matching import positions_in
from ..common.tables import column_names, listed, plain_labels
from ..errors import warn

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

    def take(self, rows: Any) -> "Answers":
        """Return the answers for some rows."""
        return self._replace(codes=self.codes[rows])


def read_answers(given: Any, index: Any, n_rows: int, name: str) -> Answers | None:
    """Line labels up with the table's rows. A blank is no answer."""
    import pandas as pd

    if given is None or isinstance(given, Answers):
        return given
    given = pd.Series(given, dtype=object) if isinstance(given, Mapping) else given
    cells = _cells(given)
    if cells.ndim not in (1, 2):
        raise ValueError(f"{name} must hold labels by row, got shape {cells.shape}.")
    cells = cells[:, None] if cells.ndim == 1 else cells
    try:
        codes, values = pd.factorize(cells.ravel())
    except TypeError as error:
        raise TypeError(f"{name} must hold one label in each cell: {error}.") from None
    is_blank = [isinstance(value, str) and not value.strip() for value in values]
    codes[np.array([*is_blank, True])[codes]] = NOT_GIVEN
    codes = codes.reshape(cells.shape)

    positions = positions_in(index, n_rows, given, name)
    answered = np.any(codes != NOT_GIVEN, axis=1)
    if np.any(unknown := answered & (positions < 0)):
        raise ValueError(
            f"{name} has the IDs {listed(given.index[unknown].tolist())}, which are "
            "not in the table's index. To fit on a part of a table, as "
            f"cross-validation does, give one entry a row: {name}.reindex(X.index)."
        )
    lined_up = np.full((n_rows, codes.shape[1]), NOT_GIVEN, np.int32)
    lined_up[positions[answered]] = codes[answered]
    if np.any(differs := answered & np.any(lined_up[positions] != codes, axis=1)):
        raise ValueError(
            f"{name} has different answers for the same IDs: "
            f"{listed(given.index[differs].unique().tolist())}."
        )
    names = (
        given.columns.tolist() if hasattr(given, "iloc") and given.ndim == 2 else None
    )
    names = names or (
        column_names(given, 0)
        if hasattr(given, "columns")
        else [*range(codes.shape[1])]
    )
    return Answers(lined_up, values.tolist(), names)


def _cells(given: Any) -> NDArray[Any]:
    if hasattr(given, "iloc"):
        return given.to_numpy(object)
    if hasattr(given, "to_pylist") and not hasattr(given, "columns"):
        return np.array(given.to_pylist(), object)  # NumPy would fill Arrow's nulls.
    cells = np.array(given, object)
    cells[np.ma.getmask(given)] = None
    return cells


def checked_classes(
    checked: Answers | None, classes: NDArray[Any], y: NDArray[Any], verified: Any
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
    if verified is not None and (rows := np.flatnonzero(corrected & verified).tolist()):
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


def labels_or_majority(y: Any, votes: Answers | None) -> Any:
    """Return ``y``; or without it, the label that most raters gave each row.

    A tie goes to the label whose raters agree more often with the others.
    """
    if y is not None or votes is None:
        return y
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
    return labels[
        np.searchsorted(voted, np.arange(len(values))).clip(max=len(voted) - 1)
    ]
