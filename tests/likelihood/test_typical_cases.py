"""Prototypes that are their rows' medians and shares, against pandas and NumPy."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import slow
from matplotlib import pyplot
from prosemble.models import GLVQ, GMLVQ, GRLVQ, LGMLVQ
from scipy.special import expit

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.classifier.predictions import fitted_state
from lvq_curriculum_plugin.likelihood.cases import raises_to_own

NUMBERS = ["age", "months", "income"]


def table(n=900, seed=0):
    """The risk is high at both ends of age, and months has two codes."""
    rng = np.random.default_rng(seed)
    months = rng.integers(80, size=n)
    months = np.where(rng.random(n) < 0.3, rng.choice([-999, -8], n), months)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 83, n),
            "months": months,
            "income": np.where(rng.random(n) < 0.1, np.nan, rng.normal(50, 10, n)),
            "site": rng.choice(["north", "south", "east"], n, p=[0.6, 0.3, 0.1]),
            "smokes": rng.integers(2, size=n),
        }
    ).round(1)
    effect = np.select([months == -999, months == -8], [-2, 1.5], 0.5 - months / 60)
    effect += ((X.age - 50) / 16) ** 2 - 1.5 + 0.08 * (X.income.fillna(50) - 50)
    risk = expit(effect + X.smokes - 0.5)
    return X, 1 * (rng.random(n) < risk).to_numpy(), risk.to_numpy()


X, Y, _ = table()


def model(size=1, kind=GMLVQ, **options):
    return kind(n_prototypes_per_class=size).with_curriculum(encode=True, **options)


@cache
def fitted(size):
    return model(size).fit(X, Y)


def owners(clf):
    ways = clf.model_rows(X)[:, None].astype(float) - np.asarray(clf.prototypes_)
    distances = np.einsum("npd,de,npe->np", ways, clf.lambda_matrix, ways)
    is_of_class = Y[:, None] == clf.prototype_frame()["label"].to_numpy()
    return np.where(is_of_class, distances, np.inf).argmin(axis=1)


def test_one_prototype_a_class_is_its_medians_and_shares():
    frame, by_class = fitted(1).prototype_frame(), X.groupby(Y)
    medians = by_class[NUMBERS].quantile(0.5, interpolation="lower")
    np.testing.assert_array_equal(frame[NUMBERS], medians)
    assert frame["site"].tolist() == ["north", "north"]
    assert frame["smokes"].tolist() == [0, 1]
    shares = {
        "site (share)": X.site == "north",
        "smokes (share)": X.smokes == Y,
        "income (blanks)": X.income.isna(),
    }
    for name, has in shares.items():
        np.testing.assert_allclose(frame[name], has.groupby(Y).mean(), atol=1e-3)


def test_several_are_typical_of_their_own_rows_and_none_is_idle():
    clf = fitted(3)
    own, frame = owners(clf), clf.prototype_frame()
    assert np.bincount(own, minlength=6).min() >= 5
    assert own[frame["nearest_row"]].tolist() == list(range(6))
    is_in_the_middle = []
    for j, values in frame[NUMBERS].iterrows():
        low, high = X[NUMBERS][own == j].quantile([0.2, 0.8]).to_numpy()
        assert (X[NUMBERS][frame["label"][j] == Y] == values).any().all()
        is_in_the_middle += list((low <= values) & (values <= high))
    # Some rows change their prototype after the cases are fixed. Rounding decides
    # which, and that can move the middle of a prototype with few rows.
    rows = np.bincount(own).repeat(len(NUMBERS))
    assert np.average(is_in_the_middle, weights=rows) > 0.9


@pytest.mark.parametrize("size", [1, 3])
def test_those_are_the_very_points_that_decide(size):
    clf = fitted(size)
    curves = [name.split()[0] in NUMBERS for name in clf.encoded_names_]
    curves = np.array(curves) & (clf.encoded_names_ != "income is blank")
    as_rows = clf.model_rows(clf.prototype_frame()[X.columns])
    points = np.asarray(clf.prototypes_)
    np.testing.assert_allclose(as_rows[:, curves], points[:, curves], atol=1e-4)
    assert (clf.estimator_.predict(clf.model_rows(X)) == clf.predict(X)).all()
    why = clf.explain(X[:50])
    np.testing.assert_allclose(why.contributions.sum(axis=1), why.lead, atol=1e-3)


@pytest.mark.parametrize("size", [1, 3])
def test_a_valley_and_two_codes_get_their_own_risks(size):
    X_new, _, risk = table(4000, seed=1)
    missed = pd.Series(fitted(size).predict_proba(X_new)[:, 1] - risk)
    spans = X_new.age < 25, X_new.age.between(45, 55), X_new.age > 75
    for rows in *spans, X_new.months == -999, X_new.months == -8:
        assert abs(missed[rows].mean()) < 0.08


@pytest.mark.parametrize("size", [1, 3])
def test_the_scorecard_has_the_models_own_mean_score_at_values_that_occur(size):
    clf = fitted(size)
    card = clf.scorecard()
    base = card.attrs["base"][1] - card.attrs["base"][0]
    unseen = {"(blank)": np.nan, "(any other)": "west"}
    with pytest.warns(lvq.CurriculumWarning, match="blank|new|stuck"):
        for _, (name, value, *effects) in card.iterrows():
            assert value in unseen or (X[name] == value).any()
            rows = X.assign(**{name: unseen.get(value, value)})
            found = clf.decision_function(rows).mean()
            assert base + effects[1] - effects[0] == pytest.approx(found, abs=2e-3)
    listed = card.groupby("column")["value"].agg(list)
    assert listed["months"][0] == -999 and listed["age"][-1] == "(blank)"
    assert listed["site"][-2:] == ["(blank)", "(any other)"]


def test_the_matrix_keeps_only_what_decides():
    values = np.linalg.eigvalsh(fitted(1).lambda_matrix)[::-1]
    np.testing.assert_allclose(values[:3], [1, 0, 0], atol=2e-4)
    assert np.sum(np.linalg.eigvalsh(fitted(3).lambda_matrix) > 2e-4) <= 5


def test_it_is_that_of_the_data_and_not_of_the_seed():
    other = model(random_state=7).fit(X, Y)
    diagonals = [np.diag(clf.lambda_matrix) for clf in (fitted(1), other)]
    assert np.corrcoef(diagonals)[0, 1] > 0.95


def test_a_row_is_unusual_in_a_column_that_decides_nothing():
    rows = X.assign(noise=np.random.default_rng(1).normal(size=len(X)))
    clf = model(practice=0).fit(rows, Y)
    assert clf.explain(rows).unusual.mean() <= 0.02
    with pytest.warns(lvq.CurriculumWarning, match="noise"):
        assert clf.explain(rows[:3].assign(noise=40.0)).unusual.all()


def test_the_plots_show_the_frame_and_a_second_axis():
    clf = fitted(1)
    written = {text.get_text() for text in lvq.plot_profiles(clf).texts}
    assert {f"{age:g}" for age in clf.prototype_frame()["age"]} <= written
    ax = lvq.plot_prototypes(clf, X, pyplot.subplots()[1])
    assert np.ptp(ax.collections[0].get_offsets()[:, 1]) > 1
    pyplot.close("all")


@pytest.mark.parametrize("stop_at", [40, slow(100), 170])
def test_one_run_has_all_stages_and_resumes_from_any(stop_at, tmp_path):
    whole = fitted(3)
    assert len(whole.history_["loss"]) > 2 * whole.estimator.max_iter
    model(3).fit(X, Y, stop_at=stop_at).save(tmp_path / "paused.lvq")
    clf = lvq.CurriculumClassifier.load(tmp_path / "paused.lvq")
    assert len(clf.history_["loss"]) == stop_at and len(clf.prototype_frame()) == 6
    clf.fit(X, Y, resume=True)
    np.testing.assert_array_equal(clf.prototypes_, whole.prototypes_)
    pd.testing.assert_frame_equal(clf.scorecard(), whole.scorecard())


def test_sample_weights_reach_the_prototypes_the_effects_and_the_drift():
    weight = np.where((X.age < 40) & (X.site != "north"), 1, 0.01)
    clf = model().fit(X, Y, sample_weight=weight)
    frame = clf.prototype_frame()
    assert frame["age"].max() < 40 and set(frame["site"]) == {"south"}
    base = clf.scorecard().attrs["base"]
    usual = np.average(clf.decision_function(X), weights=weight)
    assert base[1] - base[0] == pytest.approx(usual, abs=0.02)
    changes = clf.drift(X[weight == 1])["change"]
    assert changes[["age", "site"]].max() < 0.15 < clf.drift(X)["change"]["site"]


def test_medians_that_are_too_alike_do_no_harm_and_are_named():
    rng = np.random.default_rng(0)
    y = np.arange(900) % 2
    rates = np.where(np.arange(12) % 2 == y[:, None], 0.5, 0.05)
    counts = rng.poisson(rates)
    clf = model(practice=0).fit(counts[:600], y[:600])
    assert "too alike" in clf.recipe_["cases"] and "cases" not in fitted(1).recipe_
    assert clf.score(counts[600:].clip(max=counts[:600].max(axis=0)), y[600:]) > 0.9


def test_raises_give_each_prototype_the_rows_that_it_most_nearly_owns():
    scores = np.c_[np.zeros(20), -np.arange(1, 21), -np.arange(20, 0, -1)]
    one_class = np.zeros(20, int), np.zeros(3, int)
    raises = raises_to_own(scores, *one_class, np.array([3, 3, 3]))
    assert (scores + raises).argmax(axis=1).tolist() == [1] * 3 + [0] * 14 + [2] * 3
    assert not raises_to_own(0 * scores, *one_class, np.array([3, 3, 3])).any()


@pytest.mark.parametrize("kind", [GLVQ, slow(GRLVQ), slow(LGMLVQ)])
def test_under_other_metrics_each_prototype_has_rows_too(kind):
    clf = model(3, kind).fit(X, Y)
    distances = fitted_state(clf).model.prototype_distances(
        fitted_state(clf).features(X)
    )
    is_of_class = Y[:, None] == clf.prototype_frame()["label"].to_numpy()
    own = np.where(is_of_class, distances, np.inf).argmin(axis=1)
    assert np.bincount(own, minlength=6).min() >= 5


@pytest.mark.slow
def test_a_frozen_matrix_stays_as_it_is():
    clf = GMLVQ(freeze_params=["omega"]).with_curriculum(encode=True).fit(X[NUMBERS], Y)
    np.testing.assert_array_equal(clf.estimator_.omega_, np.eye(5))


@pytest.mark.filterwarnings("ignore:The column|These columns")
@pytest.mark.parametrize("options", [{}, slow({"scales": "standard"})])
def test_a_direction_holds_for_any_row_even_against_the_data(options):
    directions = {"age": 1, "income": -1, "smokes": -1}
    clf = model(monotonic_cst=directions, **options).fit(X, Y)
    for name, sign in directions.items():
        values = np.linspace(-5, 1.2 * X[name].max(), 300)
        for row in range(3):
            rows = X.iloc[[row] * 300].assign(**{name: values})
            assert (sign * np.diff(clf.decision_function(rows))).min() > -1e-4
    assert "never falls with ['age']" in clf.recipe_["monotonic_cst"]


@pytest.mark.slow
def test_a_true_direction_costs_nothing():
    X_new, _, risk = table(4000, seed=1)
    held = model(monotonic_cst=[0, 0, 1, 0, 1]).fit(X, Y)
    errors = [
        np.abs(c.predict_proba(X_new)[:, 1] - risk).mean() for c in (held, fitted(1))
    ]
    assert errors[0] < errors[1] + 0.003


@pytest.mark.parametrize(
    ("clf", "message"),
    [
        (model(monotonic_cst={"aeg": 1}), "'aeg', which is no column.*mean 'age'"),
        (model(monotonic_cst={"age": 2}), "got 2 for 'age'"),
        (model(monotonic_cst=[1, 0]), "each of the 5 columns"),
        (model(monotonic_cst={"site": 1}), "'site', which is a category"),
        (model(2, monotonic_cst={"age": 1}), "one prototype each"),
        (model(prototypes="auto", monotonic_cst={"age": 1}), "one prototype each"),
        (model(kind=GLVQ, monotonic_cst={"age": 1}), "one full matrix"),
        (model(objective="host", monotonic_cst={"age": 1}), "only the likelihood"),
    ],
)
def test_a_direction_that_cannot_be_guaranteed_is_refused(clf, message):
    with pytest.raises(ValueError, match=message):
        clf.fit(X, Y)
