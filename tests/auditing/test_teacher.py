"""Scoring by transfer."""

import tracemalloc

import jax
import numpy as np
import pandas as pd
import pytest
from helpers import clouds, glvq, mislabelled, slow_after
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from lvq_curriculum_plugin import CurriculumWarning, Teacher, audit
from lvq_curriculum_plugin.command.demo import flip_labels

KEY = jax.random.key(0)


def hardest(scores, count):
    return sorted(np.argsort(scores)[-count:].tolist())


def ranked(X, y, teacher=None, **given):
    clf = glvq().with_curriculum("transfer", difficulty=teacher)
    return clf.fit(X, y, **given).difficulty_


def test_the_built_in_teacher_equals_refitting_without_each_row():
    # Too few rows for a learned metric, too easy for trees, and all are landmarks.
    X, y = clouds(18, spread=0.4)
    rows, targets = scale(X.astype(float)), np.eye(3)[y]
    distances = cdist(rows, rows, "sqeuclidean")
    distances /= np.median(distances[distances > 0])

    def left_out(kernel, ridge, i):
        rest = np.arange(len(y)) != i
        gram = kernel[rest][:, rest] + ridge * np.eye(len(y) - 1)
        return kernel[i, rest] @ np.linalg.solve(gram, targets[rest])

    def best_of(kernels, ridges):
        tried = [
            np.array([left_out(kernel, ridge, i) for i in range(18)])
            for kernel in kernels
            for ridge in ridges
        ]
        return min(tried, key=lambda scores: np.mean((scores - targets) ** 2))

    linear = best_of([rows @ rows.T / 4 + 10], (0.1, 1, 10, 100))
    gaussian = best_of(
        [np.exp(-width * distances) for width in (0.25, 1, 4)], (0.01, 0.1, 1, 10)
    )
    mix = nnls(np.c_[linear.ravel(), gaussian.ravel()], targets.ravel())[0]
    best = (mix[0] * linear + mix[1] * gaussian) / mix.sum()
    expected = np.where(targets, -np.inf, best).max(axis=1) - best[targets == 1]
    np.testing.assert_allclose(audit(X, y).difficulty, expected, atol=1e-3)


@pytest.mark.slow
def test_it_finds_flipped_digits():
    X, truth = load_digits(return_X_y=True)
    y = flip_labels(truth, 0.2, seed=0)
    assert roc_auc_score(y != truth, Teacher()(None, X, y, key=KEY)) > 0.99


def test_many_rows_need_no_square_array():
    X, truth = clouds(40_000, spread=0.35)
    y = flip_labels(truth, 0.1, seed=0)
    tracemalloc.start()
    scores = Teacher()(None, X, y, key=KEY)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(y) ** 2 / 4  # Bytes; a square of float32 would be 16 times that.
    assert roc_auc_score(y != truth, scores) > 0.99


@pytest.mark.parametrize("seed", slow_after(1, range(6)))
def test_a_fully_grown_tree_ranks_the_flipped_rows_hardest(seed):
    y = np.arange(60) % 2
    X = np.random.default_rng(seed).normal(size=(60, 2)) + 20 * y[:, None]
    y[[4, 17, 30]] ^= 1
    assert hardest(ranked(X, y, DecisionTreeClassifier()), 3) == [4, 17, 30]


class Memory(ClassifierMixin, BaseEstimator):
    """Is sure of the rows that it has seen, and has no view on others."""

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), dict(zip(X[:, 0], y, strict=True))
        return self

    def predict_proba(self, X):
        return np.array([self.classes_ == self.seen_.get(x) for x in X[:, 0]], float)


def test_a_classifier_is_scored_out_of_fold_by_default():
    X, y = clouds()
    with pytest.warns(CurriculumWarning, match="no better than the class sizes"):
        np.testing.assert_allclose(ranked(X, y, Memory()), 0, atol=1e-3)
    np.testing.assert_allclose(ranked(X, y, Teacher(Memory(), cv=None)), -1, atol=1e-3)


@pytest.mark.parametrize(
    "teacher",
    slow_after(
        2, [LogisticRegression(), LinearSVC(), SVC(decision_function_shape="ovo")]
    ),
)
def test_probabilities_or_decision_values(teacher):
    X, y, flips = mislabelled()
    assert hardest(ranked(X, y, teacher), len(flips)) == flips
    assert not hasattr(teacher, "classes_")


def test_the_teacher_may_see_other_features():
    telling, y, flips = mislabelled()
    X = np.random.default_rng(0).normal(size=telling.shape)
    assert hardest(ranked(X, y, teacher_features=telling), len(flips)) == flips
    texts = [["ant hill", "bee hive", "cat flap"][i] for i in telling.argmax(axis=1)]
    reader = make_pipeline(CountVectorizer(), MultinomialNB())
    assert hardest(ranked(X, y, reader, teacher_features=texts), len(flips)) == flips


@pytest.mark.slow
def test_a_pipeline_may_pick_columns_by_name():
    X, y, _ = mislabelled()
    picker = make_column_transformer(("passthrough", ["p", "r"]))
    teacher = make_pipeline(picker, LogisticRegression())
    found = ranked(pd.DataFrame(X, columns=list("pqrs")), y, teacher)
    by_place = make_pipeline(
        make_column_transformer(("passthrough", [0, 2])), teacher[1]
    )
    np.testing.assert_allclose(found, ranked(X, y, by_place), atol=1e-4)


def test_scores_too_close_for_float32_keep_their_order():
    clf = glvq().with_curriculum("transfer", start=0.1, balance=False)
    clf.fit(*clouds(), difficulty=1.7e9 + np.arange(90))
    assert np.flatnonzero(clf.entry_step_ == 0).tolist() == list(range(10))


def test_an_array_or_a_callable():
    X, y = clouds()
    np.testing.assert_array_equal(ranked(X, y, difficulty=X[:, 2]), X[:, 2])
    by_label = ranked(X, y, lambda model, X, y, *, key: X[:, 0] * y)
    np.testing.assert_allclose(by_label, X[:, 0] * y, rtol=1e-6)


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        (LinearRegression(), "must be a classifier"),
        (lambda X, y: y, r"must take \(model, X, y, \*, key\)"),
        (lambda model, X, y, *, key: X, r"returned shape \(90, 4\) for 90 rows"),
        (lambda model, X, y, *, key: y * np.nan, "returned NaN"),
    ],
)
def test_bad_teachers(teacher, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ranked(*clouds(), teacher)


def test_a_method_that_nothing_would_call_is_refused():
    class Own(Teacher):
        def opinion(self, *arguments):
            return None

    with pytest.raises(TypeError, match=r"Own\.opinion would be ignored"):
        glvq().with_curriculum(difficulty=Own()).fit(*clouds())


def test_a_subclass_ranks_by_its_own_call_and_still_makes_the_cut():
    class Reversed(Teacher):
        def __call__(self, model, X, y, *, key):
            return -X[:, 0]

    X, y, flips = mislabelled()
    clf = (
        glvq().with_curriculum(difficulty=Reversed()).fit(X, y, teacher_features=2 * X)
    )
    np.testing.assert_array_equal(clf.difficulty_, -2 * X[:, 0])
    cut = np.flatnonzero(clf.entry_step_ < 0)
    assert len(cut) > 3 and set(cut) <= set(flips)
