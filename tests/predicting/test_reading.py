"""Matrices, importances and the host's methods, as the classifier gives them."""

from functools import cache

import numpy as np
import pytest
from cases import CASES
from helpers import clouds, glvq, slow_after, slow_but_for
from prosemble.models import GLVQ, GMLVQ, RSLVQ
from scipy.spatial.distance import cdist

from lvq_curriculum_plugin import CurriculumWarning

X, Y = clouds()
NAMES = np.array(["ant", "bee", "cat"])
MATRICES = "GMLVQ GRLVQ LGMLVQ GTLVQ SCMNG SMNG MRSLVQ MCELVQ_NG WGMLVQ SiameseGMLVQ"


@cache
def fitted(name):
    model, X, y = CASES[name](epsilon=0.0)
    return model.with_curriculum("vanilla").fit(X, y), X, y


def margin_of(distances, own):
    near, far = (np.where(m, distances, np.inf).min(axis=1) for m in (own, ~own))
    return (far - near) / (far + near)


@pytest.mark.parametrize("name", slow_but_for(MATRICES.split(), "LGMLVQ SiameseGMLVQ"))
def test_lambda_gives_the_models_distances(name):
    clf, X, _ = fitted(name)
    host, points = clf.estimator_, np.asarray(clf.prototypes_)
    rows, points = (getattr(host, "transform", np.asarray)(A) for A in (X, points))
    offsets = np.asarray(rows[:, None] - points)
    forms = np.broadcast_to(clf.lambda_matrix, (len(points), 4, 4))
    found = np.einsum("npd,pde,npe->np", offsets, forms, offsets)
    found += np.sum(getattr(host, "prototype_variances_", [0]), axis=-1)
    labels = np.asarray(clf.prototype_labels_)
    np.testing.assert_array_equal(labels[found.argmin(axis=1)], clf.predict(X))
    expected = margin_of(found, labels == clf.predict(X)[:, None])
    np.testing.assert_allclose(clf.confidence(X), expected, atol=1e-4)
    if name in ("GMLVQ", "GRLVQ", "LGMLVQ", "GTLVQ", "WGMLVQ"):
        np.testing.assert_allclose(host.confidence(X), expected, atol=1e-4)


@pytest.mark.slow
def test_the_relevance_matrix_on_a_manifold():
    clf = fitted("RiemannianSMNG")[0]
    np.testing.assert_allclose(
        clf.relevance_matrix(), clf.omega_ @ clf.omega_.T, atol=1e-6
    )


def test_transform_is_the_space_in_which_the_model_is_euclidean():
    clf = GMLVQ(latent_dim=2, max_iter=20).with_curriculum().fit(X, NAMES[Y])
    np.testing.assert_allclose(clf.transform(X), X @ clf.omega_, atol=1e-5)
    for fit, rows in (clf, X), fitted("SiameseGMLVQ")[:2]:
        nearest = cdist(fit.transform(rows), fit.transform(fit.prototypes_)).argmin(1)
        np.testing.assert_array_equal(fit.prototype_labels_[nearest], fit.predict(rows))
    with pytest.raises(AttributeError, match="no one space"):
        _ = fitted("LGMLVQ")[0].transform


@pytest.mark.parametrize("name", slow_after(2, ["GLVQ", "GMLVQ", "GRLVQ", "LGMLVQ"]))
def test_a_column_of_noise_is_the_least_important(name):
    model = CASES[name](max_iter=60, epsilon=0.0)[0]
    weights = model.with_curriculum().fit(X, Y).feature_importances_
    assert weights.argmin() == 3


def test_a_column_that_the_backbone_ignores_has_no_importance():
    model, X, y = CASES["SiameseGMLVQ"](epsilon=0.0)
    clf = model.with_curriculum("vanilla").fit(X, y)
    (weights, bias), *rest = clf.estimator_.backbone_params_
    clf.estimator_.backbone_params_ = [(weights.at[1].set(0), bias), *rest]
    np.testing.assert_array_equal(clf.feature_importances_ > 0, [1, 0, 1, 1])


def test_importances_are_the_columns_mean_contributions():
    """Between two prototypes, the lead is linear in the row."""
    clf = GMLVQ(max_iter=20).with_curriculum().fit(X, Y > 0)
    slopes = np.asarray(clf.lambda_matrix) @ np.diff(clf.prototypes_, axis=0)[0]
    sizes = np.abs((X - X.mean(axis=0)) * slopes).mean(axis=0)
    np.testing.assert_allclose(clf.feature_importances_, sizes / sizes.sum(), 1e-4)


def test_wins_and_rejections_use_the_learned_metric_and_the_users_labels():
    clf = GMLVQ(latent_dim=2, max_iter=20).with_curriculum().fit(X, NAMES[Y])
    nearest = cdist(X @ clf.omega_, clf.prototypes_ @ clf.omega_).argmin(axis=1)
    wins = np.bincount(nearest, nearest == Y) / 90
    np.testing.assert_allclose(clf.prototype_win_ratios(X, NAMES[Y]), wins)
    expected = np.where(np.asarray(clf.confidence(X)) < 0.5, None, NAMES[nearest])
    assert clf.predict_with_rejection(X=X, threshold=0.5).tolist() == expected.tolist()


def test_rejection_far_from_zero():
    clf = (
        RSLVQ(rejection_confidence=0.34, max_iter=20).with_curriculum().fit(X + 1e4, Y)
    )
    np.testing.assert_array_equal(
        clf.predict_with_rejection(X + 1e4), clf.predict(X + 1e4)
    )


def test_one_class_confidence_is_the_distance_from_a_tie():
    clf, X, _ = fitted("OCGLVQ")
    accepted = np.asarray(clf.estimator_.decision_function(X))
    np.testing.assert_allclose(clf.confidence(X), np.abs(2 * accepted - 1), atol=1e-4)


@pytest.mark.parametrize("dtype", ["int8", "float16", "bfloat16"])
def test_a_quantised_classifier_is_still_one(dtype, tmp_path):
    clf = GMLVQ(max_iter=20).with_curriculum().fit(X, NAMES[Y])
    shares, matrix = clf.predict_proba(X), clf.lambda_matrix
    assert clf.quantize("int8").quantize(dtype) is clf
    clf.save(tmp_path / "model")
    loaded = clf.load(tmp_path / "model")
    assert loaded.prototypes_.dtype == dtype
    np.testing.assert_allclose(loaded.predict_proba(X), shares, atol=0.03)
    np.testing.assert_allclose(loaded.lambda_matrix, matrix, atol=0.03)
    assert loaded.dequantize() is loaded and loaded.score(X, NAMES[Y]) > 0.8


def test_rounding_that_ruins_the_model_is_reported():
    with pytest.warns(CurriculumWarning, match="int8 moves a prototype"):
        glvq().with_curriculum().fit(X + 1e4, Y).quantize("int8")


def test_a_quantised_model_as_the_start():
    host = GLVQ(max_iter=20).fit(X, Y).quantize("int8")
    fresh = GLVQ(max_iter=20).with_curriculum().fit(X, Y)
    ours = host.with_curriculum().fit(X, Y)
    np.testing.assert_array_equal(ours.predict_proba(X), fresh.predict_proba(X))
    assert host.is_quantized
