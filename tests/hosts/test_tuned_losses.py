"""Our distances and costs, against the host's loss and gradient."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cases import BY_DERIVED_LOSS, BY_TUNED_LOSS, CASES, WITH_LOSS
from helpers import clouds, slow, slow_but_for
from jax.flatten_util import ravel_pytree
from prosemble import models
from prosemble.core.activations import sigmoid_beta
from prosemble.core.distance import manhattan_distance_matrix
from prosemble.core.manifolds import SPD, Grassmannian

from lvq_curriculum_plugin import CurriculumWarning
from lvq_curriculum_plugin.hosts.prosemble import own_loss
from lvq_curriculum_plugin.hosts.prosemble.families import family_of
from lvq_curriculum_plugin.plugins.registry import adapt
from lvq_curriculum_plugin.training.plan import Plan

TUNED = [name for name in WITH_LOSS if family_of(CASES[name]()[0]).tuned]
DERIVED = [name for name in WITH_LOSS if name not in TUNED]
UNEVEN = [name for name in TUNED if not name.startswith(("OC", "SVQ"))]


def both(plan):
    """Return our loss and gradient and the host's, as one compiled function."""
    host, labels = plan.adapter.model, plan.adapter.model.prototype_labels_

    def ours(params, objective, X, shift):
        params, X = params | {"prototypes": params["prototypes"] + shift}, X + shift
        return objective.plain_loss(params, X, plan.y)

    def theirs(params, objective, X, shift):
        return host._compute_loss(params, X, jnp.asarray(plan.y), labels)

    return jax.jit(lambda *a: [jax.value_and_grad(f)(*a) for f in (ours, theirs)])


def assert_agree(evaluate, plan, params, X, shift=0.0):
    """Only our side is shifted: the host's Euclidean distance cancels near 1e4."""
    shift = np.float32(shift)
    X, rounded = X + shift - shift, params["prototypes"] + shift - shift
    params = params | {"prototypes": rounded}
    objective = replace(plan.objective, centre=plan.objective.centre + shift)
    (loss, gradient), (expected, slopes) = evaluate(params, objective, X, shift)
    assert loss == pytest.approx(float(expected), rel=1e-4, abs=1e-6)
    for name in slopes.keys() - objective.constants(params).keys():
        error = np.linalg.norm(gradient[name] - slopes[name])
        assert error <= 1e-4 * np.linalg.norm(slopes[name]) + 1e-6, name


def jittered(params):
    rng = np.random.default_rng(0)
    return {
        name: np.float32(value + rng.normal(0, 0.1, np.shape(value)) * np.ndim(value))
        for name, value in params.items()
    }


def test_which_families_are_tuned():
    assert {"GLVQ", "GRLVQ", "GMLVQ", "LGMLVQ", "SNG", "CELVQ", "RSLVQ"} <= set(TUNED)
    assert len(TUNED) == 46


@pytest.mark.parametrize("name", slow_but_for(TUNED, BY_TUNED_LOSS))
def test_loss_and_gradient_are_the_hosts(name):
    model, X, y = CASES[name]()
    X = X + np.random.default_rng(1).normal(0, 0.6, X.shape).astype("float32")
    plan = Plan.plain(adapt(model), X, y)
    evaluate, params = both(plan), jittered(plan.params)
    assert_agree(evaluate, plan, params, X)
    assert_agree(evaluate, plan, params, X, shift=1e4)

    # Whole numbers tie often, and the first two prototypes tie everywhere.
    grid = np.round(params["prototypes"]) + np.float32([0, 0, 0, 0.5])
    grid[1] = grid[0]
    whole = replace(plan.objective, centre=np.round(plan.objective.centre))
    tied = dict(plan.params, prototypes=grid)
    assert_agree(evaluate, replace(plan, objective=whole), tied, np.round(X))


@pytest.mark.parametrize("name", slow_but_for(UNEVEN, "SCMNG"))
def test_uneven_prototype_counts(name):
    model, X, y = CASES[name](n_prototypes_per_class=[1, 3, 2])
    X = X + np.random.default_rng(1).normal(0, 0.6, X.shape).astype("float32")
    plan = Plan.plain(adapt(model), X, y)
    assert_agree(both(plan), plan, jittered(plan.params), X)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GLVQ", {"transfer_fn": sigmoid_beta, "beta": 3.0, "margin": 0.1}),
        slow("GMLVQ", {"latent_dim": 2}),
        slow("LGMLVQ", {"latent_dim": 2}),
        ("LGMLVQ", {"n_prototypes_per_class": 3}),
        slow("SRNG", {"lr_ratio": 0.2}),
        ("SVQOCC", {"cost_function": "brier", "response_type": "student_t"}),
        slow("SVQOCC", {"cost_function": "brier", "response_type": "uniform"}),
    ],
)
def test_options_of_the_loss(name, options):
    model, X, y = CASES[name](**options)
    plan = Plan.plain(adapt(model), X, y)
    assert_agree(both(plan), plan, jittered(plan.params), X)


