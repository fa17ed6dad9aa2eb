"""``auto`` on tables with noise that runs one way, rare classes, subjects and typos."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import (
    assert_same_model,
    clouds,
    gaussians,
    glvq,
    mislabelled,
    slow_after,
    subjects,
)
from prosemble.models import LVQ1
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin import CurriculumWarning

X, Y, FLIPS = mislabelled()


def named(clf):
    return sorted(clf.label_issues()["row"])


@pytest.mark.parametrize("teacher", slow_after(1, [LogisticRegression(), None]))
def test_missed_diagnoses_are_found_and_corrected(teacher):
    X, truth, _ = gaussians(1000, gap=3.5)
    y = truth * (np.random.default_rng(1).random(1000) > 0.4)
    clf = glvq().with_curriculum(difficulty=teacher, relabel=True).fit(X, y)
    np.testing.assert_allclose(clf.audit_.noise_matrix, [[1, 0], [0.4, 0.6]], atol=0.07)
    assert np.mean(clf.audit_.targets.argmax(axis=1) == truth) > 0.93
    plain = glvq().with_curriculum(end=1).fit(X, y)
    assert recall_score(truth, clf.predict(X)) > recall_score(truth, plain.predict(X))


@pytest.mark.slow
def test_one_confused_pair_among_many_classes():
    rng, truth = np.random.default_rng(0), np.arange(1200) % 8
    X = 4 * np.eye(8)[truth] + rng.normal(size=(1200, 8))
    found = lvq.audit(X, np.where((truth == 5) & (rng.random(1200) < 0.35), 2, truth))
    expected = np.eye(8)
    expected[5, [2, 5]] = 0.35, 0.65
    np.testing.assert_allclose(found.noise_matrix, expected, atol=0.08)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_clean_rare_class_is_left_alone(seed):
    X, y, _ = gaussians(1000, gap=2, share=0.05, seed=seed)
    clf = glvq(class_weight="balanced").with_curriculum().fit(X, y)
    assert y[named(clf)].sum() <= 1
    assert recall_score(y, clf.predict(X)) > 0.7


def test_relabelling_is_training_on_the_targets():
    options = {"start": 1.0, "focus": 0.0, "init": "host", "relabel": True}
    first = {"initial_prototypes": np.eye(3, 4)}
    clf = glvq().with_curriculum(**options).fit(X, Y, **first)
    second, best = np.sort(clf.audit_.targets)[:, -2:].T
    labels = clf.audit_.targets.argmax(axis=1)
    plain = glvq().with_curriculum("vanilla")
    assert_same_model(
        clf, plain.fit(X, labels, sample_weight=best - second, **first), 1e-5
    )
    np.testing.assert_array_equal(labels, np.arange(90) % 3)
    assert clf.recipe_["relabel"].startswith("6 of 90 rows count for another class")


@pytest.mark.slow
def test_a_model_with_no_loss_is_not_relabelled():
    assert "no loss" in LVQ1(max_iter=5).with_curriculum().fit(X, Y).recipe_["relabel"]


def test_relabelling_needs_a_loss():
    with pytest.raises(ValueError, match="relabel=True cannot apply"):
        LVQ1().with_curriculum(relabel=True).fit(X, Y)


def test_a_checkerboard_keeps_its_rows():
    X = np.random.default_rng(0).uniform(0, 6, (1500, 2))
    found = lvq.audit(X, np.floor(X).sum(axis=1) % 2)
    assert found.skilled and np.mean(found.targets.sum(axis=1) == 0) < 0.02


def test_a_teacher_with_no_skill_cuts_nothing_and_says_so():
    with pytest.warns(CurriculumWarning, match="no better than the class sizes"):
        clf = glvq().with_curriculum().fit(X, np.random.default_rng(0).permutation(Y))
    assert not named(clf) and clf.entry_step_.min() == 0
    assert "no better than the class sizes" in clf.recipe_["cut"]


@pytest.mark.parametrize("teacher", slow_after(1, [None, LogisticRegression()]))
def test_a_subject_does_not_vouch_for_itself(teacher):
    X, y, groups, wrong = subjects()
    clf = glvq().with_curriculum(difficulty=teacher)
    assert named(clf.fit(X, y, groups=groups.astype(str))) == list(*wrong.nonzero())


def test_a_teacher_is_never_asked_about_a_group_that_it_has_seen():
    X, y, groups, _ = subjects()
    shared = []

    class Spy(LogisticRegression):
        def fit(self, X, y):
            self.seen_ = set(X[:, -1])
            return super().fit(X[:, :-1], y)

        def predict_proba(self, X):
            shared.append(self.seen_ & set(X[:, -1]))
            return super().predict_proba(X[:, :-1])

    lvq.audit(np.c_[X, groups], y, groups=groups, teacher=Spy())
    assert len(shared) >= 5 and not any(shared)


def test_copies_do_not_vouch_for_each_other():
    rows = np.r_[np.arange(90), np.repeat(FLIPS, 4)]
    assert set(rows[lvq.audit(X[rows], Y[rows]).suspects]) == set(FLIPS)


def test_verified_labels_are_never_cut_changed_or_named():
    verified = np.isin(np.arange(90), FLIPS[:2])
    for strategy in "soft", "auto":
        clf = glvq().with_curriculum(strategy).fit(X, Y, verified=verified)
        assert set(named(clf)) <= set(FLIPS[2:])
        assert clf.entry_step_[verified].min() >= 0
    assert named(clf)
    np.testing.assert_array_equal(clf.audit_.targets[verified], np.eye(3)[Y[verified]])


@pytest.mark.slow
def test_marks_outlast_a_pause(tmp_path):
    X, y, groups, _ = subjects()
    marks = {"groups": groups, "verified": groups == 7}
    whole = glvq().with_curriculum().fit(X, y, **marks)
    glvq().with_curriculum().fit(X, y, **marks, stop_at=5).save(tmp_path / "paused")
    clf = lvq.CurriculumClassifier.load(tmp_path / "paused")
    with pytest.raises(ValueError, match="groups must be the same"):
        clf.fit(X, y, groups=groups // 2, resume=True)
    clf = pickle.loads(pickle.dumps(clf)).fit(X, y, resume=True)
    assert_same_model(clf, whole, 0)
    assert named(clf) == named(whole)
    np.testing.assert_array_equal(clf.predict_proba(X), whole.predict_proba(X))


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ({"groups": np.zeros(90)}, "all rows into one group"),
        ({"groups": [1, 2]}, "groups needs one entry a row"),
        ({"groups": [None, *range(89)]}, "groups has missing values"),
        ({"verified": np.arange(90)}, "must be a boolean mask"),
    ],
)
def test_bad_marks(marks, message):
    with pytest.raises(ValueError, match=message):
        glvq().with_curriculum().fit(X, Y, **marks)


@pytest.mark.parametrize(
    ("rows", "value"), slow_after(1, [([60], 5900), ([3, 60, 61, 120], -9999)])
)
def test_a_typo_or_a_fill_value_captures_no_prototype(rows, value):
    X, y = load_iris(return_X_y=True)
    dirty = X.copy()
    dirty[rows, 0] = value
    clf = glvq().with_curriculum().fit(dirty, y)
    assert clf.score(X, y) > 0.9 and np.abs(clf.prototypes_).max() < 10
    assert f"{rows} with outlying values" in clf.recipe_["init"]


@pytest.mark.parametrize(
    ("scales", "message"),
    [(1e-3, "tiny beside the learning rate"), ([1, 1, 1, 500], r"\['d'\] make up 99%")],
)
def test_scales_that_defeat_the_model_are_named(scales, message):
    X, y = clouds()
    with pytest.warns(CurriculumWarning, match=f"{message}.*StandardScaler"):
        glvq().with_curriculum(objective="host").fit(
            pd.DataFrame(X * scales, columns=[*"abcd"]), y
        )


@pytest.mark.parametrize(
    "labels",
    [
        [*"abc" * 29, "a", None, "c"],
        [*"abc" * 29, "a", np.nan, "c"],
        np.r_[Y[:88], np.nan, 2],
        pd.Series([*Y[:88], pd.NA, 2], dtype="Int64"),
        pd.Series([*"abc" * 29, "a", pd.NA, "c"], dtype="string"),
    ],
)
def test_missing_labels_are_refused_with_their_rows(labels):
    with pytest.raises(ValueError, match=r"y has missing values .* \[88\]"):
        glvq().with_curriculum().fit(X, labels)
