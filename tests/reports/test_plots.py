"""The plots show the fit's own numbers, and the report stands alone."""

import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from cases import CASES
from helpers import glvq, mislabelled
from matplotlib.figure import Figure
from prosemble.models import GMLVQ
from scipy.spatial.distance import pdist
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lvq_curriculum_plugin as lvq

X, Y, FLIPS = mislabelled((3, 10, 20, 55, 80))
NAMES = np.array(["<script>alert(1)</script>", "$5 & $\\x", "_é"])
FRAME = pd.DataFrame(X, columns=["<img src=x>", "b", "c", "d"])


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def result():
    return lvq.compare(glvq(), FRAME, NAMES[Y], seeds=2)


def drawn(ax, label):
    (artist,) = [a for a in ax.get_children() if str(a.get_label()).startswith(label)]
    return artist


def test_learning_curves(result, ax):
    assert lvq.plot_learning_curves(result, ax=ax) is ax
    for name, scores in result.scores.items():
        assert drawn(ax, name).get_ydata()[-1] == pytest.approx(100 * scores.mean())
    assert len(ax.collections) == len(result.scores)


def test_pacing(result, ax):
    assert lvq.plot_pacing(result.classifier, ax=ax) is ax
    assert drawn(ax, "scheduled").get_ydata()[[0, -1]] == pytest.approx([0.3, 1])
    assert drawn(ax, "share of all").get_ydata()[-1] == pytest.approx(85 / 90)


@pytest.mark.parametrize(
    ("plot", "fate"),
    [(lvq.plot_difficulty, "left out"), (lvq.plot_entry, "never admitted")],
)
def test_the_rows_left_out_stand_apart(plot, fate, result, ax):
    assert plot(result.classifier, ax=ax) is ax
    shown = drawn(ax, f"{fate} (5)").get_offsets()[:, 0]
    np.testing.assert_allclose(shown, result.classifier.difficulty_[FLIPS])


def test_the_view_keeps_the_learned_distances_and_marks_the_suspects(ax):
    clf = GMLVQ(latent_dim=2, max_iter=20).with_curriculum().fit(X, Y)
    assert lvq.plot_prototypes(clf, X, ax=ax) is ax
    (shown,) = [c.get_offsets() for c in ax.collections if len(c.get_offsets()) == 5]
    np.testing.assert_allclose(pdist(shown), pdist(X[FLIPS] @ clf.omega_), rtol=1e-3)
    with pytest.raises(ValueError, match="must be the 90 training rows"):
        lvq.plot_prototypes(clf, X[:9])


@pytest.mark.parametrize(
    "name", ["GRLVQ", "LGMLVQ", "GTLVQ", "OCGLVQ", "LVQMLN", "CBC", "RiemannianSRNG"]
)
@pytest.mark.slow
def test_every_kind_of_model_has_a_view(name, ax):
    model, X, y = CASES[name](max_iter=2)
    lvq.plot_prototypes(model.with_curriculum("hard").fit(X, y), X, ax)
    rows = np.asarray(ax.collections[0].get_offsets())
    assert rows.shape == (len(X), 2) and np.ptp(rows, axis=0).all()


def test_shuffled_rows_are_refused_and_new_ones_get_their_own_labels(result, ax):
    clf, order = result.classifier, np.random.default_rng(0).permutation(90)
    with pytest.raises(ValueError, match="in their order"):
        lvq.plot_prototypes(clf, FRAME.iloc[order])
    lvq.plot_prototypes(clf, FRAME.iloc[order], ax, y=NAMES[Y[order]])
    colours = np.unique(ax.collections[0].get_facecolors(), axis=0, return_inverse=True)
    assert len(set(zip(colours[1].ravel(), Y[order], strict=True))) == 3


def test_recall(result, ax):
    assert lvq.plot_recall(result, ax=ax) is ax
    expected = 100 * np.array(list(result.recalls["auto"].values()))
    np.testing.assert_allclose(drawn(ax, "auto").get_xdata(), expected)


def test_importances_and_profiles_go_by_name_through_a_pipeline():
    model = make_pipeline(StandardScaler(), GMLVQ(max_iter=20).with_curriculum())
    clf, (bars, lines) = model.fit(FRAME, NAMES[Y])[-1], Figure().subplots(2)
    top = np.argsort(-clf.feature_importances_)[:3]
    assert lvq.plot_importances(model, bars, top=3) is bars
    assert lvq.plot_profiles(model, lines, top=3) is lines
    for ax in bars, lines:
        assert [text.get_text() for text in ax.get_yticklabels()] == [
            *FRAME.columns[top]
        ]
    widths = [bar.get_width() for bar in bars.patches]
    np.testing.assert_allclose(widths, 100 * clf.feature_importances_[top])
    values = [line.get_xdata() for line in lines.lines]
    np.testing.assert_allclose(values, np.asarray(clf.prototypes_)[:, top])
    bars.figure.draw_without_rendering()


def test_theory_plots():
    found = lvq.Diagnostics.of(glvq(), X, Y)
    steps, angles, land = Figure().subplots(3)
    assert lvq.plot_expected_step(found, 0.1, ax=steps) is steps
    assert lvq.plot_gradient_angles(found, ax=angles) is angles
    assert lvq.plot_landscape(found, ax=land) is land
    plain = found.landscape().plain
    for line, expected in (
        (steps.containers[0][0], found.expected_step(0.1).mean),
        (angles.containers[1][0], found.gradient_angles("current").mean),
        (drawn(land, "without"), plain - plain[20]),
    ):
        np.testing.assert_allclose(line.get_ydata().astype(float), expected)


def test_the_report_is_one_file_in_which_names_stay_text(result, tmp_path):
    result.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_data = texts.append
    parser.feed(page)
    assert tags.count("svg") == 7 and not {"script", "img"} & set(tags)
    assert set(NAMES) | set(map(str, FLIPS)) <= set(texts)
    assert any("<img src=x> = " in text for text in texts)
    assert result.verdicts["auto"] in texts
    assert not re.findall(r'(?:href|src)="(?!#|data:)', page)
