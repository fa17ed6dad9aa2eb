"""``auto`` and its parts, the controls, and the models that have no loss."""

import numpy as np
import pytest
from cases import CASES, NO_LOSS
from helpers import (
    assert_same_model,
    clouds,
    glvq,
    margins,
    mislabelled,
    slow,
    slow_after,
    slow_but_for,
)
from prosemble.core.activations import sigmoid_beta
from prosemble.models import GMLVQ, LVQ1
from sklearn.datasets import load_digits

from lvq_curriculum_plugin import Strategy
from lvq_curriculum_plugin.command.demo import flip_labels

X, Y, FLIPPED = mislabelled()


@pytest.mark.slow
def test_auto_beats_the_host_on_noisy_digits(optimised):
    X, truth = load_digits(return_X_y=True)
    X, y = X / 16, flip_labels(truth[:1000], 0.4, seed=0)
    model = GMLVQ(max_iter=100, latent_dim=16)
    clf = model.with_curriculum().fit(X[:1000], y)
    plain = np.mean(model.fit(X[:1000], y).predict(X[1000:]) == truth[1000:])
    assert clf.score(X[1000:], truth[1000:]) > plain + 0.03
    issues = clf.label_issues()
    assert np.mean(issues["suggested"] == truth[issues["row"]]) > 0.9
    assert np.all(np.diff(issues["score"]) <= 0)


@pytest.mark.parametrize("strategy", ["transfer", "soft", "vanilla"])
def test_the_cut_alone(strategy):
    clf = glvq().with_curriculum(strategy, end="auto").fit(X, Y)
    left_out = np.flatnonzero(clf.entry_step_ < 0)
    assert len(left_out) > 0 and set(left_out) <= set(FLIPPED)
    np.testing.assert_array_equal(np.flatnonzero(clf.sample_weights_ == 0), left_out)
    assert clf.recipe_["cut"] == (
        f"{len(left_out)} of 90 rows left out of training; the risks are calibrated on "
        "all rows as labelled"
    )


def test_the_cut_keeps_part_of_a_class_that_the_teacher_rejects():
    X, y = clouds(spread=0.3)
    y[:10] = 3
    clf = glvq().with_curriculum().fit(X, y)
    assert np.sum(clf.entry_step_[:10] >= 0) >= 3
    assert 3 in clf.prototype_labels_


def test_the_trusted_start_is_the_mean_of_the_kept_rows():
    clf = glvq(lr=1e-9).with_curriculum(relabel=False).fit(X, Y)
    means = [X[(clf.entry_step_ >= 0) & (label == Y)].mean(0) for label in range(3)]
    np.testing.assert_allclose(clf.prototypes_, means, atol=1e-5)


def test_the_trusted_start_alone_finds_the_modes_of_a_class():
    X, y = clouds(spread=0.05)
    model = glvq(lr=1e-9, n_prototypes_per_class=[2, 1])
    clf = model.with_curriculum("vanilla", init="trusted").fit(X, y == 2)
    found = np.asarray(clf.prototypes_)
    np.testing.assert_allclose(
        found[found.argmax(1).argsort()], 2 * np.eye(3, 4), atol=0.05
    )


@pytest.mark.parametrize(
    ("name", "options", "part", "words"),
    [
        ("GLVQ", {}, "focus", "misclassified, or nearly so"),
        ("GLVQ", {"transfer_fn": sigmoid_beta}, "focus", "left out"),
        ("GLVQ", {"prototypes_initializer": "class_mean"}, "init", "left out"),
        slow("RSLVQ", {}, "focus", "left out"),
        slow("CBC", {}, "init", "left out"),
        slow("LVQMLN", {}, "init", "latent space"),
        slow("RiemannianSRNG", {}, "init", "rows nearest to"),
        slow("OCGLVQ", {}, "init", "target rows"),
        slow("LVQ1", {}, "focus", "no loss"),
    ],
)
def test_auto_says_what_applied(name, options, part, words):
    model, X, y = CASES[name](max_iter=2, **options)
    assert words in model.with_curriculum().fit(X, y).recipe_[part]


