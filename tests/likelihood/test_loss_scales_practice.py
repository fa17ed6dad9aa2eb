"""The likelihood, the scales and the practice rows, against NumPy and known chances."""

from unittest.mock import Mock

import jax
import numpy as np
import pandas as pd
import pytest
from helpers import gaussians, slow, slow_after
from prosemble.models import GLVQ, GMLVQ
from scipy.special import expit, log_softmax
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

from lvq_curriculum_plugin.auditing.targets import SoftLabels
from lvq_curriculum_plugin.comparing.replay import plan_of
from lvq_curriculum_plugin.encoding.encoder import Encoder
from lvq_curriculum_plugin.inputs.reader import read_rows
from lvq_curriculum_plugin.likelihood import storing, teacher
from lvq_curriculum_plugin.likelihood.distillation import (
    MOST_TAUGHT,
    RealRows,
    make_practice,
)
from lvq_curriculum_plugin.likelihood.splines import SplineBasis


def fit(X, y, size=1, given=None, **options):
    model = GMLVQ(n_prototypes_per_class=size)
    return model.with_curriculum(encode=True, **options).fit(X, y, **given or {})


def test_the_loss_is_the_cross_entropy_of_each_classs_best_prototype():
    X, y, _ = gaussians(60, gap=2)
    options = {"objective": "likelihood", "scales": "standard", "encode": True}
    clf = GMLVQ(n_prototypes_per_class={0: 3, 1: 2}).with_curriculum("soft", **options)
    plan = plan_of(clf, X, y)
    rng = np.random.default_rng(0)
    params = jax.tree.map(
        lambda p: np.float32(p + rng.normal(0, 0.3, p.shape)), plan.params
    )
    untied = plan.objective.constants(plan.params)
    found = plan.objective.rows(
        params | untied | {"step": untied["n_steps"]}, plan.X, y
    )

    model = params["model"]
    points = model["prototypes"]
    mapped = (plan.X[:, None] - points) * params["gains"] @ model["omega"]
    scores = params["offsets"] - np.exp(params["sharpness"]) * np.sum(mapped**2, axis=2)
    best = np.c_[scores[:, :3].max(axis=1), scores[:, 3:5].max(axis=1)]
    expected = -log_softmax(best, axis=1)[np.arange(60), y]
    np.testing.assert_allclose(found.loss, expected, atol=0.05 * np.log(3))
    assert np.mean((found.margin > 0) == (best.argmax(axis=1) != y)) > 0.95


def test_a_scale_starts_as_the_rank_and_has_one_value_by_all_three_routes():
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(size=500), rng.integers(2, size=500), rng.poisson(0.3, 500)]
    X = X.astype("float32")
    splines = SplineBasis.of(X, np.ones(3, bool), rng.integers(2, size=500))
    first = splines.fixed(splines.first(), 3).apply(X)
    assert np.corrcoef(first[:, 0], rankdata(X[:, 0]))[0, 1] > 0.995
    np.testing.assert_array_equal(first[:, 1], X[:, 1])

    steepness = rng.normal(size=splines.first().shape).astype("float32")
    scales, rows = splines.fixed(steepness, 3), jax.numpy.asarray(X)
    scaled = scales.apply(X)
    np.testing.assert_allclose(scaled[:, ::2].mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(scaled[:, ::2].std(axis=0), 1, atol=1e-4)
    np.testing.assert_allclose(splines.apply(steepness, rows), scaled, atol=1e-5)
    np.testing.assert_allclose(
        scales.trace(3 * rows - 1), scales.apply(3 * X - 1), atol=1e-4
    )
    np.testing.assert_allclose(scales.undo(scaled), X, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    "options", slow_after(1, [{}, {"practice": 0}, {"scales": "standard"}])
)
def test_the_risks_of_a_rare_overlapping_class_are_the_true_ones(options):
    X, y, _ = gaussians(1500, gap=1.5, share=0.15)
    X_new, _, truth = gaussians(1000, gap=1.5, share=0.15, seed=1)
    clf = fit(X, y, **options)
    assert np.abs(clf.predict_proba(X_new)[:, 1] - truth).mean() < 0.04
    assert clf.feature_importances_[0] > 0.75
    assert clf.recipe_["cut"].startswith("0 of 1500 rows left out, as the likelihood")
    centres = pd.DataFrame(X).groupby(y).mean()
    np.testing.assert_allclose(clf.prototype_frame().iloc[:, 3:], centres, atol=0.3)


@pytest.mark.slow
def test_a_learned_scale_finds_a_threshold_in_a_skewed_column():
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(0, 2, 3000), rng.normal(size=(3000, 3))]
    risk = expit(8 * (np.log(X[:, 0]) - 2))
    y = rng.random(3000) < risk

    def error(**options):
        clf = fit(X[:1500], y[:1500], practice=0, **options)
        return np.abs(
            clf.predict_proba(X[1500:].clip(max=X[:1500].max()))[:, 1] - risk[1500:]
        ).mean()

    assert error() < min(0.02, error(scales="standard") / 2)


