"""Write a head's parameters into the toolkit's model, which then predicts alone."""

from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike, NDArray

from ..adapter import Objective, Params, Summary
from ..training.caching import compiled
from ..training.plan import Plan
from .cases import FEWEST_OWN_ROWS, ClassRows, raises_to_own
from .fitted_model import FittedModel
from .loss import HeadObjective
from .monotonic import with_exact_directions
from .tied import TiedObjective

_OFFSET_WEIGHT = 0.01
"""The offsets' entry in Ω. It is small, so as not to show among Λ's eigenvalues."""

_MOST_RAISE = 2.0
"""No offset rises by more log-odds to give its prototype rows. That would do harm."""

_FLAT = 1e-6
"""A direction in which the prototypes differ by this share of the most is not used."""


def store(
    plan: Plan, params: Params, summary: Summary, is_final: bool = False
) -> FittedModel:
    """Write parameters into the plan's model, and return it with any head's part."""
    adapter, objective = plan.adapter, plan.objective
    if not isinstance(objective, HeadObjective):
        adapter.finish(params, summary)
        return FittedModel(adapter.model)
    params = objective.unpadded(jax.device_get(params))
    if isinstance(objective, TiedObjective) and objective.directions is not None:
        params = with_exact_directions(objective, params)
    model, scales, beta, cases = objective.stored_params(params), None, None, None
    if objective.splines is not None:
        scales = objective.splines.fixed(params["steepness"], plan.X.shape[1])
    if "offsets" in params:
        model, beta = _with_offsets(plan, objective, params, is_final)
    elif "sharpness" in params:
        beta = float(np.exp(params["sharpness"]))
    if isinstance(objective, TiedObjective):
        cases = params["cases"]
        if params["step"] < params["tied_at"]:  # The fit has paused before the tie.
            rows, codes = ClassRows.of(plan), adapter.prototype_codes()
            scores = _scores(objective, params, objective.on_scales(params, rows.X))
            members = rows.members(rows.owners(scores, codes), codes)
            cases = rows.typical_cases(members, objective.layout)
    adapter.finish(model, summary)
    return FittedModel(adapter.model, scales, "offsets" in params, beta, cases)


def _with_offsets(
    plan: Plan, objective: HeadObjective, params: Params, is_final: bool
) -> tuple[Params, float]:
    """Return the model's parameters with the offsets in them, and its β.

    At the end of a run, a prototype that has lost its rows is given a few.
    """
    own, codes = objective.model, plan.adapter.prototype_codes()
    model, offsets = objective.stored_params(params), params["offsets"]
    beta, rows = float(np.exp(params["sharpness"])), ClassRows.of(plan)
    scaled = objective.on_scales(params, rows.X)
    if np.bincount(codes).max() > 1 and is_final:
        scores = _scores(objective, params, scaled)
        fewest = np.minimum(FEWEST_OWN_ROWS, np.bincount(rows.y) // np.bincount(codes))
        raises = raises_to_own(scores, rows.y, codes, fewest[codes])
        offsets = offsets + np.where(raises < _MOST_RAISE, raises, 0)

    if isinstance(objective, TiedObjective):
        omega = _least_matrix(own.matrix(model), own.points(model))
        trace = float(np.sum(omega**2)) or 1.0
        model, beta = own.with_matrix(model, omega / trace**0.5), beta * trace
    further = -offsets / beta
    if objective.extremes is not None and plan.settings.shares_metric:
        extremes = objective.on_scales(params, objective.extremes)
        is_own = codes[:, None] == rows.y
        model, further = _shifted(own, model, further, scaled, is_own, extremes)
    model, factor = plan.adapter.with_offsets(model, further - further.min())
    if isinstance(objective, TiedObjective):
        omega, points = np.array(own.matrix(model)), np.array(own.points(model))
        omega[-1, -1] *= _OFFSET_WEIGHT
        points[:, -1] /= _OFFSET_WEIGHT
        model = own.with_points(own.with_matrix(model, omega), points)
    return model, beta / factor


def _scores(objective: HeadObjective, params: Params, scaled: Any) -> NDArray[Any]:
    """Return the prototypes' scores, shape (rows, prototypes)."""
    if isinstance(objective, TiedObjective):
        form = objective.stored_form(params)
        return scaled @ form.slopes.T + form.intercepts
    distances = _distances(objective.model, objective.stored_params(params), scaled)
    return params["offsets"] - np.exp(params["sharpness"]) * distances.T


def _least_matrix(omega: ArrayLike, points: ArrayLike) -> NDArray[Any]:
    """Return the symmetric Ω that decides alike, and keeps only what the decisions use.

    With W the prototypes less their mean, its Λ is Λ Wᵀ (W Λ Wᵀ)⁺ W Λ. The rest of the
    trained Λ adds the same to every distance of a row, and is an accident of its start.
    """
    omega, points = np.asarray(omega, float), np.asarray(points, float)
    spread = (points - points.mean(axis=0)) @ omega
    _, sizes, directions = np.linalg.svd(spread, full_matrices=False)
    used = omega @ directions[sizes > _FLAT * sizes[0]].T
    axes, lengths, _ = np.linalg.svd(used, full_matrices=False)
    return (axes * lengths) @ axes.T


def _shifted(
    objective: Objective,
    params: Params,
    further: NDArray[Any],
    X: NDArray[Any],
    is_own: NDArray[np.bool_],
    extremes: NDArray[Any],
) -> tuple[Params, NDArray[Any]]:
    """Shift all prototypes alike into the middle of their rows, within the extremes.

    Under one metric for all, that adds the same to every distance of a row, but for a
    constant of each prototype. ``further``, which the offsets add, takes that up.
    """
    points, before = (
        np.asarray(objective.points(params)),
        _distances(objective, params, X),
    )
    own = np.where(is_own, before, np.inf).argmin(axis=0)
    least = np.minimum(extremes[0] - points.min(axis=0), 0)
    most = np.maximum(extremes[1] - points.max(axis=0), 0)
    shift = np.clip(np.mean(X - points[own], axis=0), least, most)
    moved = objective.with_points(params, points + shift)
    return moved, further - np.mean(_distances(objective, moved, X) - before, axis=1)


def _distances(objective: Objective, params: Params, X: Any) -> NDArray[np.float64]:
    return np.asarray(compiled(_traced, objective, params, X, small=True), float)


def _traced(objective: Objective, params: Params, X: Array) -> Array:
    return objective.prototype_distances(params, X)
