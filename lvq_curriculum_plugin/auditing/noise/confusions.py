"""Tell noise between some pairs of many classes from classes that overlap.

Neighbouring grades, or a class for "all the rest", share rows in ways that the link
cannot follow. Noise between those pairs then fits better than no noise, although every
label is right. So where the classes overlap even once that noise is taken away, it is
believed only on overwhelming evidence.
"""

import numpy as np
from scipy.special import logsumexp

from .hypotheses import Weighed
from .likelihood import Likelihood


def without_mere_confusions(data: Likelihood, tried: list[Weighed]) -> list[Weighed]:
    """Drop the hypotheses of noise between pairs, if overlap may explain them."""
    is_paired = np.array([one.hypothesis.is_paired for one in tried])
    if data.n_classes == 2 or not is_paired.any():
        return tried
    prior, log_weights = data.prior, np.array([one.log_weight for one in tried])
    is_nearly_clean = np.array([one.rate < prior.negligible_rate for one in tried])
    lead = logsumexp(log_weights[is_paired])
    lead -= logsumexp(log_weights[is_nearly_clean & ~is_paired])
    best = tried[np.where(is_paired, log_weights, -np.inf).argmax()]
    top_chance = data.value(best.hypothesis)[1].prior.max(axis=0)
    lie_apart = data.weight @ top_chance >= prior.chance_if_apart * data.total
    if lie_apart or lead >= prior.overwhelming_lead:
        return tried
    return [tried[i] for i in np.flatnonzero(~is_paired)]
