"""One teacher and one compiled program serve a whole fit."""

import numpy as np
import pandas as pd
import pytest
from helpers import gaussians
from lightgbm import LGBMClassifier
from prosemble.models import GMLVQ
from sklearn.base import BaseEstimator, ClassifierMixin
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


def test_a_chosen_size_trains_alike_whether_or_not_the_fit_is_paused():
    straight = classifier(prototypes="auto").fit(X, Y)
    resumed = (
        classifier(prototypes="auto").fit(X, Y, stop_at=150).fit(X, Y, resume=True)
    )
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
