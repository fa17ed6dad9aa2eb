"""``Curriculum``, in loops with no prosemble model."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import of_rank

from lvq_curriculum_plugin import Curriculum, CurriculumWarning, Strategy

KEY = jax.random.key(0)
VALUES = np.random.default_rng(0).uniform(0, 2, 41).astype("float32")
LABELS = (VALUES > 1.4).astype("int32")


def scaled(scale, values, *_):
    return scale * values


def draw(curriculum, *ranking):
    return curriculum.batches(*ranking, batch_size=2, total_steps=2, key=KEY)


def test_hard_weights_give_the_mean_of_the_easy_rows(compiled):
    loss = jax.jit(jax.value_and_grad(Curriculum("hard", start=0.5).wrap(scaled, 5)))
    for step, share in enumerate(np.linspace(0.5, 1, 5)):
        mean = VALUES[of_rank(VALUES, share) >= VALUES].mean()
        np.testing.assert_allclose(loss(1.0, step, VALUES), [mean, mean], rtol=1e-5)
    assert len(compiled) == 1


def test_the_share_is_taken_within_classes_when_there_are_labels():
    loss = Curriculum("hard").wrap(scaled, 5, labels=lambda _, y: y, n_classes=2)
    cuts = np.array([of_rank(VALUES[label == LABELS], 0.3) for label in (0, 1)])
    expected = VALUES[cuts[LABELS] >= VALUES].mean()
    assert loss(1.0, 0, VALUES, LABELS) == pytest.approx(expected)


def test_an_absolute_threshold():
    loss = Curriculum("hard", threshold=(0.5, 1.5)).wrap(scaled, 3)
    expected = [VALUES[limit >= VALUES].mean() for limit in (0.5, 1, 1.5)]
    found = jax.vmap(loss, (None, 0, None))(1.0, jnp.arange(3), VALUES)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_boundary_and_focus_read_the_margin():
    def margin(_, values):
        return values - 1

    far = Curriculum("hard", difficulty="boundary").wrap(scaled, 5, margin=margin)
    nearness = -np.abs(VALUES - 1)
    expected = VALUES[nearness <= of_rank(nearness, 0.3)].mean()
    assert far(1.0, 0, VALUES) == pytest.approx(expected)

    focused = Curriculum("vanilla", focus=4).wrap(scaled, 5, margin=margin)
    sigma = 1 / (1 + np.exp(-4 * (VALUES - 1)))
    expected = np.average(VALUES, weights=sigma * (1 - sigma))
    assert focused(1.0, 4, VALUES) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("strategy", "sign"), [("transfer", 1), ("anti", -1)])
def test_batches_are_uniform_over_the_admitted_rows(strategy, sign):
    curriculum = Curriculum(strategy, start=0.25, ramp=1.0)
    rows = curriculum.batches(VALUES, batch_size=8000, total_steps=4, key=KEY)
    assert rows.shape == (4, 8000)
    for batch, count in zip(np.asarray(rows), (11, 21, 31, 41), strict=True):
        seen, times = np.unique(batch, return_counts=True)
        assert set(seen) == set(np.argsort(sign * VALUES)[:count])
        np.testing.assert_allclose(times, 8000 / count, rtol=0.3)


def test_batches_balance_the_classes_and_the_random_control_keeps_the_count():
    options = {"batch_size": 2000, "total_steps": 9, "key": KEY}
    names = np.array(["a", "b"])[LABELS]
    easy = Curriculum("transfer").batches(VALUES, names, **options)
    shuffled = Curriculum("random").batches(VALUES, names, **options)
    first, other = (np.unique(rows[0]) for rows in (easy, shuffled))
    sizes = (0.3 * np.bincount(LABELS)).astype(int) + 1
    for rows in first, other:
        np.testing.assert_array_equal(np.bincount(LABELS[rows]), sizes)
    assert set(first) != set(other)


UNBALANCED = Strategy(balance=False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Curriculum("soft", init="trusted"), "need a model"),
        (lambda: Curriculum(Strategy(init="trusted")), "need a model"),
        (lambda: Curriculum("vanilla", sampling=True), "chooses its batches itself"),
        (lambda: Curriculum("auto").wrap(scaled, 5), "Pass audit"),
        (lambda: Curriculum("soft", end="auto").wrap(scaled, 5), "Pass audit"),
        (lambda: Curriculum("soft", relabel=True).wrap(scaled, 5), "Pass audit"),
        (lambda: draw(Curriculum("auto"), VALUES), "Pass the result of audit"),
        (
            lambda: draw(Curriculum("hard"), VALUES, np.eye(2)[LABELS]),
            "one label a row",
        ),
        (lambda: Curriculum("transfer").wrap(scaled, 5), "pass the scores to batches"),
        (lambda: Curriculum(difficulty="boundary").wrap(scaled, 5), "margin="),
        (lambda: Curriculum(UNBALANCED, balance=True).wrap(scaled, 5), "needs labels"),
        (lambda: Curriculum().wrap(scaled, 0), "total_steps"),
        (lambda: Curriculum().wrap(jnp.dot, 5)(VALUES, 0, VALUES), "one value a row"),
        (lambda: draw(Curriculum("hard"), VALUES * np.nan), "scores contains NaN"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_labels_that_serve_nothing_may_have_any_shape():
    curriculum = Curriculum("hard", balance=False)
    found = draw(curriculum, VALUES, np.eye(2)[LABELS])
    np.testing.assert_array_equal(found, draw(curriculum, VALUES))


def test_batches_say_what_they_do_not_use():
    with pytest.warns(CurriculumWarning, match="'soft' is not used"):
        draw(Curriculum("soft"), VALUES)
    with pytest.warns(CurriculumWarning, match="'aum' is not used"):
        draw(Curriculum("transfer", difficulty="aum"), VALUES)


def test_a_label_out_of_range_is_not_dropped_in_silence():
    loss = Curriculum("hard").wrap(lambda p, y: p, 9, labels=lambda y: y, n_classes=2)
    arguments = jnp.arange(4.0), 8, jnp.array([1, 1, 2, 2])
    with pytest.raises(ValueError, match="labels must lie in 0 to"):
        loss(*arguments)
    assert np.isnan(jax.jit(jax.grad(loss))(*arguments)).all()


def test_an_infinite_loss_that_is_left_out_does_no_harm():
    loss = Curriculum("hard").wrap(lambda p: p, 9)
    assert loss(jnp.array([1, 2, 3, 4, jnp.inf]), 0) == 1.5


@pytest.mark.parametrize("order", [lambda d, key: d * np.nan, lambda d, key: d[1:]])
def test_a_faulty_order_is_named(order):
    with pytest.raises(ValueError, match="'<lambda>' must give one finite number"):
        Curriculum(order=order)
