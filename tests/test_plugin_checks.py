"""``lvq_curriculum_plugin.testing`` passes the built-ins and fails broken parts."""

from contextlib import nullcontext
from dataclasses import dataclass
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from cases import CASES
from helpers import clouds, glvq, slow_but_for

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin import testing
from lvq_curriculum_plugin.plugins.registry import registry

CHECKS = {
    "schedule": testing.check_schedule,
    "weight mode": testing.check_weight_mode,
    "difficulty": testing.check_scorer,
}


@pytest.mark.parametrize(
    ("kind", "name"), [(k, name) for k in CHECKS for name in registry().names(k)]
)
def test_the_built_in_parts_pass(kind, name):
    assert CHECKS[kind](name) is None


@pytest.mark.parametrize(
    "name", slow_but_for(["GMLVQ", "OCGLVQ", "SiameseGLVQ", "LVQ1"], "GMLVQ")
)
def test_the_prosemble_adapter_passes(name):
    assert testing.check_adapter(*CASES[name]()) is None


def scribble(model, X, y, *, key):
    X[0] = 0
    return X[:, 0]


@pytest.mark.parametrize(
    ("kind", "part", "message"),
    [
        ("weight mode", lambda loss, limit, s: (limit - loss) / s, "not be negative"),
        ("weight mode", lambda loss, limit, s: jnp.exp(-loss / s), "must be finite"),
        ("weight mode", lambda loss, limit, s: 1.0 + (loss > limit), "not rise"),
        ("weight mode", lambda loss, limit, s: loss.mean(), "keep the shape"),
        ("difficulty", lambda model, X, y, *, key: X, "returned shape"),
        ("difficulty", lambda model, X, y, *, key: 0 * y, "all rows alike"),
        ("difficulty", lambda m, X, y, *, key: np.random.rand(len(y)), "same key"),
        ("difficulty", scribble, "must not alter X"),
    ],
)
def test_broken_parts_fail(kind, part, message):
    with pytest.raises(AssertionError, match=message):
        CHECKS[kind](part)


@pytest.mark.parametrize(
    ("schedule", "fault"),
    [
        (lambda u, a, b: a + (b - a) * jnp.sin(9 * u) ** 2, None),
        (lambda u, a, b: b - (b - a) * u, None),
        (lambda u, a, b: u / 2, None),
        (lambda u, a, b: a + u, "outside"),
        (lambda u, a, b: jnp.log(u), "not finite"),
        (lambda u, a, b: jnp.ones(2) * u, "one number"),
        (lambda u, a, b: a if u < 1 else b, "traced"),
    ],
)
def test_a_schedule_passes_exactly_if_a_fit_takes_it(schedule, fault):
    clf = glvq().with_curriculum("hard", schedule=schedule)
    for attempt in lambda: clf.fit(*clouds()), lambda: testing.check_schedule(schedule):
        with pytest.raises(Exception, match=fault) if fault else nullcontext():
            attempt()


def test_a_module_is_checked_whole():
    testing.check_plugin(registry().manager.get_plugin("lvq-curriculum-plugin/orders"))
    with pytest.raises(AssertionError, match="lacks the @hookimpl decorator"):
        testing.check_plugin(SimpleNamespace(lvq_curriculum_orders=dict))
    with pytest.raises(AssertionError, match="pass the module"):
        testing.check_plugin("orders")


@pytest.mark.parametrize(("name", "fault"), [("even", None), ("evn", "'mine'.*'evn'")])
def test_a_strategy_may_name_only_parts_that_exist(name, fault):
    plugin = SimpleNamespace(
        lvq_curriculum_schedules=lvq.hookimpl(
            lambda: {"even": lambda u, a, b: a + 0 * u}
        ),
        lvq_curriculum_strategies=lvq.hookimpl(lambda: {"mine": {"schedule": name}}),
    )
    with pytest.raises(AssertionError, match=fault) if fault else nullcontext():
        testing.check_plugin(plugin)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Squares(lvq.Objective):
    centring: float
    reach: float

    def rows(self, params, X, y):
        loss = jnp.sum((X - params[y]) ** 2, axis=1)
        return lvq.Rows(loss - self.centring * loss.mean(), self.reach * jnp.tanh(loss))

    def optimizer(self):
        return optax.sgd(0.1)


class Means:
    def __init__(self, fault):
        self.fault = fault


class MeansAdapter(lvq.Adapter):
    def settings(self):
        return lvq.Settings(max_iter=10)

    def copy(self):
        return self if self.model.fault == "shares" else super().copy()

    def start(self, X, y, start):
        return np.zeros((y.max() + 1, X.shape[1]), "float32")

    def objective(self, X, total_steps):
        fault = self.model.fault
        return Squares(float(fault == "couples"), 1.0 + (fault == "overshoots"))

    def finish(self, params, summary):
        self.model.means_ = params

    def predict_proba(self, X):
        odds = np.exp(X @ self.model.means_.T)
        return odds if self.model.fault == "odds" else odds / odds.sum(1)[:, None]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shares", "leave the user's model as it was"),
        ("couples", "must not depend on other rows"),
        ("overshoots", "margins must lie in"),
        ("odds", "must return probabilities"),
    ],
)
def test_broken_adapters_fail(fault, message, plug):
    plug(
        lvq_curriculum_adapt=lambda model: (
            MeansAdapter(model) if isinstance(model, Means) else None
        )
    )
    testing.check_adapter(Means(None))
    with pytest.raises(AssertionError, match=message):
        testing.check_adapter(Means(fault))
