"""Data as people have it, and input that must be refused."""

import importlib.metadata

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from cases import CASES
from helpers import assert_same_model, clouds, glvq, slow_after
from prosemble.models import CELVQ, GMLVQ, OCGLVQ
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression

from lvq_curriculum_plugin import CurriculumWarning, DivergenceError, with_curriculum

X, Y = clouds()
X = np.round(4 * X)
SCORES = np.random.default_rng(0).random(90)
WITH_NAN = np.where(np.arange(90) == 5, np.nan, 1.0)


def fit(X=X, y=Y, strategy="auto", **given):
    return glvq().with_curriculum(strategy).fit(X, y, **given)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        jnp.asarray,
        lambda a: a.astype("int16"),
        lambda a: np.asfortranarray(a, "float64"),
        lambda a: pd.DataFrame(a) if a.ndim == 2 else pd.Series(a),
        lambda a: pd.DataFrame(a, dtype="Int64") if a.ndim == 2 else pd.Categorical(a),
    ],
)
def test_containers_give_the_result_of_clean_arrays(convert):
    clf, clean = fit(convert(X), convert(Y)), fit()
    assert_same_model(clf, clean, 0)
    np.testing.assert_array_equal(clf.predict(convert(X)), clean.predict(X))


@pytest.mark.parametrize(
    "names", slow_after(2, [["a", "b", "c"], [-1, 5, 100], [False, True, True]])
)
def test_every_output_speaks_the_users_labels(names):
    y = np.array(names)[Y]
    classes, codes = np.unique(y, return_inverse=True)
    clf, coded = fit(y=y), fit(y=codes)
    assert clf.predict(X).dtype == y.dtype
    np.testing.assert_array_equal(clf.predict(X), classes[coded.predict(X)])
    np.testing.assert_array_equal(clf.prototype_labels_, classes)
    np.testing.assert_allclose(
        clf.prototype_win_ratios(X, y), coded.estimator_.prototype_win_ratios(X, codes)
    )
    answers = clf.predict_with_rejection(X, threshold=0.3).tolist()
    assert set(answers) == {*names, None}


def test_strings_of_digits_keep_their_columns():
    y = np.array(["2", "6", "10"])[Y]
    clf = CELVQ(max_iter=20).with_curriculum().fit(X, y)
    assert clf.classes_.tolist() == ["10", "2", "6"]
    assert clf.score(X, y) > 0.8
    np.testing.assert_array_equal(
        clf.classes_[clf.predict_proba(X).argmax(axis=1)], clf.predict(X)
    )


def test_options_that_name_labels():
    counts, y = {100: 3, -1: 1, 5: 2}, np.array([5, 100, -1])[Y]
    clf = glvq(n_prototypes_per_class=counts).with_curriculum().fit(X, y)
    assert clf.prototype_labels_.tolist() == [-1, 5, 5, 100, 100, 100]
    assert clf.n_prototypes_per_class == counts


@pytest.mark.slow
def test_a_one_class_model_names_its_target_by_label():
    _, rows, outlier = CASES["OCGLVQ"]()
    y = np.array(["sound", "faulty"])[outlier]
    clf = OCGLVQ(target_label="sound").with_curriculum().fit(rows, y)
    assert (clf.target_label, set(clf.prototype_labels_)) == ("sound", {"sound"})
    assert clf.score(rows, y) > 0.9
    np.testing.assert_array_equal(
        clf.decision_function(rows) > 0, clf.predict(rows) == "sound"
    )


@pytest.mark.parametrize(
    "options",
    slow_after(1, [{}, {"strategy": "hard"}, {"difficulty": LogisticRegression()}]),
)
def test_a_class_of_one_row(options):
    rows = np.r_[0:60:3, 1:60:3, 2]
    with pytest.warns(CurriculumWarning, match=r"\['lone'\] (each )?have a single row"):
        clf = glvq().with_curriculum(start=0.1, **options)
        clf.fit(X[rows], np.array(["a", "b", "lone"])[Y[rows]])
    assert np.isfinite(clf.prototypes_).all()
    assert clf.entry_step_[-1] == 0 and clf.sample_weights_[-1] > 0


