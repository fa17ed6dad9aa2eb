"""Temperature scaling (Guo et al., 2017), with a temperature for each predicted class.

    p(k | x) = softmax(β[top class of x] · scores(x))[k]

β is the inverse temperature. One serves all the scores of a row, so the top class never
changes. If the risks are to follow the lead that ``explain`` splits, a class's score is
first turned into −log(1 + lead / usual lead).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

# A normal prior on log β: on what all classes share, and on each one's own part.
_USUAL = 1.5
_SPREAD = 3.0
_BOUNDS = -4, 6
_CLASS_SPREAD = 1.0
_CLASS_BOUNDS = -3, 3
_ALIKE_SPREAD = 5.0  # Over the root of the number of rows, so that it holds for any.

_OUTLYING = 10
_LEAST_LOGIT = -60


class Calibration(NamedTuple):
    """The way from a model's scores to its probabilities.

    Attributes:
        inverse_temperatures: One for each class. A 0 rules the class out.
        class_factors: The class weights under which the probabilities hold.
        usual_lead: If the risks follow the lead, the training rows' median lead.
    """

    inverse_temperatures: NDArray[Any]
    class_factors: NDArray[Any] | None = None
    usual_lead: float | None = None

    def logits(self, scores: Any) -> Any:
        """Scale NumPy or JAX scores of shape (n, K)."""
        xp = scores.__array_namespace__()
        beta = xp.asarray(self.inverse_temperatures)[None]
        wins = xp.argmax(scores, axis=1)[:, None] == xp.arange(scores.shape[1])[None]
        own = xp.sum(xp.where(wins, beta, 0), axis=1, keepdims=True)
        if self.usual_lead is not None:
            scores = -xp.log1p(leads_over_classes(scores) / self.usual_lead)
        gaps = scores - xp.max(scores, axis=1, keepdims=True)
        return xp.where(beta > 0, own * gaps, -xp.inf)


def leads_over_classes(scores: Any) -> Any:
    """Return the winner's lead over each class, from minus the distances' roots."""
    xp = scores.__array_namespace__()
    closeness = scores * xp.abs(scores)
    return xp.max(closeness, axis=1, keepdims=True) - closeness


def fit_calibration(
    scores: NDArray[Any], mass: NDArray[Any], alike: bool, by_lead: bool
) -> tuple[NDArray[Any], float | None]:
    """Return each class's β, and the usual lead if the risks are to follow the lead."""
    if not by_lead:
        return fit_inverse_temperatures(scores, mass, alike), None
    leads = leads_over_classes(scores.astype(float))
    over_rival = np.partition(leads, 1, axis=1)[:, 1]
    usual = float(np.median(over_rival)) or float(leads.max()) or 1.0
    return fit_inverse_temperatures(-np.log1p(leads / usual), mass, alike), usual


def fit_inverse_temperatures(
    scores: NDArray[Any], mass: NDArray[Any], alike: bool = False
) -> NDArray[Any]:
    """Minimise the log-loss. ``mass[i, k]`` is how much row i counts for class k.

    ``alike`` holds the classes' temperatures together. Under class weights a few heavy
    rows could otherwise flatten that of a common class, and with it all low risks.
    """
    top, size = scores.argmax(axis=1), scores.shape[1]
    gaps = scores.max(axis=1, keepdims=True).astype(float) - scores
    if not gaps.any():
        return np.ones(size)
    leads = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    unit = np.median(leads[np.isfinite(leads)])
    # A typo must not set the temperature for all other rows.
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
        beta = np.exp(point[0] + point[1:])[top]
        odds = np.exp(np.maximum(-beta[:, None] * gaps, _LEAST_LOGIT))
        sums = odds.sum(axis=1)
        expected_gap = np.einsum("nk,nk->n", odds, gaps) / sums
        slopes = np.bincount(top, beta * (mean_gap - total * expected_gap), size)
        pull = precision * (point - usual)
        value = pull @ (point - usual) / 2 + beta @ mean_gap + total @ np.log(sums)
        return value, (np.append(slopes.sum(), slopes) + pull) / units

    bounds = units[:, None] * np.array([_BOUNDS] + [_CLASS_BOUNDS] * size)
    found = minimize(loss, units * usual, jac=True, method="L-BFGS-B", bounds=bounds)
    point = found.x / units
    return np.exp(point[0] + point[1:]) / unit
