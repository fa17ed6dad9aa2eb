"""Check what a user says of each row besides its label: its group, and its trust."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length

from ..common.tables import plain_labels
from ..errors import warn


def check_indexes(arguments: dict[str, Any]) -> None:
    """Warn of pandas objects whose indexes disagree."""
    indexed = [(name, v.index) for name, v in arguments.items() if hasattr(v, "iloc")]
    for name, index in indexed[1:]:
        first, reference = indexed[0]
        if len(index) == len(reference) and not index.equals(reference):
            warn(
                f"The index of {name} differs from the index of {first}. Rows are "
                "matched by position, not by index."
            )


def check_lengths(X: Any, arguments: dict[str, Any]) -> None:
    """Refuse an argument that does not have one entry a row."""
    for name, values in arguments.items():
        try:
            check_consistent_length(X, values)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} needs one entry a row of X. {error}") from error


def one_a_row(values: Any, n_rows: int) -> Any:
    """Return a single weight, or ``verified=True``, as that value for each row."""
    is_one = isinstance(values, Real) or getattr(values, "shape", None) == ()
    return np.full(n_rows, values) if is_one else values


def check_groups(groups: Any) -> Any:
    """Return a number for each row's group, in order of first appearance."""
    if groups is None:
        return None
    values, codes = _flat(groups, "groups").tolist(), dict[Any, int]()
    found = np.array([codes.setdefault(value, len(codes)) for value in values])
    if len(codes) < 2:
        raise ValueError(
            "groups puts all rows into one group, so no other is left to judge it by."
        )
    return found


def check_verified(verified: Any) -> Any:
    """Return the mask of labels that are known to be right."""
    if verified is None:
        return None
    mask = _flat(verified, "verified")
    if mask.dtype.kind not in "biuf" or not np.isin(mask, (0, 1)).all():
        raise ValueError(
            "verified must be a boolean mask: True where a label is known to be right. "
            "Give true labels as checked."
        )
    return mask.astype(bool)


def _flat(values: Any, name: str) -> NDArray[Any]:
    values = np.asarray(plain_labels(values, name))
    if values.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must have shape (n,), got {values.shape}.")
    return values.ravel()
