"""The classifier among scikit-learn's own tools."""

import copy
import pickle

import cloudpickle
import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import assert_same_model, clouds, glvq, python, slow
from prosemble.models import GLVQ, GMLVQ, KNN, NPC
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from lvq_curriculum_plugin import CurriculumWarning

X, Y = clouds()
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "A share of rows counts a repeated row twice and a weighted one once, and the "
        "teacher takes no weights."
    ),
    "check_estimators_overwrite_params": (
        "It hashes the bare prosemble model by pickling it, which none allows."
    ),
}
# Each of these fits rows of a shape of its own, and so compiles a loop of its own.
SLOW_CHECKS = {
    "check_classifiers_classes",
    "check_classifiers_train",
    "check_decision_proba_consistency",
    "check_dtype_object",
    "check_estimators_dtypes",
    "check_estimators_nan_inf",
    "check_estimators_pickle",
    "check_fit2d_1feature",
    "check_fit_check_is_fitted",
    "check_fit_idempotent",
    "check_fit_score_takes_y",
    "check_n_features_in",
    "check_n_features_in_after_fitting",
    "check_pipeline_consistency",
    "check_positive_only_tag_during_fit",
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weights_list",
    "check_sample_weights_not_an_array",
    "check_sample_weights_pandas_series",
    "check_sample_weights_shape",
    "check_supervised_y_2d",
}


def estimator_checks(family, all_slow=False):
    """scikit-learn's checks of one kind of model, as parameters."""
    clf = family(max_iter=10).with_curriculum()
    for estimator, check in estimator_checks_generator(clf):
        name, marks = check.func.__name__, []
        if name in EXPECTED_FAILURES:
            marks.append(pytest.mark.xfail(reason=EXPECTED_FAILURES[name]))
        if all_slow or name in SLOW_CHECKS:
            marks.append(pytest.mark.slow)
        yield pytest.param(
            estimator, check, marks=marks, id=f"{family.__name__}-{name}"
        )


