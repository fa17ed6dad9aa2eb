"""Names, and the hooks of plugins that are registered in this process."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import EntryPoint

import jax.numpy as jnp
import numpy as np
import pytest
from helpers import clouds, glvq

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.plugins.registry import Registry, registry

X, Y = clouds()


def test_the_built_ins_arrive_through_entry_points():
    origins = {plugin.name: plugin.origin for plugin in registry().plugins}
    for name in "schedules", "weight_modes", "scorers", "strategies", "prosemble":
        assert origins[name].startswith("lvq-curriculum-plugin ")


@pytest.mark.parametrize(
    ("keyword", "typed", "meant", "other"),
    [
        ("strategy", "atuo", "auto", "vanilla"),
        ("schedule", "cosin", "cosine", "staircase"),
        ("weight_mode", "sotf", "soft", "superloss"),
        ("difficulty", "teachr", "teacher", "aum"),
        ("order", "hardfirst", "hard_first", "random"),
    ],
)
def test_an_unknown_name(keyword, typed, meant, other):
    message = f"Unknown .* '{typed}'. Did you mean '{meant}'\\? Valid names: .*{other}"
    with pytest.raises(ValueError, match=message):
        glvq().with_curriculum(**{keyword: typed}).fit(X, Y)


def test_a_plugins_parts_train(plug):
    plug(
        lvq_curriculum_schedules=lambda: {"cube": lambda u, a, b: a + (b - a) * u**3},
        lvq_curriculum_weight_modes=lambda: {
            "tenth": lambda loss, limit, scale: jnp.where(loss <= limit, 1, 0.1)
        },
        lvq_curriculum_scorers=lambda: {"first": lambda model, X, y, *, key: X[:, 0]},
        lvq_curriculum_strategies=lambda: {
            "mine": {"schedule": "cube", "weight_mode": "tenth", "difficulty": "first"}
        },
    )
    clf = glvq().with_curriculum("mine", end=0.5, balance=False).fit(X, Y)
    shares = 0.3 + 0.2 * np.linspace(0, 1, 20) ** 3
    np.testing.assert_allclose(clf.history_["fraction"], shares, rtol=1e-6)
    expected = np.where(X[:, 0] <= np.sort(X[:, 0])[45], 1, 0.1)
    np.testing.assert_allclose(clf.sample_weights_, expected)


def test_observers_see_each_fit(plug):
    seen = []
    plug(
        lvq_curriculum_fit_start=lambda y: seen.append(y[:3].tolist()),
        lvq_curriculum_fit_end=lambda classifier: seen.append(classifier.stop_reason_),
    )
    glvq().with_curriculum("soft").fit(X, Y + 7)
    assert seen == [[7, 8, 9], "max_iter"]


def test_a_refused_plugin_leaves_nothing_behind(plug):
    before = list(registry().plugins)
    with pytest.raises(ValueError, match=r"'trial' was refused: .* returned list"):
        plug(
            lvq_curriculum_schedules=lambda: {"fine": max},
            lvq_curriculum_scorers=lambda: [max],
        )
    assert registry().plugins == before
    with pytest.raises(ValueError, match="No plugin was registered as 'trial'"):
        lvq.unregister("trial")


def test_a_weight_mode_that_fails_only_on_real_losses(plug):
    plug(lvq_curriculum_weight_modes=lambda: {"root": lambda loss, *_: loss**0.5})
    with pytest.raises(ValueError, match=r"'root' returned NaN.* at step 0"):
        glvq().with_curriculum("soft", weight_mode="root").fit(X, Y)


def test_threads_wait_until_all_plugins_have_loaded(monkeypatch):
    installed = len(registry().plugins)
    load = EntryPoint.load

    def slow_load(point):
        time.sleep(0.05)
        return load(point)

    def count(_):
        return sum(bool(plugin.hooks) for plugin in registry().plugins)

    monkeypatch.setattr(EntryPoint, "load", slow_load)
    monkeypatch.setattr(f"{registry.__module__}._registry", cache(Registry))
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(count, range(4))) == {installed}
