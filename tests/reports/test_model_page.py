"""The scorecard, the model's page, and drift."""

import re
import warnings
from copy import copy
from functools import cache
from html import unescape
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, clouds, glvq, slow
from matplotlib.figure import Figure
from prosemble.models import CBC, GMLVQ, LGMLVQ, MedianLVQ
from scipy.stats import ks_2samp
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import StandardScaler

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.predicting.overlap import RowSketch, row_hashes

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
    assert f"single answer, would cost {np.mean(NEW_Y == 'good'):.3g}." in page
    assert "too good" not in page
    clf.to_html(tmp_path / "page.html", *loans())
    assert "too good" in (tmp_path / "page.html").read_text("utf-8")


@pytest.fixture
def page_of(tmp_path):
    """Return a page's text, that of its drawings too, with bars between the pieces."""

    def text(clf, X, y, **options):
        clf.to_html(tmp_path / "page.html", X, y, **options)
        body = (tmp_path / "page.html").read_text("utf-8").partition("<body>")[2]
        return unescape(re.sub(r"(<[^>]+>)+", "|", body))

    return text


def test_the_page_has_the_scores_and_all_that_the_model_learned_from(page_of, tmp_path):
    fitted().save(tmp_path / "model.lvq")
    clf, (X, y) = lvq.CurriculumClassifier.load(tmp_path / "model.lvq"), loans()
    page, chances = page_of(clf, NEW, NEW_Y), clf.predict_proba(NEW)
    base = np.tile([np.mean(y != "good"), np.mean(y == "good")], (len(NEW), 1))
    assert f"|{roc_auc_score(NEW_Y, chances[:, 1]):.3f}|0.500|" in page
    assert f"|{log_loss(NEW_Y, chances):.3f}|{log_loss(NEW_Y, base):.3f}|" in page
    assert re.search(r"also learned from [\d,]+ synthetic rows.*teacher", page)
    assert f"version {version('lvq-curriculum-plugin')} " in page
    assert "more weight" not in page
    assert "All of the test rows" in page_of(clf, X[::-1], y[::-1])

    clf = glvq().with_curriculum("vanilla", random_state=37)
    clf.fit(*clouds(), sample_weight=np.linspace(1, 2, 90))
    page = page_of(clf, *clouds(seed=1))
    assert "seed 37." in page and "no synthetic" in page and "more weight" in page


def test_the_risks_are_of_the_class_that_is_rarer_in_training_or_costs_more(page_of):
    rare, common = pd.Series(loans()[1]).value_counts(ascending=True).index
    page = page_of(fitted(), NEW[rare == NEW_Y], NEW_Y[rare == NEW_Y])
    assert f"risk of '{rare}'" in page and f"a value speaks for '{rare}'" in page
    assert "All test rows are of the class" in page and "|not tested|" in page
    clf = copy(fitted()).set_params(costs={rare: 1, common: 2})
    page = page_of(clf, NEW, NEW_Y)
    assert f"risk of '{common}'" in page and f"a value speaks for '{common}'" in page


def test_every_column_that_counts_has_a_curve_of_its_true_effects(page_of, tmp_path):
    y = np.arange(90) % 2
    X = np.random.default_rng(0).normal(y[:, None], size=(90, 14)).astype("float32")
    clf = glvq().with_curriculum("vanilla").fit(X, y)
    page = page_of(clf, X + 0.1, y)
    assert len(re.findall(r"\|x\d+: [\d.]+% of the weight", page)) == 14

    html = (tmp_path / "page.html").read_text("utf-8").partition("<figcaption>x0:")[2]
    lines = re.findall(r'points="([^"]+)"', html.partition("</svg>")[0])
    heights = [[float(p.split(",")[1]) for p in line.split()] for line in lines]
    ticks = np.array(re.findall(r'"end">([^<]+)', html.partition("</svg>")[0]), float)
    effect_at = np.poly1d(np.polyfit([h[0] for h in heights[: len(ticks)]], ticks, 1))
    ends, points = np.sort(X[:, 0])[[4, -5]], np.asarray(clf.prototypes_)[:, 0]
    expected = 2 * (points[1] - points[0]) * (ends - X[:, 0].mean())
    np.testing.assert_allclose(effect_at(heights[-1])[[0, -1]], expected, atol=0.02)