def test_controls_differ_only_in_their_order():
    fits = [
        glvq().with_curriculum(name).fit(X, Y)
        for name in ("transfer", "anti", "random")
    ]
    for control in fits[1:]:
        np.testing.assert_array_equal(control.difficulty_, fits[0].difficulty_)
        np.testing.assert_array_equal(
            *(np.sort(f.entry_step_) for f in (control, fits[0]))
        )
    trends = [np.corrcoef(f.entry_step_, f.difficulty_)[0, 1] for f in fits]
    assert trends[0] > 0.4 > abs(trends[2]) and trends[1] < -0.3
    first, *others = (
        glvq(lr=1e-9).with_curriculum(name).fit(X, Y)
        for name in ("vanilla", "transfer", "bootstrap", "anti", "random")
    )
    for other in others:
        assert_same_model(first, other)


def test_bootstrap_ranks_by_the_hosts_final_loss():
    host = glvq().fit(X, Y)
    clf = glvq().with_curriculum("bootstrap").fit(X, Y)
    expected = margins(X, Y, host.prototypes_, host.prototype_labels_)
    np.testing.assert_allclose(clf.difficulty_, expected, atol=1e-5)


def test_aum_is_the_mean_margin_of_a_plain_fit():
    start = np.eye(3, 4, dtype="float32")
    seen = [start, *(glvq(max_iter=k).fit(X, Y, start).prototypes_ for k in (2, 3))]
    seen.append(
        glvq(max_iter=1)
        .with_curriculum("vanilla")
        .fit(X, Y, initial_prototypes=start)
        .prototypes_
    )
    clf = glvq(max_iter=4).with_curriculum("transfer", difficulty="aum")
    clf.fit(X, Y, initial_prototypes=start)
    expected = np.mean([margins(X, Y, p, range(3)) for p in seen], axis=0)
    np.testing.assert_allclose(clf.difficulty_, expected, atol=1e-5)


def test_a_keyword_overrides_the_strategy():
    by_keyword = glvq().with_curriculum("hard", weight_mode="soft", start=0.5)
    by_object = glvq().with_curriculum(Strategy(weight_mode="soft", start=0.5))
    assert_same_model(by_keyword.fit(X, Y), by_object.fit(X, Y))


@pytest.mark.parametrize("strategy", ["auto", "soft"])
def test_label_issues_speak_the_users_labels(strategy):
    names = np.array(["ant", "bee", "cat"])
    issues = glvq(max_iter=60).with_curriculum(strategy).fit(X, names[Y]).label_issues()
    assert len(issues["row"]) >= 4 and set(issues["row"]) <= set(FLIPPED)
    np.testing.assert_array_equal(issues["label"], names[Y[issues["row"]]])
    np.testing.assert_array_equal(issues["suggested"], names[issues["row"] % 3])


@pytest.mark.parametrize("name", slow_but_for(NO_LOSS, "LVQ1"))
def test_without_a_curriculum_the_stages_are_the_hosts_fit(name):
    model, X, y = CASES[name](max_iter=4, epsilon=0.0)
    assert_same_model(model.with_curriculum("vanilla").fit(X, y), model.fit(X, y))


def test_each_stage_starts_from_the_last():
    start = X[:3] * np.float32(0.5)
    clf = LVQ1(max_iter=5, epsilon=0.0).with_curriculum(
        "transfer", schedule="step", start=0.49, ramp=0.5
    )
    clf.fit(X, np.arange(90) % 3, difficulty=np.arange(90), initial_prototypes=start)
    for rows, passes in (45, 2), (90, 3):
        host = LVQ1(max_iter=passes, epsilon=0.0)
        start = host.fit(X[:rows], np.arange(rows) % 3, start).prototypes_
    assert_same_model(clf, host)
    np.testing.assert_array_equal(clf.entry_step_, [0] * 45 + [2] * 45)


@pytest.mark.parametrize("difficulty", slow_after(1, ["boundary", "bootstrap", "aum"]))
def test_margins_rank_the_rows_of_a_model_with_no_loss(difficulty):
    options = {"difficulty": difficulty, "schedule": "step", "ramp": 0.5}
    clf = LVQ1(max_iter=5).with_curriculum("hard", **options).fit(X, Y)
    assert np.mean(clf.entry_step_ == 0) < 0.4
    assert clf.score(X, np.arange(90) % 3) > 0.9


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"strategy": "hard"}, "The strategy 'hard' has difficulty='loss', which"),
        ({"weight_mode": "soft"}, "weight_mode='soft'"),
        ({"focus": 3}, "focus=3"),
    ],
)
def test_options_that_need_a_loss(options, named):
    with pytest.raises(ValueError, match=f"{named} cannot apply: LVQ1 has no loss"):
        LVQ1().with_curriculum(**options).fit(X, Y)
