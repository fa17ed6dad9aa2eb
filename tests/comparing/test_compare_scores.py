"""``compare`` by the user's own score, splits, pipelines and models."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import clouds, gaussians, glvq, slow, subjects
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, get_scorer, make_scorer, recall_score
from sklearn.model_selection import (
    KFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lvq_curriculum_plugin import CurriculumWarning, compare
from lvq_curriculum_plugin.comparing.verdicts import Interval

X, Y, _ = gaussians(120, gap=3, share=0.25)
FOLDS = list(StratifiedKFold(2).split(X, Y))


@pytest.mark.parametrize(
    "scoring",
    [slow("balanced_accuracy"), "roc_auc", slow(make_scorer(f1_score))],
)
def test_scores_and_recalls_are_scikit_learns(scoring):
    result = compare(glvq(), X, Y, "soft", scoring=scoring, cv=FOLDS)
    scores, predicted = [], np.empty_like(Y)
    for seed, (train, test) in enumerate(FOLDS):
        clf = glvq().with_curriculum("soft", random_state=seed).fit(X[train], Y[train])
        scores.append(get_scorer(scoring)(clf, X[test], Y[test]))
        predicted[test] = clf.predict(X[test])
    np.testing.assert_allclose(result.scores["soft"], scores, atol=1e-6)
    np.testing.assert_allclose(result.curves["soft"][:, -1], scores, atol=1e-6)
    recalls = list(result.recalls["soft"].values())
    np.testing.assert_allclose(recalls, recall_score(Y, predicted, average=None))
    assert result.score_name.lower() in repr(result).lower()


@pytest.mark.parametrize(
    "scoring",
    [
        ["balanced_accuracy", "roc_auc", "neg_brier_score"],
        {"right": "accuracy", "specificity": make_scorer(recall_score, pos_label=0)},
    ],
)
def test_of_several_scores_the_first_gives_the_verdict(scoring):
    model = LogisticRegression()
    options = {"cv": FOLDS, "baselines": {"logistic": model}}
    result = compare(glvq(), X, Y, "soft", scoring=scoring, **options)
    expected = cross_validate(model, X, Y, scoring=scoring, cv=FOLDS)
    frame = result.to_frame().set_index("strategy")
    (line,) = [row for row in result.rows() if row[0] == "logistic (baseline)"]
    for name, cell in zip(scoring, line[1:], strict=False):
        values = expected[f"test_{name}"]
        np.testing.assert_allclose(frame.loc["logistic", name], values)
        unit, digits = (1, 3) if name.startswith("neg_") else (100, 1)
        assert cell.startswith(f"{unit * values.mean():.{digits}f} ±")
    means = frame[next(iter(scoring))].groupby("strategy").mean()
    assert result.intervals["soft"].mean == pytest.approx(means.soft - means.vanilla)


@pytest.mark.usefixtures("any_fits")
def test_the_cost_may_be_one_of_the_scores():
    options = {"scoring": ["accuracy", "neg_cost"], "costs": {0: 2, 1: 2}}
    frame = compare(glvq(), X, Y, "soft", cv=FOLDS, **options).to_frame()
    np.testing.assert_allclose(frame["neg_cost"], 2 * (frame["accuracy"] - 1))


@pytest.mark.usefixtures("any_fits")
def test_the_caption_counts_the_rows_that_each_split_really_has():
    weight = np.ones(120)
    weight[[0, -1]] = 0
    rows, y = clouds(120)
    cv = TimeSeriesSplit(2)
    result = compare(glvq(), rows, y, "soft", cv=cv, sample_weight=weight)
    assert "(39 to 79 training and 39 to 40 test rows)" in result.method


def test_class_weight_makes_the_score_balanced_and_a_cost_is_on_the_same_line():
    result = compare(glvq(class_weight="balanced"), X, Y, "soft", cv=FOLDS)
    assert result.scoring == "balanced_accuracy"
    costly = replace(
        result,
        intervals=result.intervals | {"soft": Interval(0.05, 0.02, 0.08)},
        over_random=result.over_random | {"soft": Interval(0.03, 0.01, 0.05)},
        recalls=result.recalls | {"soft": {0: 1, 1: 0.5}, "vanilla": {0: 0.8, 1: 0.7}},
    )
    line = repr(costly).splitlines()[1]
    assert " ".join(line.split()).endswith(
        "helps beats it recall of 1 falls from 70% to 50%"
    )


@pytest.mark.parametrize("options", [{"seeds": 2}, {"cv": 2}])
@pytest.mark.usefixtures("any_fits")
def test_a_subject_stays_on_one_side(options, trained):
    X, y, groups, _ = subjects()
    compare(glvq(), X, y, "vanilla", groups=groups, difficulty="loss", **options)
    for rows in trained:
        inside = np.isin(X[:, 0].astype("float32"), rows[:, 0])
        assert set(np.bincount(groups, inside)) == {0, 5}


@pytest.mark.usefixtures("any_fits")
def test_a_splitter_that_parts_a_subject_is_named():
    X, y, groups, _ = subjects()
    cv = list(KFold(2, shuffle=True, random_state=0).split(X))
    with pytest.warns(CurriculumWarning, match="one group on both sides"):
        compare(glvq(), X, y, "soft", groups=groups, cv=cv)


@pytest.mark.usefixtures("any_fits")
def test_only_verified_rows_are_tested_on():
    tested, verified = [], np.arange(120) % 2 == 0

    def spy(model, X, y):
        tested.extend(X[:, 0])
        return model.score(X, y)

    result = compare(glvq(), X, Y, "soft", scoring=spy, verified=verified, cv=FOLDS)
    assert set(tested) == set(X[verified, 0]) and "verified test rows" in result.method


@pytest.mark.slow
def test_a_pipeline_is_fitted_inside_each_split(trained):
    model = make_pipeline(StandardScaler(), glvq())
    result = compare(model, 1000 * X + 7, Y, "soft", cv=FOLDS)
    assert len(trained) == 8
    np.testing.assert_allclose([rows.mean(axis=0) for rows in trained], 0, atol=1e-5)
    assert result.classifier.score(1000 * X + 7, Y) > 0.8


@pytest.mark.usefixtures("any_fits")
def test_each_of_several_models_has_its_own_baseline(tmp_path):
    X, y = clouds()
    models = {"idle": glvq(lr=1e-6), "brisk": glvq(lr=0.1)}
    both = compare(models, X, y, "soft", cv=2)
    alone = compare(models["brisk"], X, y, "soft", cv=2)
    assert both.intervals["brisk: soft"] == alone.intervals["soft"]
    both.to_html(tmp_path / "page.html")
    assert "idle: vanilla" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": "acuracy"}, "not a valid scoring"),
        ({"scoring": {"accuracy", "f1"}}, "or a list or a dict"),
        ({"scoring": []}, "scoring is empty"),
        ({"scoring": ["f1", make_scorer(f1_score)]}, "Give a dict from names"),
        ({"scoring": {"seed": "f1"}}, "no other column"),
        ({"scoring": ["f1", "neg_cost"]}, "needs costs"),
        ({"cv": 3, "test_size": 0.2}, "test_size or cv, not both"),
        ({"verified": np.zeros(120, bool)}, "two verified rows"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(glvq(), X, Y, **options)
