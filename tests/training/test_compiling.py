"""Compiled code is shared by equal fits, and by no others."""

import gc
import tracemalloc
from collections import deque
from types import ModuleType

import jax
import numpy as np
import pytest
from cases import CASES
from helpers import assert_same_model, clouds, glvq, slow, slow_but_for
from prosemble.core.activations import sigmoid_beta
from prosemble.models import GLVQ, GMLVQ

from lvq_curriculum_plugin import CurriculumWarning
from lvq_curriculum_plugin.hosts.prosemble import keys
from lvq_curriculum_plugin.hosts.prosemble.starts import PLAIN_STARTS
from lvq_curriculum_plugin.plugins.registry import adapt
from lvq_curriculum_plugin.training.plan import Plan

X, Y = clouds()

# As the fixture ``compiled``, but the programs of earlier tests stay to be used again.
COMPILED = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, _, **about: (
        COMPILED.append(about) if event.endswith("backend_compile_duration") else None
    )
)


@pytest.mark.parametrize(
    ("name", "strategy", "options"),
    [
        slow("GLVQ", "soft", {}),
        ("GMLVQ", "auto", {}),
        slow("GRLVQ", "transfer", {"batch_size": 10}),
        slow("SNG", "bootstrap", {"lr_scheduler": "cosine_decay"}),
        slow("SiameseGLVQ", "soft", {}),
    ],
)
def test_a_new_model_compiles_nothing(name, strategy, options, compiled):
    model, X, y = CASES[name](**options)
    first = model.with_curriculum(strategy, start=0.4, end=0.8).fit(X, y)
    first.predict(X)
    assert compiled
    compiled.clear()
    model = CASES[name](lr=0.07, random_seed=5, **options)[0]
    second = model.with_curriculum(strategy, start=0.5, end=0.9, ramp=0.7)
    second.fit(X + 1, y).predict(X)
    assert not compiled
    assert not np.allclose(first.history_["loss"], second.history_["loss"])


@pytest.mark.parametrize(
    "change",
    [
        {"lr": 0.1},
        slow({"max_iter": 7}),
        {"beta": 2.0},
        slow({"margin": 0.3}),
        slow({"optimizer": "sgd"}),
        {"transfer_fn": None},
        slow({"random_seed": 9}),
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_option_runs_no_stale_code(change):
    glvq(transfer_fn=sigmoid_beta).with_curriculum("vanilla").fit(X, Y)
    model = glvq(**{"transfer_fn": sigmoid_beta, **change})
    assert_same_model(model.with_curriculum("vanilla").fit(X, Y), model.fit(X, Y), 1e-4)


def test_a_changed_attribute_of_a_subclass_runs_no_stale_code():
    class Scaled(GLVQ):
        factor = 1.0

        def _compute_loss(self, *arguments):
            return self.factor * super()._compute_loss(*arguments)

    def first_loss():
        return model.with_curriculum("vanilla").fit(X, Y).history_["loss"][0]

    model = Scaled(max_iter=2)
    before = first_loss()
    Scaled.factor = 2.0
    assert first_loss() == pytest.approx(2 * before)
    model.factor = 3.0
    assert first_loss() == pytest.approx(3 * before)


@pytest.mark.slow
def test_two_hundred_fits_do_not_grow_memory(compiled):
    def fit(count):
        for seed in range(count):
            glvq(lr=0.01 + seed / 1e4, random_seed=seed).with_curriculum("soft").fit(
                X, Y
            )
        gc.collect()
        return len(jax.live_arrays()), tracemalloc.get_traced_memory()[0]

    arrays, _ = fit(3)
    compiled.clear()
    assert fit(170)[0] <= arrays
    tracemalloc.start()
    (_, before), (_, after) = fit(10), fit(20)
    tracemalloc.stop()
    assert not compiled
    assert after - before < 50_000


def test_new_class_sizes_compile_no_initializer():
    for strategy in "auto", "soft":
        glvq().with_curriculum(strategy).fit(X, Y)
        COMPILED.clear()
        glvq().with_curriculum(strategy).fit(X, np.r_[Y[:-2], 0, 0][::-1] * 1)
        assert not COMPILED


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        ("auto", {}),
        slow("soft", {}),
        slow("vanilla", {}),
        slow("soft", {"batch_size": 50}),
    ],
)
def test_nearby_row_counts_share_their_programs(strategy, options):
    rng, y = np.random.default_rng(0), np.arange(128) % 3
    rows = rng.normal(size=(128, 4)) + 2 * y[:, None]
    for count in 110, 101, 128:
        COMPILED.clear()
        clf = glvq(**options).with_curriculum(strategy).fit(rows[:count], y[:count])
        assert clf.difficulty_.shape == (count,)
        assert count == 110 or not COMPILED


