"""Schedules and quantiles, against closed forms and sorting."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import clouds, glvq, of_rank

from lvq_curriculum_plugin import Staircase, curriculum_threshold
from lvq_curriculum_plugin.strategies.quantiles import quantiles

HEIGHTS = {
    "linear": lambda u: u,
    "cosine": lambda u: (1 - np.cos(np.pi * u)) / 2,
    "quadratic": lambda u: u**2,
    "root": np.sqrt,
    "log": lambda u: np.clip(1 + np.log(u + np.exp(-10)) / 10, 0, 1),
    "step": lambda u: u >= 1,
    "exponential": lambda u: (4**u - 1) / 3,
    "staircase": lambda u: (4 ** (np.floor(5 * u + 1e-9) / 5) - 1) / 3,
}


@pytest.mark.parametrize("schedule", HEIGHTS)
def test_a_fit_admits_the_scheduled_share_of_each_class(schedule):
    X, y = clouds()
    clf = glvq(max_iter=21).with_curriculum(
        "transfer", schedule=schedule, start=0.2, end=0.8, ramp=0.5
    )
    clf.fit(X, y, difficulty=np.arange(90))
    shares = 0.2 + 0.6 * HEIGHTS[schedule](np.minimum(1, np.arange(21) / 10))
    np.testing.assert_allclose(clf.history_["fraction"], shares, atol=1e-6)
    entered = (clf.entry_step_ >= 0) & (clf.entry_step_ <= np.arange(21)[:, None])
    for label in range(3):
        extra = entered[:, y == label].sum(axis=1) - 30 * shares
        assert np.all((extra > -1e-4) & (extra < 1.0001))


@pytest.mark.usefixtures("strict_jax")
@pytest.mark.parametrize("schedule", HEIGHTS)
def test_schedules_take_a_traced_step(schedule):
    level = jax.jit(jax.vmap(lambda t: curriculum_threshold(t, 11, 0.2, 0.8, schedule)))
    expected = 0.2 + 0.6 * HEIGHTS[schedule](np.arange(11) / 10)
    np.testing.assert_allclose(level(jnp.arange(11)), expected, atol=1e-6)


def test_a_staircase_with_given_lengths():
    levels = [curriculum_threshold(t, 5, 0.25, 1, Staircase([3, 1])) for t in range(5)]
    np.testing.assert_allclose(levels, [0.25, 0.25, 0.25, 0.5, 1])


@pytest.mark.parametrize("stages", [0, [], [1, -1], [[1]]])
def test_bad_stages(stages):
    with pytest.raises(ValueError, match="stages must be"):
        Staircase(stages)


@pytest.mark.usefixtures("strict_jax")
@pytest.mark.parametrize("n", [4, 64, 1000])
def test_quantiles_equal_sorting_within_groups(n):
    rng, select = np.random.default_rng(n), jax.jit(quantiles, static_argnums=3)
    for _ in range(40):
        values = rng.normal(size=n).round(rng.integers(3)) * 10.0 ** rng.integers(-9, 9)
        groups, mask = rng.permutation(n) % 3, rng.random(n) < 0.8
        values, share = values.astype("float32"), rng.integers(9) / 8
        found = np.asarray(select(values, share, groups, 3, mask))
        for group in np.unique(groups[mask]):
            assert found[group] == of_rank(values[mask & (groups == group)], share)


def test_quantiles_of_many_values_do_not_sort():
    assert "sort[" not in str(jax.make_jaxpr(quantiles)(jnp.zeros(300), 0.5))
