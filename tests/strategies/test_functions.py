"""The three stand-ins for the host's functions."""

import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import of_rank, slow, slow_after
from prosemble.core import curriculum as host
from scipy.special import lambertw

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin import (
    apply_curriculum_to_loss,
    curriculum_threshold,
    curriculum_weights,
)

MODES = "hard", "soft", "linear"
SCHEDULES = "linear", "exponential", "cosine"
LOSSES = np.random.default_rng(0).gamma(2, 0.5, 40).astype("float32")


@pytest.mark.parametrize(
    "name", ["curriculum_weights", "curriculum_threshold", "apply_curriculum_to_loss"]
)
def test_signatures_are_the_hosts(name):
    def positional(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind != p.KEYWORD_ONLY]

    assert positional(lvq) == positional(host)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("threshold", [0.01, 0.5, float(LOSSES[3]), 100.0])
def test_weights_equal_the_hosts(mode, threshold):
    np.testing.assert_allclose(
        curriculum_weights(LOSSES, threshold, mode),
        host.curriculum_weights(LOSSES, threshold, mode),
        atol=1e-6,
    )


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("span", [(0.3, None), (0.1, 2.0), (2.0, 0.5)])
def test_thresholds_equal_the_hosts(schedule, span):
    for step, total in (0, 10), (4, 10), (9, 10), (30, 10), (0, 1):
        assert curriculum_threshold(step, total, *span, schedule) == pytest.approx(
            float(host.curriculum_threshold(step, total, *span, schedule)), rel=1e-5
        )


@pytest.mark.parametrize("mode", MODES)
def test_pipeline_equals_the_hosts_on_positive_losses(mode):
    for step in 0, 3, 11:
        ours = apply_curriculum_to_loss(LOSSES, step, 12, mode=mode)
        theirs = host.apply_curriculum_to_loss(LOSSES, step, 12, mode=mode)
        assert ours == pytest.approx(float(theirs), rel=1e-5)


def test_a_negative_threshold_keeps_the_weights_upright():
    weights = curriculum_weights([-0.9, -0.5, 0.0, 0.8], -0.5, "soft")
    np.testing.assert_allclose(weights, [1, 1, np.exp(-1), np.exp(-2.6)], rtol=1e-5)


@pytest.mark.parametrize(
    ("schedule", "share"),
    [("linear", 0.475), ("exponential", 0.3**0.75), ("cosine", 0.4025)],
)
def test_pipeline_follows_its_schedule_on_negative_losses(schedule, share):
    losses = np.random.default_rng(1).uniform(-1, 1, 51)
    threshold = of_rank(losses, share)
    weights = np.exp(-np.maximum(losses - threshold, 0) / (threshold - losses.min()))
    found = apply_curriculum_to_loss(losses, 1, 5, schedule=schedule)
    assert found == pytest.approx(np.average(losses, weights=weights), rel=1e-5)


def test_no_gradient_flows_through_the_weights():
    gradient = jax.grad(apply_curriculum_to_loss)(jnp.asarray(LOSSES), 0, 10)
    weights = host.curriculum_weights(LOSSES, of_rank(LOSSES, 0.3), "soft")
    np.testing.assert_allclose(gradient, weights / weights.sum(), atol=1e-6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("n", [slow(1), slow(2), 33])
def test_weights_are_bounded_and_never_rise(mode, n):
    rng = np.random.default_rng(n)
    pool = [0, 1e-38, 1e-12, 0.5, 1, 7, 1e20, 3.4e38]
    weigh = jax.jit(lambda *arguments: curriculum_weights(*arguments, mode))
    pipeline = jax.jit(lambda x: apply_curriculum_to_loss(x, 2, 9, mode=mode))
    for _ in range(200):
        values = rng.choice(pool, n + 1) * rng.choice([-1, 1, 0.9], n + 1)
        losses, threshold = np.sort(values[1:]).astype("float32"), np.float32(values[0])
        weights = np.asarray(weigh(losses, threshold))
        assert np.all((weights >= 0) & (weights <= 1)), (losses, threshold)
        assert np.all(np.diff(weights) <= 0)
        assert np.all(weights[losses <= threshold] == 1)
        assert np.isfinite(pipeline(losses / 2))


@pytest.mark.usefixtures("strict_jax")
@pytest.mark.parametrize("schedule", slow_after(1, SCHEDULES))
@pytest.mark.parametrize("mode", [*MODES, "superloss"])
def test_a_traced_step_under_jit_grad_and_vmap(schedule, mode):
    def loss(scale, step):
        losses = scale * jnp.asarray(LOSSES)
        return apply_curriculum_to_loss(losses, step, 5, 0.3, schedule, mode)

    slopes = jax.jit(jax.vmap(jax.grad(loss), (None, 0)))(1.0, jnp.arange(5))
    # With constant weights, the loss is linear in the scale.
    np.testing.assert_allclose(slopes, [loss(1.0, t) for t in range(5)], rtol=1e-5)
    assert slopes[0] < slopes[-1]  # The traced step lets harder rows in.


def test_superloss_is_lamberts_w_also_at_its_branch_point():
    gaps = np.array([-9, -2 / np.e, -0.7357, -0.73, -0.67, -0.65, -0.1, 0, 1, 50, 1e6])
    exact = np.exp(-lambertw(np.maximum(gaps / 2, -1 / np.e + 1e-15)).real)
    found = curriculum_weights(gaps, 0.0, "superloss", scale=1.0)
    np.testing.assert_allclose(found, exact, rtol=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: curriculum_weights(LOSSES, 1.0, "sotf"), "Did you mean 'soft'"),
        (lambda: curriculum_weights(LOSSES, LOSSES[:, None]), "threshold must be"),
        (lambda: curriculum_weights(LOSSES, 1.0, scale=0), "scale must be positive"),
        (lambda: curriculum_threshold(0, 9, 0.0, 1.0, "exponential"), "start at 0"),
        (lambda: apply_curriculum_to_loss(LOSSES[:, None], 0, 9), "one value a row"),
        (lambda: apply_curriculum_to_loss([], 0, 9), "one value a row"),
        (lambda: apply_curriculum_to_loss(LOSSES, 0, 9, 30), "init_percentile"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
