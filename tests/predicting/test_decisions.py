"""Costs and referral, against closed forms and against MAPIE."""

import pickle
from functools import cache

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from helpers import clouds, gaussians, glvq, slow
from mapie.classification import SplitConformalClassifier
from prosemble.models import GMLVQ, OCGLVQ
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import lvq_curriculum_plugin as lvq

X, Y, _ = gaussians(1200, gap=1.5, share=0.25)
NEW, NEW_Y, TRUE_RISK = gaussians(3000, gap=1.5, share=0.25, seed=1)
NAMES, COSTS = np.array(["good", "ill"]), {"ill": 5, "good": 1}


@cache
def risk_model(encode=False):
    return GMLVQ().with_curriculum(encode=encode, costs=COSTS).fit(X, NAMES[Y])


@cache
def three_classes():
    return glvq().with_curriculum().fit(*clouds(300, spread=1.2))


def run_onnx(clf, rows):
    session = onnxruntime.InferenceSession(clf.export_onnx().SerializeToString())
    feed = {"X": rows.astype("float32")}
    if clf.encode:
        feed = {f"x{j}": column for j, column in enumerate(rows.T.copy())}
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


@pytest.mark.parametrize("encode", [False, slow(True)])
def test_every_way_to_predict_takes_the_dear_class_above_a_risk_of_a_sixth(
    encode, tmp_path
):
    clf = risk_model(encode)
    risks = clf.predict_proba(NEW)
    expected = NAMES[(risks[:, 1] > 1 / 6).astype(int)]
    clf.save(tmp_path / "model")
    loaded, why = lvq.CurriculumClassifier.load(tmp_path / "model"), clf.explain(NEW)
    for found in clf.predict(NEW), why.label, loaded.predict(NEW):
        np.testing.assert_array_equal(found, expected)
    assert np.mean(run_onnx(clf, NEW)["label"] == expected) > 0.999
    np.testing.assert_array_equal(
        loaded.set_params(costs=None).predict_proba(NEW), risks
    )
    np.testing.assert_array_equal(why.by_costs, loaded.predict(NEW) != expected)
    np.testing.assert_allclose(why.contributions.sum(axis=1), why.lead, atol=1e-4)
    assert "least expected cost" in why.describe(int(why.by_costs.argmax()))


def test_a_frame_has_the_true_classes_down_in_any_order(tmp_path):
    matrix = np.array([[0, 1, 9], [4, 0, 1], [1, 2, 0.5]])
    frame = pd.DataFrame(matrix).loc[[2, 0, 1], [1, 2, 0]]
    clf, rows = pickle.loads(pickle.dumps(three_classes())), clouds(400, 1.5, 1)[0]
    expected = (clf.predict_proba(rows) @ matrix).argmin(axis=1)
    clf.set_params(costs=frame).save(tmp_path / "model")
    loaded = lvq.CurriculumClassifier.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(rows), expected)
    np.testing.assert_array_equal(clf.export_predict(400).call(rows), expected)


@pytest.mark.parametrize("encode", [False, slow(True)])
def test_class_weights_do_not_count_twice(encode):
    model = GMLVQ(class_weight="balanced").with_curriculum(encode=encode, costs=COSTS)
    says_ill = model.fit(X, NAMES[Y]).predict(NEW) == "ill"
    assert says_ill.mean() == pytest.approx(np.mean(TRUE_RISK > 1 / 6), abs=0.05)


@pytest.mark.parametrize(
    ("costs", "text"),
    [
        ({0: 1, 1: 2}, r"lacks the classes \[2\]"),
        ({0: 1, 1: 2, 2: 1, "cat": 1}, "'cat'"),
        ({0: 1, 1: -2, 2: 1}, "missing 1 must be .* got -2"),
        ({0: 1, 1: np.nan, 2: 1}, "missing 1 must be"),
        ({0: 1, 1: None, 2: 1}, "missing 1 must be"),
        ({0: 0, 1: 0, 2: 0}, "none is best"),
        (pd.DataFrame(np.ones((3, 2))), r"header of costs lacks the classes \[2\]"),
        (pd.DataFrame(np.diag([np.nan, 1, 1])), "taking 0 for 0"),
        ([1, 2, 3], "must be a dict"),
    ],
)
def test_faulty_costs_are_refused_by_name(costs, text):
    with pytest.raises((TypeError, ValueError), match=text):
        glvq().with_curriculum(costs=costs).fit(*clouds())


