"""The parts of ``auto`` that adapt: its focus, its shrinkage and its pacing."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same_model, clouds, glvq, margins, mislabelled, slow
from prosemble.models import GMLVQ, LGMLVQ, MRSLVQ
from scipy.special import expit

from lvq_curriculum_plugin import Curriculum, CurriculumClassifier

X, Y = clouds(spread=1.2)
START, LABELS = 2 * np.eye(3, 4, dtype="float32") + 0.1, np.arange(3)


def focus(x):
    return np.where(x > 0, 1, 4 * expit(x) * expit(-x))


def test_the_focus_follows_its_formula():
    def mu(W):
        distances = jnp.sum((X[:, None] - W[None]) ** 2, axis=2)
        own = Y[:, None] == LABELS
        near, far = (jnp.where(m, distances, jnp.inf).min(axis=1) for m in (own, ~own))
        return (near - far) / (near + far)

    W, scale = START, 1.0
    for progress in 0, 0.25, 0.5, 0.75, 1:
        now = margins(X, Y, W, LABELS)
        weight = focus(5 * progress * now / scale)
        W = W - 0.5 * jax.vjp(mu, W)[1](np.float32(weight / weight.sum()))[0]
        scale = np.sqrt(np.mean(now**2))
    model = glvq(max_iter=5, optimizer="sgd", lr=0.5)
    clf = model.with_curriculum("vanilla", focus="auto", ramp=1.0)
    clf.fit(X, Y, initial_prototypes=START)
    np.testing.assert_allclose(clf.prototypes_, W, atol=1e-5)
    last = focus(5 * margins(X, Y, W, LABELS) / scale)
    np.testing.assert_allclose(clf.sample_weights_, last, atol=1e-4)


def test_a_loop_of_ones_own_gets_the_same_focus():
    mu = np.float32([-0.03, -0.01, 0.02])
    loss = Curriculum("vanilla", focus="auto").wrap(
        lambda p: mu, 2, margin=lambda p: mu
    )
    weight = focus(5 * mu / np.sqrt(np.mean(mu**2)))
    assert loss(None, 1) == pytest.approx(np.average(mu, weights=weight), 1e-5)


@pytest.mark.parametrize("batch_size", [None, slow(8)])
def test_a_paused_fit_keeps_the_scale_of_its_focus(batch_size, tmp_path):
    clf = GMLVQ(max_iter=10, batch_size=batch_size).with_curriculum()
    clf.fit(X, Y, stop_at=7).save(tmp_path / "paused.lvq")
    resumed = CurriculumClassifier.load(tmp_path / "paused.lvq").fit(X, Y, resume=True)
    assert_same_model(resumed, clf.fit(X, Y))


def test_without_the_cut_the_focus_does_not_chase_wrong_labels():
    X, y, wrong = mislabelled()
    clf = glvq().with_curriculum(end=1).fit(X, y)
    assert clf.recipe_["focus"] == "sharpness growing to 10"
    assert clf.sample_weights_[wrong].max() < 0.05


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*no better than the class sizes")
def test_nor_does_it_where_the_teacher_can_judge_no_label(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 6)), (rng.random(400) < 0.2).astype(int)
    model = GMLVQ(n_prototypes_per_class=2, max_iter=200)
    clf = model.with_curriculum(objective="host").fit(X, y)
    assert not clf.audit_.skilled
    assert "as no label could be judged" in clf.recipe_["focus"]
    assert_same_model(clf, model.with_curriculum(objective="host", focus=10).fit(X, y))

    fresh = rng.normal(size=(2000, 6))
    like_auto = {"start": "auto", "end": "auto", "init": "trusted", "shrinkage": 0.03}
    asked = model.with_curriculum("transfer", focus="auto", **like_auto)
    assert clf.predict(fresh).mean() < asked.fit(X, y).predict(fresh).mean()

    paused = model.with_curriculum(objective="host").fit(X, y, stop_at=50)
    paused.save(tmp_path / "paused.lvq")
    resumed = CurriculumClassifier.load(tmp_path / "paused.lvq").fit(X, y, resume=True)
    assert_same_model(resumed, clf)


def test_shrinkage_adds_the_way_to_a_multiple_of_the_identity():
    def omega(steps, shrinkage):
        model = GMLVQ(max_iter=steps, optimizer="sgd", lr=0.5, epsilon=0)
        clf = model.with_curriculum("vanilla", shrinkage=shrinkage)
        return np.asarray(clf.fit(X, Y).omega_)

    first = omega(1, 0)  # The first step starts from the identity, and feels no pull.
    pull = first - np.trace(first) / 4 * np.eye(4)
    np.testing.assert_allclose(omega(2, 0.4), omega(2, 0) - 0.5 * 0.4 * pull, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "scale", "reason"),
    [
        (LGMLVQ(max_iter=2), 1, "one square matrix"),
        slow(GMLVQ(max_iter=2, latent_dim=2), 1, "one square matrix"),
        slow(MRSLVQ(max_iter=2), 1, "not linear in a margin"),
        slow(GMLVQ(max_iter=2), [20, 1, 1, 1], "not scaled alike"),
    ],
)
@pytest.mark.filterwarnings("ignore:The columns")
def test_shrinkage_is_left_out_or_refused_where_it_does_not_apply(model, scale, reason):
    assert reason in model.with_curriculum().fit(X * scale, Y).recipe_["shrinkage"]
    if "square" in reason:
        with pytest.raises(ValueError, match=f"shrinkage=0.1 cannot apply.*{reason}"):
            model.with_curriculum(shrinkage=0.1).fit(X, Y)


@pytest.mark.parametrize(
    ("options", "is_paced"),
    [
        ({}, False),
        ({"relabel": False}, False),
        ({"start": 0.3}, True),
        ({"schedule": "cosine"}, True),
        ({"difficulty": "loss"}, True),
        ({"strategy": "transfer", "end": "auto"}, True),
    ],
)
def test_clean_labels_are_paced_only_if_that_was_asked_for(options, is_paced):
    clf = glvq().with_curriculum(**options).fit(*clouds(spread=0.35))
    assert clf.entry_step_.any() == is_paced
    assert clf.recipe_["pacing"].startswith("left out") != is_paced


def test_local_matrices_are_paced_on_clean_labels_too():
    X, y = clouds(spread=0.3)
    local, shared = (m(max_iter=5).with_curriculum().fit(X, y) for m in (LGMLVQ, GMLVQ))
    assert local.history_["fraction"][0] == pytest.approx(0.3)
    assert shared.history_["fraction"][0] == 1


def test_wrong_labels_bring_the_pacing_back():
    clf = glvq().with_curriculum().fit(*mislabelled()[:2])
    assert clf.history_["fraction"][0] == pytest.approx(0.3)
    with pytest.raises(ValueError, match="start='auto' follows an audit"):
        glvq().with_curriculum("soft", start="auto").fit(X, Y)