def patients(copies=1):
    """Only the first is ill. The second earns most, and three live in a hamlet."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"salary": rng.uniform(2e4, 5e4, 90).round()})
    X["age"] = rng.uniform(20, 80, 90)
    X["town"] = ["Tinyham"] * 3 + ["Bigton", "Midville", "Largeby"] * 29
    X.loc[:1, "salary"] = 56789, 67891
    y = np.array(["ill", *["well"] * 44, *["unsure"] * 45])
    rows = np.r_[[0] * copies, 1:90]
    return X.iloc[rows], y[rows]


@pytest.mark.filterwarnings("ignore:.*a single row each")
@pytest.mark.parametrize("copies", [1, slow(30)])
def test_neither_the_page_nor_a_plot_shows_a_person(copies, page_of):
    X, y = patients(copies)
    clf = glvq().with_curriculum("vanilla", encode=True).fit(X, y)
    page = page_of(clf, X, y)
    assert "|salary|too few rows to show|" in page
    assert "The effects on 'ill': too few rows to show" in page
    assert "Tinyham" not in page and "Bigton" in page
    fifth = np.sort(X["salary"].unique())[-5]
    assert max(map(int, re.findall(r"\d{5}", page))) == fifth

    ax = lvq.plot_profiles(clf, Figure().subplots())
    assert np.isnan(ax.lines[0].get_xdata()).all()
    assert ax.lines[0].get_label() == "ill: too few rows to show"
    assert "Tinyham" not in str(ax.get_yticklabels())


@pytest.mark.slow
def test_a_prototype_that_is_a_row_or_stands_for_one_subject_is_not_shown(page_of):
    X, y = clouds()
    by_subject = glvq().with_curriculum().fit(X, y, groups=np.arange(90) % 9)
    for clf in by_subject, MedianLVQ(max_iter=2).with_curriculum("vanilla").fit(X, y):
        page = page_of(clf, *clouds(seed=1))
        assert "|x0" + "|too few rows to show" * 3 in page


def test_a_typical_case_is_shown_rounded_as_its_median_is_one_rows_value(page_of):
    X, y = loans()
    medians = X["income"].groupby(y).quantile(0.5, interpolation="lower")
    cells = re.search(r"\|income\|(\d+)\|(\d+)\|", page_of(fitted(), NEW, NEW_Y))
    assert list(map(int, cells.groups())) == medians.round(-1).tolist()


def test_a_file_of_format_4_still_gives_a_page(page_of):
    known = np.load(ROOT / "tests/saved/format_4/expected.npz")
    clf = lvq.CurriculumClassifier.load(ROOT / "tests/saved/format_4/auto.lvq")
    page = page_of(clf, pd.DataFrame(known["X"], columns=list("abcd")), known["y"])
    assert "too old to note" in page and "too good" in page and "|a: " in page


def test_training_rows_are_known_among_others(page_of):
    X, y = loans()

    def mixed(count):
        return pd.concat([NEW[count:], X[:count]]), np.r_[NEW_Y[count:], y[:count]]

    with pytest.raises(ValueError, match=r"About [67]\d% of these are training rows"):
        fitted().with_referral(*mixed(350))
    with pytest.raises(ValueError, match="All of these are training rows"):
        fitted().with_referral(X[:40], y[:40])
    with pytest.warns(lvq.CurriculumWarning, match=r"About [23]\d% of these"):
        fitted().with_referral(*mixed(150))
    assert re.search(r"About [67]\d% of the test rows", page_of(fitted(), *mixed(350)))


@pytest.mark.parametrize("n_values", [2, 6, 10, 15, 40])
def test_rows_that_recur_by_chance_are_not_taken_for_training_rows(n_values):
    old, new = np.float32(
        np.random.default_rng(0).integers(n_values, size=(2, 2000, 3))
    )
    distinct, counts = np.unique(old, axis=0, return_counts=True)
    sketch = RowSketch.of(row_hashes(old), np.ones(len(old)))
    assert sketch.overlap(new) == 0 and sketch.overlap(old[::-1]) == 1
    assert RowSketch.of(row_hashes(distinct), counts).overlap(new) == 0


def test_a_value_that_fills_a_class_or_recurs_in_a_cycle_is_not_stuck():
    X, y = clouds()
    X[:, 2], X[:, 3] = np.arange(90) % 2, np.where(y == 0, 0, X[:, 3])
    clf = glvq().with_curriculum("vanilla").fit(X, y)
    clf.predict(np.tile(X, (6, 1)))  # Every second row is looked at.
    clf.predict(np.tile(X[y == 0], (9, 1)))
    X[:, 3] = 0.5
    assert clf.drift(X).at["x3", "broken"] == "stuck at one value"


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
        ("income", lambda values: 0.0, "stuck"),
        ("age", lambda values: 0 * values + 50, "stuck"),
        ("debt", lambda values: 100.0, "stuck"),
        (HOSTILE, lambda values: "own", "stuck"),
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


def test_the_page_names_the_directions_and_the_labels_that_are_facts(tmp_path):
    clf = GMLVQ().with_curriculum(encode=True, monotonic_cst={"income": 1})
    clf.fit(*loans(), verified=True).to_html(tmp_path / "page.html", NEW, NEW_Y)
    page = unescape((tmp_path / "page.html").read_text("utf-8"))
    assert "the risk of 'good' never falls with ['income']" in page
    assert "the classes of 500 rows are certain" in page


def test_a_first_blank_among_categories_is_called_a_blank():
    with pytest.warns(lvq.CurriculumWarning, match=r"categories \['\(blank\)'\]"):
        fitted().predict(NEW[:1].assign(**{HOSTILE: None}))
