"""Move the trained prototypes into the middle of their rows.

Under one metric for all, some moves add the same to every distance of a row, but for a
constant of each prototype, which its offset takes up. So no prediction changes. A
common shift is such a move, and a full matrix allows many more (``typical_points``).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..adapter import Objective, Params
from ..training.caching import compiled
from .typical_points import most_typical

_FEWEST_MEMBERS = 10
"""A prototype that wins fewer rows also takes those that it most nearly wins."""


class Sample(NamedTuple):
    """Some training rows as the model sees them.

    Attributes:
        is_own: Shape (prototypes, rows): whether the two have the same class.
        extremes: Each feature's least and largest value, which no prototype passes.
        on_scales: The positions of the features that have a learned scale.
    """

    X: NDArray[Any]
    is_own: NDArray[np.bool_]
    extremes: NDArray[Any]
    on_scales: Any

    def middle(self, rows: NDArray[Any]) -> NDArray[Any]:
        """A learned scale may bend the mean off the middle, but not the median."""
        middle = rows.mean(axis=0)
        middle[self.on_scales] = np.median(rows[:, self.on_scales], axis=0)
        return middle


def shifted(
    objective: Objective, params: Params, further: NDArray[Any], sample: Sample
) -> tuple[Params, NDArray[Any]]:
    """Shift all prototypes alike. Return them, and what to add to their distances.

    Args:
        objective: The model's own.
        params: Its parameters.
        further: What the offsets add to each prototype's distances so far.
        sample: The rows to move to.
    """
    points = np.asarray(objective.points(params))

    def distances(of: Params) -> NDArray[Any]:
        found = compiled(_distances, objective, of, sample.X, small=True)
        return np.asarray(found, float)

    before = distances(params)
    own = np.where(sample.is_own, before, np.inf).argmin(axis=0)
    least = np.minimum(sample.extremes[0] - points.min(axis=0), 0)
    most = np.maximum(sample.extremes[1] - points.max(axis=0), 0)
    shift = np.clip(sample.middle(sample.X - points[own]), least, most)
    moved = objective.with_points(params, points + shift)
    return moved, further - np.mean(distances(moved) - before, axis=1)


def placed_one_by_one(
    objective: Objective, params: Params, further: NDArray[Any], sample: Sample
) -> tuple[Params, NDArray[Any]]:
    """As ``shifted``, but move each to its own rows, and change the matrix."""
    points = np.asarray(objective.points(params), float)
    omega = objective.matrix(params)
    constants = further + np.sum((points @ omega) ** 2, axis=1)
    distances = constants[:, None] - 2 * points @ omega @ omega.T @ sample.X.T
    members = _members(np.where(sample.is_own, distances, np.inf))
    middles = np.array([sample.middle(sample.X[rows]) for rows in members])
    points, omega = most_typical(points, omega, middles, sample.extremes)
    moved = objective.with_points(params, points.astype(np.float32))
    further = constants - np.sum((points @ omega) ** 2, axis=1)
    return objective.with_matrix(moved, omega), further


def _members(distances: NDArray[Any]) -> NDArray[np.bool_]:
    """Return each prototype's rows. The rows of other classes are infinitely far."""
    behind = distances - distances.min(axis=0)
    allowed = np.sort(behind, axis=1)[:, :_FEWEST_MEMBERS][:, -1:]
    return (behind <= allowed) & np.isfinite(behind)


def _distances(objective: Objective, params: Params, X: Any) -> Any:
    return objective.prototype_distances(params, X)
