"""Read the labels, in whichever container they come."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ..common.tables import is_missing, listed
from ..errors import warn
from .alignment import check_order
from .containers import refuse_lazy, with_blanks_shown

_WHOLE = int | np.integer | np.bool_


def read_labels(y: Any, X: Any) -> NDArray[Any]:
    """Return one label for each row of ``X``, and refuse what are no classes."""
    labels = column_or_1d(plain_labels(y), warn=True)
    check_consistent_length(X, labels)
    if not len(labels):
        raise ValueError("X has no rows: 0 samples were found.")
    check_classification_targets(labels)
    return labels


def read_pair(pair: Any, name: str) -> tuple[Any, NDArray[Any]]:
    """Return the table and the labels of ``(X, y)``, such as the validation data."""
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"{name} must be a pair (X, y).")
    X, y = pair
    try:
        refuse_lazy(X, "X")
        check_order({"X": X, "y": y})
        labels = column_or_1d(plain_labels(y))
        check_consistent_length(X, labels)
    except ValueError as error:
        raise ValueError(f"In {name}: {error}") from error
    return X, labels


def plain_labels(labels: Any, name: str = "y") -> Any:
    """Return labels as an array of their own kind, and refuse missing ones.

    scikit-learn would turn nullable integers to floats, and NumPy a NaN to "nan".
    """
    labels = with_blanks_shown(labels)
    if not (isinstance(labels, list | tuple) or hasattr(labels, "__array__")):
        return labels
    values = np.asarray(labels, None if hasattr(labels, "__array__") else object)
    if values.dtype.hasobject:
        if any(isinstance(value, list | set | np.ndarray) for value in values.flat):
            raise ValueError(
                f"{name} holds lists, as multi-label data does. Each row needs one "
                "label: fit a classifier for each tag."
            )
        gaps = np.vectorize(is_missing, [bool])(values)
    else:
        gaps = values != values
    if np.any(gaps):
        rows = np.unique(np.nonzero(np.atleast_1d(gaps))[0]).tolist()
        raise ValueError(
            f"{name} has missing values (None, NaN or NA) in {len(rows)} of its rows: "
            f"at the positions {listed(rows)}. Drop those rows, or fill them in."
        )
    if isinstance(labels, list | tuple):
        return np.asarray(labels)
    if values.dtype.hasobject and all(isinstance(v, _WHOLE) for v in values.flat):
        return np.array(values.tolist())
    return values


def check_two_classes(classes: NDArray[Any]) -> None:
    """Refuse rows from which nothing could be learned."""
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}, among the rows with any "
            "weight. There must be two classes or more; even a one-class model needs "
            "outliers."
        )


def warn_of_similar_labels(classes: NDArray[Any]) -> None:
    """Show the labels that differ only in case or spaces, or that stand for a blank."""
    spellings: dict[str, list[str]] = {}
    for label in classes.tolist():
        if isinstance(label, str):
            spellings.setdefault("".join(label.casefold().split()), []).append(label)
    if similar := [same for same in spellings.values() if len(same) > 1]:
        warn(
            f"Some labels differ only in case or spaces: {listed(similar)}. Each "
            "counts as a class of its own. If they mean the same, spell them alike."
        )
    if blank := spellings.get("", []) + spellings.get("?", []):
        warn(
            f"The labels {blank} count as classes. If they mean 'unknown', drop those "
            "rows."
        )