@pytest.mark.filterwarnings("ignore:The classes .* have a single row")
@pytest.mark.filterwarnings("ignore:No label is cut")
@pytest.mark.filterwarnings("ignore:The columns")
@pytest.mark.parametrize(
    ("estimator", "check"),
    [*estimator_checks(GMLVQ), *estimator_checks(GLVQ, all_slow=True)],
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


@pytest.mark.parametrize("n_jobs", [1, slow(2)])
def test_a_search_over_a_pipeline(n_jobs):
    pipeline = make_pipeline(StandardScaler(), glvq().with_curriculum("soft"))
    grid = {"curriculumclassifier__estimator__lr": [1e-6, 0.1]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs, error_score="raise")
    search.fit(X, Y)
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


def test_groups_and_verified_are_routed_with_the_rows():
    marks = {"groups": np.arange(90) // 3, "verified": np.arange(90) % 7 == 0}
    with sklearn.config_context(enable_metadata_routing=True):
        clf = glvq().with_curriculum().set_fit_request(groups=True, verified=True)
        found = cross_validate(
            clf, X, Y, cv=KFold(2), params=marks, return_estimator=True
        )
    direct = glvq().with_curriculum()
    direct.fit(X[45:], Y[45:], **{name: v[45:] for name, v in marks.items()})
    routed = found["estimator"][0].audit_
    np.testing.assert_array_equal(routed.verified, marks["verified"][45:])
    np.testing.assert_array_equal(routed.difficulty, direct.audit_.difficulty)


def test_a_search_over_models():
    grid = {"estimator": [glvq(lr=1e-6), GMLVQ(max_iter=20)], "estimator__lr": [0.05]}
    clf = glvq().with_curriculum("soft")
    search = GridSearchCV(clf, grid, cv=2, error_score="raise")
    assert search.fit(X, Y).best_estimator_.lr == 0.05
    assert grid["estimator"][0].lr == 1e-6 and grid["estimator"][1].prototypes_ is None


def test_a_model_that_came_from_another_process_is_still_the_stock_one():
    sent = pickle.loads(cloudpickle.dumps(GMLVQ(max_iter=20)))
    ours, plain = (m.with_curriculum().fit(X, Y) for m in (sent, GMLVQ(max_iter=20)))
    assert ours.recipe_ == plain.recipe_
    assert_same_model(ours, plain, 0)


def test_scorers_and_calibration_find_their_methods_before_the_fit():
    clf = glvq().with_curriculum("soft")
    assert cross_val_score(clf, X, Y == 0, cv=2, scoring="roc_auc").min() > 0.9
    assert CalibratedClassifierCV(clf, cv=2).fit(X, Y).score(X, Y) > 0.8


def test_balanced_counts_the_sample_weight():
    weight = np.array([1.0, 2.0, 5.0])[Y]
    clf = glvq(class_weight="balanced").with_curriculum("vanilla")
    totals = np.bincount(Y, clf.fit(X, Y, sample_weight=weight).sample_weights_)
    np.testing.assert_allclose(totals, weight.sum() / 3, rtol=1e-5)


def test_a_fold_may_lack_a_weighted_class():
    clf = glvq(class_weight={0: 1, 1: 3, 2: 9}).with_curriculum("vanilla")
    assert set(clf.fit(X[Y < 2], Y[Y < 2]).sample_weights_) == {1, 3}
    with pytest.raises(ValueError, match=r"class_weight has the labels \[7\]"):
        glvq(class_weight={0: 1, 7: 3}).with_curriculum().fit(X, Y)


def test_one_sample_weight_for_all():
    clf = glvq().with_curriculum("vanilla").fit(X, Y, sample_weight=2)
    assert set(clf.sample_weights_) == {2}
    assert_same_model(clf, glvq().with_curriculum("vanilla").fit(X, Y))


def test_a_pickle_from_another_scikit_learn_warns(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.0.1")
        pickled = pickle.dumps(glvq().with_curriculum())
    with pytest.warns(InconsistentVersionWarning, match="from version 1.0.1"):
        pickle.loads(pickled)


def test_the_repr_shows_what_was_set_and_no_more():
    clf = GMLVQ(optimizer="sgd", class_weight="balanced").with_curriculum(start=0.2)
    assert repr(clf) == (
        "CurriculumClassifier(estimator=GMLVQ(class_weight='balanced', "
        "optimizer='sgd'), start=0.2)"
    )


@pytest.mark.parametrize("cls", [KNN, NPC])
def test_models_with_no_steps_say_why_they_have_no_curriculum(cls):
    with pytest.raises(TypeError, match=f"{cls.__name__} has no training steps"):
        cls.with_curriculum(object.__new__(cls), "soft")


def test_a_forked_child_raises_where_it_would_hang():
    printed = python("""
import os, signal
from prosemble.models import GLVQ
clf = GLVQ().with_curriculum()
if not os.fork():
    signal.alarm(60)
    try:
        clf.fit([[0], [1]], [0, 1])
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
""")
    assert "get_context('spawn')" in printed


def test_a_pipeline_transforms_x_val():
    rows, (fresh, truth) = 50 + 10 * X, clouds(seed=1)
    with sklearn.config_context(enable_metadata_routing=True):
        clf = glvq().with_curriculum().set_fit_request(X_val=True, y_val=True)
        model = make_pipeline(StandardScaler(), clf, transform_input=["X_val"])
        model.fit(rows, Y, X_val=50 + 10 * fresh, y_val=truth)
    expected = model.score(50 + 10 * fresh, truth)
    assert clf.history_["val_accuracy"][-1] == pytest.approx(expected)
    for given in {"X_val": X}, {"X_val": X, "y_val": Y, "validation_data": (X, Y)}:
        with pytest.raises(ValueError, match="X_val and y_val"):
            clf.fit(X, Y, **given)


@pytest.mark.parametrize("rows", [X + 50, X * 20, X / 20])
def test_validation_rows_that_miss_the_scaler_are_named(rows):
    model = make_pipeline(StandardScaler(), glvq().with_curriculum())
    with pytest.warns(CurriculumWarning, match="other units.*transform_input"):
        model.fit(rows, Y, curriculumclassifier__validation_data=(rows, Y))


def test_errors_in_the_validation_rows_name_the_arguments_that_were_given():
    with pytest.raises(ValueError, match="In X_val and y_val"):
        glvq().with_curriculum().fit(X, Y, X_val=X[:, :2], y_val=Y)


def test_the_kind_of_output_follows_scikit_learns_setting_and_is_saved(tmp_path):
    clf = GMLVQ(max_iter=20).with_curriculum().fit(X, Y)
    with sklearn.config_context(transform_output="pandas"):
        assert isinstance(clf.transform(X), pd.DataFrame)
    clf.set_output(transform="pandas").save(tmp_path / "model")
    assert isinstance(type(clf).load(tmp_path / "model").transform(X), pd.DataFrame)


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_set_output_after_the_fit(kind):
    rows = pd.DataFrame(X, np.arange(90) + 5, [*"pqrs"])
    clf = GMLVQ(max_iter=20, latent_dim=2).with_curriculum()
    model = make_pipeline(StandardScaler().set_output(transform="pandas"), clf)
    expected = model.fit(rows, Y).transform(rows)
    for fitted in model.set_output(transform=kind), clone(model).fit(rows, Y):
        found = fitted.transform(rows)
        assert type(found).__module__.startswith(kind)
        np.testing.assert_allclose(found.to_numpy(), expected, atol=1e-6)
        assert kind == "polars" or found.index.equals(rows.index)
