"""The noise model's likelihood and its hand-derived gradient."""

import numpy as np
import pytest
from scipy.special import softmax

from lvq_curriculum_plugin.auditing.noise.constants import USUAL
from lvq_curriculum_plugin.auditing.noise.likelihood import (
    Likelihood,
    NoiseHypothesis,
    ScoredRows,
)


def problem(size, seed):
    """Random weighted rows, some of them verified, and a random hypothesis."""
    rng, y = np.random.default_rng(seed), np.arange(50) % size
    inputs, penalty = rng.normal(size=(2, size, 50)), rng.random((size, 50))
    rows = ScoredRows(inputs, penalty, y, rng.random(50) < 0.2)
    hypothesis = NoiseHypothesis(
        slopes=rng.random(2) + 0.5,
        bias=rng.normal(size=size),
        mixing=rng.normal(0, 0.2, (size, size)),
        odds=rng.random((size, size)) / 3 * (1 - np.eye(size)),
        clustered=bool(seed % 2),
    )
    return Likelihood(rows, rng.random(50) + 0.5, USUAL), hypothesis


def test_each_rows_posterior_is_the_manuals_formula():
    data, hypothesis = problem(size=3, seed=0)
    (a, c), b, A, odds, _ = hypothesis
    T = (odds + np.eye(3)) / (1 + odds.sum(axis=1, keepdims=True))
    found = data.value(hypothesis)[1].posterior
    for row in np.flatnonzero(~data.rows.verified):
        u, v = data.rows.inputs[:, :, row]
        joint = softmax(a * (np.eye(3) + A) @ u + c * v + b) * T[:, data.rows.y[row]]
        np.testing.assert_allclose(found[:, row], joint / joint.sum())


@pytest.mark.parametrize("part", ["slopes", "bias", "mixing", "odds"])
@pytest.mark.parametrize(("size", "seed"), [(2, 0), (3, 1), (5, 2)])
def test_the_gradient_equals_central_differences(part, size, seed):
    data, hypothesis = problem(size, seed)
    point, expected = getattr(hypothesis, part), []
    for step in 1e-6 * np.eye(point.size).reshape(-1, *point.shape):
        above, below = (
            data.value(hypothesis._replace(**{part: point + move}))[0]
            for move in (step, -step)
        )
        expected.append((above - below) / 2e-6)
    found = getattr(data.gradient(hypothesis, data.value(hypothesis)[1]), part)
    np.testing.assert_allclose(found.ravel(), expected, rtol=1e-5, atol=1e-6)
