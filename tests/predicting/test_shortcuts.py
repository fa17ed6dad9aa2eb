"""The quick ways to scale and to measure give what the plain ones do."""

import numpy as np
import pytest
from prosemble.models import GMLVQ

from lvq_curriculum_plugin.hosts.prosemble.families import family_of
from lvq_curriculum_plugin.hosts.prosemble.prediction import Predictor
from lvq_curriculum_plugin.likelihood.splines import Scales

KNOTS = np.float32([[-1, 0, 0], [0, 0, 1], [0.5, 0, 3], [2, 0, 3]])
LEVELS = np.float32([[-2, 0, 1], [0, 0, 2], [3, 0, 6], [4, 0, 6]])
VALUES = np.float32([-9, -1, -0.3, 0, 0.2, 0.5, 1, 2, 2.5, 3, 9])
ROWS = np.tile(VALUES[:, None], 3)


def test_curves_that_have_a_second_are_numpys_interpolation():
    second = np.float32([[5, 1], [1, -1], [2, 0], [0, 0]])
    knots, levels = KNOTS[:, [0, 1, 2, 0, 2]], np.hstack([LEVELS, second])
    expected = [
        np.interp(VALUES, *pair) for pair in zip(knots.T, levels.T, strict=True)
    ]
    expected[1] = VALUES
    found = Scales(knots, levels, np.int32([0, 2])).apply(ROWS, spare=1)
    np.testing.assert_allclose(found.T, [*expected, 0 * VALUES], atol=1e-6)


def test_single_curves_go_on_beyond_their_knots_and_can_be_undone():
    scales = Scales(KNOTS, LEVELS)
    found = scales.apply(ROWS)
    assert found[[0, -1]].tolist() == [[-10, -9, -8], [11, 9, 12]]
    np.testing.assert_allclose(scales.undo(found), ROWS, atol=1e-6)


@pytest.mark.parametrize(("faint_features", "width"), [(0, 6), (8, 20)])
def test_a_matrix_is_narrowed_only_if_no_feature_loses_by_it(faint_features, width):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 20))
    omega = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 20))
    omega[:faint_features] = 1e-7 * rng.normal(size=(faint_features, 20))
    X[:, :faint_features] *= 1e7
    model = GMLVQ()
    model.prototypes_, model.omega_ = np.float32(X[:2]), np.float32(omega)
    model.prototype_labels_, model.n_classes_ = np.arange(2), 2
    predictor = Predictor(model, family_of(model))
    assert predictor.measuring_params["omega"].shape == (20, width)
    expected = np.sum(((X[:, None] - X[:2]) @ omega) ** 2, axis=2)
    found = predictor.scores(np.asfortranarray(X)) ** 2
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=2e-3)
