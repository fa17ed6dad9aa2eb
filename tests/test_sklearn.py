"""The classifier among scikit-learn's own tools."""

import copy
import pickle

import numpy as np
import pytest
import sklearn
from helpers import assert_same_model, clouds, glvq
from prosemble.models import GLVQ, GMLVQ
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

X, Y = clouds()
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "A share of rows counts a repeated row twice and a weighted one once, and a "
        "row's copy vouches for it before the teacher."
    ),
    "check_estimators_overwrite_params": (
        "It hashes the bare prosemble model by pickling it, which none allows."
    ),
}


@pytest.mark.filterwarnings("ignore:The classes .* have a single row")
@parametrize_with_checks(
    [model(max_iter=10).with_curriculum() for model in (GLVQ, GMLVQ)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_set_params_really_changes_the_rate_and_leaves_the_model():
    model = glvq()
    clf = model.with_curriculum("vanilla").set_params(estimator__lr=0.2).fit(X, Y)
    assert_same_model(clf, glvq(lr=0.2).fit(X, Y), 1e-4)
    assert (model.lr, clf.get_params()["estimator__lr"]) == (0.02, 0.2)
    with pytest.raises(ValueError, match="Did you mean 'max_iter'"):
        clf.set_params(estimator__maxiter=3)


def test_a_teachers_parameters_are_nested():
    clf = glvq().with_curriculum(difficulty=LogisticRegression())
    assert clone(clf.set_params(difficulty__C=7)).get_params()["difficulty__C"] == 7


@pytest.mark.parametrize(
    "duplicate", [clone, copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))]
)
def test_copies_train_alike(duplicate):
    clf = glvq(optimizer="rmsprop").with_curriculum("soft", schedule="root")
    early = duplicate(clf)
    late = duplicate(clf.fit(X, Y))
    assert hasattr(late, "prototypes_") == (duplicate is not clone)
    for twin in early, late:
        assert_same_model(twin.fit(X, Y), clf, 0)


def test_a_search_over_a_pipeline_in_two_processes():
    pipeline = make_pipeline(StandardScaler(), glvq().with_curriculum("soft"))
    grid = {"curriculumclassifier__estimator__lr": [1e-6, 0.1]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, Y)
    assert list(search.best_params_.values()) == [0.1]
    again = cross_val_score(search.best_estimator_, X, Y, cv=2)
    assert again.mean() == pytest.approx(search.best_score_)


@pytest.mark.parametrize("routing", [False, True])
def test_cross_validation_splits_the_scores_with_the_rows(routing):
    scores, clf = np.arange(90.0), glvq().with_curriculum("transfer")
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing:
            clf.set_fit_request(difficulty=True)
        found = cross_validate(
            clf, X, Y, cv=KFold(2), params={"difficulty": scores}, return_estimator=True
        )
    np.testing.assert_array_equal(found["estimator"][0].difficulty_, scores[45:])
