"""The forms that the noise may have: uniform, one-way, or between some pairs."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import betaln

from .likelihood import Likelihood, NoiseHypothesis
from .optimisers import fit_form

IsHopeless = Callable[[NoiseHypothesis, float], bool]
"""Tells from a best fit and a log-prior that none of its special cases can count."""


class Form(NamedTuple):
    """A pattern of odds, and the log-prior of each rate at which it is tried."""

    hypothesis: NoiseHypothesis
    log_priors: NDArray[Any]


def forms_of_noise(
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
    has_rows = len(data.weight) >= data.effort.rows_for_pairs * size
    if has_rows and (
        found := _fit_pairs(data, clean, pattern, amounts[0], is_hopeless)
    ):
        paired, which = found
        yield Form(paired, any_rate + np.log(prior.pairs_weight) + which)


def _fit_pairs(
    data: Likelihood,
    clean: NoiseHypothesis,
    uniform: Any,
    amount: float,
    is_hopeless: IsHopeless,
) -> tuple[NoiseHypothesis, float] | None:
    """Add to uniform noise the pairs of classes that prove their worth, if any do.

    Returns:
        The fit, and the log-prior of just those pairs.
    """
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