def test_pandas_rows_go_by_position():
    index, weights = np.arange(100, -80, -2), 1 + SCORES[::-1]
    frame = pd.DataFrame(X, index, list("abcd"))
    y, weight, scores = (pd.Series(v, index) for v in (Y, weights, SCORES))
    clean = fit(sample_weight=weights, difficulty=SCORES)
    clf = fit(frame, y, sample_weight=weight, difficulty=scores)
    assert_same_model(clf, clean, 0)
    assert clf.feature_names_in_.tolist() == list("abcd")
    with pytest.warns(CurriculumWarning, match="index of difficulty differs"):
        clf = fit(frame, y, sample_weight=weight, difficulty=pd.Series(SCORES))
    assert_same_model(clf, clean, 0)
    with pytest.raises(ValueError, match="feature names"):
        clf.predict(frame[list("dcba")])


@pytest.mark.parametrize("strategy", slow_after(1, ["auto", "soft", "bootstrap"]))
def test_weights_of_one_and_of_zero(strategy):
    assert_same_model(
        fit(strategy=strategy, sample_weight=[1] * 90), fit(strategy=strategy), 0
    )
    weight = np.arange(90) >= 5
    spoilt = np.where(weight[:, None], X, 1e6)
    clf = fit(spoilt, strategy=strategy, sample_weight=weight)
    assert_same_model(clf, fit(X[5:], Y[5:], strategy), 0)
    assert np.all(clf.entry_step_[:5] == -1) and not clf.sample_weights_[:5].any()


@pytest.mark.parametrize("strategy", slow_after(1, ["transfer", "hard"]))
def test_a_hard_curriculum_shows_the_rows_it_left_out(strategy):
    rows, y = clouds()
    clf = glvq().with_curriculum(strategy, end=0.8).fit(rows, y)
    hardest = [
        np.flatnonzero(y == k)[np.argsort(clf.difficulty_[y == k])[25:]]
        for k in range(3)
    ]
    left_out = np.isin(np.arange(90), hardest)
    np.testing.assert_array_equal(clf.sample_weights_, ~left_out)
    np.testing.assert_array_equal(clf.entry_step_ == -1, left_out)


@pytest.mark.parametrize("strategy", slow_after(1, ["auto", "random", "soft"]))
def test_the_seed_decides(strategy):
    model = glvq(batch_size=20, n_prototypes_per_class=2, max_iter=3)
    first, again, other = (
        model.with_curriculum(strategy, random_state=seed).fit(X, Y)
        for seed in (1, 1, 2)
    )
    assert_same_model(first, again, 0)
    assert not np.allclose(first.prototypes_, other.prototypes_)


@pytest.mark.parametrize("strategy", slow_after(1, ["auto", "soft"]))
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (np.c_[X[:, :3], np.ones(90)], {}),
        (np.tile(X[:6], (15, 1)), {"n_prototypes_per_class": 3}),
        (X + 1e4, {}),
        (4 * np.eye(4)[Y] + X / 9, {"max_iter": 1}),
    ],
    ids=["constant feature", "duplicates", "near 1e4", "one step"],
)
def test_awkward_data_just_works(strategy, rows, options):
    model = GMLVQ(**{"max_iter": 40, "lr": 0.1, **options})
    assert model.with_curriculum(strategy).fit(rows, Y).score(rows, Y) > 0.75


