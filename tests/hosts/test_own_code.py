"""A user's subclasses, functions and optimizers are honoured, or refused by name."""

import functools
import math
import pickle

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from cases import target_and_outliers
from helpers import assert_same_model, clouds, glvq, slow, slow_but_for
from prosemble.core.distance import manhattan_distance_matrix
from prosemble.core.losses import glvq_loss_with_transfer
from prosemble.models import GLVQ, GMLVQ, OCGLVQ
from prosemble.models.oc_glvq_ng_mixin import NGCooperationMixin

from lvq_curriculum_plugin import CurriculumWarning

X, Y = clouds()
OPTIONS = {"max_iter": 10, "lr": 0.05, "epsilon": 0.0}


class Wrapped(GLVQ):
    @functools.wraps(GLVQ._compute_loss)
    def _compute_loss(self, *arguments):
        return float(self.lr) * 60 * super()._compute_loss(*arguments)


class Gas(NGCooperationMixin, OCGLVQ):
    def _compute_distances(self, params, X):
        return jnp.sum((X[:, None] - params["prototypes"]) ** 2, axis=2)


class Stretched(GLVQ):
    """Has a parameter that its stock model lacks, and predicts with it."""

    def _init_state(self, X, y, key):
        state, params, labels = super()._init_state(X, y, key)
        return state, params | {"stretch": jnp.array([3.0, 1, 0.2, 0.1])}, labels

    def _distances(self, X, prototypes, stretch):
        return jnp.sum(((X[:, None] - prototypes) * stretch) ** 2, axis=2)

    def _compute_loss(self, params, X, y, labels):
        found = self._distances(X, params["prototypes"], params["stretch"])
        return glvq_loss_with_transfer(found, y, labels, self.transfer_fn)

    def _extract_results(self, params, *more, **named):
        super()._extract_results(params, *more, **named)
        self.stretch_ = params["stretch"]

    def predict(self, X):
        found = self._distances(X, self.prototypes_, self.stretch_)
        return self.prototype_labels_[found.argmin(axis=1)]


@pytest.mark.parametrize(
    "build",
    [
        Wrapped,
        slow(functools.partial(GLVQ, transfer_fn=lambda mu, beta: mu * math.log(beta))),
    ],
)
def test_own_code_gives_the_hosts_losses(build):
    ours = build(**OPTIONS).with_curriculum("vanilla").fit(X, Y)
    np.testing.assert_allclose(
        ours.history_["loss"], build(**OPTIONS).fit(X, Y).loss_history_, atol=1e-4
    )


@pytest.mark.slow
def test_a_subclass_with_the_hosts_mixin():
    X, y = target_and_outliers()
    clf = Gas(**OPTIONS).with_curriculum("vanilla").fit(X, y)
    first = float(Gas(**OPTIONS).fit(X, y).loss_history_[0])
    assert clf.history_["loss"][0] == pytest.approx(first, abs=1e-5)
    assert clf.gamma_ == pytest.approx(clf.gamma_final, rel=1e-3)
    twin = pickle.loads(pickle.dumps(clf))
    np.testing.assert_array_equal(twin.predict(X), clf.estimator_.predict(X))


def test_the_probabilities_follow_a_users_own_metric():
    clf = pickle.loads(pickle.dumps(Stretched(**OPTIONS).with_curriculum().fit(X, Y)))
    found = np.asarray(clf.estimator_._distances(X, clf.prototypes_, clf.stretch_))
    np.testing.assert_array_equal(clf.predict(X), found.argmin(axis=1))
    np.testing.assert_array_equal(np.argsort(-clf.predict_proba(X)), np.argsort(found))


def test_own_predictions_and_probabilities_are_returned_as_they_are():
    class Contrary(GLVQ):
        def predict(self, X):
            return (super().predict(X) + 1) % 3

    class Even(GLVQ):
        def predict_proba(self, X):
            return jnp.full((len(X), 3), 1 / 3)

    contrary, even = (
        c(**OPTIONS).with_curriculum("vanilla").fit(X, Y) for c in (Contrary, Even)
    )
    np.testing.assert_array_equal(contrary.predict(X), (even.predict(X) + 1) % 3)
    np.testing.assert_array_equal(
        contrary.predict_proba(X).argmax(1), contrary.predict(X)
    )
    np.testing.assert_allclose(even.predict_proba(X), 1 / 3)


@pytest.mark.parametrize("names", [slow([10, 20, 30]), [1, 2, 3], ["a", "b", "c"]])
def test_an_initializer_may_be_written_for_labels_or_for_codes(names):
    def means_of(labels):
        def initialize(X, y, counts, key):
            return jnp.stack([X[np.asarray(y) == k].mean(0) for k in labels]), labels

        return glvq(lr=1e-9, prototypes_initializer=initialize).with_curriculum(
            "vanilla"
        )

    for labels in names[::-1], [2, 1, 0]:
        clf = means_of(labels).fit(X, np.array(names)[Y])
        assert clf.prototype_labels_.tolist() == names[::-1]
        np.testing.assert_allclose(
            clf.prototypes_[0], X[Y == 2].mean(axis=0), atol=1e-5
        )
    with pytest.raises(ValueError, match="must give every class a finite prototype"):
        means_of(names[:2]).fit(X, np.array(names)[Y])


@pytest.mark.parametrize(
    "name",
    slow_but_for(
        ["fromage", "lars", "adamw", "lamb", "lion", "novograd", "rmsprop", "adan"],
        "fromage",
    ),
)
def test_a_schedule_acts_as_it_does_inside_optax(name):
    schedule = optax.linear_schedule(0.3, 0.0, 20)
    named = glvq(optimizer=name, lr_scheduler=schedule)
    built = glvq(optimizer=getattr(optax, name)(schedule))
    assert_same_model(
        *(m.with_curriculum("vanilla").fit(X, Y) for m in (named, built)), 1e-5
    )


def test_options_that_could_not_act_are_named():
    with pytest.raises(ValueError, match=r"over 8 steps, and the run has only 5"):
        glvq(max_iter=5, gradient_accumulation_steps=8).with_curriculum().fit(X, Y)
    model = GMLVQ(max_iter=2, distance_fn=manhattan_distance_matrix)
    with pytest.warns(CurriculumWarning, match="distance_fn has no effect: GMLVQ"):
        model.with_curriculum("vanilla").fit(X, Y)
