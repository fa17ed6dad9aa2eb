"""Controls that differ only in the order, settings chosen inside a split, every run."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import clouds, glvq, mislabelled
from prosemble import models
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.comparing import tuning
from lvq_curriculum_plugin.strategies.recipe import own_choices

X, Y, _ = mislabelled()
TEST = clouds(300, seed=1)
RATES = {"estimator__lr": [1e-7, 0.1]}


def test_each_control_is_its_strategy_in_another_order():
    strategies = {"auto": "auto", "focused": {"strategy": "soft", "focus": 5}}
    result = lvq.compare(glvq(), X, Y, strategies, seeds=2, test_data=TEST)
    scores = result.to_frame().groupby("strategy")["accuracy"]
    by_hand = {
        "random": {"order": "random"},
        "anti": {"order": "hard_first"},
        "focused in a random order": strategies["focused"] | {"order": "random"},
    }
    for name, options in by_hand.items():
        fits = (glvq().with_curriculum(**options, random_state=s) for s in range(2))
        expected = [clf.fit(X, Y).score(*TEST) for clf in fits]
        np.testing.assert_allclose(scores.get_group(name), expected)
    means = scores.mean()
    gain = means["focused"] - means["focused in a random order"]
    assert result.over_random["focused"].mean == pytest.approx(gain)
    assert list(result.scores) == [*strategies, "soft", "vanilla", "anti", "random"]


def test_a_strategy_with_no_order_is_said_to_have_none(trained):
    strategies = {"auto": {}, "shuffled": {"order": "random"}, "unpaced": {"start": 1}}
    rows, y = clouds(spread=0.3)
    result = lvq.compare(glvq(), rows, y, strategies, seeds=2, test_data=TEST)
    assert {result.against_random(name) for name in strategies} == {"has no order"}
    # On clean labels auto leaves out its pacing, so its controls need no fits.
    assert len(trained) == 2 * 4
    hardest_first = replace(own_choices("auto"), order="hard_first")
    clf = glvq().with_curriculum(hardest_first, random_state=0)
    clf.fit(rows, y, validation_data=TEST)
    np.testing.assert_array_equal(
        result.curves["anti"][0], clf.history_["val_accuracy"]
    )
    assert {"anti", "random"} <= result.verdicts.keys() & {*result.to_frame().strategy}
    assert [row[0] for row in result.rows()[1:]] == [*strategies, "vanilla"]
    assert result.recall_rows()[0][1:] == [*strategies, "vanilla"]
    assert "not shown" in result.method


@pytest.mark.slow
def test_each_contender_chooses_its_rate_without_the_test_rows():
    def runs(labels):
        test = TEST[0], labels
        result = lvq.compare(glvq(), *clouds(), ["soft"], tune=RATES, test_data=test)
        return result, result.to_frame()

    (result, frame), (_, upside_down) = runs(TEST[1]), runs((TEST[1] + 1) % 3)
    assert (frame["estimator__lr"] == 0.1).mean() > 0.7
    assert frame["estimator__lr"].tolist() == upside_down["estimator__lr"].tolist()
    line = frame.query("strategy == 'soft'").iloc[0]
    by_hand = glvq(lr=line["estimator__lr"]).with_curriculum("soft", random_state=0)
    assert line["accuracy"] == pytest.approx(by_hand.fit(*clouds()).score(*TEST))
    assert result.classifier.estimator.lr == 0.1
    assert "Each chose its estimator__lr" in str(result)


def test_the_inner_split_keeps_to_the_training_rows_and_their_groups(plug):
    seen, groups = [], np.arange(450) // 3
    plug(lvq_curriculum_fit_start=lambda X: seen.append({row.tobytes() for row in X}))
    rows, y = clouds(450)
    lvq.compare(
        glvq(), rows, y, ["soft"], tune=RATES, groups=groups, seeds=2, test_size=50
    )
    assert len(seen) == 4 * 2 * 3
    for first, second, whole in zip(*[iter(seen)] * 3, strict=True):
        assert first == second < whole
        is_in = np.array([row.tobytes() in first for row in rows])
        assert set(np.bincount(groups, is_in)) == {0, 3}


@pytest.mark.slow
def test_the_frame_has_every_run_and_plain_training_takes_no_pacing():
    tune = {"start": [0.2, 0.6], "standardscaler__with_std": [True]}
    result = lvq.compare(
        make_pipeline(StandardScaler(), glvq()),
        *clouds(),
        ["soft"],
        tune=tune,
        cv=3,
        baselines={"commonest": DummyClassifier()},
    )
    frame = result.to_frame().set_index("strategy")
    for name, scores in result.scores.items():
        assert frame.loc[name, "split"].tolist() == [0, 1, 2]
        np.testing.assert_allclose(frame.loc[name, "accuracy"], scores)
    assert frame.loc["vanilla", "start"].isna().all()
    assert frame.loc["random", "start"].isin(tune["start"]).all()
    assert frame.loc["commonest", "recall of 0"].tolist() == [1, 1, 1]
    assert (frame["seconds"] > 0).all()


@pytest.mark.parametrize(
    ("tune", "error", "text"),
    [
        ({"estimator__lrr": [1]}, ValueError, "lrr"),
        ({"estimator__lr": 0.1}, TypeError, "list"),
        ({"order": ["random"]}, ValueError, "order cannot be tuned"),
        ({"start": [0.1, 7]}, ValueError, "start must be"),
        ([0.1], TypeError, "tune must be a dict"),
    ],
)
def test_bad_settings_are_refused_before_any_fit(tune, error, text, plug):
    plug(lvq_curriculum_fit_start=lambda: pytest.fail("A fit began."))
    with pytest.raises(error, match=text):
        lvq.compare(glvq(), X, Y, ["soft"], tune=tune)


@pytest.mark.parametrize(
    "model", [models.NeuralGas(n_prototypes=3), models.FCM(3), models.Kmeans(3)]
)
def test_a_model_without_labels_is_refused_by_name(model):
    name = type(model).__name__
    with pytest.raises(TypeError, match=f"{name} takes no labels"):
        model.with_curriculum()
    with pytest.raises(TypeError, match=name):
        lvq.compare(model, X, Y)


def test_on_a_small_table_a_near_tie_goes_to_the_better_probabilities():
    scores = np.array(
        [[0.9, 0.8, 0.9], [0.8, 0.9, 0.85], [0.5, 0.4, 0.5], [-np.inf] * 3]
    )
    brier = np.array([[0.3] * 3, [0.2] * 3, [0.1] * 3, [np.inf] * 3])
    assert tuning._best(scores, brier) == 1
    assert tuning._best(scores[:, :1], brier[:, :1]) == 0
