"""A fitted scikit-learn scaler, as what it subtracts and what it divides by."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import preprocessing

_SCALERS = "StandardScaler", "RobustScaler", "MinMaxScaler", "MaxAbsScaler"


def is_plain_scaler(step: Any) -> bool:
    """Tell whether a step only shifts and stretches each column."""
    is_known = any(type(step) is getattr(preprocessing, name) for name in _SCALERS)
    return is_known and not getattr(step, "clip", False)


def steps_of(scaler: Any, n_features: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return what a scaler subtracts, and what it then divides by."""
    if not is_plain_scaler(scaler):
        raise TypeError(
            f"scaler must be a {', '.join(_SCALERS[:-1])} or {_SCALERS[-1]} that does "
            f"not clip, got {scaler!r}."
        )
    seen = getattr(scaler, "n_features_in_", 0)
    if seen != n_features:
        raise ValueError(f"scaler was fitted on {seen} columns, not on {n_features}.")
    zero, one = np.asarray(scaler.inverse_transform(np.outer([0, 1], [1.0] * seen)))
    return zero, one - zero
