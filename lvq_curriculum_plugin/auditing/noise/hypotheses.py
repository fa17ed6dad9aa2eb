"""The hypotheses about the noise that are tried, and how much each is believed.

Noise and overlap can explain the same labels, so none is chosen. Each form of noise is
tried at a range of rates, and all are averaged by their posterior weight.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import betaln

from ...common.progress import step_of
from .likelihood import Likelihood, NoiseHypothesis
from .optimisers import Fitted, fit_form, fit_link


class Weighed(NamedTuple):
    """A hypothesis, its log-weight and log-likelihood, and the rate that it implies."""

    hypothesis: NoiseHypothesis
    log_weight: float
    value: float
    rate: float


class _Form(NamedTuple):
    """A pattern of odds, and the log-prior of each rate at which it is tried."""

    hypothesis: NoiseHypothesis
    log_priors: NDArray[Any]


def weigh_hypotheses(
    data: Likelihood, clean: NoiseHypothesis, skill: float
) -> Iterator[Weighed]:
    """Yield no noise and each form of noise, without the cluster penalty and with it.

    Args:
        data: The rows.
        clean: The best link for no noise and no mixing.
        skill: The log-likelihood that this gains over the class sizes.
    """
    plain = list(_family(data, clean, skill, -np.inf))
    yield from plain
    if data.rows.cluster_penalty is None:
        return
    # Noise between pairs may yet be taken for overlap, so it sets no standard.
    best = max(one.log_weight for one in plain if not one.hypothesis.is_paired)
    to_beat = best - data.prior.cluster_lead - data.effort.hopeless
    least_value = to_beat if data.effort.is_rough else -np.inf
    yield from _family(data, clean._replace(clustered=True), skill, least_value)


def _family(
    data: Likelihood, clean: NoiseHypothesis, skill: float, least_value: float
) -> Iterator[Weighed]:
    """Leave out the forms that cannot reach the log-likelihood ``least_value``."""
    effort, no_noise = data.effort, clean
    high_rates = np.arange(effort.low_rates[-1], effort.highest_rate, effort.rate_step)
    rates = np.append(effort.low_rates[:-1], high_rates)
    forms = list(_forms(data, clean, rates, least_value))
    if not forms:  # No noise is a case of each form, so it can do no better.
        return
    if data.mixes:
        no_patterns = sparse.csr_array((0, data.n_classes**2))
        no_noise, _ = fit_form(data, clean, no_patterns, [])
    yield _weighed(data, fit_link(data, no_noise), 0, skill)
    for form in forms:
        step_of("fitting the noise")
        yield from _at_each_rate(data, form, clean, rates, skill)


def _at_each_rate(
    data: Likelihood,
    form: _Form,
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


def _forms(
    data: Likelihood, clean: NoiseHypothesis, rates: NDArray[Any], least_value: float
) -> Iterator[_Form]:
    """Yield uniform noise, and noise that runs from some classes to certain others."""
    prior, size = data.prior, data.n_classes
    any_rate = np.log(np.gradient(rates) * rates / (rates + prior.negligible_rate))
    mostly_low = any_rate + np.log(
        prior.low_rate_weight * np.exp(-rates / prior.usual_rate)
        + prior.high_rate_weight
    )
    uniform = (1 - np.eye(size)) / (size - 1)
    if size == 2:
        yield _Form(clean._replace(odds=uniform), mostly_low)
        one_way = np.array([[0, 1], [prior.back_flow, 0]])
        for odds in one_way, one_way.T:
            yield _Form(
                clean._replace(odds=odds), any_rate + np.log(prior.one_way_weight)
            )
        return

    pattern = sparse.csr_array(uniform.reshape(1, -1))
    fitted, amounts = clean._replace(odds=uniform), np.array([data.effort.first_odds])
    if data.mixes:
        fitted, amounts = fit_form(data, clean, pattern, amounts)
    if not data.mixes or data.value(fitted)[0] >= least_value:
        yield _Form(fitted, mostly_low)
    if len(data.weight) >= data.effort.rows_for_pairs * size:
        paired, count = _fit_pairs(data, clean, pattern, amounts[0], least_value)
        if count:
            # A beta-binomial prior on which pairs they are, and a unit for each value.
            others = size * (size - 1) - count
            which = betaln(count + 1, others + size) - betaln(1, size) - count
            yield _Form(paired, any_rate + np.log(prior.pairs_weight) + which)


def _fit_pairs(
    data: Likelihood,
    clean: NoiseHypothesis,
    uniform: Any,
    amount: float,
    least_value: float,
) -> tuple[NoiseHypothesis, int]:
    """Add to uniform noise the pairs of classes that prove their worth; count them."""
    size = data.n_classes

    def with_uniform(cells: NDArray[Any]) -> Any:
        lines = np.ones(len(cells)), (np.arange(len(cells)), cells)
        return sparse.vstack([uniform, sparse.csr_array(lines, (len(cells), size**2))])

    confusion = data.sum_by_label(data.value(clean)[1].prior)
    np.fill_diagonal(confusion, -1)
    commonest = np.argsort(-confusion)[:, : min(data.effort.candidates, size - 1)]
    cells = np.ravel(size * np.arange(size)[:, None] + commonest)
    first = np.append(amount / 2, np.full(len(cells), data.effort.first_odds / size))
    fitted, amounts = fit_form(data, clean, with_uniform(cells), first)
    if data.value(fitted)[0] < least_value:
        return fitted, 0

    losses = _loss_without(data, fitted, cells, amounts[1:])
    chosen = losses > data.prior.pair_cost + np.log(size - 1) / 2
    if chosen.any():
        first = np.append(amounts[0], amounts[1:][chosen])
        fitted, _ = fit_form(data, fitted, with_uniform(cells[chosen]), first)
    return fitted, int(chosen.sum())


def _loss_without(
    data: Likelihood, hypothesis: NoiseHypothesis, cells: Any, amounts: Any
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


def _weighed(
    data: Likelihood, fitted: Fitted, log_prior: float, skill: float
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
