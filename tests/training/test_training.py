"""The loop, against plain NumPy and a hand-written optax loop."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from cases import CASES
from helpers import (
    assert_same_model,
    clouds,
    glvq,
    margins,
    of_rank,
    slow,
    slow_but_for,
)
from prosemble.core.callbacks import Callback
from scipy.special import lambertw

from lvq_curriculum_plugin import CurriculumWarning

X, Y = clouds()
START, OWNERS = X[:3] * np.float32(0.5), np.arange(3)
HOST = glvq()


@jax.jit
@jax.value_and_grad
def hosts_loss(prototypes, weights, X, y):
    def one(x, label):
        arguments = x[None], label[None], jnp.asarray(OWNERS)
        return HOST._compute_loss({"prototypes": prototypes}, *arguments)

    return jnp.sum(jax.vmap(one)(X, y) * weights) / weights.sum()


def by_hand(weigh, steps=10, X=X, y=Y):
    """Descend the host's own loss under ``weigh(μ, step)``; return all it saw."""
    optimizer, params = optax.adam(0.02), jnp.asarray(START)
    state, losses, all_weights = optimizer.init(params), [], []
    for step in range(steps):
        all_weights.append(weigh(margins(X, y, params, OWNERS), step))
        value, gradient = hosts_loss(params, np.float32(all_weights[-1]), X, y)
        updates, state = optimizer.update(gradient, state)
        params = params + updates
        losses.append(value)
    return params, losses, np.array(all_weights)


def assert_follows(weigh, strategy, X=X, y=Y, given=None, **options):
    prototypes, losses, weights = by_hand(weigh, X=X, y=y)
    clf = glvq(max_iter=10).with_curriculum(strategy, **options)
    clf.fit(X, y, initial_prototypes=START, **given or {})
    np.testing.assert_allclose(clf.prototypes_, prototypes, atol=2e-5)
    np.testing.assert_allclose(clf.history_["loss"], losses, atol=1e-5)
    np.testing.assert_allclose(clf.history_["mean_weight"], weights.mean(1), atol=1e-5)
    return clf, weights


def class_cuts(values, share, y=Y):
    return np.array([of_rank(values[y == k], share) for k in range(3)])[y]


def share_at(step):
    return 0.31 + 0.69 * step / 9


def test_soft_within_classes():
    def weigh(mu, step):
        cut = class_cuts(mu, share_at(step))
        return np.exp(-np.maximum(mu - cut, 0) / (cut - mu.min()))

    assert_follows(weigh, "soft", start=0.31)


def test_linear_with_one_quantile_for_all():
    def weigh(mu, step):
        cut = of_rank(mu, share_at(step))
        return np.clip(1 - (mu - cut) / (cut - mu.min()), 0, 1)

    assert_follows(weigh, "linear", start=0.31, balance=False)


def test_boundary_admits_the_rows_far_from_it_first():
    def weigh(mu, step):
        return -np.abs(mu) <= class_cuts(-np.abs(mu), share_at(step))

    clf, weights = assert_follows(weigh, "hard", start=0.31, difficulty="boundary")
    np.testing.assert_array_equal(clf.entry_step_, weights.argmax(axis=0))


def test_an_absolute_threshold():
    limits = np.linspace(-0.3, 0.2, 10)
    clf, weights = assert_follows(
        lambda mu, step: mu <= limits[step], "hard", threshold=(-0.3, 0.2)
    )
    np.testing.assert_allclose(clf.history_["threshold"], limits, atol=1e-6)
    np.testing.assert_allclose(clf.history_["fraction"], weights.mean(1), atol=1e-6)


def test_superloss_follows_the_running_mean():
    means = []

    def weigh(mu, step):
        means.append(0.9 * means[-1] + 0.1 * mu.mean() if means else mu.mean())
        gap = np.maximum((mu - means[-1]) / 2, -1 / np.e + 1e-12)
        return np.exp(-lambertw(gap).real)

    assert_follows(weigh, "superloss")


def test_focus_and_sample_weight_multiply():
    given = np.random.default_rng(0).uniform(0.5, 3, 90)

    def weigh(mu, step):
        sigma = 1 / (1 + np.exp(-8 * step / 9 * mu))
        return 4 * sigma * (1 - sigma) * given

    assert_follows(weigh, "vanilla", given={"sample_weight": given}, focus=8, ramp=1.0)


@pytest.mark.parametrize("n", [90, 9001])
@pytest.mark.parametrize(("strategy", "sign"), [("transfer", 1), ("anti", -1)])
def test_a_fixed_ranking_in_one_block_and_in_many(n, strategy, sign):
    (X, y), scores = clouds(n), np.random.default_rng(0).permutation(n)
    clf, weights = assert_follows(
        lambda _, step: sign * scores <= class_cuts(sign * scores, share_at(step), y),
        strategy,
        X,
        y,
        {"difficulty": scores},
        start=0.31,
        ramp=1.0,
    )
    np.testing.assert_array_equal(clf.difficulty_, scores)
    np.testing.assert_array_equal(clf.entry_step_, weights.argmax(axis=0))


