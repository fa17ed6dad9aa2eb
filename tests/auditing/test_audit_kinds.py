"""Kinds of table on which an audit is easily wrong, and what must not change it."""

import numpy as np
import pytest
from helpers import gaussians, glvq, mislabelled, slow_after
from sklearn.datasets import load_wine

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.command.demo import flip_labels

WINE, GRAPES = load_wine(return_X_y=True)
FLIPPED = flip_labels(GRAPES, 0.1, seed=0)


@pytest.mark.parametrize("copies", slow_after(1, [60, 1000]))
def test_many_equal_rows_that_agree_keep_their_label(copies):
    X = np.random.default_rng(0).integers(2, size=(2000, 6))
    X = np.r_[X, np.zeros((copies, 6))]
    y = (X.sum(axis=1) > 3) | (X.sum(axis=1) == 0)  # All zeros is an exception.
    found = lvq.audit(X, y)
    np.testing.assert_array_equal(found.targets.argmax(axis=1), y)
    assert found.targets.sum(axis=1).min() == 1


@pytest.mark.slow
def test_one_label_against_its_many_copies_is_named():
    X = np.random.default_rng(0).integers(2, size=(2000, 5))
    y = X.sum(axis=1) % 2  # No teacher learns parity from the other distinct rows.
    y[:20] ^= 1
    assert sorted(lvq.audit(X, y).suspects) == list(range(20))


@pytest.mark.slow
def test_light_noise_in_a_large_table_is_found():
    X, truth, _ = gaussians(8000, gap=4)
    y = flip_labels(truth, 0.02, seed=1)
    is_wrong = (y != truth)[lvq.audit(X, y).suspects]
    assert is_wrong.sum() > 0.7 * np.sum(y != truth) and is_wrong.mean() > 0.8


@pytest.mark.slow
def test_wrong_labels_among_100_classes_are_found():
    rng, truth = np.random.default_rng(1), np.arange(1000) % 100
    X = 3 * rng.normal(size=(100, 16))[truth] + rng.normal(size=(1000, 16))
    found = lvq.audit(X, flip_labels(truth, 0.05, seed=0))
    assert np.sum(found.consensus != truth) <= 3


def test_the_order_of_the_rows_and_the_names_of_the_classes_change_nothing():
    X, truth, _ = gaussians(300, gap=1.5, share=0.3)
    y, order = flip_labels(truth, 0.1, 0), np.random.default_rng(0).permutation(300)
    other = lvq.audit(X[order], np.array(["z", "a"])[y[order]])
    expected = lvq.audit(X, y).probability[order]
    np.testing.assert_allclose(other.probability, expected, atol=0.01)


@pytest.mark.slow
def test_the_seed_hardly_changes_the_suspects():
    X, y, _ = gaussians(300, gap=1.5, share=0.3)
    first, *others = (set(lvq.audit(X, y, random_state=k).suspects) for k in range(4))
    assert max(len(first ^ other) for other in others) <= 6


@pytest.mark.parametrize(
    "moved", slow_after(1, [WINE + 1e9, WINE * 1e-12, WINE * np.arange(1, 14)])
)
def test_no_offset_or_unit_changes_it(moved):
    expected = lvq.audit(WINE, FLIPPED).probability
    np.testing.assert_allclose(
        lvq.audit(moved, FLIPPED).probability, expected, atol=0.02
    )


def test_a_fit_names_the_columns_whose_digits_it_loses():
    X, y, _ = mislabelled()
    with pytest.warns(lvq.CurriculumWarning, match="float32"):
        glvq().with_curriculum("vanilla").fit(X + np.array([0, 0, 0, 1e9]), y)
