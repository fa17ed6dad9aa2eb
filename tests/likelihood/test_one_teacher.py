"""One teacher and one compiled program serve a whole fit."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import gaussians, slow
from lightgbm import LGBMClassifier
from prosemble.models import GMLVQ
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import cross_val_score

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.auditing import cache
from lvq_curriculum_plugin.auditing.noise import model as noise_model
from lvq_curriculum_plugin.auditing.teachers import blend
from lvq_curriculum_plugin.training import gradient_steps

X, Y, _ = gaussians(200, gap=1.5)


def classifier(**options):
    return GMLVQ().with_curriculum(encode=True, **options)


def counted(monkeypatch, module, name):
    """Return the list that gets an entry whenever a function is called."""
    calls, function = [], getattr(module, name)

    def counting(*arguments):
        calls.append(name)
        return function(*arguments)

    monkeypatch.setattr(module, name, counting)
    return calls


def test_the_audit_and_the_practice_rows_share_one_teacher(monkeypatch):
    cache.forget()
    lessons = counted(monkeypatch, blend, "_learn")
    first = classifier().fit(X, Y).predict_proba(X)
    assert len(lessons) == 1
    with_cached_audit = classifier().fit(X, Y).predict_proba(X)
    np.testing.assert_array_equal(with_cached_audit, first)


def test_no_noise_is_tried_on_labels_that_are_facts(monkeypatch):
    trials = counted(monkeypatch, noise_model, "weigh_hypotheses")
    audit = lvq.audit(X, Y, verified=True)
    assert not trials and audit.skilled and not audit.probability.any()


@pytest.mark.slow
def test_all_sizes_and_folds_share_one_program(monkeypatch):
    traced = counted(monkeypatch, gradient_steps, "advance")
    rows, y, _ = gaussians(301, gap=1.5)
    cross_val_score(classifier(prototypes="auto"), rows, y, cv=3)
    assert len(traced) == 1


@pytest.mark.parametrize(
    "options", [{}, slow({"difficulty": "bootstrap", "start": 0.3})]
)
def test_a_chosen_size_trains_alike_whether_or_not_the_fit_is_paused(options):
    straight = classifier(prototypes="auto", **options).fit(X, Y)
    resumed = clone(straight).fit(X, Y, stop_at=150).fit(X, Y, resume=True)
    np.testing.assert_array_equal(resumed.history_["loss"], straight.history_["loss"])
    np.testing.assert_array_equal(resumed.predict_proba(X), straight.predict_proba(X))


class Pretrained(ClassifierMixin, BaseEstimator):
    """It knows that the sum of the columns decides, however few rows it is shown."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        risk = np.where(np.sum(np.asarray(X), axis=1) > 0, 0.95, 0.05)
        return np.c_[1 - risk, risk]


def test_a_classifier_that_knows_more_teaches_the_model():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(2060, 30)))
    y = (rows.sum(axis=1) > 0).to_numpy()

    def accuracy(**options):
        return classifier(**options).fit(rows[:60], y[:60]).score(rows[60:], y[60:])

    assert accuracy(difficulty=Pretrained()) > accuracy() + 0.05


@pytest.mark.parametrize("options", [{}, {"n_estimators": 1, "max_depth": 1}])
def test_an_overfitted_or_a_weak_lightgbm_does_no_harm(options):
    new, _, truth = gaussians(1000, gap=1.5, seed=1)
    teacher = LGBMClassifier(verbose=-1, n_jobs=1, **options)
    taught = classifier(difficulty=teacher).fit(X, Y)
    assert "your classifier" in taught.recipe_["practice"]
    ours, alone = (
        np.abs(clf.predict_proba(new)[:, 1] - truth).mean()
        for clf in (taught, classifier().fit(X, Y))
    )
    assert ours < alone + 0.01


def mixed_table():
    """Return numbers of three types, of which only the last column tells the class."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {"flag": rng.random(len(Y)) < 0.5}, index=np.arange(len(Y))[::-1]
    )
    table["dose"] = rng.choice([0.1, 0.2, 0.3], len(Y))
    table["count"] = rng.integers(3, size=len(Y))
    table["signal"] = rng.normal(2.0 * Y)
    return table


def test_a_short_list_of_plain_numbers_gets_practice_rows():
    table = mixed_table()
    clf = GMLVQ().with_curriculum(max_columns=1, practice=4).fit(table, Y)
    assert clf.feature_importances_.tolist() == [0, 0, 0, 1]
    assert clf.score(table, Y) > 0.75


class Fussy(ClassifierMixin, BaseEstimator):
    """It takes only the kind of table that it has learned, with the same doses."""

    def fit(self, X, y):
        self.classes_, self.form_ = np.unique(y), self.form(X)
        return self

    def form(self, X):
        return type(X), X.shape[1], str(getattr(X, "schema", getattr(X, "dtypes", "")))

    def predict_proba(self, X):
        rows = np.asarray(X, float)
        assert self.form(X) == self.form_ and set(rows[:, 1]) <= {0.1, 0.2, 0.3}
        risk = 1 / (1 + np.exp(2 - 2 * rows[:, -1]))
        return np.c_[1 - risk, risk]


@pytest.mark.parametrize("max_columns", [None, 1])
@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        pl.from_pandas,
        lambda t: pa.table(t.to_dict("list")),
        lambda t: t.to_numpy(float),
    ],
)
def test_a_classifier_marks_rows_of_the_form_that_it_learned(form, max_columns):
    table = form(mixed_table())
    clf = GMLVQ().with_curriculum(
        difficulty=Fussy(), practice=4, max_columns=max_columns
    )
    assert "your classifier" in clf.fit(table, Y).recipe_["practice"]
    assert clf.score(table, Y) > 0.75
