"""Move all prototypes together into the middle of their rows.

Under one metric for all, a common shift adds the same to every distance of a row, but
for a constant of each prototype, which its offset takes up. So no prediction changes.
Training is blind to that shift, and leaves it wherever it happens to end.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Objective, Params
from ..training.caching import compiled


def recentred(
    objective: Objective,
    params: Params,
    codes: NDArray[Any],
    rows: tuple[NDArray[Any], NDArray[Any]],
    extremes: NDArray[Any],
    on_scales: Any,
) -> tuple[Params, NDArray[Any]]:
    """Return the parameters, and how much further each prototype has become.

    Args:
        objective: The model's own.
        params: Its parameters.
        codes: Each prototype's class.
        rows: Some training rows as the model sees them, and their labels.
        extremes: Each feature's least and largest value, which no prototype passes.
        on_scales: The positions of the features that have a learned scale.
    """
    (X, y), points = rows, np.asarray(objective.points(params))

    def distances(of: Params) -> NDArray[Any]:
        return np.asarray(compiled(_distances, objective, of, X, small=True), float)

    before = distances(params)
    own = np.where(codes[:, None] == y, before, np.inf).argmin(axis=0)
    least = np.minimum(extremes[0] - points.min(axis=0), 0)
    most = np.maximum(extremes[1] - points.max(axis=0), 0)
    gaps = X - points[own]
    shift = gaps.mean(axis=0)
    # A learned scale may bend the mean away from the middle, but not the median.
    shift[on_scales] = np.median(gaps[:, on_scales], axis=0)
    shift = np.clip(shift, least, most)
    moved = objective.with_points(params, points + shift)
    return moved, np.mean(distances(moved) - before, axis=1)


def _distances(objective: Objective, params: Params, X: Any) -> Any:
    return objective.prototype_distances(params, X)
