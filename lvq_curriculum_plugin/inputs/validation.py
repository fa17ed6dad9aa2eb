"""The two ways to give validation rows, and a check that they are like the others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.samples import subsample
from ..common.tables import listed, names_or_default
from ..errors import warn

_LEAST_ROWS = 5
_OTHER_SPREAD = 3
"""From so many rows on, a spread that differs by this factor is hardly chance."""

_MOSTLY = 0.75
"""Nor is it chance if this share of a column lies outside the training rows' range."""


def validation_pair(validation_data: Any, X_val: Any, y_val: Any) -> Any:
    """Return ``validation_data``, in whichever form it was given."""
    if X_val is None and y_val is None:
        return validation_data
    if validation_data is not None:
        raise ValueError("Give validation_data, or X_val and y_val, but not both.")
    if X_val is None or y_val is None:
        raise ValueError("X_val and y_val must be given together.")
    return X_val, y_val


def warn_of_other_units(X: NDArray[Any], X_val: NDArray[Any], names: Any) -> None:
    """Say so if the validation rows seem to have missed a pipeline's scaler."""
    if len(X_val) < _LEAST_ROWS:
        return
    ours, theirs = subsample(X).astype(float), subsample(X_val).astype(float)
    is_outside = (theirs < ours.min(axis=0)) | (theirs > ours.max(axis=0))
    shifted = is_outside.mean(axis=0) > _MOSTLY
    usual, spread = ours.std(axis=0), theirs.std(axis=0)
    both_vary = (usual > 0) & (spread > 0)
    stretched = both_vary & (
        np.maximum(usual, spread) > _OTHER_SPREAD * np.minimum(usual, spread)
    )
    # A few columns may be stretched by their outliers alone.
    odd = shifted | stretched & (stretched.sum() > both_vary.sum() / 2)
    if odd.any():
        columns = np.array(names_or_default(names, len(odd)))[odd].tolist()
        warn(
            f"The validation rows seem to be in other units than the training rows, in "
            f"the columns {listed(columns)}. A Pipeline scales them only if they are "
            "X_val, and it has transform_input=['X_val']. That needs "
            "sklearn.set_config(enable_metadata_routing=True), and "
            "set_fit_request(X_val=True, y_val=True) on the classifier."
        )
