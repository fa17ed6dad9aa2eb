"""The hypotheses about the noise that are tried, and how much each is believed.

Noise and overlap can explain the same labels, so none is chosen. Each form of noise is
tried at a range of rates, and all are averaged by their posterior weight.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import betaln

from ...common.progress import step_of
from .likelihood import Likelihood, NoiseHypothesis
from .optimisers import Fitted, fit_form, fit_link

_CELLS_FOR_THREADS = 30_000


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
    starts = [clean]
    if data.rows.cluster_penalty is not None:
        starts.append(clean._replace(clustered=True))
    # NumPy lets two threads work at once only on large arrays.
    is_large = data.rows.inputs[0].size >= _CELLS_FOR_THREADS
    with ThreadPoolExecutor(len(starts) if is_large else 1) as pool:
        for family in pool.map(lambda start: list(_family(data, start, skill)), starts):
            step_of("fitting the noise")
            yield from family


def _family(
    data: Likelihood, clean: NoiseHypothesis, skill: float
) -> Iterator[Weighed]:
    effort, no_noise = data.effort, clean
    if data.mixes:
        no_patterns = sparse.csr_array((0, data.n_classes**2))
        no_noise, _ = fit_form(data, clean, no_patterns, [])
    yield _weighed(data, fit_link(data, no_noise), 0, skill)

    high_rates = np.arange(effort.low_rates[-1], effort.highest_rate, effort.rate_step)
    rates = np.append(effort.low_rates[:-1], high_rates)
    for form, log_priors in _forms(data, clean, rates):
        # A rate is that of the class which has the most wrong labels.
        direction, best = form.odds / form.odds.sum(axis=1).max(), -np.inf
        start = form._replace(slopes=clean.slopes, bias=clean.bias)
        for rate, log_prior in zip(rates, log_priors, strict=True):
            odds = direction * rate / (1 - rate)
            if odds.max() > data.prior.most_odds:
                break
            fitted = fit_link(data, start._replace(odds=odds))
            yield _weighed(data, fitted, log_prior, skill)
            start, best = fitted.hypothesis, max(best, fitted.value)
            if fitted.value < best - effort.hopeless:
                break


def _forms(
    data: Likelihood, clean: NoiseHypothesis, rates: NDArray[Any]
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
    yield _Form(fitted, mostly_low)
    if len(data.weight) >= data.effort.rows_for_pairs * size:
        paired, count = _fit_pairs(data, clean, pattern, amounts[0])
        if count:
            # A beta-binomial prior on which pairs they are, and a unit for each value.
            others = size * (size - 1) - count
            which = betaln(count + 1, others + size) - betaln(1, size) - count
            yield _Form(paired, any_rate + np.log(prior.pairs_weight) + which)


def _fit_pairs(
    data: Likelihood, clean: NoiseHypothesis, uniform: Any, amount: float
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