class Doubled(models.GLVQ):
    def _compute_loss(self, *arguments):
        return 2 * super()._compute_loss(*arguments)


@pytest.mark.parametrize(
    "build",
    [
        slow(Doubled),
        lambda **o: models.GLVQ(distance_fn=manhattan_distance_matrix, **o),
    ],
)
def test_the_users_own_loss_or_distance_is_honoured(build):
    X, y = clouds()
    host = build(max_iter=10, epsilon=0).fit(X, y)
    clf = build(max_iter=10, epsilon=0).with_curriculum("vanilla").fit(X, y)
    np.testing.assert_allclose(clf.history_["loss"], host.loss_history_, atol=1e-5)
    np.testing.assert_array_equal(clf.predict(X), host.predict(X))


def test_a_loss_that_is_no_mean_over_rows_is_refused():
    class Summed(models.GLVQ):
        def _compute_loss(self, params, X, *rest):
            return len(X) * super()._compute_loss(params, X, *rest)

    with pytest.raises(ValueError, match="Summed is not a mean over rows"):
        Summed().with_curriculum("soft").fit(*clouds())


@pytest.mark.parametrize(
    "name", slow_but_for(["GMLVQ", "LGMLVQ", "GTLVQ", "OCGMLVQ"], "OCGMLVQ")
)
def test_predictions_are_the_hosts_near_1e4(name):
    model, X, y = CASES[name]()
    clf = model.with_curriculum("soft").fit(X + 1e4, y)
    new = X + np.random.default_rng(2).normal(1e4, 0.5, X.shape).astype("float32")
    np.testing.assert_array_equal(clf.predict(new), clf.estimator_.predict(new))


def test_grlvq_predicts_with_its_relevances():
    X, y = clouds()
    X[:, 3] *= 5
    clf = models.GRLVQ(lr=0.1).with_curriculum("soft").fit(X, y)
    offsets = X[:, None] - np.asarray(clf.prototypes_)
    nearest = np.argmin(offsets**2 @ np.asarray(clf.relevances_), axis=1)
    np.testing.assert_array_equal(clf.predict(X), clf.prototype_labels_[nearest])


@pytest.mark.parametrize(
    "name", slow_but_for(["GRLVQ", "GMLVQ", "LGMLVQ", "GTLVQ", "SCMNG"], "LGMLVQ")
)
def test_classes_that_meet_in_two_places_far_apart(name):
    model, X, y = CASES[name](n_prototypes_per_class=2, epsilon=0.0)
    X[18:, 3] += 3000
    plan = Plan.plain(adapt(model), X, y)
    params = dict(plan.params, prototypes=X[[0, 18, 1, 19, 2, 20]] + np.float32(0.25))
    clf = model.with_curriculum("vanilla").set_params(estimator__lr=1e-9)
    with pytest.warns(CurriculumWarning, match=r"columns \[3\] make up 99%"):
        clf.fit(X, y, initial_prototypes=params["prototypes"])
    host = plan.adapter.model
    expected = host._compute_loss(params, X, y, host.prototype_labels_)
    assert clf.history_["loss"][0] == pytest.approx(float(expected), rel=1e-4)
    assert clf.score(X, y) > 0.8


@pytest.mark.parametrize(
    "name", slow_but_for(["GRLVQ", "GMLVQ", "LGMLVQ", "GTLVQ"], "GMLVQ")
)
def test_a_row_on_top_of_two_rival_prototypes_pulls_neither(name):
    plan = Plan.plain(adapt(CASES[name]()[0]), *clouds())
    params = dict(plan.params, prototypes=plan.X[[7, 7, 2]])
    assert_agree(both(plan), plan, params, plan.X)


def assert_rows_agree(model, X, y):
    """Compare each row's loss, and the gradient of their weighted sum."""
    plan = Plan.plain(adapt(model), X, y)
    host, weight = plan.adapter.model, np.linspace(0.1, 1, len(y), dtype="float32")
    rng, rows = np.random.default_rng(0), (jnp.asarray(plan.X), jnp.asarray(plan.y))
    params = jax.tree.map(
        lambda p: np.float32(p + rng.normal(0, 0.02, np.shape(p)) * bool(np.ndim(p))),
        plan.params,
    )

    def ours(params):
        losses = plan.objective.rows(params, *rows).loss
        return weight @ losses, losses

    def theirs(params):
        losses = own_loss.each_row(host._compute_loss, params, *rows, labels)
        return weight @ losses, losses

    labels, sides = host.prototype_labels_, (ours, theirs)
    found = jax.jit(lambda p: [jax.grad(f, has_aux=True)(p) for f in sides])(params)
    (gradient, losses), (slopes, expected) = found
    np.testing.assert_allclose(losses, expected, atol=5e-4)
    for name in slopes.keys() - plan.objective.constants(params).keys():
        got, wanted = (ravel_pytree(tree[name])[0] for tree in (gradient, slopes))
        assert np.linalg.norm(got - wanted) <= 2e-3 * np.linalg.norm(wanted) + 1e-5, (
            name
        )
    return plan.objective


