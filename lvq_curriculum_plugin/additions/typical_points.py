"""Move the prototypes to the middle of their rows, and change no prediction.

Under one matrix Λ for all, a prototype w decides only through its slopes wΛ and its
offset. So the prototypes may lie elsewhere, if another positive definite Λ gives them
the same slopes. That holds just if the products of the prototypes with the slopes form
a symmetric, positive definite matrix. Of those places this finds the most typical.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_ROUNDS, _STIFFNESS = 100, 3.0
"""Of the alternating direction method of multipliers (ADMM)."""

_LEAST_SLOPE = 1e-5
"""A direction whose slopes are below this share of the largest counts as flat."""

_LEAST_SPREAD = 0.05
"""Prototypes stay so far apart along their slopes, or Λ would grow without limit."""

_ROOM_OF_A_CONSTANT = 1e-3


class _SameSlopes:
    """The places at which some prototypes can keep their slopes."""

    def __init__(self, points: NDArray[Any], matrix: NDArray[Any]) -> None:
        slopes = (points - points.mean(axis=0)) @ matrix
        mixes, sizes, directions = np.linalg.svd(slopes, full_matrices=False)
        rank = np.count_nonzero(sizes > _LEAST_SLOPE * sizes[0])
        self._mixes, self._directions = mixes[:, :rank], directions[:rank]
        self._sizes, self._matrix = sizes[:rank, None], matrix

    def near(self, points: NDArray[Any]) -> NDArray[Any]:
        """Return such places near the given ones."""
        sizes, spread = self._sizes, self._mixes.T @ points
        along = spread @ self._directions.T
        inverse = (sizes * along + sizes.T * along.T) / (sizes**2 + sizes.T**2)
        scale = np.sqrt(sizes * sizes.T)
        values, vectors = np.linalg.eigh(inverse * scale)
        inverse = (vectors * np.maximum(values, _LEAST_SPREAD)) @ vectors.T / scale
        spread = spread + (sizes * inverse - along) @ self._directions
        return points.mean(axis=0) + self._mixes @ spread

    def matrix_for(self, points: NDArray[Any]) -> NDArray[Any]:
        """Return their Λ: the old one, changed as little as a BFGS update does."""
        spread, slopes = self._mixes.T @ points, self._sizes * self._directions
        pulled = spread @ self._matrix
        lost = pulled.T @ np.linalg.lstsq(spread @ pulled.T, pulled)[0]
        gained = slopes.T @ np.linalg.solve(spread @ slopes.T, slopes)
        return self._matrix - lost + gained


def most_typical(
    points: NDArray[Any],
    matrix: NDArray[Any],
    middles: NDArray[Any],
    extremes: NDArray[Any],
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return new prototypes, and the Λ under which they have the same slopes.

    Args:
        points: The prototypes, which lie within the extremes.
        matrix: Their Λ.
        middles: The middle of each one's rows.
        extremes: Each feature's least and largest value, which no prototype passes.
    """
    same = _SameSlopes(points, matrix)
    inside, debt = middles, np.zeros(points.shape)
    for _ in range(_ROUNDS):
        moved = same.near(inside - debt)
        wanted = (middles + _STIFFNESS * (moved + debt)) / (1 + _STIFFNESS)
        inside = np.clip(wanted, *extremes)
        debt += moved - inside
    moved = _drawn_inside(moved, points, extremes)
    return moved, same.matrix_for(moved)


def _drawn_inside(
    moved: NDArray[Any], points: NDArray[Any], extremes: NDArray[Any]
) -> NDArray[Any]:
    """Mix in a half-size copy of the old places, until none passes the extremes."""
    centre, width = extremes.mean(axis=0), np.ptp(extremes, axis=0)
    reach = np.where(width > 0, width / 2, _ROOM_OF_A_CONSTANT)
    furthest = max(1, np.max(np.abs(moved - centre) / reach))
    share = (furthest - 1) / (furthest - 1 / 2)
    return (1 - share) * moved + share * (centre + points) / 2
