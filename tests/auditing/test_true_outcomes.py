"""True but unlikely outcomes are told from wrong labels, and checks do no harm."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import gaussians, glvq, slow_after
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_wine

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.auditing.evidence import Evidence
from lvq_curriculum_plugin.auditing.pipeline import examine
from lvq_curriculum_plugin.auditing.targets import has_many_errors, why_labels_stand
from lvq_curriculum_plugin.auditing.teachers.teacher import Teacher
from lvq_curriculum_plugin.command.demo import flip_labels


def outcomes(n, top, seed=0):
    """Outcomes whose risk rises with the first column, and never passes ``top``."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return X, (rng.random(n) < top * expit(2 * X[:, 0] - 2)).astype(int)


def posterior_of(X, y, **known):
    source = Teacher().score_source(X, np.unique(y), X)
    return examine(Evidence.of(X, y, **known), source, 0)


@pytest.mark.parametrize(
    ("top", "seed"), slow_after(1, [(0.5, 1), (0.35, 0), (0.6, 2)])
)
@pytest.mark.parametrize("rare", slow_after(1, [1, 0]))
def test_a_risk_that_levels_off_is_not_taken_for_missed_labels(top, seed, rare):
    X, happened = outcomes(4000, top, seed)
    y = np.where(happened, rare, 1 - rare)
    found = lvq.audit(X, y)
    assert not len(found.suspects) and found.noise_rate < 0.01
    np.testing.assert_array_equal(found.targets, np.eye(2)[y])


@pytest.mark.slow
def test_missed_labels_of_a_rare_class_that_stands_apart_are_still_found():
    X, truth, _ = gaussians(4000, gap=3.5, share=0.15)
    y = truth * (np.random.default_rng(1).random(4000) > 0.4)
    posterior = posterior_of(X, y)
    np.testing.assert_allclose(posterior.noise_matrix, [[1, 0], [0.4, 0.6]], atol=0.07)
    assert np.mean(posterior.true_class.argmax(axis=1)[truth == 1]) > 0.85


def test_the_recipe_says_why_labels_are_left_alone():
    X, y = outcomes(4000, 0.5, seed=1)
    clf = glvq().with_curriculum(objective="host").fit(X, y)
    assert clf.recipe_["relabel"].startswith("0 of 4000 rows count for another class")
    assert (
        len(clf.audit_.disputed)
        and "the audit has no suspect" in clf.recipe_["relabel"]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gap", "flipped", "has_errors"), [(1, 0, False), (4, 0, False), (4, 0.1, True)]
)
def test_overlap_is_no_evidence_of_errors(gap, flipped, has_errors):
    X, truth, _ = gaussians(1000, gap)
    posterior = posterior_of(X, flip_labels(truth, flipped, seed=0))
    doubt = posterior.probability
    falls_on_suspects = doubt[doubt > 0.5].sum() > 0.4 * doubt.sum()
    assert bool(posterior.likely_rates[0] > 0.01 and falls_on_suspects) is has_errors
    assert not has_many_errors(posterior, relabel="auto")


@pytest.mark.parametrize("flipped", slow_after(1, [0.2, 0]))
def test_checks_and_votes_show_the_errors_that_overlap_hides(flipped):
    X, truth, _ = gaussians(600, gap=1)
    votes = np.stack([flip_labels(truth, flipped, seed) for seed in range(5)], axis=1)
    y, checked = votes[:, 0], np.where(np.arange(600) < 100, truth, -1)
    assert has_many_errors(posterior_of(X, y, checked=checked), "auto") is (flipped > 0)
    assert has_many_errors(posterior_of(X, y, votes=votes), "auto") is (flipped > 0)


