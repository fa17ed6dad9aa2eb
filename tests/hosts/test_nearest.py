"""The winners found class by class, against plain NumPy."""

import jax
import numpy as np
import pytest

from lvq_curriculum_plugin.hosts.prosemble.nearest import winners_by_class


@pytest.mark.parametrize(("n_classes", "a_class"), [(2, 2), (5, 3), (3, 6)])
def test_prototypes_that_tie_share_the_gradient(n_classes, a_class):
    rng = np.random.default_rng(a_class)
    grouped = rng.integers(4, size=(n_classes, a_class, 300)).astype("float32")
    y, slopes = rng.integers(n_classes, size=300), rng.normal(size=(2, 300))
    found, pull_back = jax.vjp(lambda g: winners_by_class(g, y), grouped)

    is_own, expected = np.arange(n_classes)[:, None, None] == y, 0
    for least, side, slope in zip(found, (is_own, ~is_own), slopes, strict=True):
        among = np.where(side, grouped, np.inf)
        np.testing.assert_array_equal(least, among.min(axis=(0, 1)))
        wins = among == among.min(axis=(0, 1))
        expected += slope * wins / wins.sum(axis=(0, 1))
    (gradient,) = pull_back(tuple(slopes.astype("float32")))
    np.testing.assert_allclose(gradient, expected, atol=1e-6)
