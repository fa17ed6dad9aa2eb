"""The user's rows and labels. A label's code is its position in ``classes_``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse


def encode(labels: Any, classes: NDArray[Any], name: str) -> NDArray[np.int32]:
    """Return the codes of some labels; ``name`` says where they came from."""
    codes = {label: code for code, label in enumerate(classes.tolist())}
    values = np.asarray(labels, object).ravel().tolist()
    if unknown := list(dict.fromkeys(v for v in values if v not in codes)):
        raise ValueError(
            f"{name} has the labels {unknown[:10]}, which are not among the training "
            f"classes {classes.tolist()}."
        )
    return np.array([codes[value] for value in values], np.int32)


def take(data: Any, rows: NDArray[Any]) -> Any:
    """Select rows by position from a table, a sparse matrix or a list."""
    if hasattr(data, "iloc"):
        return data.iloc[rows]
    return (data.tocsr() if issparse(data) else np.asarray(data))[rows]


def plain_labels(labels: Any) -> Any:
    """Unwrap pandas labels, whose nullable kinds scikit-learn would turn to floats."""
    return np.asarray(labels) if hasattr(labels, "iloc") else labels
