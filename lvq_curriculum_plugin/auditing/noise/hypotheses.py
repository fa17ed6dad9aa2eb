"""The hypotheses about the noise that are tried, and how much each is believed.

Noise and overlap can explain the same labels, so none is chosen. Each form of noise is
tried at a range of rates, and all are averaged by their posterior weight.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...common.progress import step_of
from .forms import Form, forms_of_noise
from .likelihood import Likelihood, NoiseHypothesis
from .optimisers import Fitted, fit_form, fit_link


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
        for i, form in enumerate(forms_of_noise(data, start, rates, is_hopeless)):
            step_of("fitting the noise")
            # No noise is a special case of each form, so it is tried only if one is.
            if i == 0:
                tried.append(_without_noise(data, start, skill))
            tried += _at_each_rate(data, form, start, rates, skill)
    return tried


def _without_noise(data: Likelihood, clean: NoiseHypothesis, skill: float) -> Weighed:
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
