"""Sampled steps, against the exact ones that they stand for."""

import pickle
from functools import cache

import numpy as np
import pytest
from helpers import assert_same_model, slow
from prosemble.models import GLVQ, LVQ1

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.classifier.predictions import fitted_state
from lvq_curriculum_plugin.training import svrg
from lvq_curriculum_plugin.training.state import Data

_RNG = np.random.default_rng(0)
Y = _RNG.choice(3, 4200, p=[0.6, 0.39, 0.01])
X = (_RNG.normal(size=(len(Y), 4)) + 2 * np.eye(4)[Y]).astype("float32")


def build(strategy, sampling=None, **options):
    options = {"n_prototypes_per_class": 2, "max_iter": 60, "epsilon": 0.0} | options
    return GLVQ(**options).with_curriculum(
        strategy, sampling=sampling, objective="host"
    )


@cache
def fitted(strategy, sampling=None, **options):
    return build(strategy, sampling, **options).fit(X, Y)


@pytest.mark.parametrize("strategy", [slow("auto"), "soft"])
def test_sampled_steps_follow_the_exact_ones(strategy):
    sampled, exact = fitted(strategy), fitted(strategy, False)
    assert sampled.recipe_["sampling"].startswith("512 rows a step")
    assert exact.recipe_["sampling"] == "none"
    first = build(strategy).fit(X, Y, stop_at=1)
    assert first.history_["loss"][0] == pytest.approx(exact.history_["loss"][0], 1e-5)
    path = np.linalg.norm(exact.prototypes_ - first.prototypes_)
    assert 0 < np.linalg.norm(sampled.prototypes_ - exact.prototypes_) < 0.25 * path
    assert np.mean(sampled.predict(X) == exact.predict(X)) > 0.985
    recalls = [np.mean(clf.predict(X)[Y == 2] == 2) for clf in (sampled, exact)]
    assert recalls[0] == pytest.approx(recalls[1], abs=0.05)
    np.testing.assert_array_equal(*(c.history_["fraction"] for c in (sampled, exact)))


def test_a_sampled_step_reports_nearly_the_loss_of_all_rows():
    weight = np.where(np.arange(len(Y)) % 4, 0.01, 1)
    clf = build("vanilla", True).fit(X, Y, sample_weight=weight, stop_at=37)
    gaps = np.sum((X[:, None] - np.asarray(clf.prototypes_)) ** 2, axis=2)
    own = Y[:, None] == np.asarray(clf.prototype_labels_)
    near, far = (np.where(mask, gaps, np.inf).min(axis=1) for mask in (own, ~own))
    clf.fit(X, Y, sample_weight=weight, resume=True, stop_at=38)
    assert fitted_state(clf).checkpoint.progress["anchor"]["exact"] == 0
    expected = np.average((near - far) / (near + far), weights=weight)
    assert clf.history_["loss"][-1] == pytest.approx(expected, abs=2e-3)


def test_a_high_rate_makes_every_step_exact():
    sampled, exact = (build("vanilla", on, lr=1.0, max_iter=8) for on in (True, False))
    assert_same_model(sampled.fit(X, Y, stop_at=4), exact.fit(X, Y, stop_at=4), 1e-3)
    assert fitted_state(sampled).checkpoint.progress["anchor"]["exact"] == 4


@pytest.mark.parametrize("strategy", [slow("auto"), "soft"])
def test_a_run_resumed_between_two_snapshots_is_the_same_run(strategy, tmp_path):
    build(strategy).fit(X, Y, stop_at=23).save(tmp_path / "paused")
    clf = lvq.CurriculumClassifier.load(tmp_path / "paused")
    assert fitted_state(clf).checkpoint.progress["anchor"]["exact"] == 0
    clf = pickle.loads(pickle.dumps(clf.fit(X, Y, resume=True, stop_at=34)))
    assert_same_model(clf.fit(X, Y, resume=True), fitted(strategy), 0)
    np.testing.assert_array_equal(clf.entry_step_, fitted(strategy).entry_step_)


