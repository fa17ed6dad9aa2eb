"""The scorecard, the model's page, and drift."""

import re
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, clouds, glvq, slow
from prosemble.models import CBC, GMLVQ, LGMLVQ
from scipy.stats import ks_2samp
from sklearn.datasets import load_iris
from sklearn.preprocessing import StandardScaler

import lvq_curriculum_plugin as lvq

HOSTILE = "<script>$x$"


def loans(n=500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"income": rng.lognormal(7, 1, n), "age": rng.uniform(20, 80, n)})
    X["debt"] = rng.lognormal(5, 2, n) * (rng.random(n) < 0.3)
    X[HOSTILE] = rng.choice(["own", "rent", "<b>other"], n)
    score = 7 - np.log(X["income"]) + 1.5 * (X[HOSTILE] == "rent") + (X["debt"] > 0)
    X.loc[rng.random(n) < 0.1, "age"] = np.nan
    return X, np.where(2 * score + rng.logistic(size=n) > 3, "<i>bad", "good")


NEW, NEW_Y = loans(seed=1)


@cache
def fitted(per_class=1, **options):
    model = GMLVQ(n_prototypes_per_class=per_class)
    return model.with_curriculum(encode=True, **options).fit(*loans())


def added_up(card, rows, label):
    total = np.full(len(rows), card.attrs["base"][label])
    for name, lines in card.groupby("column"):
        effects = dict(zip(lines["value"], lines[label], strict=True))
        if name == HOSTILE:
            total += rows[name].map(effects).to_numpy(float)
            continue
        blank = effects.pop("(blank)", np.nan)
        found = np.interp(rows[name], list(effects), list(effects.values()))
        total += np.where(rows[name].isna(), blank, found)
    return total


@pytest.mark.parametrize("options", [{}, slow({"objective": "host"})])
def test_with_one_prototype_a_class_the_card_adds_up_exactly(options):
    clf = fitted(**options)
    card, why = clf.scorecard(), clf.explain(NEW)
    lead_of_good = np.where(why.label == "good", why.lead, -why.lead)
    found = added_up(card, NEW, "good") - added_up(card, NEW, "<i>bad")
    np.testing.assert_allclose(found, lead_of_good, atol=2e-3, rtol=1e-3)
    assert "exactly" in card.attrs["note"]


def test_with_more_it_is_the_mean_score_over_the_training_rows():
    X, y = clouds(300)
    scaler = StandardScaler().fit(10 * X)
    rows = scaler.transform(10 * X)
    clf = glvq(n_prototypes_per_class=2).with_curriculum().fit(rows, y)
    card, points = (
        clf.scorecard(scaler=scaler),
        np.asarray(clf.prototypes_).reshape(3, 2, 4),
    )
    lines, expected = card[card["column"] == "x1"], []
    for value in lines["value"]:
        rows[:, 1] = (value - scaler.mean_[1]) / scaler.scale_[1]
        scores = (
            -((rows[:, None, None] - points) ** 2).sum(axis=3).min(axis=2).mean(axis=0)
        )
        expected.append(scores - scores.mean())
    found = lines[[0, 1, 2]] + list(card.attrs["base"].values())
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert "mean over the training rows" in card.attrs["note"]


def test_the_page_has_the_true_figures_and_keeps_text_as_text(tmp_path):
    costs = {"<i>bad": 5, "good": 1}
    clf = fitted().with_referral(*loans(seed=2)).set_params(costs=costs)
    clf.to_html(tmp_path / "page.html", NEW, NEW_Y)
    page, is_right = (
        (tmp_path / "page.html").read_text("utf-8"),
        clf.predict(NEW) == NEW_Y,
    )
    assert not re.search(r"<script|<b>|<i>|(src|href)=\"http", page)
    assert "&lt;script&gt;$x$" in page and "&lt;b&gt;other" in page
    assert f"It got {is_right.mean():.1%} of 500 test rows" in page
    assert f"<td>{is_right[NEW_Y != 'good'].mean():.1%}</td>" in page
    assert f"to a person: {clf.refers(NEW).mean():.1%}" in page
    assert (
        f"costs {np.mean(~is_right * np.where(NEW_Y == 'good', 1, 5)):.3g} a row"
        in page
    )
    assert "too good" not in page
    clf.to_html(tmp_path / "page.html", *loans())
    assert "too good" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(
    "model", [LGMLVQ(max_iter=20), slow(CBC(n_components=4, n_classes=3, max_iter=20))]
)
def test_a_model_whose_columns_act_together_says_so(model, tmp_path):
    clf = model.with_curriculum("soft").fit(*clouds())
    clf.to_html(tmp_path / "page.html", *clouds(seed=1))
    assert "columns act together" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("column", "change", "how"),
    [
        ("income", lambda values: values * 1000, "far larger"),
        ("income", lambda values: values / 1000, "far smaller"),
        ("debt", lambda values: values * 1000, "far larger"),
        ("age", lambda values: 2026 - values, "far larger"),
        ("age", lambda values: -values - 40, "far outside"),
        ("age", lambda values: np.nan * values, "mostly blank"),
        (HOSTILE, lambda values: None, "mostly blank"),
    ],
)
def test_a_broken_column_is_named(column, change, how):
    broken = NEW.assign(**{column: change(NEW[column])})
    with pytest.warns(lvq.CurriculumWarning) as caught:
        fitted().predict(broken)
    assert re.search(rf"'{re.escape(column)}' \({how}.*drift", str(caught[-1].message))
    drift = fitted().drift(broken)
    assert drift.index[0] == column and (drift["broken"] != "").sum() == 1


def test_sound_batches_raise_no_alarm():
    X, y = load_iris(return_X_y=True, as_frame=True)
    plain = glvq().with_curriculum("soft").fit(X[::2], y[::2])
    with warnings.catch_warnings(record=True, action="always") as caught:
        for rows in X, X[:50], X[100:], X[:1], X[::25], X.nsmallest(10, X.columns[3]):
            plain.predict(rows)
        for rows in NEW[NEW_Y == "good"], NEW[NEW_Y != "good"], NEW[:1], NEW[:5]:
            fitted().predict(rows)
    assert [w for w in caught if "drift" in str(w.message)] == []
    with pytest.warns(lvq.CurriculumWarning, match=r"petal length \(cm\).*drift"):
        plain.predict_proba(10 * X)


def test_the_change_is_the_share_of_the_rows_that_has_moved():
    X, _ = loans()
    moved = NEW.assign(income=2 * NEW["income"], **{HOSTILE: "own"})
    drift = fitted().drift(moved)
    expected = ks_2samp(X["income"], moved["income"]).statistic
    assert drift.at["income", "change"] == pytest.approx(expected, abs=0.03)
    assert drift.at[HOSTILE, "change"] == pytest.approx(np.mean(X[HOSTILE] != "own"))
    assert drift.at["income", "now"] == moved["income"].median()
    assert drift.index[:2].tolist() == [HOSTILE, "income"]
    assert fitted().drift(X)["change"].max() < 1e-9


def test_an_older_file_says_why_it_has_no_drift():
    clf = lvq.CurriculumClassifier.load(ROOT / "tests/saved/format_2/paused_auto.lvq")
    with pytest.raises(ValueError, match="Fit it again"):
        clf.drift(clouds()[0])
