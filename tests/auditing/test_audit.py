"""``audit``, its frame, its words and its page."""

import pickle
import re
import uuid
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import gaussians, glvq, mislabelled, slow_after
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.auditing import cache

X, Y, FLIPS = mislabelled()
NAMES = np.array(["<script>alert(1)</script>", "$5 & $\\x", "_é"])
FRAME = pd.DataFrame(X, [f"<b>{i}" for i in range(90)], ["<img src=x>", *"bcd"])
LABELS = pd.Series(NAMES[Y], FRAME.index)


@pytest.fixture(scope="module")
def found():
    return lvq.audit(FRAME, LABELS)


def parsed(path):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_data = texts.append
    parser.feed(path.read_text(encoding="utf-8"))
    return tags, texts


def test_it_compiles_nothing_and_is_what_a_fit_finds(compiled):
    cache.forget()
    alone = lvq.audit(X, Y, random_state=3)
    assert not compiled
    cache.forget()  # Or the fit would be handed the very same findings.
    clf = glvq().with_curriculum(random_state=3).fit(X, Y)
    np.testing.assert_array_equal(clf.audit_.probability, alone.probability)
    assert list(clf.label_issues()) == ["row", "label", "suggested", "score"]
    np.testing.assert_array_equal(clf.label_issues()["row"], alone.suspects)


@pytest.mark.slow
def test_the_probability_is_near_that_of_bayes():
    X, truth, chance = gaussians(3000, gap=3)
    y = truth ^ (np.random.default_rng(1).random(3000) < 0.2)
    right = np.where(y, chance, 1 - chance)
    expected = 0.2 * (1 - right) / (0.2 * (1 - right) + 0.8 * right)
    found = lvq.audit(X, y)
    assert np.abs(found.probability - expected).mean() < 0.04
    assert found.noise_rate == pytest.approx(np.mean(y != truth), abs=0.02)


@pytest.mark.slow
def test_overlap_gets_no_certain_floor():
    found = lvq.audit(*gaussians(300, gap=1)[:2])
    assert found.noise_range[0] == 0
    assert "true but unusual looks just like a mistake" in repr(found)


def test_a_faulty_rule_gets_no_all_clear():
    X, truth, _ = gaussians(600, gap=8)
    found = lvq.audit(X, (X[:, 0] > 4).astype(int) * truth)  # It misses half a class.
    assert found.noise_range[1] > 0
    assert "follow a pattern" in repr(found) and " 0.0%" not in repr(found)


@pytest.mark.filterwarnings("ignore:No label is cut")
@pytest.mark.parametrize(
    ("gap", "flipped", "caution"),
    [
        (0, 0, "Any number of them may be wrong"),
        (12, 0, "does not show that the labels are right: many may be wrong"),
        (4, 0.1, "That is no upper limit"),
    ],
)
def test_without_checks_nothing_reads_as_a_limit(gap, flipped, caution, tmp_path):
    X, truth, _ = gaussians(2000, gap)
    found = lvq.audit(X, truth ^ (np.random.default_rng(1).random(2000) < flipped))
    found.to_html(path := tmp_path / "audit.html")
    for text in repr(found), " ".join(parsed(path)[1]):
        assert caution in text and "rows picked at random, and not only" in text
        assert f"{found.noise_range[1]:.1%}" not in text


def test_with_checks_the_summary_says_what_is_known():
    truth = np.arange(90) % 3
    some = lvq.audit(X, Y, checked=pd.Series(truth)[::2])
    assert "nine times in ten" in repr(some) and "no upper limit" not in repr(some)
    assert f"{6 / 90:.1%} of all are wrong" in repr(lvq.audit(X, Y, checked=truth))


@pytest.mark.parametrize("gap", slow_after(1, [1, 2, 3]))
def test_the_range_ends_above_all_that_is_disputed(gap):
    X, y, _ = gaussians(400, gap)
    found = lvq.audit(X, y)
    assert found.noise_range[1] >= len(found.disputed) / 400 > 0
    assert set(found.disputed) >= set(np.flatnonzero(found.difficulty > 0))
    np.testing.assert_array_equal(found.disputed[: len(found.suspects)], found.suspects)
    frame = found.to_frame()
    assert frame["position"][frame["disputed"]].tolist() == found.disputed.tolist()


def test_the_consensus_is_the_true_label(found):
    np.testing.assert_array_equal(found.consensus, NAMES[np.arange(90) % 3])


def test_the_frame_keeps_the_index_and_the_labels(found):
    frame = found.to_frame()
    assert sorted(frame.index[:6]) == sorted(FRAME.index[FLIPS])
    assert frame["probability"].is_monotonic_decreasing
    assert frame["label"].to_dict() == LABELS.to_dict()
    assert [*frame["suggested"][:6]] == [*NAMES[frame["position"][:6] % 3]]