def test_rows_enter_when_the_history_says_so():
    clf = build("transfer").set_params(schedule="step", ramp=0.55)
    clf.fit(X, Y, difficulty=np.linalg.norm(X - 2 * np.eye(4)[Y], axis=1))
    assert set(clf.entry_step_) == {0, np.argmax(clf.history_["fraction"] == 1)}
    inside = [np.mean(clf.entry_step_ <= step) for step in range(60)]
    np.testing.assert_allclose(clf.history_["mean_weight"], inside, atol=1e-5)


def test_vanilla_and_a_bare_strategy_never_sample():
    for strategy in "vanilla", lvq.Strategy(weight_mode="soft"):
        assert build(strategy).fit(X, Y, stop_at=1).recipe_["sampling"] == "none"


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        slow(GLVQ(batch_size=9, max_iter=2), "batch_size"),
        (GLVQ(patience=3, max_iter=9), "exact loss"),
        slow(LVQ1(max_iter=1), "no loss"),
    ],
)
def test_where_it_cannot_apply_it_is_left_out_or_refused(model, reason):
    clf, rows = model.with_curriculum("transfer"), (X[:600], Y[:600] % 2)
    assert reason in clf.fit(*rows).recipe_["sampling"]
    with pytest.raises(ValueError, match=f"sampling=True cannot apply.*{reason}"):
        clf.set_params(strategy="vanilla", sampling=True).fit(*rows)


def test_a_small_table_says_that_it_is_not_sampled():
    assert (
        "so few rows" in build("soft", True).fit(X[:600], Y[:600]).recipe_["sampling"]
    )
    with pytest.raises(ValueError, match="sampling must be True or False"):
        build("soft", 0.5).fit(X, Y)
    with pytest.raises(ValueError, match="own loop"):
        lvq.Curriculum("vanilla", sampling=True)


def test_a_rare_class_that_drifts_brings_the_next_exact_step_nearer():
    ones = np.ones(len(Y), "float32")
    data = Data(*[None] * 6, *svrg.by_class(Y, ones, len(Y)))
    last = svrg.first_snapshot({}, len(Y), 1024)
    last = last._replace(step=0, due=10, margin=-0.5 * ones)
    margin = last.margin + 0.3 * (Y == 2)  # Over all rows that is a drift of only 0.03.
    gap = svrg._gap(data, last, 10, margin, ones)
    assert gap == pytest.approx(10 * 0.05 * 3**0.5 / 0.3, rel=1e-3)


@cache
def steps_on_all_rows(strategy, max_iter):
    """Return the first steps at which a fit that stands still took all rows."""
    clf, found = build(strategy, True, max_iter=max_iter, lr=1e-6), set()
    for step in range(1, 60):
        clf.fit(X, Y, stop_at=step, resume=step > 1)
        found.add(int(fitted_state(clf).checkpoint.progress["anchor"]["step"]))
    return sorted(found)


@pytest.mark.parametrize(
    ("strategy", "max_iter", "expected"),
    [
        ("soft", 60, [10, 20, 30, 40]),
        slow("soft", 150, [15, 30]),
        slow("soft", 400, [20, 40]),
        slow("vanilla", 60, [20, 40]),
        slow("forgetting", 400, [10, 20, 30, 40]),
    ],
)
def test_a_model_that_stands_still_takes_all_rows_only_by_the_timetable(
    strategy, max_iter, expected
):
    steps = steps_on_all_rows(strategy, max_iter)
    assert steps[:3] == [0, 1, 4]  # The gaps grow threefold at most.
    assert [step for step in steps if expected[0] <= step <= 40] == expected


def test_the_closing_steps_take_all_rows_more_often():
    steps = steps_on_all_rows("soft", 60)
    assert [step for step in steps if step >= 40] == [40, 45, 50, 55, 58]
