"""The default leaves labels that are facts alone, and its risks come true."""

import jax
import numpy as np
import pandas as pd
import pytest
from helpers import gaussians, glvq, slow, slow_after
from prosemble.models import GLVQ, GMLVQ
from scipy.special import expit
from sklearn.metrics import log_loss

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.command.demo import flip_labels

N = 1000
OPTIONS = slow_after(1, [{}, {"encode": True}, {"objective": "host"}])


def exposures(without, with_it):
    """Outcomes whose risk is one step in the first column; and that column."""
    rng = np.random.default_rng(0)
    X, is_exposed = rng.normal(size=(N, 4)), np.arange(N) % 2 == 1
    X[:, 0] = 2 * is_exposed - 1
    return X, 1 * (rng.random(N) < np.where(is_exposed, with_it, without)), is_exposed


def four_clouds(flipped):
    truth = np.arange(N) % 4
    X = 4 * np.eye(4)[truth] + np.random.default_rng(0).normal(size=(N, 4))
    return X, flip_labels(truth, flipped, 0), truth


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("risks", [(0.02, 0.7), slow((0.1, 0.9))])
def test_a_step_in_the_risk_is_stated_as_it_is(risks, options):
    X, y, is_exposed = exposures(*risks)
    clf = GMLVQ().with_curriculum(**options).fit(X, y)
    risk = clf.predict_proba(X)[:, 1]
    for rows in is_exposed, ~is_exposed:
        assert risk[rows].mean() == pytest.approx(y[rows].mean(), abs=0.03)
    said, n_suspects = clf.recipe_["relabel"], len(clf.label_issues()["row"])
    assert said.startswith(f"0 of {N} rows") and n_suspects > 50
    assert f"suspects ({n_suspects}) keep their labels" in said
    assert all(way in said for way in ("checked=", "votes=", "relabel=True"))


@pytest.mark.parametrize("encode", [False, slow(True)])
@pytest.mark.parametrize("who", ["the user", "checks", "votes"])
def test_people_can_have_the_same_labels_corrected(who, encode):
    X, y, truth = exposures(0.02, 0.7)
    truth = 1 * truth
    votes = np.c_[y, flip_labels(truth, 0.1, 1), flip_labels(truth, 0.1, 2)]
    given = {"checks": {"checked": pd.Series(truth[:100])}, "votes": {"votes": votes}}
    clf = GMLVQ().with_curriculum(encode=encode, relabel=who == "the user" or None)
    clf.fit(X, y, **given.get(who, {}))
    assert clf.predict_proba(X)[truth == 1, 1].mean() > 0.9
    assert np.mean(clf.entry_step_[y != truth] == -1) > 0.9


def test_typing_the_default_changes_nothing():
    X, y, _ = exposures(0.02, 0.7)
    usual, typed = (
        GMLVQ().with_curriculum(**options).fit(X, y)
        for options in ({}, {"relabel": "auto", "end": "auto"})
    )
    np.testing.assert_array_equal(usual.prototypes_, typed.prototypes_)


def test_the_targets_for_a_loop_of_your_own_follow_the_same_rule():
    X, y, truth = exposures(0.02, 0.7)
    standing, corrected = lvq.audit(X, y), lvq.audit(X, y, relabel=True)
    np.testing.assert_array_equal(standing.targets, np.eye(2)[y])
    np.testing.assert_array_equal(standing.probability, corrected.probability)
    assert np.mean(corrected.targets.argmax(axis=1) == truth) > 0.97
    with pytest.warns(lvq.CurriculumWarning, match=r"audit\(X, y, relabel=True\)"):
        lvq.Curriculum("auto", relabel=True).batches(
            standing, batch_size=8, total_steps=4, key=jax.random.key(0)
        )
    with pytest.raises(ValueError, match="relabel must be True or 'auto'"):
        lvq.audit(X, y, relabel="always")


@pytest.mark.parametrize("objective", [slow("host"), "likelihood"])
def test_stray_labels_among_many_classes_are_corrected_but_not_for_certain(objective):
    X, y, truth = four_clouds(flipped=0.3)
    clf = GMLVQ().with_curriculum(objective=objective).fit(X, y)
    assert np.mean(clf.entry_step_[y != truth] == -1) > 0.9
    # The labels alone would give 0.7. Each keeps a fifth of its weight, hence 0.94.
    stated = clf.predict_proba(X)[np.arange(N), truth].mean()
    assert 0.85 < stated < 0.97


@pytest.mark.slow
def test_soft_labels_are_trained_without_practice_rows_too():
    X, y, truth = four_clouds(flipped=0.3)
    model = GMLVQ().with_curriculum(encode=True, objective="likelihood", practice=0)
    stated = model.fit(X, y).predict_proba(X)[np.arange(N), truth].mean()
    assert 0.85 < stated < 0.97


def defects(n, seed):
    """Skewed measures of size, an outcome whose risk rises with it, and that risk."""
    rng = np.random.default_rng(seed)
    size = rng.normal(size=n)
    X, risk = (
        np.exp(size[:, None] + rng.normal(0, 0.5, (n, 4))),
        0.6 * expit(1.5 * size - 1),
    )
    return (X - np.exp(0.625)) / 3, 1 * (rng.random(n) < risk)


@pytest.mark.parametrize("verified", [None, True])
@pytest.mark.parametrize("family", [slow(GLVQ), GMLVQ])
def test_under_heavy_overlap_the_model_beats_the_base_rate(family, verified):
    (X, y), (X_test, y_test) = defects(N, 0), defects(20_000, 9)
    clf = family().with_curriculum().fit(X, y, verified=verified)
    assert clf.recipe_["objective"].startswith("the likelihood, as the classes overlap")
    assert clf.score(X_test, y_test) > np.mean(y_test == 0) - 0.01
    base_rates = np.full(len(y_test), y.mean())
    assert log_loss(y_test, clf.predict_proba(X_test)) < log_loss(y_test, base_rates)
    assert clf.recipe_["cut"].startswith("0 of") and clf.prototypes_.shape == (2, 4)


