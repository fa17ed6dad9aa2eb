"""Temperature scaling (Guo et al., 2017) of a teacher's out-of-fold probabilities.

    log q(k | x) = log π(k) + β · (log p(k | x) − log π(k)) + a constant of x

Here π has the classes' shares, and β is the inverse temperature. All of it is worked
out where the classes are as common as their weights make them. That matters for a rare
class: a chance of 0.4% where it should be 0.01% costs a teacher next to nothing, but a
class weight of 30 turns it into a floor of 11% under every risk.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

_BOUNDS = 0.3, 2.0
_PULL_TO_ONE = 10.0
_TINY = 1e-7


def best_inverse_temperature(
    scores: NDArray[Any],
    mass: NDArray[Any],
    bounds: tuple[float, float],
    log_prior: ArrayLike = 0,
    pull_to_one: float = 0,
) -> float:
    """Return the β at which softmax(log_prior + β · scores) has the least log-loss.

    ``mass[i, k]`` is how much row i counts for class k. ``pull_to_one`` is the weight
    of a penalty (β − 1)².
    """

    def loss(beta: float) -> float:
        logs = log_softmax(log_prior + beta * scores, axis=1)
        return pull_to_one * (beta - 1) ** 2 - np.sum(mass * logs)

    return minimize_scalar(loss, bounds=bounds).x


def reweighted(probabilities: NDArray[Any], factors: NDArray[Any]) -> NDArray[Any]:
    """Return the probabilities where each class is so many times as common."""
    odds = (probabilities + _TINY) * np.maximum(factors, _TINY)
    return odds / odds.sum(axis=-1, keepdims=True)


def tempered(
    probabilities: Sequence[NDArray[Any]], mass: NDArray[Any], factors: NDArray[Any]
) -> list[NDArray[Any]]:
    """Return some arrays of probabilities, at the temperature that suits the first.

    Args:
        probabilities: Each has a column for each class. The first is out of fold.
        mass: How much each of its rows counts for each class, with all weights.
        factors: The weights of the classes, which the probabilities leave out.
    """
    mass = mass * len(mass) / mass.sum()
    log_shares = np.log(mass.mean(axis=0) + _TINY)
    evidence = [np.log(reweighted(p, factors)) - log_shares for p in probabilities]

    best = best_inverse_temperature(
        evidence[0], mass, _BOUNDS, log_prior=log_shares, pull_to_one=_PULL_TO_ONE
    )
    unweighted = log_shares - np.log(np.maximum(factors, _TINY))
    return [softmax(unweighted + best * part, axis=1) for part in evidence]
