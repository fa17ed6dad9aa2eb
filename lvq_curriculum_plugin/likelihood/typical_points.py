"""Move the prototypes to the middle of their rows, and change no prediction.

Under one metric for all, some moves add the same to every distance of a row, but for a
constant of each prototype, which its offset takes up. A common shift is such a move.

Under one matrix Λ = ΩΩᵀ for all, a prototype w decides only through its offset and its
slopes wΛ. So the prototypes may lie elsewhere, if another Ω gives them the same slopes.
One exists if the products of the prototypes with the slopes form a symmetric, positive
definite matrix. Of all such places, this finds those nearest to the rows' middles.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..adapter import Objective, Params
from ..training.caching import compiled

_FEWEST_MEMBERS = 10
"""A prototype that wins fewer rows also takes those that it most nearly wins."""

_ROUNDS, _STIFFNESS = 100, 3.0
"""Of the alternating direction method of multipliers (ADMM)."""

_LEAST_SLOPE = 1e-5
"""A direction whose slopes are below this share of the largest counts as flat."""

_LEAST_SPREAD = 0.05
"""Prototypes stay so far apart along their slopes, or Λ would grow without limit."""

_ROOM_OF_A_CONSTANT = 1e-3


class ScaledRows(NamedTuple):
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
    objective: Objective, params: Params, further: NDArray[Any], sample: ScaledRows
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
    objective: Objective, params: Params, further: NDArray[Any], sample: ScaledRows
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


class _SameSlopes:
    """The places at which some prototypes can keep their slopes.

    Only the differences between prototypes count. The singular value decomposition of
    their slopes gives some mixes of the prototypes, each with a slope of one size in
    one direction. The same mixes of their places are called the spread.
    """

    def __init__(self, points: NDArray[Any], omega: NDArray[Any]) -> None:
        slopes = (points - points.mean(axis=0)) @ omega @ omega.T
        mixes, sizes, directions = np.linalg.svd(slopes, full_matrices=False)
        rank = np.count_nonzero(sizes > _LEAST_SLOPE * sizes[0])
        self._mixes, self._directions = mixes[:, :rank], directions[:rank]
        self._sizes, self._omega = sizes[:rank, None], omega

    def near(self, points: NDArray[Any]) -> NDArray[Any]:
        """Return such places near the given ones."""
        sizes, spread = self._sizes, self._mixes.T @ points
        along = spread @ self._directions.T
        # The symmetric Λ⁻¹ that best turns the slopes into that spread.
        inverse = (sizes * along + sizes.T * along.T) / (sizes**2 + sizes.T**2)
        scale = np.sqrt(sizes * sizes.T)
        values, vectors = np.linalg.eigh(inverse * scale)
        inverse = (vectors * np.maximum(values, _LEAST_SPREAD)) @ vectors.T / scale
        spread = spread + (sizes * inverse - along) @ self._directions
        return points.mean(axis=0) + self._mixes @ spread

    def omega_for(self, points: NDArray[Any]) -> NDArray[Any]:
        """Return their Ω. Λ changes only as much as a BFGS update would change it."""
        spread, slopes = self._mixes.T @ points, self._sizes * self._directions
        axes, _ = np.linalg.qr((spread @ self._omega).T)
        wanted = np.linalg.solve(np.linalg.cholesky(spread @ slopes.T), slopes).T
        return self._omega + (wanted - self._omega @ axes) @ axes.T


def most_typical(
    points: NDArray[Any],
    omega: NDArray[Any],
    middles: NDArray[Any],
    extremes: NDArray[Any],
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return new prototypes, and the Ω under which they have the same slopes.

    Args:
        points: The prototypes, which lie within the extremes.
        omega: Their Ω.
        middles: The middle of each one's rows.
        extremes: Each feature's least and largest value, which no prototype passes.
    """
    same = _SameSlopes(points, omega)
    inside, dual = middles, np.zeros(points.shape)
    for _ in range(_ROUNDS):
        moved = same.near(inside - dual)
        wanted = (middles + _STIFFNESS * (moved + dual)) / (1 + _STIFFNESS)
        inside = np.clip(wanted, *extremes)
        dual += moved - inside
    moved = _drawn_inside(moved, points, extremes)
    return moved, same.omega_for(moved)


def _drawn_inside(
    moved: NDArray[Any], points: NDArray[Any], extremes: NDArray[Any]
) -> NDArray[Any]:
    """Mix in a half-size copy of the old places, until none passes the extremes."""
    centre, width = extremes.mean(axis=0), np.ptp(extremes, axis=0)
    reach = np.where(width > 0, width / 2, _ROOM_OF_A_CONSTANT)
    furthest = max(1, np.max(np.abs(moved - centre) / reach))
    share = (furthest - 1) / (furthest - 1 / 2)
    return (1 - share) * moved + share * (centre + points) / 2