@pytest.mark.parametrize(
    "options",
    slow_after(
        1, [{"end": 0.8}, {"weighting": "mastery"}, {"weighting": "forgetting"}]
    ),
)
def test_rows_that_are_picked_by_their_hardness_leave_the_risks_true(options):
    (X, y, _), (new, _, chance) = gaussians(N, gap=1.5), gaussians(N, gap=1.5, seed=1)
    clf = GMLVQ().with_curriculum(**options).fit(X, y)
    assert clf.recipe_["objective"].startswith("the likelihood")
    assert np.abs(clf.predict_proba(new)[:, 1] - chance).mean() < 0.06


def test_named_strategies_and_classes_that_lie_apart_keep_the_own_loss():
    fits = [
        glvq().with_curriculum("transfer").fit(*defects(N, 0)),
        glvq().with_curriculum().fit(*gaussians(N, gap=6)[:2]),
    ]
    assert all(f.recipe_["objective"].startswith("the model's own loss") for f in fits)


def test_the_likelihood_learns_alike_on_columns_of_any_scale():
    X, y, chance = gaussians(N, gap=1.5, share=0.2)
    X = X * [0.02, 1, 300, 5000] + [0, 0, 1000, 0]
    risk = GMLVQ().with_curriculum().fit(X, y).predict_proba(X)[:, 1]
    assert np.abs(risk - chance).mean() < 0.04


@pytest.mark.parametrize("encode", [False, slow(True)])
def test_a_rare_class_far_from_the_rest_is_found(encode):
    y = 1 * (np.arange(N) < 10)
    X, new = np.random.default_rng(0).normal(size=(2, N, 4))
    X[:, 0] += 6 * y
    clf = GMLVQ().with_curriculum(encode=encode).fit(X, y)
    assert clf.predict(new + 6 * np.eye(4)[0]).mean() > 0.8
    assert clf.predict(new).mean() < 0.005


@pytest.mark.parametrize(
    "options",
    slow_after(1, [{"strategy": "soft"}, {}, {"encode": True}, {"objective": "host"}]),
)
@pytest.mark.filterwarnings("ignore:No label is cut")
def test_a_short_list_is_not_sure_of_noise(options):
    X, new = np.random.default_rng(0).normal(size=(2, 80, 600))
    clf = GMLVQ().with_curriculum(max_columns=10, **options).fit(X, np.arange(80) % 2)
    assert clf.predict_proba(new).max(axis=1).mean() < 0.65
    assert "the luck of the choice" in clf.recipe_["max_columns"]


@pytest.mark.slow
def test_a_short_list_stays_sure_of_a_real_signal():
    y = np.arange(80) % 2
    X, new = np.random.default_rng(0).normal(size=(2, 80, 600))
    X[:, :10] += 2 * y[:, None]
    new[:, :10] += 2 * y[:, None]
    clf = GMLVQ().with_curriculum(encode=True, max_columns=10).fit(X, y)
    assert clf.predict_proba(new)[np.arange(80), y].mean() > 0.9


@pytest.mark.parametrize("options", OPTIONS)
def test_a_case_control_sample_is_weighted_back_to_its_population(options):
    X, y, _ = gaussians(N, gap=1.5)
    new, _, chance = gaussians(5000, gap=1.5, share=0.05, seed=1)
    clf = GMLVQ().with_curriculum(**options).fit(X, y, sample_weight=19.0 - 18 * y)
    assert clf.predict_proba(new)[:, 1].mean() == pytest.approx(
        chance.mean(), abs=0.025
    )


@pytest.mark.slow
@pytest.mark.parametrize("options", OPTIONS)
def test_class_weights_put_no_floor_under_the_risks(options):
    X, y, _ = gaussians(N, gap=2.5, share=0.04)
    new, _, chance = gaussians(5000, gap=2.5, seed=1)
    clf = GMLVQ(class_weight="balanced").with_curriculum(**options).fit(X, y)
    assert clf.predict_proba(new)[chance < 0.005, 1].mean() < 0.015


@pytest.mark.slow
def test_a_paused_fit_keeps_its_soft_labels_and_its_reasons(tmp_path):
    X, y, _ = four_clouds(flipped=0.3)
    X = np.c_[X, np.random.default_rng(1).normal(size=(N, 16))]
    options = {"objective": "likelihood", "max_columns": 6}
    whole = glvq().with_curriculum(**options).fit(X, y)
    glvq().with_curriculum(**options).fit(X, y, stop_at=5).save(tmp_path / "paused.lvq")
    resumed = lvq.CurriculumClassifier.load(tmp_path / "paused.lvq")
    np.testing.assert_array_equal(
        resumed.fit(X, y, resume=True).prototypes_, whole.prototypes_
    )
    assert resumed.recipe_ == whole.recipe_
    assert "each trains on its chances" in whole.recipe_["relabel"]


@pytest.mark.parametrize(("share", "is_paced"), [(0.1, True), (0.5, False)])
def test_errors_that_checks_find_beside_a_rare_class_keep_the_pacing(share, is_paced):
    X, truth, _ = gaussians(1000, gap=6, share=share)
    y = truth ^ (np.arange(1000) == 0)
    clf = glvq().with_curriculum().fit(X, y, checked=pd.Series(truth[:200]))
    assert clf.recipe_["pacing"].startswith("left out") is not is_paced
