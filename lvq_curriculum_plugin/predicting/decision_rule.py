"""From a row's risks to a decision, or to a person. It takes NumPy or JAX arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_LEAST_LOGIT = -80.0
"""Its exponential is still a normal float32, so that no logarithm is infinite."""


class DecisionRule(NamedTuple):
    """Each part that is None is not used.

    Attributes:
        costs: Shape (K, K), true classes down, for the risks as the model states them.
        least_odds: For each class, the log-odds from which it stays a possibility.
    """

    costs: NDArray[Any] | None = None
    least_odds: NDArray[Any] | None = None

    def cheapest(self, logits: Any) -> Any:
        """Return each row's class of the least expected cost."""
        assert self.costs is not None
        xp = logits.__array_namespace__()
        costs = xp.asarray(self.costs / self.costs.max(), logits.dtype)
        return xp.argmax(-(_odds_against_top(logits) @ costs), axis=1)

    def refers(self, logits: Any, predicted: Any) -> Any:
        """Tell where the possible classes are any but exactly the predicted one."""
        assert self.least_odds is not None
        xp = logits.__array_namespace__()
        is_possible = (
            log_odds(logits) >= xp.asarray(self.least_odds, logits.dtype)[None]
        )
        is_predicted = predicted[:, None] == xp.arange(logits.shape[1])[None]
        disagrees = xp.where(is_possible, ~is_predicted, is_predicted)
        return xp.sum(xp.where(disagrees, 1.0, 0.0), axis=1) > 0


def log_odds(logits: Any) -> Any:
    """Return log(p / (1 − p)) for each class, with all its digits even near p = 1."""
    xp, odds = logits.__array_namespace__(), _odds_against_top(logits)
    is_top = xp.argmax(logits, axis=1)[:, None] == xp.arange(logits.shape[1])[None]
    below_top = xp.sum(xp.where(is_top, 0, odds), axis=1, keepdims=True)
    return xp.log(odds) - xp.log(xp.where(is_top, below_top, 1 + below_top - odds))


def _odds_against_top(logits: Any) -> Any:
    xp = logits.__array_namespace__()
    gaps = logits - xp.max(logits, axis=1, keepdims=True)
    return xp.exp(xp.maximum(gaps, _LEAST_LOGIT))


def in_stated_risks(costs: NDArray[Any], class_factors: Any) -> NDArray[Any]:
    """Take ``class_weight`` out again, as it has raised the stated risks already."""
    if class_factors is None:
        return costs
    return costs / np.where(class_factors > 0, class_factors, np.inf)[:, None]
