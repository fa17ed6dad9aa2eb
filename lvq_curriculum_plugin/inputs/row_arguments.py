"""Read the arguments that have an entry for every row, such as weights and groups."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array, check_consistent_length, check_scalar

from .containers import with_blanks_shown
from .labels import plain_labels


def read_argument(name: str, values: Any, n_rows: int) -> Any:
    """Return an argument in the form that ``RowData`` keeps."""
    if values is None:
        return None
    is_one_value = isinstance(values, Real) or getattr(values, "shape", None) == ()
    if is_one_value and name in _MAY_BE_ONE_VALUE:
        values = np.full(n_rows, values)
    if is_one_value or isinstance(values, str):
        check_lengths(range(n_rows), {name: values})
    return READERS[name](values, name)


def check_lengths(X: Any, arguments: dict[str, Any]) -> None:
    """Refuse an argument that does not have one entry a row."""
    for name, values in arguments.items():
        try:
            check_consistent_length(X, values)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} needs one entry a row of X. {error}") from error


def number_groups(groups: NDArray[Any] | None) -> tuple[Any, Any]:
    """Return a code for each row's group, and the groups in order of appearance."""
    if groups is None:
        return None, None
    codes, names = pd.factorize(groups)
    if len(names) < 2:
        raise ValueError(
            "groups puts all rows into one group, so no other is left to judge it by."
        )
    return codes, names


def seed_of(random_state: Any, default: int) -> int:
    """Return the one integer from which all of a run's random choices follow."""
    if random_state is None:
        return int(default) % 2**32
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    check_scalar(random_state, "random_state", Integral, min_val=0, max_val=2**32 - 1)
    return int(random_state)


def _numbers(values: Any, name: str) -> NDArray[np.float64]:
    """Return float64 values, which the loop's float32 can hold too."""
    values = with_blanks_shown(values)
    column = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    check_array(column, ensure_2d=False, dtype=np.float32, input_name=name)
    if column.ndim != 1:
        raise ValueError(f"{name} must have shape (n,), got {column.shape}.")
    return column


def _weights(values: Any, name: str) -> NDArray[np.float64]:
    weight = _numbers(values, name)
    if weight.min() < 0 or not weight.any():
        raise ValueError(
            f"{name} must not be negative, nor zero on all rows; it ranges from "
            f"{weight.min()} to {weight.max()}."
        )
    return weight


def _column(values: Any, name: str) -> NDArray[Any]:
    values = np.asarray(plain_labels(values, name))
    if values.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must have shape (n,), got {values.shape}.")
    return values.ravel()


def _mask_of_right_labels(values: Any, name: str) -> NDArray[np.bool_]:
    mask = _column(values, name)
    if mask.dtype.kind not in "biuf" or not np.isin(mask, (0, 1)).all():
        raise ValueError(
            f"{name} must be a boolean mask: True where a label is known to be right. "
            "Give true labels as checked."
        )
    return mask.astype(bool)


def _as_it_is(values: Any, name: str) -> Any:
    return values


READERS: dict[str, Callable[[Any, str], Any]] = {
    "sample_weight": _weights,
    "difficulty": _numbers,
    "groups": _column,
    "verified": _mask_of_right_labels,
    "teacher_features": _as_it_is,
}
"""How each argument is read. Its name is that of its field in ``RowData``."""

_MAY_BE_ONE_VALUE = "sample_weight", "verified"