@pytest.mark.parametrize("name", slow_but_for(DERIVED, BY_DERIVED_LOSS))
def test_derived_losses_and_gradients_are_the_hosts(name):
    objective = assert_rows_agree(*CASES[name]())
    assert not objective.family.calls_its_loss


@pytest.mark.parametrize(
    ("name", "options"),
    [
        slow("PLVQ", {"loss_type": "nllr", "n_prototypes_per_class": [1, 3, 2]}),
        ("SiameseGLVQ", {"both_path_gradients": False}),
        slow(
            "DKGLVQ_NG", {"transfer_fn": sigmoid_beta, "margin": 0.1, "lr_ratio": 0.3}
        ),
    ],
)
def test_options_of_a_derived_loss(name, options):
    assert_rows_agree(*CASES[name](**options))


@pytest.mark.slow
@pytest.mark.parametrize("manifold", ["Grassmannian", "SPD"])
@pytest.mark.parametrize("name", ["RiemannianSMNG", "RiemannianSRNG"])
def test_other_manifolds(name, manifold):
    A, y = np.random.default_rng(0).normal(size=(36, 3, 2)), np.arange(36) % 3
    if manifold == "SPD":
        space, X = SPD(2), A.swapaxes(1, 2) @ A + np.eye(2)
    else:
        space, X = Grassmannian(3, 1), np.linalg.qr(A[..., :1])[0] * 0.9
    assert_rows_agree(CASES[name](manifold=space)[0], X.reshape(36, -1), y)


class Penalised(models.GLVQ):
    """Two means over the rows, one inside a jitted function, and a term of none."""

    def _compute_loss(self, params, X, y, labels):
        pull = jax.jit(lambda W: jnp.mean(jax.nn.relu(X - W[y]) ** 2))
        loss = super()._compute_loss(params, X, y, labels) + pull(params["prototypes"])
        return 3 * loss + 0.01 * jnp.sum(params["prototypes"] ** 2)


class HalfHidden(models.GLVQ):
    """One of its means is a product, which leaves no sum to cut at."""

    def _compute_loss(self, params, X, y, labels):
        pull = (X @ params["prototypes"][0]) @ jnp.ones(len(y)) / len(y)
        return super()._compute_loss(params, X, y, labels) + pull


@pytest.mark.parametrize(
    ("model", "batched"),
    [
        (Penalised(), True),
        (HalfHidden(), False),
        slow(models.GLVQ(distance_fn=manhattan_distance_matrix, margin=0.1), True),
    ],
    ids=["penalised", "half hidden", "own distance"],
)
def test_each_rows_own_loss_is_read_off_one_batch(model, batched):
    X, y = clouds()
    assert assert_rows_agree(model, X, y).batched == batched
    assert_rows_agree(model, X[:4], y[:4] * 0 + np.arange(4) % 3)  # As many as columns.


@pytest.mark.parametrize("name", slow_but_for(["GRLVQ", "SRNG", "SMNG"], "GRLVQ"))
def test_the_reject_option_uses_the_learned_metric(name):
    X, y = clouds()
    X[:, 3] *= 5
    clf = getattr(models, name)(max_iter=30, lr=0.2).with_curriculum("soft").fit(X, y)
    np.testing.assert_array_equal(clf.predict_with_rejection(X), clf.predict(X))
    offsets = X[:, None] - np.asarray(clf.prototypes_)
    scaled = offsets @ clf.omega_ if name == "SMNG" else offsets * clf.relevances_**0.5
    near, far, _ = np.sort(np.sum(scaled**2, axis=2)).T
    np.testing.assert_allclose(
        clf.confidence(X), (far - near) / (far + near), atol=1e-3
    )


def test_a_quantised_model_predicts_as_before():
    X, y = clouds()
    clf = models.GMLVQ(max_iter=10).with_curriculum("vanilla").fit(X, y)
    before = clf.predict(X)
    clf.quantize("int8")
    assert np.mean(clf.predict(X) == before) > 0.97


@pytest.mark.parametrize(
    ("model", "n_columns"),
    [
        slow(models.GLVQ(n_prototypes_per_class=3), 1),
        (models.GMLVQ(n_prototypes_per_class=3, latent_dim=1), 4),
    ],
)
def test_the_winners_of_many_rows_are_found_in_one_dimension(model, n_columns):
    # XLA turns such a product into arithmetic that it may repeat, and round otherwise.
    X, y = clouds(4000, spread=0.6)
    plan = Plan.plain(adapt(model), X[:, :n_columns], y)
    ours, theirs = both(plan)(plan.params, plan.objective, plan.X, 0.0)
    found, expected = ravel_pytree(ours)[0], ravel_pytree(theirs)[0]
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected[1:])