def test_polars(found):
    other = lvq.audit(pl.DataFrame(X, schema=[*"abcd"]), pl.Series(NAMES[Y]))
    np.testing.assert_allclose(other.probability, found.probability, atol=1e-4)
    assert sorted(other.to_frame().index[:6]) == FLIPS


def test_a_users_own_probabilities():
    shares = 0.94 * np.eye(3)[np.arange(90) % 3] + 0.02
    assert sorted(lvq.audit(X, Y, teacher=shares).suspects) == FLIPS


def test_probabilities_in_the_wrong_order_are_called_that():
    shares = 0.85 * np.eye(3)[Y] + 0.05
    with pytest.warns(lvq.CurriculumWarning) as caught:
        lvq.audit(X, Y, teacher=shares[:, [1, 0, 2]])
    assert "wrong order: those for [1, 0] fit the labels [0, 1]" in str(
        caught[0].message
    )


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        (np.ones((90, 2)) / 2, r"must have shape \(90, 3\)"),
        (np.ones((90, 3)), "add up to 1"),
        ("loss", "needs a score for each class"),
        (LinearRegression(), "must be a classifier"),
    ],
)
def test_bad_teachers(teacher, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lvq.audit(X, Y, teacher=teacher)


@pytest.mark.parametrize(
    "index",
    slow_after(
        3,
        [
            FRAME.index,
            pd.date_range("2020-01-01", periods=90, tz="UTC", name="day"),
            pd.MultiIndex.from_product([range(30), [*"xyz"]], names=["who", "visit"]),
            pd.Index([None, *range(2**60, 2**60 + 89)], dtype="Int64"),
            pd.Index([uuid.UUID(int=i) for i in range(90)]),
            pd.date_range("2020-01-01", periods=90).date,
        ],
    ),
)
def test_it_is_saved_with_the_classifier_but_the_rows_are_not(index, tmp_path):
    clf = glvq().with_curriculum().fit(FRAME.set_axis(index), NAMES[Y])
    clf.save(tmp_path / "model")
    for twin in clf.load(tmp_path / "model"), pickle.loads(pickle.dumps(clf)):
        ours, theirs = clf.audit_.to_frame(), twin.audit_.to_frame()
        pd.testing.assert_frame_equal(theirs, ours, check_freq=False)
        assert repr(twin.audit_) == repr(clf.audit_)
        np.testing.assert_array_equal(twin.audit_.targets, clf.audit_.targets)
    assert X[FLIPS[0], 0].tobytes() not in pickle.dumps(clf)


def test_rows_of_no_weight_keep_their_place():
    weight = np.arange(90) >= 5
    found = glvq().with_curriculum().fit(X, Y, sample_weight=weight).audit_
    np.testing.assert_array_equal(np.isnan(found.probability), ~weight)
    assert sorted(found.suspects) == FLIPS[1:]


def test_the_noise_plot_shows_the_matrix(found):
    ax = lvq.plot_noise(found, Figure().subplots())
    shown = ax.images[0].get_array()
    np.testing.assert_allclose(shown.data, 100 * found.noise_matrix)
    np.testing.assert_array_equal(shown.mask, np.eye(3))


def test_the_page_is_one_file_in_which_names_stay_text(found, tmp_path):
    found.to_html(path := tmp_path / "audit.html")
    tags, texts = parsed(path)
    assert tags.count("svg") == 1 and tags.count("section") == len(FLIPS)
    assert not {"script", "img", "b"} & set(tags)
    assert {*NAMES, *FRAME.index[FLIPS], "<img src=x>"} <= set(texts)
    assert not re.findall(r'(?:href|src)="(?!#|data:)', path.read_text("utf-8"))


def test_a_suspect_stands_beside_its_nearest_sound_rows_of_both_classes(found):
    suspect, *others = found.exhibit.rows[0]
    distances = np.linalg.norm((X - X[suspect]) / X.std(axis=0), axis=1)
    sound = [row for row in np.argsort(distances) if row not in FLIPS]
    sides = [
        [row for row in sound if Y[row] == k][:2] for k in (Y[suspect], suspect % 3)
    ]
    assert others == sides[0] + sides[1]


def test_the_page_can_show_the_values_before_scaling(found, tmp_path):
    found.to_html(path := tmp_path / "audit.html", 1000 * FRAME)
    assert f"{1000 * X[FLIPS[0], FLIPS[0] % 3]:.0f}" in parsed(path)[1]
    with pytest.raises(ValueError, match="must be the audited table"):
        found.to_html(path, FRAME[:5])
