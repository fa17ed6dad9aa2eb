"""The stories of the noise that are weighed, and how much each is believed beforehand.

Noise and overlap can explain the same labels, so no story is chosen. Each form of
noise is tried at a range of rates, and all are averaged by their posterior weight.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import betaln

from .likelihood import MOST_ODDS, Likelihood, NoiseHypothesis, RowPosterior

_RATES = np.r_[0.002, 0.005, 0.01, 0.02, 0.035, np.arange(0.05, 0.8, 0.025)]
# Against a weight of 1 for no noise. A rate near zero is hardly a story of its own.
_ANY_RATE = np.gradient(_RATES) * _RATES / (_RATES + 0.02)
_MOSTLY_LOW_RATE = _ANY_RATE * (100 * np.exp(-_RATES / 0.07) + 0.3)
_TWO_CLASSES = ((1, 0), 0.14), ((0, 1), 0.14), ((1, 0.3), 0.06), ((0.3, 1), 0.06)
_SPARSITY, _HOPELESS = 3.0, 10
_FULL_SKILL, _FOR_CLUSTERS = np.array([25, 150]), 5.0


class Weighed(NamedTuple):
    """A story, its log-weight, and the share of wrong labels that it implies.

    ``open_minded`` is the log-weight for one who asks far more proof of the teacher
    before taking its errors for noise.
    """

    story: NoiseHypothesis
    log_weight: float
    rate: float
    open_minded: float


def weigh_stories(
    data: Likelihood, clean: NoiseHypothesis, skill: float
) -> Iterator[Weighed]:
    """Yield the story of no noise, and then those of each form.

    Args:
        data: The rows.
        clean: The best link for no noise and no mixing.
        skill: The log-likelihood that this gains over the class sizes.
    """
    yield from _stories(data, clean, skill, 0)
    if data.has_clusters:
        yield from _stories(data, clean._replace(clustered=True), skill, _FOR_CLUSTERS)


def _stories(
    data: Likelihood, clean: NoiseHypothesis, skill: float, bonus: float
) -> Iterator[Weighed]:
    size, fitted = data.n_classes, clean
    if size > 2:
        fitted = data.fit_all(clean, sparse.csr_array((0, size**2)), [])[0]
    yield _weighed(data, skill, bonus, *data.fit_link(fitted))
    for story, prior in _forms(data, clean):
        direction = story.odds / story.odds.sum(axis=1).max()
        story, best = story._replace(link=clean.link), -np.inf
        for odds, belief in zip(_RATES / (1 - _RATES), prior, strict=True):
            if odds * direction.max() > MOST_ODDS:
                break
            story, value, account = data.fit_link(story._replace(odds=odds * direction))
            yield _weighed(data, skill, bonus + belief, story, value, account)
            if value < (best := max(best, value)) - _HOPELESS:
                break


def _forms(
    data: Likelihood, clean: NoiseHypothesis
) -> Iterator[tuple[NoiseHypothesis, NDArray[Any]]]:
    """Yield a story of each form, with the log-prior of each rate."""
    size = data.n_classes
    even = 1 - np.eye(size)
    if size == 2:
        yield clean._replace(odds=even), np.log(_MOSTLY_LOW_RATE)
        for ways, belief in _TWO_CLASSES:
            one_way = even * np.array(ways)[:, None]
            yield clean._replace(odds=one_way), np.log(belief * _ANY_RATE)
        return
    # A wrong label is any other alike, or else as common as its class is.
    patterns = [even] + [even * data.sizes] * int(
        data.sizes.max() > 2 * data.sizes.min()
    )
    fits = []
    for pattern in patterns:
        row = sparse.csr_array(pattern.reshape(1, -1) / pattern.sum(axis=1).max())
        story, (amount,) = data.fit_all(clean, row, [0.05])
        fits.append((data.of(story)[0], story, row, amount))
        yield story, np.log(_MOSTLY_LOW_RATE / len(patterns))
    yield from _pairs(data, *max(fits, key=lambda fit: fit[0])[1:])


def _pairs(
    data: Likelihood, story: NoiseHypothesis, base: Any, amount: float
) -> Iterator[Any]:
    """Yield the form in which a few classes are often taken for one other class.

    All cells are fitted under a cost that favours zeros, and those that prove
    their worth are fitted again without it.
    """
    size = data.n_classes
    cells = np.flatnonzero(1 - np.eye(size))

    def with_base(cells: NDArray[Any]) -> Any:
        return sparse.vstack([base, sparse.eye_array(size**2, format="csr")[cells]])

    first = np.r_[amount / 2, np.full(len(cells), 0.05 / size)]
    cost = np.r_[0, np.full(len(cells), _SPARSITY)]
    story = story._replace(mixing=0 * story.mixing)
    story, amounts = data.fit_all(story, with_base(cells), first, cost)
    extra = np.bincount(cells, amounts[1:], size**2).reshape(size, size)
    chosen = np.flatnonzero(data.loss_without(story, extra) > 2 + np.log(size - 1) / 2)
    if count := len(chosen):
        first = np.r_[amounts[0], extra.flat[chosen]]
        story, _ = data.fit_all(story, with_base(chosen), first)
        # A beta-binomial prior on which cells are chosen, and one unit for each value.
        which = betaln(count + 1, len(cells) - count + size) - betaln(1, size)
        yield story, np.log(0.4 * _ANY_RATE) + which - count


def _weighed(
    data: Likelihood,
    skill: float,
    belief: float,
    story: NoiseHypothesis,
    value: float,
    account: RowPosterior,
) -> Weighed:
    """Add two beliefs that the labels alone cannot settle.

    A class is seldom much smaller than its labels say. And a teacher of proven skill
    is nearly always right on its surest tenth of the rows, and of each large class:
    so labels that contradict it there are noise, not overlap.
    """
    sizes = account.posterior @ data.weight + 1e-9
    shrunk = np.sum(np.minimum(np.log(sizes / data.sizes), 0) ** 2) / 4.5

    def doubt(sureness: NDArray[Any], share: float, usual: float) -> float:
        rank = len(sureness) - 1 - int(len(sureness) * share / 10)
        return np.log1p(((1 - np.partition(sureness, rank)[rank]) / usual) ** 2)

    unsure = 1.5 * doubt(account.prior.max(axis=0), 1, 0.02) + sum(
        doubt(account.prior[k], sizes[k] / data.total, 0.1)
        for k in np.flatnonzero(sizes > 40)
    )
    wrong = 1 - account.posterior[data.y, np.arange(len(data.y))]
    rate = (data.weight * ~data.verified) @ wrong / data.total
    logs = value + belief - shrunk - np.minimum(1, skill / _FULL_SKILL) * unsure
    return Weighed(story, logs[0], rate, logs[1])
