"""``monotonic_cst``: hold a column's effect on the risk to one direction.

With two classes of one prototype each, the log-odds are a sum of one curve a column.
In training, a piece of a curve that runs the wrong way is penalised, so that the other
columns can make up for it. At the end any such piece is made flat, and the matrix is
solved for the slopes that remain. So the direction holds for every row.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Params
from .tied import TiedObjective

_LEAST_LEAD = 0.01
"""The second prototype must lie so far beyond the first, along the slope."""

_TINY = 1e-6


def with_exact_directions(objective: TiedObjective, params: Params) -> Params:
    """Return parameters under which no effect runs against its direction."""
    directions, splines = objective.directions, objective.splines
    assert directions is not None
    weights, slopes, intercepts, _ = objective.stored_form(params)
    slope, intercept = slopes[1] - slopes[0], intercepts[1] - intercepts[0]
    is_straight = np.ones(len(directions), bool)
    params = dict(params)
    if splines is not None:
        is_straight[splines.features] = False
        signs = directions[splines.features]
        rises = (weights[1] - weights[0])[len(directions) :].reshape(len(signs), -1)
        # The whole effect of a held column goes into its first curve, which only rises.
        rises = np.maximum(signs[:, None] * rises, 0)
        held = splines.first_steepness_for(rises)
        steepness = params["steepness"].copy()
        steepness[signs != 0, 0] = held[signs != 0]
        params["steepness"] = steepness
        sizes = (
            np.einsum("mr,mrs,ms->m", rises, splines.covariances, rises).clip(0) ** 0.5
        )
        slope[splines.features[signs != 0]] = (signs * sizes)[signs != 0]
        slope[len(directions) + np.flatnonzero(signs)] = 0
    runs_against = is_straight & (directions * slope[: len(directions)] < 0)
    slope[np.flatnonzero(runs_against)] = 0
    return _with_log_odds(objective, params, slope, intercept)


def _with_log_odds(
    objective: TiedObjective, params: Params, slope: NDArray[Any], intercept: float
) -> Params:
    """Solve for the matrix and the offsets that give these log-odds.

    Λ = s sᵀ / (2 s·δ) turns the way δ from one prototype to the other into the slope s.
    """
    own = objective.model
    params = params | {
        "gains": np.ones_like(params["gains"]),
        "sharpness": np.float32(0),
    }
    points = np.asarray(own.points(objective.stored_params(params)), float)
    length = np.linalg.norm(slope) + _TINY
    lead = slope @ (points[1] - points[0]) / length
    if lead < _LEAST_LEAD:  # The directions leave the prototypes no room: part them.
        move = np.outer([-0.5, 0.5], (_LEAST_LEAD - lead) * slope / length)
        points, lead = points + move, _LEAST_LEAD
        params["shift"] = params["shift"] + move
        params["model"] = own.with_points(
            params["model"], own.points(params["model"]) + move
        )
    omega = np.outer(slope, slope) / (length * np.sqrt(2 * length * lead))
    squares = np.sum((points @ omega) ** 2, axis=1)
    return params | {
        "model": own.with_matrix(params["model"], omega),
        "offsets": squares + np.array([0, intercept]),
    }
