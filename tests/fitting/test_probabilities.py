"""Calibration, against the true chances of made-up data."""

import numpy as np
import pytest
from helpers import clouds, gaussians, glvq, slow
from prosemble.models import GLVQ, GMLVQ, GRLVQ
from scipy.special import logit, softmax

from lvq_curriculum_plugin.predicting.calibration import fit_inverse_temperatures

FRESH, _, CHANCE = gaussians(1000, gap=2, seed=9)


def test_the_sharpness_that_made_the_labels_is_found():
    scores, sharpness = np.random.default_rng(0).normal(size=(5000, 3)), np.r_[1, 2, 4]
    mass = softmax(scores * sharpness[scores.argmax(axis=1), None], axis=1)
    np.testing.assert_allclose(
        fit_inverse_temperatures(scores, mass), sharpness, rtol=0.03
    )


@pytest.mark.parametrize(
    ("strategy", "noise"), [("soft", 0), ("auto", 0), ("auto", 0.2)]
)
def test_the_chances_are_near_the_true_ones(strategy, noise):
    X, y, _ = gaussians(1000, gap=2)
    y ^= np.random.default_rng(1).random(1000) < noise
    clf = glvq().with_curriculum(strategy, relabel=bool(noise) or None).fit(X, y)
    found = clf.predict_proba(FRESH)[:, 1]
    assert np.abs(found - CHANCE).mean() < 0.07
    np.testing.assert_allclose(clf.decision_function(FRESH), logit(found), atol=1e-6)


@pytest.mark.filterwarnings("ignore:No label is cut")
@pytest.mark.parametrize(
    ("options", "n_columns", "least_score", "most_sure"),
    [
        slow({}, 120, 0.7, 0.65),  # The default needs more columns to memorise.
        slow({"objective": "host"}, 40, 0.8, 0.6),
        ({"strategy": "vanilla"}, 40, 0.8, 0.6),
    ],
)
def test_a_model_that_has_memorised_noise_is_not_sure(
    options, n_columns, least_score, most_sure
):
    X, fresh = np.random.default_rng(0).normal(size=(2, 60, n_columns))
    clf = (
        GMLVQ(max_iter=60, lr=0.05).with_curriculum(**options).fit(X, np.arange(60) % 2)
    )
    assert clf.score(X, np.arange(60) % 2) > least_score
    assert clf.predict_proba(fresh).max(axis=1).mean() < most_sure


def test_class_weight_gives_the_chances_of_the_weighted_population():
    X, y, _ = gaussians(1000, gap=2, share=0.15)
    clf = glvq(class_weight="balanced").with_curriculum().fit(X, y)
    assert np.abs(clf.predict_proba(FRESH)[:, 1] - CHANCE).mean() < 0.07


def test_a_typo_does_not_flatten_the_chances():
    X, y, _ = gaussians(1000, gap=2)
    X[np.argmin(y), 0] = 1e12
    found = glvq().with_curriculum().fit(X, y).predict_proba(FRESH)[:, 1]
    assert np.abs(found - CHANCE).mean() < 0.07


def test_rows_changed_after_the_fit_change_nothing():
    (X, y), (same, _) = clouds(), clouds()
    clf, twin = (glvq().with_curriculum().fit(rows, y) for rows in (X, same))
    X[:] = 0
    np.testing.assert_array_equal(clf.predict_proba(same), twin.predict_proba(same))


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_a_value_too_large_to_square_is_refused(method):
    X, y = clouds()
    clf = GMLVQ(max_iter=20).with_curriculum().fit(X, y)
    with pytest.raises(ValueError, match=r"too large to square.*\[1\]"):
        getattr(clf, method)([[0, 0, 0, 0], [0, 9.97e36, 0, 0]])
    clf.estimator_.omega_ *= 1e6
    with pytest.raises(ValueError, match=r"rows \[1\].*too large to square"):
        getattr(clf, method)([[0, 0, 0, 0], [0, 1e17, 0, 0]])


@pytest.mark.slow
@pytest.mark.parametrize("family", [GLVQ, GMLVQ])
def test_weighted_risks_have_no_floor(family):
    X, y, _ = gaussians(700, gap=2, share=0.04)
    clf = family(class_weight="balanced").with_curriculum().fit(X, y)
    found = clf.predict_proba(FRESH)
    assert (
        found[CHANCE < 0.05, 1].mean() < 0.15 and found[CHANCE > 0.95, 1].mean() > 0.8
    )
    np.testing.assert_array_equal(found.argmax(axis=1), clf.predict(FRESH))


@pytest.mark.parametrize("model", [GLVQ, slow(GRLVQ)])
def test_where_auto_chooses_the_own_loss_the_odds_rise_with_the_lead(model):
    y, noise = np.arange(200) % 4, np.random.default_rng(0).normal(size=(2, 200, 4))
    clf = (
        model(max_iter=30)
        .with_curriculum(encode=True)
        .fit(5 * np.eye(4)[y] + noise[0], y)
    )
    assert clf.recipe_["objective"].startswith("the model's own loss")
    rows = 5 * np.eye(4)[0] + 2 * noise[1]
    why, logs = clf.explain(rows), clf.decision_function(rows)
    odds, wins = logs[:, 0] - logs[np.arange(200), why.rival_label], why.label == 0
    assert np.diff(odds[wins][np.argsort(why.lead[wins])]).min() > -1e-4


def test_verified_outcomes_keep_their_low_risks_under_the_own_loss():
    X, y, _ = gaussians(1000, gap=1.5, share=0.25)
    fresh, _, chance = gaussians(2000, gap=1.5, share=0.25, seed=5)
    clf = GMLVQ().with_curriculum().fit(X, y, verified=True)
    risk, is_safe = clf.predict_proba(fresh)[:, 1], chance < np.quantile(chance, 1 / 3)
    np.testing.assert_array_equal(clf.audit_.noise_matrix, np.eye(2))
    assert risk.mean() == pytest.approx(chance.mean(), abs=0.03)
    assert risk[is_safe].mean() == pytest.approx(chance[is_safe].mean(), abs=0.04)
