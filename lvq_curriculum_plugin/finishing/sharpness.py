"""Probabilities as the softmax of a model's scores, at a fitted sharpness.

Each class has a sharpness for the rows that it wins, so the top class never changes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

_USUAL, _SPREAD, _CLASS_SPREAD = 1.5, 3.0, 1.0  # Of the logarithm of the sharpness.
_ALIKE_SPREAD = 5.0  # Over the root of the number of rows, so that it holds for any.
_BOUNDS, _CLASS_BOUNDS = (-4, 6), (-3, 3)
_OUTLYING, _LEAST_LOGIT = 10, -60


def logits(scores: Any, sharpness: Any) -> Any:
    """Scale NumPy or JAX scores of shape (n, K). A sharpness of 0 rules a class out."""
    xp = scores.__array_namespace__()
    wins = xp.argmax(scores, axis=1)[:, None] == xp.arange(len(sharpness))[None]
    own = xp.sum(xp.where(wins, sharpness[None], 0), axis=1, keepdims=True)
    gaps = scores - xp.max(scores, axis=1, keepdims=True)
    return xp.where(sharpness[None] > 0, own * gaps, -xp.inf)


def fit_sharpness(
    scores: NDArray[Any], mass: NDArray[Any], alike: bool = False
) -> NDArray[Any]:
    """Minimise the log-loss. ``mass[i, k]`` is how much row i counts for class k.

    ``alike`` holds the classes' sharpnesses together. Under class weights a few heavy
    rows could otherwise flatten that of a common class, and with it all low risks.
    """
    top, size = scores.argmax(axis=1), scores.shape[1]
    gaps = scores.max(axis=1, keepdims=True).astype(float) - scores
    if not gaps.any():
        return np.ones(size)
    leads = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    unit = np.median(leads[np.isfinite(leads)])
    # A typo must not set the sharpness for all other rows.
    gaps = np.minimum(gaps, _OUTLYING * np.quantile(gaps[gaps > 0], 0.9)) / unit
    mass = mass * len(mass) / (mass.sum() or 1)
    total, mean_gap = mass.sum(axis=1), np.sum(mass * gaps, axis=1)
    usual = np.append(_USUAL, np.zeros(size))
    spread = _ALIKE_SPREAD / len(mass) ** 0.5 if alike else _CLASS_SPREAD
    precision = np.append(_SPREAD, np.full(size, spread)) ** -2.0
    # In these units the curvature is about one, so that L-BFGS needs few steps.
    units = np.sqrt(precision + np.append(len(top), np.bincount(top, None, size)) / 4)

    def loss(scaled: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        point = scaled / units
        sharpness = np.exp(point[0] + point[1:])[top]
        odds = np.exp(np.maximum(-sharpness[:, None] * gaps, _LEAST_LOGIT))
        sums = odds.sum(axis=1)
        expected_gap = np.einsum("nk,nk->n", odds, gaps) / sums
        slopes = np.bincount(top, sharpness * (mean_gap - total * expected_gap), size)
        pull = precision * (point - usual)
        value = pull @ (point - usual) / 2 + sharpness @ mean_gap + total @ np.log(sums)
        return value, (np.append(slopes.sum(), slopes) + pull) / units

    bounds = units[:, None] * np.array([_BOUNDS] + [_CLASS_BOUNDS] * size)
    found = minimize(loss, units * usual, jac=True, method="L-BFGS-B", bounds=bounds)
    point = found.x / units
    return np.exp(point[0] + point[1:]) / unit
