"""The built-in teacher is asked each question once."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from helpers import clouds, glvq, slow_after
from sklearn.model_selection import GridSearchCV

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.auditing import cache
from lvq_curriculum_plugin.auditing.teachers import teacher

X, Y = clouds()


@pytest.fixture
def lessons(monkeypatch):
    taught, real = [], teacher.Blend
    monkeypatch.setattr(teacher, "Blend", lambda *a: taught.append(1) or real(*a))
    cache.forget()
    return taught


@pytest.mark.parametrize("strategy", slow_after(2, ["auto", "soft", "vanilla"]))
def test_no_teacher_runs_after_the_fit_and_no_rows_are_kept(
    strategy, lessons, tmp_path
):
    rows = X.copy()
    clf, watched = glvq().with_curriculum(strategy).fit(rows, Y), weakref.ref(rows)
    del rows
    gc.collect()
    assert watched() is None and len(lessons) == 1
    cache.forget()
    clf.predict_proba(X)
    clf.label_issues()
    clf.save(tmp_path / "model.lvq")
    assert X[7].tobytes() not in pickle.dumps(clf) and len(lessons) == 1


@pytest.mark.slow
def test_a_search_audits_each_fold_once(lessons):
    grid = {"estimator__lr": [0.01, 0.02], "start": [0.3, 0.6]}
    GridSearchCV(glvq().with_curriculum(), grid, cv=3, refit=False).fit(X, Y)
    assert len(lessons) == 3


def test_any_change_to_the_question_is_a_new_one(lessons):
    rows, labels, checked = X.copy(), Y.copy(), np.arange(len(Y)) < 5
    lvq.audit(rows, labels)
    rows[3, 1] += 1e-3
    lvq.audit(rows, labels)
    labels[3] = (labels[3] + 1) % 3
    lvq.audit(rows, labels)
    lvq.audit(rows, labels, random_state=1)
    lvq.audit(rows, labels, verified=checked)
    lvq.audit(rows, labels, groups=np.arange(len(Y)) // 2)
    assert len(lessons) == 6


def test_a_recalled_audit_is_its_own_and_warns_again(lessons):
    labels = np.r_[7, Y[1:]]
    with pytest.warns(lvq.CurriculumWarning, match=r"\[7\]"):
        first = lvq.audit(X, labels)
    expected, first.targets[:] = first.targets.copy(), 0
    with pytest.warns(lvq.CurriculumWarning, match=r"\[17\]"):
        second = lvq.audit(X, labels + 10)
    np.testing.assert_array_equal(second.targets, expected)
    assert len(lessons) == 1 and second.classes[0] == 10


def test_the_oldest_findings_make_room(lessons, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_ENTRIES", 2)
    for seed in 0, 1, 0, 2, 0, 1:
        lvq.audit(X, Y, random_state=seed)
    assert len(lessons) == 4