def test_a_model_that_merges_classes_takes_no_costs():
    with pytest.raises(ValueError, match="OCGLVQ tells only its target"):
        OCGLVQ().with_curriculum(costs={0: 1, 1: 1, 2: 3}).fit(*clouds())


def test_compare_goes_by_the_cost_and_so_do_its_baselines():
    result = lvq.compare(
        glvq(),
        X,
        NAMES[Y],
        ["soft"],
        costs=COSTS,
        baselines={"logistic": LogisticRegression()},
        seeds=2,
        test_data=(NEW, NAMES[NEW_Y]),
    )

    def cost(model):
        says_ill = model.fit(X, NAMES[Y]).predict_proba(NEW)[:, 1] > 1 / 6
        return np.mean(np.where(NEW_Y, 5 * ~says_ill, says_ill))

    assert result.scoring == "neg_cost"
    assert result.scores["logistic"][0] == pytest.approx(-cost(LogisticRegression()))
    plain = glvq().with_curriculum("vanilla", random_state=0)
    assert result.scores["vanilla"][0] == pytest.approx(-cost(plain))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("max_error", [0.07, 0.2])
def test_the_referred_rows_are_those_of_mapies_sets_class_by_class(max_error):
    clf, (held, y), rows = three_classes(), clouds(450, 1.2, 1), clouds(2000, 1.2, 2)[0]
    sets = []
    for k in range(3):
        mapie = SplitConformalClassifier(clf, 1 - max_error, conformity_score="lac")
        sets.append(
            mapie.conformalize(held[y == k], y[y == k]).predict_set(rows)[1][:, k, 0]
        )
    is_predicted = clf.predict(rows)[:, None] == np.arange(3)
    expected = (np.transpose(sets) != is_predicted).any(axis=1)
    found = clf.with_referral(held, y, max_error).refers(rows)
    # MAPIE rounds its quantile up once more, which moves a limit by one row.
    assert np.mean(found != expected) < 0.015
    assert 0.05 < found.mean() < 0.9


def test_each_classs_errors_keep_to_the_limit_on_average():
    clf, (rows, y), errors = three_classes(), clouds(3000, 1.2, 99), []
    is_wrong = clf.predict(rows) != y
    for seed in range(40):
        referring = clf.with_referral(*clouds(57, 1.2, seed + 1), max_error=0.1)
        errors.append(np.bincount(y, is_wrong & ~referring.refers(rows)) / 1000)
    assert np.mean(errors, axis=0).max() <= 0.1 < np.bincount(y, is_wrong).min() / 1000


@pytest.mark.parametrize("encode", [False, slow(True)])
def test_the_rule_outlives_saving_and_export_but_not_a_new_fit(encode, tmp_path):
    clf = risk_model(encode).with_referral(NEW[:1000], NAMES[NEW_Y[:1000]])
    referred = clf.refers(NEW)
    clf.save(tmp_path / "model")
    loaded = lvq.CurriculumClassifier.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.refers(NEW), referred)
    assert np.mean(run_onnx(loaded, NEW)["referred"] == referred) > 0.999
    assert run_onnx(clf, np.full((1, 4), np.inf))["referred"].all()
    for without in (
        risk_model(encode),
        clone(clf).fit(X, NAMES[Y]),
        loaded.fit(X, NAMES[Y]),
    ):
        with pytest.raises(ValueError, match="no rule for referral"):
            without.refers(NEW)


def test_a_rare_class_is_told_how_many_rows_it_lacks():
    held, y = clouds(90, 1.2, 1)
    some = (y < 2) | (np.arange(90) < 12)
    with pytest.warns(lvq.CurriculumWarning, match=r"rows: 2 \(lacks 5\)"):
        clf = three_classes().with_referral(held[some], y[some], max_error=0.1)
    assert clf.refers(held)[clf.predict(held) != 2].all()


def test_the_training_rows_and_a_bad_limit_are_refused():
    with pytest.raises(ValueError, match="training rows"):
        three_classes().with_referral(*clouds(300, spread=1.2))
    with pytest.raises(ValueError, match="max_error"):
        three_classes().with_referral(*clouds(seed=1), max_error=10)
