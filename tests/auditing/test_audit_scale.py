"""An audit of many classes or rows: its shortcuts, its limit and its progress bar."""

import numpy as np
import pytest
from helpers import clouds, glvq, mislabelled, slow_after
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, confusion_matrix

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.auditing import cache, pipeline
from lvq_curriculum_plugin.auditing.noise.optimisers import _solve_arrowhead
from lvq_curriculum_plugin.command.demo import flip_labels
from lvq_curriculum_plugin.fitting import label_issues

X, Y, FLIPS = mislabelled()


def test_wrong_labels_are_found_among_hundreds_of_classes():
    rng, truth = np.random.default_rng(0), np.arange(2000) % 200
    rows = rng.normal(0, 1.5, (200, 32))[truth] + rng.normal(size=(2000, 32))
    y = flip_labels(truth, 0.1, 0)
    found, wrong = lvq.audit(rows, y), y != truth
    assert average_precision_score(wrong, found.probability) > 0.97
    assert found.noise_rate == pytest.approx(wrong.mean(), abs=0.02)
    assert np.mean(found.suggested[wrong] == truth[wrong]) > 0.95


@pytest.mark.parametrize("full", [1, 2])
def test_the_step_for_many_classes_is_that_of_a_dense_solver(full):
    rng = np.random.default_rng(full)
    matrix, values = np.diag(10 + rng.random(9)), rng.normal(size=9)
    matrix[:full] += rng.normal(size=(full, 9))
    matrix += matrix.T
    found = _solve_arrowhead(matrix[:full], matrix.diagonal()[full:], values)
    np.testing.assert_allclose(found, np.linalg.solve(matrix, values))


@pytest.mark.parametrize("work", [lvq.audit, glvq().with_curriculum().fit])
def test_too_many_classes_are_refused_before_any_work(work, compiled):
    y = np.arange(3 * 2001) % 2001
    with pytest.raises(ValueError, match=r"up to 2,000 classes, and y has 2,001"):
        work(np.random.default_rng(0).normal(size=(len(y), 2)), y)
    assert not compiled


def test_a_fit_with_no_teacher_takes_more_classes_but_names_no_labels(monkeypatch):
    for module in (pipeline, label_issues):
        monkeypatch.setattr(module, "MOST_CLASSES", 2)
    X, y = clouds(600, spread=0.4)
    clf = glvq().with_curriculum("soft").fit(X, y)
    assert clf.score(X, y) > 0.9
    with pytest.raises(ValueError, match="up to 2 classes, and y has 3"):
        clf.label_issues()


@pytest.mark.parametrize("progress", [True, False, None])
def test_progress_shows_if_asked_for_and_changes_nothing(progress, capsys):
    cache.forget()
    found = lvq.audit(X, Y, progress=progress)
    assert ("Auditing the labels" in capsys.readouterr().err) == bool(progress)
    assert sorted(found.suspects) == FLIPS


def test_progress_of_another_type_is_refused():
    with pytest.raises(TypeError, match="progress must be True, False or None"):
        lvq.audit(X, Y, progress="yes")


@pytest.mark.parametrize("noise", slow_after(1, ["one pair", "uniform", "none"]))
def test_the_rough_fit_of_a_large_table_finds_the_true_noise(noise):
    rng, truth = np.random.default_rng(0), np.arange(6000) % 20
    rows = 5 * np.eye(20)[truth] + rng.normal(size=(6000, 20))
    y = {
        "none": truth,
        "uniform": flip_labels(truth, 0.15, 0),
        "one pair": np.where((truth == 5) & (rng.random(6000) < 0.3), 2, truth),
    }[noise]
    found, counts = lvq.audit(rows, y), confusion_matrix(truth, y, normalize="true")
    np.testing.assert_allclose(found.noise_matrix, counts, atol=0.07)
    assert found.noise_rate == pytest.approx(np.mean(y != truth), abs=0.005)


@pytest.mark.parametrize(
    "hidden_by", slow_after(1, ["a common factor", "idle columns"])
)
def test_the_trial_on_a_large_table_finds_the_metric_that_shows_the_classes(hidden_by):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(6000, 30))
    truth = (rows[:, 0] + np.sin(3 * rows[:, 1]) + rows[:, 1] > 0).astype(int)
    if hidden_by == "a common factor":
        rows = rows[:, :3] * [1, 1, 0] + 3 * rng.normal(size=(6000, 1))
    y = flip_labels(truth, 0.1, 0)
    linear = lvq.audit(rows, y, teacher=LogisticRegression(max_iter=500))
    ours, theirs = (
        average_precision_score(y != truth, found.probability)
        for found in (lvq.audit(rows, y), linear)
    )
    assert ours > theirs + 0.1
