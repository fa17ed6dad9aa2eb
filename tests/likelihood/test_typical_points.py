"""Prototypes move to the middle of their rows, and their slopes stay as they are."""

import jax
import numpy as np
import pytest
from prosemble.models import GLVQ, GMLVQ, GRLVQ

from lvq_curriculum_plugin.likelihood.typical_points import most_typical
from lvq_curriculum_plugin.plugins.registry import adapt
from lvq_curriculum_plugin.training.plan import Plan


def centred(points):
    return points - points.mean(axis=0)


def some_matrix(rng, size):
    return rng.normal(size=(size, size)) + 2 * np.eye(size)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shape", [(2, 1), (2, 6), (6, 20), (12, 12), (30, 3)])
def test_the_slopes_stay_and_no_prototype_leaves_the_range(shape, seed):
    rng = np.random.default_rng(seed)
    points, middles = rng.uniform(size=shape), rng.uniform(size=shape).round()
    points[-1] = points[1]  # Two prototypes may act as one.
    matrix = some_matrix(rng, shape[1])
    extremes = np.array([np.zeros(shape[1]), np.ones(shape[1])])
    moved, changed = most_typical(points, matrix, middles, extremes)
    slopes = centred(points) @ matrix @ matrix.T
    np.testing.assert_allclose(centred(moved) @ changed @ changed.T, slopes, atol=1e-3)
    assert moved.min() >= -1e-9 and moved.max() <= 1 + 1e-9


def test_middles_that_some_matrix_allows_are_reached():
    rng = np.random.default_rng(0)
    middles, theirs = rng.normal(size=(5, 8)), some_matrix(rng, 8)
    ours = some_matrix(rng, 8)
    points = middles @ theirs @ theirs.T @ np.linalg.inv(ours @ ours.T)
    extremes = np.array([np.full(8, -1e3), np.full(8, 1e3)])
    moved, _ = most_typical(points, ours, middles, extremes)
    np.testing.assert_allclose(moved, middles, atol=1e-6)


def test_prototypes_at_one_point_stay_together():
    extremes, middles = np.array([[0.0, 0], [1, 1]]), np.array([[0.2, 0], [0.4, 1]])
    moved, omega = most_typical(np.zeros((2, 2)), np.eye(2), middles, extremes)
    np.testing.assert_allclose(moved, [[0.3, 0.5]] * 2)
    np.testing.assert_array_equal(omega, np.eye(2))


@pytest.mark.parametrize("kind", [GLVQ, GRLVQ, GMLVQ])
def test_the_linear_part_differs_from_the_distances_only_by_row(kind):
    rng = np.random.default_rng(0)
    X, y = 1e3 + rng.normal(size=(40, 3)), np.arange(40) % 2
    plan = Plan.plain(adapt(kind(n_prototypes_per_class=2)), X, y)
    params = jax.tree.map(lambda p: p + rng.random(p.shape, "f"), plan.params)
    full = plan.objective.prototype_distances(params, plan.X)
    linear = plan.objective.relative_distances(params, plan.X)
    np.testing.assert_allclose(centred(linear), centred(full), atol=1e-3)


def test_one_prototype_a_class_is_its_median_row():
    rng = np.random.default_rng(0)
    y = (rng.random(500) < 0.3).astype(int)
    X = rng.lognormal(size=(500, 4)) + y[:, None] * [2, 0.5, 0, 0]
    clf = GMLVQ().with_curriculum(encode=True).fit(X, y, verified=True)
    shown = clf.prototype_frame().select_dtypes(float).to_numpy()[:, :4]
    medians = [np.median(X[y == k], axis=0) for k in (0, 1)]
    np.testing.assert_allclose(shown, medians, atol=0.02)


@pytest.mark.slow
def test_a_frozen_matrix_stays_as_it_is():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 3)) + y[:, None] * [2, 0, 0]
    clf = GMLVQ(freeze_params=["omega"]).with_curriculum(encode=True).fit(X, y)
    np.testing.assert_array_equal(clf.estimator_.omega_, np.eye(4))
