"""A model's ``class_weight`` as one factor a class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def class_factors(
    class_weight: Any, y: NDArray[Any], mass: Any, n_classes: int
) -> NDArray[Any]:
    """Return the factors by code. ``mass`` is how much each row counts so far."""
    if class_weight is None:
        return np.ones(n_classes)
    if isinstance(class_weight, dict):
        factors = np.array([class_weight.get(k, 1) for k in range(n_classes)], float)
    elif class_weight == "balanced":
        sizes = np.bincount(y, mass, n_classes)
        factors = sizes.sum() / n_classes / np.where(sizes > 0, sizes, np.inf)
    else:
        raise ValueError(
            f"class_weight must be 'balanced' or a dict, got {class_weight!r}."
        )
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.any()):
        raise ValueError(
            "class_weight must be finite, not negative and not all zero, got "
            f"{factors.tolist()}."
        )
    return factors
