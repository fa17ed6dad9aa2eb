"""Tell one-way noise between two classes from a class that overlaps the other.

If a class loses the share ρ of its labels, its label's share levels off at 1 − ρ among
its most typical rows. But a rare outcome whose risk never passes 1 − ρ fits the same
hypothesis, as a larger class that was mostly missed. The difference is the plateau.
Missed labels leave one that holds much of the class, while a risk goes on rising up to
the last few rows. So the hypothesis is dropped if the labels show that there is none.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from .hypotheses import Weighed
from .likelihood import Likelihood

_WEIGHT_TO_TEST = 0.3
"""With less posterior weight, one-way noise changes too little to be tested."""


def without_refuted(data: Likelihood, tried: list[Weighed]) -> list[Weighed]:
    """Drop a minority's one-way noise if it is likely, and yet has left no plateau."""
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
