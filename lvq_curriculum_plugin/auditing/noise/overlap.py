"""Drop the hypotheses of noise that classes which overlap would explain as well."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from .hypotheses import Weighed
from .likelihood import Likelihood

_WEIGHT_TO_TEST = 0.3
"""With less posterior weight, one-way noise changes too little to be tested."""


def without_refuted(data: Likelihood, tried: list[Weighed]) -> list[Weighed]:
    """Drop a minority's one-way noise if it is likely, and yet has left no plateau.

    If a class loses the share ρ of its labels, its label's share levels off at 1 − ρ
    among its most typical rows. A rare outcome whose risk never passes 1 − ρ fits the
    same hypothesis, as a larger class that was mostly missed. But missed labels leave a
    plateau that holds much of the class, while a risk rises up to the last few rows.
    """
    loser = int(data.sizes.argmin())
    is_minority = data.sizes[loser] < data.prior.minority_share * data.total
    if data.n_classes != 2 or not is_minority:
        return tried
    loss_odds = np.array([one.hypothesis.odds.sum(axis=1) for one in tried])
    is_one_way = loss_odds[:, loser] > loss_odds[:, 1 - loser]
    weights = softmax([one.log_weight for one in tried]) * is_one_way
    best = tried[weights.argmax()]
    if weights.sum() >= _WEIGHT_TO_TEST and _lacks_plateau(data, best, loser):
        return [tried[i] for i in np.flatnonzero(~is_one_way)]
    return tried


def _lacks_plateau(data: Likelihood, best: Weighed, loser: int) -> bool:
    """Tell whether the rows of a class have its label clearly too seldom.

    Its more typical half should have it as often as the hypothesis allows. And of all
    the rows that the hypothesis gives to the class, half should have its label.
    If not, the corrected classes predict the labels worse than the commonest class.
    """
    prior, found = data.prior, data.value(best.hypothesis)[1]
    chances, class_size = found.prior[loser], data.weight @ found.posterior[loser]
    order = np.argsort(-chances)
    rows_so_far = np.cumsum(data.weight[order])
    rank = np.searchsorted(rows_so_far, prior.plateau_share * class_size)
    is_typical = chances >= chances[order[rank]]
    ceiling = best.hypothesis.noise_matrix[loser, loser]
    shortfall = max(
        _shortfall(data, loser, is_typical, (1 - prior.plateau_slack) * ceiling),
        _shortfall(data, loser, found.prior.argmax(axis=0) == loser, 0.5),
    )
    share = data.sizes[loser] / data.total
    allowed = max(prior.least_deviations, prior.plateau_deviations * share)
    return bool(shortfall > allowed)


def _shortfall(
    data: Likelihood, label: int, rows: NDArray[np.bool_], expected: float
) -> float:
    """Return how many standard errors a label's share lies below what is expected."""
    weight = data.weight * rows
    missing = weight @ (expected - (data.rows.y == label))
    return float(missing / np.sqrt(max(weight.sum(), 1) * expected * (1 - expected)))


def without_mere_confusions(data: Likelihood, tried: list[Weighed]) -> list[Weighed]:
    """Drop the hypotheses of noise between pairs, if overlap may explain them.

    Neighbouring grades, or a class for "all the rest", share rows in ways that the link
    cannot follow. Noise between those pairs then fits better than none, although every
    label is right. So where the classes overlap even once that noise is taken away, it
    is believed only on overwhelming evidence.
    """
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
