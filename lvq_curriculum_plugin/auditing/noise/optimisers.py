"""Find the parameters of a hypothesis that best explain the labels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array

from .likelihood import Likelihood, NoiseHypothesis, RowPosterior

# About how much one row of a class bends the log-likelihood along each kind of
# parameter. L-BFGS needs few steps in units in which the curvature is one.
_SLOPE_CURVATURE = 1 / 16
_BIAS_CURVATURE = 1 / 9
_MIXING_CURVATURE = 1 / 2
_ODDS_CURVATURE = 9.0
_LEAST_AMOUNT = 1e-5


class FittedHypothesis(NamedTuple):
    """A hypothesis, with what ``Likelihood.value`` returns for it."""

    hypothesis: NoiseHypothesis
    value: float
    rows: RowPosterior


def fit_link(data: Likelihood, start: NoiseHypothesis) -> FittedHypothesis:
    """Fit the slopes and the bias alone, by Newton steps. No slope is negative.

    Unlike ``Regression.fit``, it has no targets: the true class is hidden behind the
    noise matrix. It runs for every rate, each time a few steps from the last fit.
    """
    best, n_slopes = FittedHypothesis(start, *data.value(start)), len(start.slopes)
    for _ in range(data.effort.most_steps):
        step, gain = _newton_step(data, best)
        if gain < data.effort.tolerance:
            break
        step /= max(1, np.abs(step).max() / data.effort.longest_step)
        for length in data.effort.step_lengths:
            trial = best.hypothesis._replace(
                slopes=np.maximum(best.hypothesis.slopes + length * step[:n_slopes], 0),
                bias=best.hypothesis.bias + length * step[n_slopes:],
            )
            value, rows = data.value(trial)
            if value > best.value:
                best = FittedHypothesis(trial, value, rows)
                break
        else:
            break
    return best


def _newton_step(data: Likelihood, at: FittedHypothesis) -> tuple[NDArray[Any], float]:
    """Return a step, and what it should gain.

    The outer product of the rows' gradients stands in for the Hessian.
    """
    slopes, bias, size = at.hypothesis.slopes, at.hypothesis.bias, data.n_classes
    by_logits = at.rows.posterior - at.rows.prior
    by_slopes = [np.einsum("kn,kn->n", by_logits, values) for values in at.rows.mixed]
    by_row = np.vstack([*by_slopes, by_logits])
    weighted = by_row * data.weight

    precision = np.append(data.slope_precision, np.full(size, data.bias_precision))
    gradient = weighted.sum(axis=1) - precision * np.append(slopes, bias)
    precision[len(slopes) :] += data.effort.damping
    n_slopes, is_coupled = len(slopes), size <= data.effort.most_coupled_classes
    n_full = len(gradient) if is_coupled else n_slopes
    curvature = weighted[:n_full] @ by_row.T + np.eye(n_full, len(gradient)) * precision
    for held in np.flatnonzero((slopes <= 0) & (gradient[:n_slopes] <= 0)):
        gradient[held] = curvature[held, :] = curvature[:, held] = 0
        curvature[held, held] = 1
    if is_coupled:
        step = np.linalg.solve(curvature, gradient)
    else:
        of_biases = np.einsum("kn,kn->k", weighted, by_row) + precision
        step = _solve_arrowhead(curvature, of_biases[n_slopes:], gradient)
    return step, gradient @ step / 2


def _solve_arrowhead(
    head: NDArray[Any], diagonal: NDArray[Any], values: NDArray[Any]
) -> NDArray[Any]:
    """Solve a symmetric system that has a few full lines, and is otherwise diagonal."""
    corner, edge = np.split(head, [len(head)], axis=1)
    first, rest = np.split(values, [len(head)])
    scaled = edge / diagonal
    reduced = corner - scaled @ edge.T
    step = np.linalg.solve(reduced, first - scaled @ rest)
    return np.append(step, (rest - step @ edge) / diagonal)


def fit_form(
    data: Likelihood, start: NoiseHypothesis, patterns: csr_array, amounts: ArrayLike
) -> tuple[NoiseHypothesis, NDArray[Any]]:
    """Fit the link, the mixing, and how much of each pattern the odds hold.

    Args:
        data: The rows.
        start: The link and the mixing to start from.
        patterns: Shape (m, K²): each line is a matrix of odds, flattened.
        amounts: The m amounts to start from.
    """
    size, most_odds = data.n_classes, data.prior.most_odds
    class_rows, by_cell = data.total / size, patterns.T.tocsr()
    no_mixing = np.zeros(size**2 if data.mixes else 0)
    mixing = no_mixing if start.mixing is None else start.mixing
    first = [start.slopes, start.bias, mixing.ravel(), np.asarray(amounts, float)]
    lengths = [len(part) for part in first]
    cuts = np.cumsum(lengths[:-1])

    def for_each_part(*values: ArrayLike) -> NDArray[Any]:
        return np.concatenate(list(map(np.broadcast_to, values, lengths)))

    def unpack(point: NDArray[Any]) -> tuple[NoiseHypothesis, NDArray[Any]]:
        slopes, bias, mixing, amounts = np.split(point / units, cuts)
        odds = np.minimum(by_cell @ amounts, most_odds).reshape(size, size)
        matrix = mixing.reshape(size, size) if data.mixes else None
        return NoiseHypothesis(slopes, bias, matrix, odds, start.clustered), amounts

    def loss(point: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        hypothesis, _ = unpack(point)
        value, rows = data.value(hypothesis)
        slopes, bias, mixing, odds, _ = data.gradient(hypothesis, rows)
        amounts = patterns @ np.ravel(odds * (hypothesis.odds < most_odds))
        parts = slopes, bias, np.ravel([] if mixing is None else mixing), amounts
        return -value, -np.concatenate(parts) / units

    curvature = for_each_part(
        _SLOPE_CURVATURE * data.total + data.slope_precision,
        _BIAS_CURVATURE * class_rows + data.bias_precision,
        _MIXING_CURVATURE * class_rows + data.mixing_precision,
        _ODDS_CURVATURE * class_rows * patterns.sum(axis=1),
    )
    units = np.sqrt(curvature)
    most_amounts = most_odds / patterns.max(axis=1).toarray().ravel()
    bounds = Bounds(
        units * for_each_part(0, -np.inf, -np.inf, _LEAST_AMOUNT),
        units * for_each_part(np.inf, np.inf, np.inf, most_amounts),
    )
    options = {
        "maxiter": data.effort.most_steps,
        "ftol": data.effort.tolerance / data.total,
    }
    point = units * np.concatenate(first)
    found = minimize(
        loss, point, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return unpack(found.x)
