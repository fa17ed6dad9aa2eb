"""The hypotheses about the noise that are tried, and how much each is believed.

Noise and overlap can explain the same labels, so none is chosen. Each form of noise
(uniform, one-way, or between some pairs) is tried at a range of rates, and all are
averaged by their posterior weight. This is Bayesian model averaging.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import betaln

from ...common.progress import step_of
from .likelihood import Likelihood, NoiseHypothesis
from .optimisers import FittedHypothesis, fit_form, fit_link

IsHopeless = Callable[[NoiseHypothesis, float], bool]
"""Tells from a best fit and a log-prior that none of its special cases can count."""


class Form(NamedTuple):
    """A pattern of odds, and the log-prior of each rate at which it is tried."""

    hypothesis: NoiseHypothesis
    log_priors: NDArray[Any]


class Weighed(NamedTuple):
    """A hypothesis, its log-weight and log-likelihood, and the rate that it implies."""

    hypothesis: NoiseHypothesis
    log_weight: float
    value: float
    rate: float


def weigh_hypotheses(
    data: Likelihood, clean: NoiseHypothesis, skill: float
) -> list[Weighed]:
    """Try no noise and each form of noise, without the cluster penalty and with it.

    Args:
        data: The rows.
        clean: The best link for no noise and no mixing.
        skill: The log-likelihood that this gains over the class sizes.
    """
    effort = data.effort
    high_rates = np.arange(effort.low_rates[-1], effort.highest_rate, effort.rate_step)
    rates = np.append(effort.low_rates[:-1], high_rates)
    tried: list[Weighed] = []

    def is_hopeless(fitted: NoiseHypothesis, log_prior: float) -> bool:
        if not (effort.is_rough and tried):
            return False
        # Noise between pairs may yet be taken for overlap, so it sets no standard.
        best = max(one.log_weight for one in tried if not one.hypothesis.is_paired)
        log_prior += data.prior.cluster_lead * fitted.clustered
        return data.value(fitted)[0] + log_prior < best - effort.hopeless

    starts = [clean]
    if data.rows.cluster_penalty is not None:
        starts.append(clean._replace(clustered=True))
    for start in starts:
        for i, form in enumerate(_forms_of_noise(data, start, rates, is_hopeless)):
            step_of("fitting the noise")
            # No noise is a special case of each form, so it is tried only if one is.
            if i == 0:
                tried.append(without_noise(data, start, skill))
            tried += _at_each_rate(data, form, start, rates, skill)
    return tried


def without_noise(data: Likelihood, clean: NoiseHypothesis, skill: float) -> Weighed:
    """Weigh the hypothesis that every label is right."""
    if data.mixes:
        no_patterns = sparse.csr_array((0, data.n_classes**2))
        clean, _ = fit_form(data, clean, no_patterns, [])
    return _weighed(data, fit_link(data, clean), 0, skill)


def _at_each_rate(
    data: Likelihood,
    form: Form,
    clean: NoiseHypothesis,
    rates: NDArray[Any],
    skill: float,
) -> Iterator[Weighed]:
    """Try a form at rising rates, until they are hopeless.

    A rough fit starts at the rate that was fitted with the form, and goes both ways.
    """
    effort, prior, fitted = data.effort, data.prior, form.hypothesis
    # A rate is that of the class which has the most wrong labels.
    highest_odds = fitted.odds.sum(axis=1).max()
    direction = fitted.odds / highest_odds
    count = np.sum(direction.max() * rates / (1 - rates) <= prior.most_odds)
    first, link = 0, clean
    if effort.is_rough and data.mixes:
        below = np.searchsorted(rates / (1 - rates), highest_odds)
        first, link = min(int(below), count - 1), fitted
    # Low rates also decide whether pairs are believed, so more of them are needed.
    upwards = range(first, count), effort.hopeless
    downwards = range(first)[::-1], effort.hopeless + prior.overwhelming_lead
    best = -np.inf
    for indices, most_loss in upwards, downwards:
        start = fitted._replace(slopes=link.slopes, bias=link.bias)
        for i in indices:
            odds = direction * rates[i] / (1 - rates[i])
            found = fit_link(data, start._replace(odds=odds))
            yield _weighed(data, found, form.log_priors[i], skill)
            start, best = found.hypothesis, max(best, found.value)
            if found.value < best - most_loss:
                break


def _weighed(
    data: Likelihood, fitted: FittedHypothesis, log_prior: float, skill: float
) -> Weighed:
    """Add the belief that settles what the labels cannot.

    A teacher of proven skill is nearly always right on its surest rows, over all and
    within each class. So labels that contradict it there are noise, not overlap.
    """
    prior, (hypothesis, value, rows) = data.prior, fitted

    def doubt(chances: NDArray[Any], share: float, usual_error: float) -> float:
        rank = len(chances) - 1 - int(len(chances) * share * prior.surest_share)
        error = 1 - np.partition(chances, rank)[rank]
        return np.log1p((error / usual_error) ** 2)

    overall = doubt(rows.prior.max(axis=0), 1, prior.surest_error)
    shares = rows.posterior @ data.weight / data.total
    by_class = sum(
        doubt(chances, share, prior.class_error)
        for chances, share in zip(rows.prior, shares, strict=True)
    )
    penalty = prior.surest_weight * overall + prior.class_weight * by_class
    log_prior += prior.cluster_lead * hypothesis.clustered
    log_weight = value + log_prior - min(1, skill / prior.full_skill) * penalty
    wrong = 1 - rows.posterior[data.rows.y, np.arange(len(data.weight))]
    rate = (data.weight * ~data.rows.verified) @ wrong / data.total
    return Weighed(hypothesis, log_weight, value, rate)


def _forms_of_noise(
    data: Likelihood,
    clean: NoiseHypothesis,
    rates: NDArray[Any],
    is_hopeless: IsHopeless,
) -> Iterator[Form]:
    """Yield uniform noise, and noise that runs from some classes to certain others."""
    prior, size = data.prior, data.n_classes
    any_rate = np.log(np.gradient(rates) * rates / (rates + prior.negligible_rate))
    mostly_low = any_rate + np.log(
        prior.low_rate_weight * np.exp(-rates / prior.usual_rate)
        + prior.high_rate_weight
    )
    uniform = (1 - np.eye(size)) / (size - 1)
    if size == 2:
        yield Form(clean._replace(odds=uniform), mostly_low)
        one_way = np.array([[0, 1], [prior.back_flow, 0]])
        for odds in one_way, one_way.T:
            yield Form(
                clean._replace(odds=odds), any_rate + np.log(prior.one_way_weight)
            )
        return

    pattern = sparse.csr_array(uniform.reshape(1, -1))
    fitted, amounts = clean._replace(odds=uniform), np.array([data.effort.first_odds])
    if data.mixes:
        fitted, amounts = fit_form(data, clean, pattern, amounts)
    if not (data.mixes and is_hopeless(fitted, 0)):
        yield Form(fitted, mostly_low)
    if len(data.weight) < data.effort.rows_for_pairs * size:
        return
    found = _fit_pairs(data, clean, pattern, amounts[0], is_hopeless)
    if found:
        paired, which = found
        yield Form(paired, any_rate + np.log(prior.pairs_weight) + which)


def _fit_pairs(
    data: Likelihood,
    clean: NoiseHypothesis,
    uniform: sparse.csr_array,
    amount: float,
    is_hopeless: IsHopeless,
) -> tuple[NoiseHypothesis, float] | None:
    """Add to uniform noise the pairs of classes that prove their worth, if any do.

    Returns:
        The fit, and the log-prior of just those pairs.
    """
    size = data.n_classes

    def with_uniform(cells: NDArray[Any]) -> sparse.csr_array:
        lines = np.ones(len(cells)), (np.arange(len(cells)), cells)
        return sparse.vstack([uniform, sparse.csr_array(lines, (len(cells), size**2))])

    confusion = data.sum_by_label(data.value(clean)[1].prior)
    np.fill_diagonal(confusion, -1)
    commonest = np.argsort(-confusion)[:, : min(data.effort.candidates, size - 1)]
    cells = np.ravel(size * np.arange(size)[:, None] + commonest)
    first = np.append(amount / 2, np.full(len(cells), data.effort.first_odds / size))
    fitted, amounts = fit_form(data, clean, with_uniform(cells), first)
    if is_hopeless(fitted, 0):
        return None

    losses = _loss_without(data, fitted, cells, amounts[1:])
    chosen = losses > data.prior.pair_cost + np.log(size - 1) / 2
    # A beta-binomial prior on which pairs they are, and a unit for each value.
    count = int(chosen.sum())
    others = size * (size - 1) - count
    log_prior = betaln(count + 1, others + size) - betaln(1, size) - count
    if not count or is_hopeless(fitted, log_prior):
        return None
    first = np.append(amounts[0], amounts[1:][chosen])
    return fit_form(data, fitted, with_uniform(cells[chosen]), first)[0], log_prior


def _loss_without(
    data: Likelihood,
    hypothesis: NoiseHypothesis,
    cells: NDArray[Any],
    amounts: NDArray[Any],
) -> NDArray[Any]:
    """Return how far the log-likelihood falls if one cell loses its amount of odds."""
    found, matrix = data.value(hypothesis)[1], hypothesis.noise_matrix
    losses, tiny = np.zeros(len(cells)), np.finfo(np.float32).eps
    for i, (cell, amount) in enumerate(zip(cells, amounts, strict=True)):
        k, j = divmod(cell, data.n_classes)
        line = matrix[k].copy()
        line[j] = max(line[j] - amount * line[k], 0)
        change = (line / line.sum() - matrix[k])[data.rows.y] * ~data.rows.verified
        ratio = 1 + found.prior[k] * change / found.label_chance
        losses[i] = -data.weight @ np.log(np.maximum(ratio, tiny))
    return losses