@pytest.mark.parametrize("load", slow_after(1, [load_wine, load_breast_cancer]))
@pytest.mark.parametrize("seed", slow_after(1, range(1, 5)))
def test_two_slips_among_ten_checks_overturn_little(load, seed):
    X, y = load(return_X_y=True)
    rows = np.random.default_rng(seed).choice(len(y), 10, replace=False)
    answers = (y[rows] + (np.arange(10) < 2)) % (y.max() + 1)
    found = lvq.audit(X, y, checked=pd.Series(answers, rows))
    overturned = set(found.suspects) - set(lvq.audit(X, y).suspects)
    assert set(rows[:2]) <= set(found.suspects) and len(overturned) <= 4
    assert found.noise_range[1] > 0.15  # The checker may be right.


def test_more_errors_than_slips_among_a_few_checks_are_heeded():
    X, truth, _ = gaussians(600, gap=6)
    y = truth * (X[:, 1] < 0)
    rows = np.r_[np.flatnonzero(y != truth)[:6], np.flatnonzero(y == truth)[:14]]
    found = lvq.audit(X, y, checked=pd.Series(truth[rows], rows))
    assert np.mean(found.consensus == truth) > np.mean(y == truth) + 0.15


@pytest.mark.parametrize("seed", slow_after(1, range(3)))
def test_checks_do_not_starve_a_rare_class(seed):
    X, truth, _ = gaussians(2000, gap=1.5, share=0.08, seed=seed)
    y = flip_labels(truth, 0.03, seed + 10)
    unaided = lvq.audit(X, y, relabel=True)
    found = lvq.audit(X, y, checked=pd.Series(truth[:100]))
    stands = (found.consensus == y) & ~found.checked
    rare = stands & (y == 1)
    assert rare.sum() > 50
    assert (found.targets[rare, 1] >= unaided.targets[rare, 1]).all()
    np.testing.assert_array_equal(found.difficulty[stands], unaided.difficulty[stands])
    np.testing.assert_array_equal(found.targets[:100], np.eye(2)[truth[:100]])


def grades(seed):
    """Five grades of one noisy score, of which every label is a true outcome."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 6))
    noise = np.where(X[:, 1] > 0, 1.5, 0.15) * rng.normal(size=500)
    return X, np.digitize(1.5 * X[:, 0] + noise, [-1.5, -0.5, 0.5, 1.5])


@pytest.mark.parametrize("seed", slow_after(1, range(3)))
def test_neighbouring_grades_are_not_taken_for_noise_between_pairs(seed):
    noise = posterior_of(*grades(seed)).noise_matrix
    between_classes = noise[~np.eye(5, dtype=bool)]
    assert np.ptp(between_classes) < 1e-6


def test_errors_between_neighbours_are_corrected_only_if_the_classes_lie_apart():
    truth, rng = np.arange(2000) % 4, np.random.default_rng(0)
    X = 5 * np.eye(4)[truth] + rng.normal(size=(2000, 4))
    apart = posterior_of(X, (truth + (rng.random(2000) < 0.35)) % 4)
    assert apart.likely_rates[0] > 0.2 and why_labels_stand(apart, "auto") is None
    # The same noise, from a teacher that is wrong on 30% of the rows.
    guesses = (truth + (np.arange(2000) < 600)) % 4
    overlapping = replace(apart, class_prior=np.eye(4)[guesses])
    assert overlapping.errors_avoided(truth) == pytest.approx(1 - 0.3 / 0.75)
    assert "overlap" in why_labels_stand(overlapping, "auto")
    stray = replace(overlapping, noise_matrix=0.1 + 0.6 * np.eye(4))
    assert why_labels_stand(stray, "auto") is None


@pytest.mark.slow
def test_noise_between_classes_that_lie_apart_is_still_found():
    X, truth = load_wine(return_X_y=True)
    y = (truth + (flip_labels(truth, 0.3, 0) != truth)) % 3
    noise = posterior_of(X, y).noise_matrix
    assert noise[[0, 1, 2], [1, 2, 0]].min() > 0.15
    assert noise[[1, 2, 0], [0, 1, 2]].max() < 0.05
