"""Weightings with a memory, against plain NumPy and in every kind of loop."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import (
    assert_same_model,
    clouds,
    glvq,
    margins,
    mislabelled,
    of_rank,
    slow,
    slow_after,
)
from prosemble.models import GLVQ, LVQ1
from scipy.special import expit

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin import testing

LOOKS, Y = 15, np.arange(60) % 3
MARGINS = np.random.default_rng(0).uniform(-1, 0.25, (LOOKS, 60)).astype("float32")


def weights_of(weighting):
    curriculum = lvq.Curriculum("vanilla", weighting=weighting, ramp=1.0)
    look = jax.jit(
        lambda state, step, mu: curriculum.update(
            state, step, LOOKS, 2 * mu, margin=mu, y=Y, n_classes=3
        )
    )
    state = curriculum.init(60)
    for step, mu in enumerate(MARGINS):
        weights, state = look(state, step, mu)
        yield np.asarray(weights)


def test_hardness_is_a_standardised_running_mean_of_the_loss():
    hardness = 2 * MARGINS[0]
    for found, mu in zip(weights_of("hardness"), MARGINS, strict=True):
        hardness = 0.9 * hardness + 0.1 * 2 * mu
        expected = 2 * expit((hardness - hardness.mean()) / hardness.std())
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_forgetting_lowers_the_rows_that_were_never_forgotten():
    is_right = MARGINS < 0
    for step, found in enumerate(weights_of("forgetting")):
        was_forgotten = (is_right[:step] & ~is_right[1 : step + 1]).any(axis=0)
        lowered = 1 - 0.8 * step / (LOOKS - 1)
        expected = np.where(is_right[step] & ~was_forgotten, lowered, 1)
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_mastery_grows_only_once_the_admitted_rows_are_learned():
    share, stalled = 0.51, 0
    for found, mu in zip(weights_of(lvq.Mastery(0.51)), MARGINS, strict=True):
        limits = np.array([of_rank(mu[k == Y], share) for k in range(3)])
        admitted = mu <= limits[Y]
        np.testing.assert_array_equal(found, admitted)
        is_learned = np.mean(mu[admitted] < 0) >= 0.95
        share, stalled = min(share + 0.05 * is_learned, 1), stalled + (not is_learned)
    assert share > 0.7 and stalled


@pytest.mark.parametrize(
    "name", slow_after(1, ["mastery", "hardness", "forgetting", "even"])
)
def test_the_built_ins_pass_the_test_kit(name):
    assert testing.check_weighting(name) is None


class GiveUp:
    """Its state has an odd shape too, which no padding may touch."""

    def init(self, n_rows):
        return {"misses": jnp.zeros(n_rows), "looks": jnp.zeros((2, 3), int)}

    def update(self, state, progress, rows):
        misses = state["misses"] + (rows.margin > 0)
        return misses < 4, {"misses": misses, "looks": state["looks"] + 1}


class Fixed:
    def __init__(self, weights):
        self.weights = weights

    def init(self, n_rows):
        return ()

    def update(self, state, progress, rows):
        return jnp.asarray(self.weights), state


@pytest.mark.parametrize("strategy", slow_after(1, ["soft", "vanilla", "transfer"]))
def test_its_weights_multiply_the_strategys_in_the_users_order(strategy):
    (X, y), factors = clouds(), np.random.default_rng(0).uniform(0.2, 2, 90)
    weighed = glvq().with_curriculum(strategy, weighting=Fixed(factors)).fit(X, y)
    expected = glvq().with_curriculum(strategy).fit(X, y, sample_weight=factors)
    assert_same_model(weighed, expected, 1e-4)
    np.testing.assert_allclose(
        weighed.sample_weights_, expected.sample_weights_, atol=1e-3
    )


@pytest.mark.parametrize(
    ("strategy", "options"),
    slow_after(1, [("auto", {}), ("vanilla", {}), ("soft", {"batch_size": 32})]),
)
def test_a_paused_fit_resumes_exactly(strategy, options, plug, tmp_path):
    plug(lvq_curriculum_weightings=lambda: {"give_up": GiveUp()})
    X, y, flips = mislabelled()
    whole, paused = (
        glvq(**options).with_curriculum(strategy, weighting="give_up") for _ in range(2)
    )
    whole.fit(X, y), paused.fit(X, y, stop_at=3).save(tmp_path / "model")
    loaded = lvq.CurriculumClassifier.load(tmp_path / "model")
    for clf in loaded, pickle.loads(pickle.dumps(paused)):
        assert_same_model(clf.fit(X, y, resume=True), whole, 0)
        np.testing.assert_equal(clf.weighting_state_, whole.weighting_state_)
    assert not whole.sample_weights_[flips].any()
    assert whole.recipe_["weighting"] == "give_up"


def test_a_sampled_fit_calls_it_at_the_steps_on_all_rows():
    X, y = clouds(4500)
    clf = glvq(max_iter=60).with_curriculum("soft", weighting=GiveUp()).fit(X, y)
    assert "rows a step" in clf.recipe_["sampling"]
    assert 6 <= clf.weighting_state_["looks"][0, 0] < 60
    assert not clf.sample_weights_[clf.weighting_state_["misses"] >= 4].any()


def test_the_loop_is_compiled_once(compiled):
    clf = glvq().with_curriculum("mastery").fit(*clouds(), stop_at=2)
    before = len(compiled)
    clf.fit(*clouds(), resume=True)
    assert len(compiled) == before
    assert clf.weighting_state_["share"] > 0.5


def test_the_history_is_that_of_the_margins():
    X, y, flips = mislabelled()
    clf, seen = (
        glvq(max_iter=6, lr=0.2).with_curriculum("vanilla", weighting="even"),
        [],
    )
    first = np.array([X[y == k][0] for k in range(3)])
    for step in range(6):
        points = clf.prototypes_ if step else first
        seen.append(margins(X, y, points, range(3)))
        clf.fit(X, y, initial_prototypes=first, stop_at=step + 1, resume=step > 0)
    np.testing.assert_allclose(
        clf.row_history_["mean_margin"], np.mean(seen, 0), atol=1e-4
    )
    np.testing.assert_allclose(
        clf.row_history_["variability"], np.std(seen, 0), atol=2e-3
    )
    suspects = lvq.plot_data_map(clf).collections[1].get_offsets()
    np.testing.assert_allclose(suspects[:, 1], np.mean(seen, 0)[flips], atol=1e-4)
    with pytest.raises(AttributeError, match="weighting='even'"):
        lvq.plot_data_map(clf.set_params(weighting=None).fit(X, y))


class Faulty:
    def __init__(self, update):
        self.update = update

    def init(self, n_rows):
        return jnp.zeros(n_rows, int)


@pytest.mark.parametrize(
    ("update", "text"),
    [
        (lambda s, u, rows: (rows.loss[:, None] ** 2, s), r"shape \(90, 1\) for 90"),
        (lambda s, u, rows: (rows.margin, s), "negative weights at step 0"),
        (lambda s, u, rows: (jnp.where(u > 0.5, jnp.nan, s + 1), s), "NaN.* step 6"),
        (lambda s, u, rows: (s + 1, s[1:]), "must stay as init gave"),
        (lambda s, u, rows: (s + 1, s + 0.5), "must stay as init gave"),
        (lambda s, u, rows: (s + 1, (s, s)), "the parts that init gave"),
        (lambda s, u, rows: s + 1, "must return a pair"),
        (lambda s, u, rows: (s + 1 if u > 0 else s, s), "failed in update"),
    ],
)
def test_a_fault_is_named_with_its_plugin(update, text, plug):
    plug(lvq_curriculum_weightings=lambda: {"broken": Faulty(update)})
    with pytest.raises(ValueError, match=f"(?s)The weighting 'broken'.*{text}"):
        glvq().with_curriculum("vanilla", weighting="broken").fit(*clouds())
    with pytest.raises(AssertionError, match="'broken' fails"):
        testing.check_weighting("broken")


def test_the_kit_finds_a_weighting_that_remembers_outside_its_state():
    calls = []
    impure = Faulty(lambda s, u, rows: (calls.append(1) or s + len(calls), s))
    with pytest.raises(AssertionError, match="in its state"):
        testing.check_weighting(impure)


def test_where_it_cannot_apply_it_is_refused():
    curriculum = lvq.Curriculum("hardness")
    with pytest.raises(ValueError, match="Use init and update"):
        curriculum.wrap(lambda p: p, 9)
    with pytest.raises(ValueError, match="Use init and update"):
        curriculum.batches(np.arange(9.0), batch_size=2, total_steps=3, key=None)
    with pytest.raises(ValueError, match="pass margin="):
        lvq.Curriculum("mastery").update(
            lvq.Curriculum("mastery").init(3), 0, 9, [1, 2, 3]
        )
    with pytest.raises(ValueError, match=r"weighting.*LVQ1 has no loss"):
        LVQ1().with_curriculum(weighting="hardness").fit(*clouds())
    with pytest.raises(TypeError, match="object with init and update"):
        GLVQ().with_curriculum(weighting=GiveUp).fit(*clouds())


def own_margins(model, X, y, *, key):
    return margins(X, y, model.prototypes_, model.prototype_labels_)


def test_a_scorer_that_is_measured_at_every_step_is_the_loss():
    scorer, (X, y) = lvq.Remeasured(own_margins, every=1), clouds()
    testing.check_scorer(scorer)
    found = glvq().with_curriculum("soft", difficulty=scorer).fit(X, y)
    assert_same_model(found, glvq().with_curriculum("soft").fit(X, y), 1e-4)


def test_a_remeasured_scorer_is_called_on_time_and_resumes(plug, tmp_path):
    calls, (X, y) = [], clouds()

    def noting(model, X, y, *, key):
        calls.append(1)
        return own_margins(model, X, y, key=key)

    plug(lvq_curriculum_scorers=lambda: {"noting": lvq.Remeasured(noting, every=8)})
    whole = glvq().with_curriculum("hard", difficulty="noting").fit(X, y)
    assert len(calls) == 3
    paused = glvq().with_curriculum("hard", difficulty="noting").fit(X, y, stop_at=11)
    paused.save(tmp_path / "model")
    resumed = lvq.CurriculumClassifier.load(tmp_path / "model").fit(X, y, resume=True)
    assert_same_model(resumed, whole, 0)


@pytest.mark.parametrize("options", [{}, slow({"encode": True})])
def test_both_hold_while_the_size_is_chosen(options):
    X, y, _ = mislabelled()
    scorer = lvq.Remeasured(own_margins)
    clf = glvq().with_curriculum(
        difficulty=scorer, weighting="forgetting", prototypes="auto", **options
    )
    assert clf.fit(X, y).score(X, clouds()[1]) > 0.95