@pytest.mark.parametrize(("shape", "sizes"), [slow("line", [2]), ("cross", [4, 8])])
def test_the_size_follows_the_shape_of_the_classes(shape, sizes):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1200, 3))
    side = X[:, 0] * (X[:, 1] if shape == "cross" else 0.5)
    y = rng.random(1200) < expit(20 * side)
    clf = fit(X[:600], y[:600], prototypes="auto")
    assert len(clf.prototypes_) in sizes
    assert np.mean(clf.predict(X[600:]) == (side[600:] > 0)) > 0.9


def practice_for(X, y, weight, per_row=4, factors=(1.0, 1.0)):
    encoder = Encoder.of_numbers(list("abcd"))
    X = X.astype("float32")
    labels = SoftLabels(read_rows(X, y), y, audit=None, followed=0.0)
    real = RealRows(X, y, weight, np.array(factors), None, labels, is_soft=False)
    return make_practice(real, encoder, per_row, known_scores=lambda mixing: [])


def test_practice_rows_are_made_only_of_the_rows_that_train():
    X, y, _ = gaussians(200, gap=3)
    weight = np.arange(200) % 2.0
    practice = practice_for(X, y, weight)
    assert np.count_nonzero(practice.rows.targets.any(axis=1)) == 500
    assert practice.share == pytest.approx(0.86)
    for j, made in enumerate(np.vstack([practice.rows.X, practice.unseen.X]).T):
        assert np.isin(made, X[1::2, j].astype("float32")).all()
    chances = practice.unseen.targets[:, 1]
    assert np.abs(chances - expit(3 * practice.unseen.X[:, 0])).mean() < 0.08


@pytest.mark.slow
def test_practice_rows_are_bounded_and_count_for_less_in_a_large_table():
    X, y, _ = gaussians(10 * MOST_TAUGHT, gap=8)
    practice = practice_for(X, y, np.ones(len(y)), per_row=1)
    assert np.count_nonzero(practice.rows.targets.any(axis=1)) == 2 * MOST_TAUGHT
    assert practice.share == pytest.approx(1.3 / 11)


@pytest.mark.slow
def test_class_weights_and_sample_weights_move_the_risks_alike():
    X, y, _ = gaussians(1000, gap=1.5, share=0.15)
    balanced = GMLVQ(class_weight="balanced").with_curriculum(encode=True).fit(X, y)
    weighted = fit(
        X, y, given={"sample_weight": 1 / np.bincount(y)[y], "verified": True}
    )
    for clf in balanced, weighted:
        assert np.abs(clf.predict_proba(X)[:, 1] - expit(1.5 * X[:, 0])).mean() < 0.08


@pytest.mark.slow
def test_moving_the_prototypes_into_the_middle_changes_no_risk(monkeypatch):
    X, y, _ = gaussians(1500, gap=1.5, share=0.15)
    model = GLVQ(n_prototypes_per_class=3).with_curriculum(encode=True)
    moved = clone(model).fit(X, y)
    monkeypatch.setattr(storing, "_shifted", lambda _, *given: given[:2])
    unmoved = model.fit(X, y)
    assert np.abs(moved.prototypes_ - unmoved.prototypes_)[:, :-1].max() > 0.01
    np.testing.assert_allclose(
        moved.predict_proba(X), unmoved.predict_proba(X), atol=1e-4
    )


def test_the_teacher_uses_one_thread(monkeypatch):
    """With more, boosting all but stops while other programs use the cores."""
    seen, boosting = [], teacher._boosting

    def watched(*arguments):
        seen.append(_openmp_effective_n_threads())
        return boosting(*arguments)

    monkeypatch.setattr(teacher, "_boosting", watched)
    fit(*gaussians(1500, gap=1.5, share=0.15)[:2])
    assert set(seen) == {1}


@pytest.mark.parametrize(("gap", "n_boosted_folds"), [(1.5, 3), (12, 0)])
def test_the_teacher_grows_no_trees_where_nothing_is_left_to_learn(
    monkeypatch, gap, n_boosted_folds
):
    watched = Mock(wraps=teacher._boosting)
    monkeypatch.setattr(teacher, "_boosting", watched)
    fit(*gaussians(150, gap=gap)[:2])
    assert watched.call_count == n_boosted_folds