def test_a_new_shape_compiles_only_programs_that_can_be_dropped():
    """What JAX compiles for a single operation stays in memory for good."""
    for columns in 4, 23:  # No other test has the second shape.
        COMPILED.clear()
        rows = np.tile(X, 6)[:, :columns]
        for strategy in "auto", "soft":
            GMLVQ(max_iter=columns).with_curriculum(strategy).fit(rows, Y).predict(rows)
    ours = {
        f"jit({name})" for name in ("advance", "_first_opt_state", "_read", "scores")
    }
    assert {about["fun_name"] for about in COMPILED} == ours


@pytest.mark.parametrize(
    "name", slow_but_for(PLAIN_STARTS.split(), "GLVQ GRLVQ GMLVQ LGMLVQ")
)
def test_a_start_in_numpy_is_the_hosts(name):
    wide = {"latent_dim": 2} if hasattr(CASES[name]()[0], "latent_dim") else {}
    model, X, y = CASES[name](n_prototypes_per_class=2, random_seed=3, **wide)
    ours = Plan.plain(adapt(model), X, y).params
    _, theirs, _ = model._init_state(jax.device_put(X), jax.device_put(y), model.key)
    jax.tree.map(np.testing.assert_array_equal, ours, theirs)


@pytest.mark.parametrize("count", [slow(1), slow(7), 5000])
def test_keys_in_numpy_are_jaxs(count):
    key, rows = jax.random.PRNGKey(2**31 - count), np.arange(count)
    np.testing.assert_array_equal(keys.split(key), jax.random.split(key))
    expected = jax.random.permutation(key, rows)
    np.testing.assert_array_equal(keys.shuffled(key, rows), expected)


@pytest.mark.parametrize(
    ("name", "columns"), [("GMLVQ", 20_000), ("LGMLVQ", 5000), ("OCLGMLVQ", 6000)]
)
def test_a_huge_metric_is_announced_before_it_is_made(name, columns):
    rows = np.random.default_rng(0).normal(size=(len(Y), columns))
    with pytest.raises(CurriculumWarning, match=r"GiB .* latent_dim"):
        CASES[name]()[0].with_curriculum("soft").fit(rows, Y)


KNOB = {"share": 0.5}


class Knobs:
    share = 0.5


@pytest.mark.parametrize(
    "held",
    slow_but_for(
        ["cell", "global", "class", "module", "default", "deque"], "cell module"
    ),
)
def test_a_changed_value_that_the_users_code_reads_is_seen(held, monkeypatch):
    share, module, queue = 0.5, ModuleType("knobs"), deque([0.5])
    module.share = 0.5
    read = {
        "cell": lambda: share,
        "global": lambda: KNOB["share"],
        "class": lambda: Knobs.share,
        "module": lambda: module.share,
        "default": lambda value=0.5: value,
        "deque": lambda: queue[0],
    }[held]

    def weight():
        clf = glvq().with_curriculum("soft", weight_mode=lambda d, *_: 0 * d + read())
        return clf.fit(X, Y).history_["mean_weight"][-1]

    assert weight() == pytest.approx(0.5)
    COMPILED.clear()
    assert weight() == pytest.approx(0.5) and not COMPILED
    share = module.share = queue[0] = 0.25
    read.__defaults__ = read.__defaults__ and (0.25,)
    monkeypatch.setitem(KNOB, "share", 0.25)
    monkeypatch.setattr(Knobs, "share", 0.25)
    assert weight() == pytest.approx(0.25)


def test_the_closures_of_a_models_options_are_seen():
    knob = {"factor": 1.0}
    model = glvq(transfer_fn=lambda margin, beta: knob["factor"] * margin)
    before = model.with_curriculum("vanilla").fit(X, Y).history_["loss"][0]
    knob["factor"] = 3.0
    after = model.with_curriculum("vanilla").fit(X, Y).history_["loss"][0]
    assert after == pytest.approx(3 * before)
