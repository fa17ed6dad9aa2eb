"""Every one of prosemble's 90 supervised models, against the real host."""

import pickle
import re
from functools import cache

import numpy as np
import onnxruntime
import pytest
from cases import (
    ANNEALING,
    BY_DERIVED_LOSS,
    BY_TUNED_LOSS,
    CASES,
    END_TO_END,
    NO_LOSS,
    WITH_LOSS,
)
from helpers import slow_but_for
from prosemble import models
from sklearn.base import clone

from lvq_curriculum_plugin import (
    CurriculumClassifier,
    CurriculumWarning,
    DivergenceError,
)
from lvq_curriculum_plugin.hosts.prosemble.families import family_of

EUCLIDEAN_IN_THE_HOST = ["GRLVQ", "SRNG"]
BASE = models.SupervisedPrototypeModel


@cache
def fitted(name, strategy, start=None, offset=0):
    model, X, y = CASES[name](epsilon=0.0)
    X = X + np.float32(offset)
    return model.with_curriculum(strategy, start=start).fit(X, y), X, y


def family(name):
    """Which of our costs a model has, or else the host's class that it builds on."""
    model = CASES[name]()[0]
    mro = type(model).__mro__
    root = mro[mro.index(models.SupervisedPrototypeModel) - 1].__name__
    return family_of(model).cost or re.sub(r"G[MRT]?LVQ", "", root)


def test_the_default_run_has_a_model_of_every_family():
    quick = f"{END_TO_END} {BY_TUNED_LOSS} {BY_DERIVED_LOSS}".split()
    assert set(map(family, quick)) == set(map(family, CASES))


def test_the_cases_cover_the_host():
    base = models.SupervisedPrototypeModel
    found = {
        name
        for name, cls in vars(models).items()
        if isinstance(cls, type) and issubclass(cls, base) and cls is not base
    }
    assert found == set(CASES)
    assert (len(CASES), len(WITH_LOSS), len(ANNEALING)) == (90, 87, 48)


@pytest.mark.parametrize("name", slow_but_for(CASES, END_TO_END))
def test_model(name, tmp_path):
    if name not in NO_LOSS:
        check_soft(name)
        (check_annealing if name in ANNEALING else check_vanilla)(name)
    strategy = "auto" if name in NO_LOSS else "soft"
    check_copies(name, strategy, tmp_path)
    check_reading(name, strategy)
    check_ways(*fitted(name, strategy)[:2], tmp_path)


@pytest.mark.parametrize("name", slow_but_for(CASES, "OCGMLVQ RiemannianSRNG"))
def test_far_from_zero(name, tmp_path):
    strategy = "auto" if name in NO_LOSS else "soft"
    if name.startswith("Riemannian"):
        with pytest.warns(CurriculumWarning, match="far off the manifold"):
            clf = fitted(name, strategy, offset=1e4)[0]
        for export in clf.export_onnx, clf.export_predict:
            with pytest.raises(ValueError, match="so far off its manifold"):
                export()
    elif "DKGMLVQ" in name:  # The exponential kernel overflows.
        with pytest.raises(DivergenceError, match="standardise"):
            fitted(name, strategy, offset=1e4)
    else:
        check_ways(*fitted(name, strategy, offset=1e4)[:2], tmp_path)


def check_ways(clf, X, folder):
    """Every way to predict gives what ``predict`` does."""
    predicted, shares, scores = (
        clf.predict(X),
        clf.predict_proba(X),
        clf.decision_function(X),
    )
    session = onnxruntime.InferenceSession(clf.export_onnx().SerializeToString())
    codes, labels, exported_shares = session.run(None, {"X": X})
    assert not len(session.run(None, {"X": X[:0]})[0])
    clf.save(folder / "model")
    ways = {
        "predict_proba": shares.argmax(axis=1),
        "decision_function": scores > 0 if scores.ndim == 1 else scores.argmax(axis=1),
        "ONNX codes": codes,
        "ONNX labels": labels,
        "ONNX, one row": [session.run(None, {"X": row[None]})[0][0] for row in X],
        "export_predict": clf.export_predict(len(X)).call(X),
        "save": CurriculumClassifier.load(folder / "model").predict(X),
        "pickle": pickle.loads(pickle.dumps(clf)).predict(X),
    }
    assert [
        way for way, found in ways.items() if np.mean(found == predicted) < 0.99
    ] == []
    # Far from zero, two float32 programs cannot agree better than X's last bit allows.
    rounding = np.abs(clf.predict_proba(np.nextafter(X, np.inf)) - shares).max()
    np.testing.assert_allclose(exported_shares, shares, atol=max(5e-3, rounding))


