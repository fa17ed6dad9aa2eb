"""The one transform behind the estimator's loop and ``Curriculum``."""

import jax
import numpy as np
import pytest
from helpers import clouds, glvq, margins, of_rank

from lvq_curriculum_plugin import Curriculum
from lvq_curriculum_plugin.strategies.recipe import resolve
from lvq_curriculum_plugin.strategies.transform import RowFacts, Step, Transform

X, Y = clouds()
SCORES = np.random.default_rng(0).normal(size=90).astype("float32")
KEY = jax.random.key(0)
update = jax.jit(Transform.update)


def test_the_chain_is_pacing_times_mode_times_focus(strict_jax):
    transform = Transform.of(resolve("soft", {"focus": 4}), "loss", None, KEY)
    step, rows = Step(7, 0.5, 0.25), RowFacts(loss=SCORES, margin=SCORES / 4)
    weights, state = update(transform, transform.init(90), step, rows)
    cut, sigma = of_rank(SCORES, 0.5), 1 / (1 + np.exp(-SCORES / 4))
    soft = np.exp(-np.maximum(SCORES - cut, 0) / (cut - SCORES.min()))
    np.testing.assert_allclose(weights, soft * 4 * sigma * (1 - sigma), rtol=1e-5)
    np.testing.assert_array_equal(state.entry_step, np.where(cut >= SCORES, 7, -1))


@pytest.mark.parametrize(
    "options",
    [
        {"start": 0.31},
        {"start": 0.11, "balance": False, "end": 0.79},
        {"start": 0.31, "order": "hard_first", "schedule": "cosine"},
        {"threshold": (-1.0, 1.0)},
    ],
)
def test_the_queue_equals_the_transform(options):
    clf = glvq().with_curriculum("transfer", **options).fit(X, Y, difficulty=SCORES)
    recipe = resolve("transfer", options)
    transform = Transform.of(recipe, "fixed", 3, KEY)
    state, rows = transform.init(90), RowFacts(scores=SCORES, label=Y)
    for index, level in enumerate(recipe.levels(20)):
        weights, state = update(transform, state, Step(index, level, 0.0), rows)
        assert clf.history_["mean_weight"][index] == pytest.approx(weights.mean())
        assert clf.history_["threshold"][index] == pytest.approx(state.threshold)
    np.testing.assert_array_equal(clf.sample_weights_, weights)
    np.testing.assert_array_equal(clf.entry_step_, state.entry_step)


def test_wrap_gives_the_estimators_losses():
    options, start = {"focus": 5, "start": 0.31}, X[:3] / 2
    clf = glvq(lr=1e-9).with_curriculum("soft", **options)
    clf.fit(X, Y, initial_prototypes=start)
    loss = Curriculum("soft", **options).wrap(
        lambda mu: mu, 20, margin=lambda mu: mu, labels=lambda: Y, n_classes=3
    )
    found = jax.jit(jax.vmap(loss, (None, 0)))(
        margins(X, Y, start, range(3)), np.r_[:20]
    )
    np.testing.assert_allclose(clf.history_["loss"], found, atol=1e-5)
