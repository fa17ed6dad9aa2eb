"""The range for the share of wrong labels, once some rows are checked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, expit, logit

from ..posterior import Posterior
from ..regression import Design

_DEVIATIONS, _UPPER = 1.645, 0.95
"""The range is a 90% interval."""

_MOST_UNSEEN = 0.5
"""Where nothing was checked, up to this share of the labels may be wrong unseen."""

_LEAST_CHANCE = 1e-3


def rate_spread(
    checked: Design, weights: Any, others: Design, y: NDArray[Any]
) -> float:
    """Return the deviation of the log-odds that an unchecked label is wrong."""
    if not len(y):
        return 0.0
    chances = others.chances(weights)
    is_label = y[:, None] == np.arange(chances.shape[1])
    right = chances[is_label][:, None]
    gradient = others.gradient(right * (chances - is_label)) / len(y)
    by_log_odds = max(right.mean() * (1 - right.mean()), np.finfo(float).tiny)
    return checked.variance(weights, gradient / by_log_odds) ** 0.5


def rate_range(
    posterior: Posterior, disputed: Any, known: Any, spread: float
) -> tuple[float, float]:
    """Return the range for the share of all labels that is wrong.

    Args:
        posterior: That with the checks.
        disputed: The rows that were disputed without them.
        known: The rows that are checked or verified.
        spread: What ``rate_spread`` returned.
    """
    chances, proven = posterior.probability[~known], posterior.probability[known].sum()
    if not len(chances):
        return (float(proven / len(known)),) * 2

    # Even with the chances known, it is luck how many labels are wrong.
    rate = np.clip(chances.mean(), _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    witnesses = posterior.witnesses * np.mean(~known)
    luck = np.mean(chances * (1 - chances)) / witnesses / (rate * (1 - rate)) ** 2
    reach = _DEVIATIONS * np.sqrt(spread**2 + luck)
    low, high = expit(logit(rate) + np.array([-reach, reach]))

    # However sure the regression is, a few checks may all have missed the exceptions.
    fewest = most = 0.0
    for kind in disputed, ~disputed:
        n_checks = np.sum(kind & posterior.checked)
        unseen = betaincinv(0.5, n_checks + 0.5, _UPPER)  # Jeffreys's bound on none.
        of_kind = posterior.probability[kind & ~known]
        fewest += of_kind.sum() * (1 - unseen)
        most += of_kind.sum() + min(unseen, _MOST_UNSEEN) * np.sum(1 - of_kind)
    low = min(low, fewest / len(chances)) if proven else 0.0
    high = max(high, most / len(chances))
    return (
        float((proven + low * len(chances)) / len(known)),
        float((proven + high * len(chances)) / len(known)),
    )
