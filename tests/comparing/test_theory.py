"""The diagnostics confirm the theorems of Weinshall and colleagues numerically."""

import jax.numpy as jnp
import numpy as np
import pytest
from cases import CASES
from helpers import clouds, glvq, margins

from lvq_curriculum_plugin import Diagnostics

N = 40_000


def squared(w, X, y):
    return (X @ w - y) ** 2


def hinge(w, X, y):
    return jnp.maximum(1 - X @ w * y, 0)


def regression(residuals, distance=1.0):
    """Rows about the optimum w̄ = 0, seen from a point at some distance."""
    X = np.random.default_rng(0).normal(size=(len(residuals), 3))
    return Diagnostics(squared, distance * np.eye(3)[0], np.zeros(3), X, residuals)


def classification(along, across, angle):
    """Rows of label 1, with w̄ = (1, 0) and w at an angle to it."""
    w, X = np.array([np.cos(angle), np.sin(angle)]), np.stack([along, across], axis=1)
    return Diagnostics(hinge, w, np.eye(2)[0], X, np.ones(len(X)))


def test_regression_steps_shrink_with_the_ideal_difficulty():
    psi, eta = np.repeat([0.0, 1.0, 2.0, 3.0], N), 0.05
    found = regression(psi * np.resize([1, -1], len(psi))).expected_step(eta, bins=4)
    # Δ/4 = ηE[r²λ²cos²θ] − η²E[r⁴λ²cos²θ] − η²Ψ²E[r²]; the means are 1, 5 and 3.
    closed = 4 * (eta - 5 * eta**2 - 3 * eta**2 * np.arange(4) ** 2)
    assert np.all(np.abs(found.mean - closed) < 4 * found.error)
    assert np.all(np.diff(found.mean) < 0)


def test_regression_steps_grow_with_the_current_loss():
    at_one_psi = regression(0.3 * np.resize([1, -1], N), distance=2.0)
    found = at_one_psi.expected_step(1e-3, "current")
    assert np.all(np.diff(found.mean) > 4 * found.error[1:])


def test_regression_converges_faster_at_the_beginning():
    noise = np.random.default_rng(1).normal(size=N)
    steps = [regression(noise, far).progress(0.01).mean() for far in (0.5, 1, 2)]
    assert np.all(np.diff(steps) > 0)


@pytest.mark.parametrize("angle", [np.pi / 3, np.pi / 2])
def test_hinge_steps_shrink_with_the_ideal_difficulty(angle):
    # The theorem holds for Ψ > 1 − cos θ; at a right angle, for every Ψ.
    psi = np.repeat(np.linspace(1 - np.cos(angle), 2.5, 5), N)
    across = np.random.default_rng(0).normal(size=len(psi))
    found = classification(1 - psi, across, angle).expected_step(1e-3, measure="cosine")
    assert np.all(np.diff(found.mean) < -4 * found.error[1:])


def test_hinge_steps_grow_with_the_current_loss():
    angle, psi, upsilon = np.pi / 3, 0.4, np.linspace(0.05, 3, 500)
    across = (1 - upsilon - (1 - psi) * np.cos(angle)) / np.sin(angle)
    rows = classification(np.full(500, 1 - psi), across, angle)
    closed = (1 - psi) * np.sin(angle) ** 2 - across * np.sin(angle) * np.cos(angle)
    np.testing.assert_allclose(rows.current, upsilon, atol=1e-5)
    np.testing.assert_allclose(rows.progress(1e-4, "cosine"), 1e-4 * closed, rtol=0.01)
    assert np.all(
        np.diff(rows.expected_step(1e-4, "current", measure="cosine").mean) > 0
    )


def test_easy_rows_gradients_point_nearer_the_optimal_direction():
    found = regression(np.random.default_rng(1).normal(size=N)).gradient_angles()
    assert np.all(np.diff(found.mean) > 0)
    assert found.mean[0] == pytest.approx(
        np.degrees(1), abs=1.5
    )  # E[θ] on a half-sphere.


def test_any_prior_adds_its_covariance_to_the_utility():
    residuals, prior = np.random.default_rng(1).uniform(size=(2, 200))
    found = regression(residuals).landscape(prior, positions=[0, 0.5])
    np.testing.assert_allclose(found.curriculum, found.plain + found.covariance)
    utility, p = np.exp(-(residuals**2)), prior / prior.sum()
    covariance = 200 * np.cov(utility, p, bias=True)[0, 1]
    expected = [utility.mean(), utility @ p, covariance]
    np.testing.assert_allclose(np.array(found)[1:, 0], expected, atol=1e-6)


def test_the_ideal_curriculum_keeps_the_optimum_and_steepens_the_way():
    found = regression(np.random.default_rng(1).normal(size=N)).landscape()
    (top,) = np.flatnonzero(found.position == 0)
    assert found.plain.argmax() == found.curriculum.argmax() == top
    extra = (found.curriculum[top] - found.curriculum) - (
        found.plain[top] - found.plain
    )
    assert np.all(np.delete(extra, top) > 0)


def test_a_models_difficulties_are_its_losses_then_and_at_the_end():
    X, y = clouds()
    found = Diagnostics.of(glvq(), X, y, step=5)
    for losses, steps in (found.current, 5), (found.ideal, 20):
        host = glvq(max_iter=steps).fit(X, y)
        expected = margins(X, y, host.prototypes_, host.prototype_labels_)
        np.testing.assert_allclose(losses, expected, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SRNG", "SVQOCC", "SiameseGLVQ", "CBC"])
def test_every_kind_of_loss_leads_towards_its_solution(name):
    model, X, y = CASES[name]()
    assert Diagnostics.of(model, X, y).progress(1e-4).mean() > 0


def test_bad_arguments():
    X, y = clouds()
    with pytest.raises(ValueError, match="LVQ1 has no loss"):
        Diagnostics.of(*CASES["LVQ1"]())
    with pytest.raises(ValueError, match="run ends after 20 steps"):
        Diagnostics.of(glvq(), X, y, step=20)
    with pytest.raises(ValueError, match="one value a row"):
        Diagnostics(lambda *a: squared(*a).mean(), X[0], X[1], X, y)
    with pytest.raises(ValueError, match="none negative"):
        regression(y).landscape(-y)