def check_reading(name, strategy):
    clf, X, y = fitted(name, strategy)
    host, weights = clf.estimator_, clf.feature_importances_
    assert weights.shape == X.shape[1:] and weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    agrees = np.array_equal(host.predict(X), clf.predict(X))
    assert agrees or name in EUCLIDEAN_IN_THE_HOST
    assert (type(host).predict is BASE.predict and hasattr(clf, "lambda_matrix")) == (
        name in EUCLIDEAN_IN_THE_HOST
    )
    if hasattr(host, "decision_function"):
        accepted = np.asarray(host.decision_function(X))
        np.testing.assert_allclose(0.5 - clf.decision_function(X), accepted, atol=2e-3)
    else:
        assert clf.prototype_win_ratios(X, y).sum() == pytest.approx(clf.score(X, y))
    np.testing.assert_array_equal(clf.predict_with_rejection(X), clf.predict(X))


def check_soft(name):
    clf, X, y = fitted(name, "soft")
    history = clf.history_
    np.testing.assert_allclose(history["fraction"], np.linspace(0.3, 1, 20), atol=1e-6)
    assert history["mean_weight"][0] < 1
    assert history["mean_weight"][-1] == pytest.approx(1)
    entered = np.array([np.mean(clf.entry_step_ <= step) for step in range(20)])
    assert np.all(entered >= history["fraction"] - 1e-6)
    assert entered[0] < 0.7
    plain = fitted(name, "soft", start=0.99)[0]  # The same program, with every row in.
    np.testing.assert_allclose(plain.history_["mean_weight"], 1, atol=1e-6)
    assert np.abs(clf.prototypes_ - plain.prototypes_).max() > 1e-6
    assert np.mean(clf.predict(X) == y) > 0.6
    assert type(clf.estimator_) is getattr(models, name)


def check_vanilla(name):
    model, X, y = CASES[name](epsilon=0.0)
    ours, hosts = fitted(name, "vanilla")[0].history_, model.fit(X, y).loss_history_
    np.testing.assert_allclose(ours["loss"], hosts, atol=1e-4)


def check_annealing(name, strategy="soft"):
    option = "lambda" if name.startswith("SVQOCC") else "gamma"
    final = getattr(CASES[name]()[0], f"{option}_final")
    reached = getattr(fitted(name, strategy)[0], f"{option}_")
    assert reached == pytest.approx(final, rel=1e-3)


@pytest.mark.parametrize("name", slow_but_for(sorted(ANNEALING), "SNG"))
def test_vanilla_anneals_too(name):
    check_annealing(name, "vanilla")


@pytest.mark.parametrize("name", slow_but_for(sorted(WITH_LOSS), "OCGMLVQ PLVQ"))
def test_auto(name, tmp_path):
    check_copies(name, "auto", tmp_path)


def check_copies(name, strategy, folder):
    clf, X, y = fitted(name, strategy)
    predicted, shares = clf.predict(X), clf.predict_proba(X)
    assert np.mean(predicted == y) > 0.6
    assert set(clf.recipe_) - {"prototypes"} == {
        "difficulty",
        "cut",
        "relabel",
        "objective",
        "scales",
        "practice",
        "sampling",
        "init",
        "pacing",
        "focus",
        "shrinkage",
    }
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_allclose(shares[np.arange(len(y)), predicted], shares.max(axis=1))

    clf.save(folder / "model")
    loaded = CurriculumClassifier.load(folder / "model")
    for twin in loaded, pickle.loads(pickle.dumps(clf)):
        np.testing.assert_array_equal(twin.predict(X), predicted)
        np.testing.assert_array_equal(twin.predict_proba(X), shares)
    again = pickle.loads(pickle.dumps(clone(loaded))).fit(X, y)
    np.testing.assert_allclose(again.prototypes_, clf.prototypes_, atol=1e-5)
    changed = again.set_params(estimator__lr=0.125).estimator
    assert (type(changed), changed.lr) == (type(clf.estimator), 0.125)
