"""What a fit leaves until it is asked for."""

import gc
import pickle
import weakref

import numpy as np
from helpers import clouds, glvq, mislabelled

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin import estimator
from lvq_curriculum_plugin.fitting import calibrating, label_issues


def counted(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a: calls.append(1) or function(*a))
    return calls


def test_label_issues_and_the_calibration_are_found_once_and_on_first_use(monkeypatch):
    judged = counted(monkeypatch, label_issues, "examine")
    calibrated = counted(monkeypatch, calibrating, "fit_calibration")
    X, y, flips = mislabelled()
    clf = glvq().with_curriculum("soft").fit(X, y)
    clf.predict(X)
    assert (judged, calibrated) == ([], [])
    for _ in range(2):
        assert sorted(clf.label_issues()["row"]) == flips
        clf.predict_proba(X)
    assert (judged, calibrated) == ([1], [1])


def test_a_fit_keeps_no_training_rows_for_it():
    X, y, flips = mislabelled()
    clf, rows = glvq().with_curriculum("soft").fit(X, y), weakref.ref(X)
    del X
    gc.collect()
    assert rows() is None
    assert sorted(clf.label_issues()["row"]) == flips


def test_a_model_that_was_saved_before_any_use_answers_everything(tmp_path):
    X, y, flips = mislabelled()
    first, second, used = (glvq().with_curriculum("soft").fit(X, y) for _ in range(3))
    first.save(tmp_path / "model")
    loaded = lvq.CurriculumClassifier.load(tmp_path / "model")
    for copy in loaded, pickle.loads(pickle.dumps(second)):
        assert sorted(copy.label_issues()["row"]) == flips
        np.testing.assert_array_equal(copy.predict_proba(X), used.predict_proba(X))


def test_compare_finishes_each_fit_once(monkeypatch):
    finished = counted(monkeypatch, estimator, "finish")
    options = {"seeds": 2, "scoring": "neg_log_loss", "test_data": clouds(seed=1)}
    result = lvq.compare(glvq(), *clouds(), ["soft"], **options)
    assert len(finished) == 2 * len(result.scores)