@pytest.mark.filterwarnings("ignore:These columns are unlike")
def test_rows_that_are_all_alike():
    with pytest.warns(CurriculumWarning, match="no better than the class sizes"):
        clf = fit(np.ones((90, 4)))
    np.testing.assert_allclose(clf.predict_proba(X), 1 / 3, atol=0.05)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X": X * WITH_NAN[:, None]}, "X contains NaN"),
        ({"X": X + np.inf}, "X contains infinity"),
        ({"X": X[:0], "y": Y[:0]}, "0 sample"),
        ({"X": X[:, 0]}, "Expected 2D array"),
        ({"y": Y[1:]}, "inconsistent numbers of samples"),
        ({"y": Y * 0}, "only one class"),
        ({"y": SCORES}, "continuous"),
        ({"sample_weight": WITH_NAN}, "sample_weight contains NaN"),
        ({"sample_weight": -SCORES}, "sample_weight must not be negative"),
        ({"sample_weight": SCORES[1:]}, "sample_weight needs one entry a row"),
        ({"difficulty": WITH_NAN}, "difficulty contains NaN"),
        ({"difficulty": X}, "difficulty must have shape"),
        ({"teacher_features": X[1:]}, "teacher_features needs one entry a row"),
        ({"teacher_features": X * np.nan}, "teacher_features contains NaN"),
        ({"teacher_features": X, "strategy": "soft"}, "no teacher would see them"),
        ({"validation_data": (X[:, 1:], Y)}, "validation_data: X has 3 features"),
        ({"validation_data": (X, Y + 1)}, r"validation_data has the labels \[3\]"),
        ({"initial_prototypes": X[:2]}, "initial_prototypes has shape"),
        ({"initial_labels": [0, 1, 2]}, "needs initial_prototypes"),
        ({"stop_at": 0}, "stop_at"),
    ],
)
def test_bad_data(given, message):
    with pytest.raises(ValueError, match=message):
        fit(**given)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "sofft"}, "Did you mean 'soft'\\? Valid names: anti, auto"),
        (
            {"strategy": "soft", "start": 0.9, "end": 0.5},
            "start=0.9 is greater than end",
        ),
        ({"schedule": "exponential", "start": 0}, "cannot start at 0"),
        ({"start": 30}, "start must be a share"),
        ({"ramp": 0}, "ramp must be"),
        ({"focus": -1}, "focus must be"),
        ({"init": "kmeans"}, "init must be"),
        ({"threshold": 0.5}, "threshold must be a pair"),
        (
            {"threshold": (0, 1), "start": 0.5},
            "start cannot be combined with threshold",
        ),
        ({"strategy": "superloss", "schedule": "root"}, "schedule cannot be combined"),
        ({"strategy": "vanilla", "schedule": "root"}, "schedule can have no effect"),
        ({"difficulty": SCORES}, r"fit\(difficulty=...\)"),
        ({"difficulty": LinearRegression()}, "must be a classifier"),
        ({"difficulty": lambda X, y: y}, r"must take \(model, X, y, \*, key\)"),
        ({"devices": "cpu"}, "devices must be a list"),
        ({"random_state": "one"}, "random_state"),
        ({"shedule": "root"}, "shedule"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        glvq().with_curriculum(**options).fit(X, Y)


def test_choices_that_contradict_the_arguments_of_fit():
    with pytest.raises(ValueError, match="difficulty was given twice"):
        glvq().with_curriculum(difficulty="aum").fit(X, Y, difficulty=SCORES)
    with pytest.raises(ValueError, match="initial_prototypes were given"):
        glvq().with_curriculum("soft", init="trusted").fit(
            X, Y, initial_prototypes=X[:3]
        )


def test_predicting_too_early_or_on_other_columns():
    with pytest.raises(NotFittedError):
        glvq().with_curriculum().predict(X)
    with pytest.raises(ValueError, match="X has 3 features"):
        fit().predict(X[:, 1:])


def test_a_model_that_no_plugin_knows():
    with pytest.raises(TypeError, match="No installed plugin can train Logistic"):
        with_curriculum(LogisticRegression())


def test_divergence_names_the_step_and_keeps_the_earlier_fit():
    clf = fit(strategy="soft")
    before = clf.predict_proba(X)
    with pytest.raises(DivergenceError, match="at step 1 of 20"):
        clf.set_params(estimator__lr=1e30).fit(X[:, :2], Y)
    np.testing.assert_array_equal(clf.predict_proba(X), before)


def test_an_unsupported_prosemble_is_named_with_both_versions(tmp_path, monkeypatch):
    (record := tmp_path / "prosemble-3.1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: prosemble\nVersion: 3.1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    ours = importlib.metadata.version("lvq-curriculum-plugin")
    with pytest.raises(RuntimeError, match=f"plugin {ours} .* prosemble 3.1.0"):
        fit()


@pytest.mark.parametrize(("dtype", "kind"), [("boolean", "b"), ("Int64", "i")])
def test_nullable_labels_stay_what_they_are(dtype, kind):
    clf = glvq().with_curriculum("soft").fit(X, pd.Series(Y > 0).astype(dtype))
    assert clf.predict(X).dtype.kind == kind
