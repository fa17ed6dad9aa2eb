"""Read ``costs``: what each kind of mistake costs."""

from collections import Counter
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.tables import encode, listed


def cost_matrix(costs: Any, classes: NDArray[Any]) -> NDArray[Any]:
    """Return the costs with the true classes down, and the predicted ones across."""
    if hasattr(costs, "iloc") and costs.ndim == 2:
        true = _positions(list(costs.index), classes, "The index of costs")
        predicted = _positions(list(costs.columns), classes, "The header of costs")
        matrix = np.zeros((len(classes), len(classes)))
        for (i, j), value in np.ndenumerate(costs.to_numpy(object)):
            what = f"taking {costs.index[i]!r} for {costs.columns[j]!r}"
            matrix[true[i], predicted[j]] = _checked(value, what)
    elif isinstance(costs, Mapping) or hasattr(costs, "iloc"):
        of_a_miss = np.zeros(len(classes))
        places = _positions(list(costs.keys()), classes, "costs")
        for place, (label, value) in zip(places, costs.items(), strict=True):
            of_a_miss[place] = _checked(value, f"missing {label!r}")
        matrix = of_a_miss[:, None] * (1 - np.eye(len(classes)))
    else:
        raise TypeError(
            "costs must be a dict from each class to the cost of missing one of its "
            "rows, or a pandas frame with true classes down and predicted ones across. "
            f"Got a {type(costs).__name__}."
        )
    if not np.ptp(matrix, axis=1).any():
        raise ValueError(
            "By these costs every decision costs the same, so none is best."
        )
    return matrix


def _positions(labels: list[Any], classes: NDArray[Any], name: str) -> NDArray[Any]:
    positions = encode(np.fromiter(labels, object), classes, name)
    if absent := np.delete(classes, positions).tolist():
        raise ValueError(f"{name} lacks the classes {listed(absent)}.")
    if repeated := [label for label, count in Counter(labels).items() if count > 1]:
        raise ValueError(f"{name} has the classes {listed(repeated)} more than once.")
    return positions


def _checked(value: Any, what: str) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise ValueError(
            f"The cost of {what} must be a finite number, 0 or more, got {value!r}."
        )
    return float(value)