def test_self_pacing_over_many_blocks():
    X, y = clouds(9001)

    def weigh(mu, step):
        cut = class_cuts(mu, share_at(step), y)
        return np.exp(-np.maximum(mu - cut, 0) / (cut - mu.min()))

    assert_follows(weigh, "soft", X, y, start=0.31)


def test_svqocc_weighs_inside_its_sums():
    """Weight two on a row must equal that row twice, in the host's own loss."""
    model, X, y = CASES["SVQOCC"](max_iter=1, lr=1e-9)
    twice = np.arange(len(y)) % 4 == 0
    clf = model.with_curriculum("vanilla").fit(X, y, sample_weight=1 + twice)
    host, rows = clf.estimator_, np.r_[: len(y), np.flatnonzero(twice)]
    params = {
        "prototypes": host.prototypes_,
        "thetas": host.thetas_,
        "lambda_ng": host.lambda_ / host._lambda_decay,
    }
    expected = host._compute_loss(params, X[rows], y[rows], host.prototype_labels_)
    assert clf.history_["loss"][0] == pytest.approx(float(expected), rel=1e-4)
    miss = np.abs((y == 0) - np.asarray(host.decision_function(X)))
    np.testing.assert_allclose(clf.difficulty_, miss, atol=1e-4)


@pytest.mark.parametrize(
    "name", slow_but_for(["GLVQ1", "RSLVQ_NG", "MCELVQ_NG", "CBC"], "GLVQ1")
)
def test_losses_that_rank_badly_give_way_to_the_margin(name):
    model, X, y = CASES[name]()
    y = y.copy()
    y[[4, 17]] = 0
    clf = model.with_curriculum("soft").fit(X, y)
    assert set(np.argsort(clf.difficulty_)[-2:]) == {4, 17}
    assert len(np.unique(clf.difficulty_)) > 30


@pytest.mark.parametrize("strategy", ["transfer", "hard"])
def test_batches_come_only_from_admitted_rows(strategy):
    """Rows that never enter may be anywhere without changing the model."""
    far = np.arange(90) >= 60
    y, fits = np.where(far, (Y + 1) % 3, Y), []
    for distance in 3, 4:
        rows = np.where(far[:, None], distance * np.eye(4)[Y], clouds(spread=0.2)[0])
        clf = glvq(batch_size=16, max_iter=4).with_curriculum(strategy, end=0.6)
        given = {"difficulty": np.arange(90)} if strategy == "transfer" else {}
        fits.append(clf.fit(rows, y, initial_prototypes=2 * np.eye(3, 4), **given))
    assert_same_model(*fits)
    assert np.all(fits[0].entry_step_[far] == -1)
    assert (len(fits[0].history_["loss"]), fits[0].n_iter_) == (24, 4)


def test_a_plain_pass_in_batches_sees_each_row_once():
    clf = glvq(batch_size=15, max_iter=2, lr=1e-9).with_curriculum("vanilla")
    clf.fit(X, Y, initial_prototypes=START)
    expected = margins(X, Y, START, OWNERS).mean()
    np.testing.assert_allclose(clf.loss_history_, expected, atol=1e-5)
    assert np.ptp(clf.history_["loss"]) > 0.01


@pytest.mark.parametrize("name", [slow("SNG"), "SVQOCC"])
def test_annealing_ends_on_time_in_batches(name):
    model, X, y = CASES[name](batch_size=10, max_iter=5)
    clf = model.with_curriculum("soft").fit(X, y)
    option = "lambda" if name == "SVQOCC" else "gamma"
    final = getattr(model, f"{option}_final")
    assert getattr(clf, f"{option}_") == pytest.approx(final, rel=1e-3)


@pytest.mark.parametrize(
    ("options", "reason", "steps"),
    [
        ({"epsilon": 10.0}, "epsilon", 12),
        ({"epsilon": 10.0, "patience": 3}, "patience", 14),
    ],
)
def test_nothing_stops_a_growing_curriculum(options, reason, steps):
    clf = glvq(max_iter=21, **options).with_curriculum("soft", ramp=0.5).fit(X, Y)
    assert (clf.stop_reason_, clf.n_iter_) == (reason, steps)
    assert clf.history_["fraction"][-1] == 1


def test_a_threshold_that_excludes_nothing_or_everything_is_reported():
    with pytest.warns(CurriculumWarning, match="excludes nothing"):
        glvq().with_curriculum("hard", threshold=(0.3, 100)).fit(X, Y)
    with pytest.warns(CurriculumWarning, match="admitted no row"):
        glvq().with_curriculum("hard", threshold=(-3, -2)).fit(X, Y)


def test_the_model_is_left_alone_and_the_result_is_a_plain_instance():
    model = glvq(callbacks=[Callback()])
    before = dict(vars(model))
    clf = model.with_curriculum().fit(X, Y)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is value for name, value in before.items())
    assert type(clf.estimator_) is type(model)
    assert vars(clf.estimator_).keys() <= vars(glvq().fit(X, Y)).keys()


def test_the_progress_bar(capsys):
    glvq().with_curriculum("soft").fit(X, Y)
    assert not capsys.readouterr().err
    glvq().with_curriculum("soft", progress=True).fit(X, Y)
    shown = capsys.readouterr().err
    assert "20/20" in shown
    assert "admitted 100%, loss -0." in shown
