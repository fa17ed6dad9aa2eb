"""``compare`` beside scikit-learn's classifiers, and the reliability of the risks."""

import numpy as np
import pytest
from helpers import clouds, gaussians, glvq
from prosemble.models import OCGLVQ
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lvq_curriculum_plugin import compare, plot_learning_curves, plot_reliability

X, Y, _ = gaussians(240, gap=2.5, share=0.25)
FOLDS = list(StratifiedKFold(4).split(X, Y))
RIVALS = {
    "logistic": LogisticRegression(),
    "<svm>": make_pipeline(StandardScaler(), SVC()),
    "guess": DummyClassifier(strategy="uniform"),
}


@pytest.fixture(scope="module")
def result():
    return compare(glvq(), X, Y, "soft", cv=FOLDS, baselines=RIVALS)


def test_baselines_get_the_same_splits_and_a_paired_interval(result):
    for name in "logistic", "<svm>":
        expected = cross_val_score(RIVALS[name], X, Y, cv=FOLDS)
        np.testing.assert_allclose(result.scores[name], expected)
    gains = result.scores["guess"] - result.scores["soft"]
    least = stats.t.ppf(0.975, 3) * np.sqrt((1 / 4 + 1 / 3) * gains.var(ddof=1))
    mean, low, high = result.intervals["guess"]
    assert mean == pytest.approx(gains.mean()) and high - mean >= least - 1e-9
    assert low < high < 0 and result.verdicts["guess"] == "behind"
    assert result.verdicts["logistic"] == "no clear difference"
    again = compare(glvq(), X, Y, "soft", cv=FOLDS, baselines=RIVALS)
    assert repr(again) == repr(result) and RIVALS["guess"].random_state is None


def test_they_stand_in_the_table_the_plots_and_the_page(result, tmp_path):
    assert "guess (baseline)" in repr(result) and "is over soft" in result.method
    level = plot_learning_curves(result).get_lines()[-1].get_ydata()[0]
    assert level == pytest.approx(100 * result.scores["guess"].mean())
    result.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "guess: behind." in page and "Reliability" in page
    assert "&lt;svm&gt;" in page and "<svm>" not in page


def test_the_reliability_curve_is_scikit_learns(result):
    risks = cross_val_predict(
        RIVALS["logistic"], X, Y, cv=FOLDS, method="predict_proba"
    )
    for label in None, 0:
        column = 1 if label is None else 0
        observed, stated = calibration_curve(
            column == Y, risks[:, column], n_bins=5, strategy="quantile"
        )
        ax = plot_reliability(result, label=label, bins=5)
        lines = {line.get_label(): line.get_xydata() for line in ax.get_lines()}
        np.testing.assert_allclose(lines["logistic"], np.c_[stated, observed], 1e-5)
    assert "<svm>" not in lines and "anti" not in lines
    with pytest.raises(ValueError, match="none of the tested classes"):
        plot_reliability(result, label="ill")
    with pytest.raises(TypeError, match="result of compare"):
        plot_reliability(glvq().with_curriculum())


def test_weighted_risks_are_drawn_with_the_share_that_they_stand_for():
    X, y, _ = gaussians(2000, gap=2, share=0.1)
    result = compare(glvq(class_weight="balanced"), X, y, "soft", cv=2)
    _, seen, expected, *_ = (
        line.get_xydata() for line in plot_reliability(result).lines
    )
    assert np.max(seen[:, 0] - seen[:, 1]) > 0.3
    np.testing.assert_allclose(seen, expected, atol=0.08)


@pytest.mark.usefixtures("any_fits")
def test_baselines_train_on_the_checks_and_the_weights():
    weight, given = 1 + 3.0 * Y, np.where(np.arange(240) % 3, Y, 1 - Y)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    options = {"sample_weight": weight, "checked": Y, "baselines": {"it": model}}
    result = compare(glvq(), X, given, "soft", cv=FOLDS, **options)
    params = {"logisticregression__sample_weight": weight}
    expected = cross_val_score(model, X, Y, cv=FOLDS, params=params)
    np.testing.assert_allclose(result.scores["it"], expected)


@pytest.mark.parametrize("path", ["", "gridsearchcv__"])
@pytest.mark.usefixtures("any_fits")
def test_a_search_gets_the_weights_and_the_groups(path):
    given = {"sample_weight": 1 + 9.0 * Y, "groups": np.arange(240) % 12}
    folds = list(GroupKFold(2).split(X, Y, given["groups"]))
    grid = {"fit_intercept": [False, True]}
    model = GridSearchCV(LogisticRegression(), grid, cv=GroupKFold(2))
    model = make_pipeline(StandardScaler(), model) if path else model
    result = compare(glvq(), X, Y, "soft", cv=folds, baselines={"it": model}, **given)
    params = {path + name: values for name, values in given.items()}
    expected = cross_val_score(model, X, Y, cv=folds, params=params)
    np.testing.assert_allclose(result.scores["it"], expected)


@pytest.mark.usefixtures("any_fits")
def test_beside_a_one_class_model_they_too_need_only_find_the_target():
    X, y = clouds()
    model, rival = OCGLVQ(max_iter=5, target_label=0), LogisticRegression()
    folds = list(StratifiedKFold(2).split(X, y))
    result = compare(model, X, y, "soft", cv=folds, baselines={"it": rival})
    expected = cross_val_score(rival, X, y > 0, cv=folds)
    np.testing.assert_allclose(result.scores["it"], expected)


@pytest.mark.parametrize(
    ("baselines", "message"),
    [
        ([SVC()], "must be a dict"),
        ({"line": LinearRegression()}, "'line' must be a scikit-learn classifier"),
        ({"svm": SVC}, "'svm' must be a scikit-learn classifier"),
        ({"vanilla": SVC()}, "name of a strategy"),
        ({"a: auto": SVC()}, "name of a strategy"),
        ({1: SVC(), "1": SVC()}, "read alike"),
        ({"knn": KNeighborsClassifier()}, "'knn' takes no sample_weight"),
        ({"svm": SVC(C=-1)}, "the baseline 'svm'"),
    ],
)
def test_bad_baselines_are_named(baselines, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare({"a": glvq()}, X, Y, cv=2, baselines=baselines, sample_weight=1 + Y)
