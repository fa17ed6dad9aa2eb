import gc
import os
from pathlib import Path

import jax
import matplotlib
import pytest
from jax import monitoring

import lvq_curriculum_plugin as lvq

# The problems are tiny, so compiling them is nearly all of the tests' time.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
jax.config.update("jax_disable_most_optimizations", True)
if jax.__version__.startswith("0.10."):  # XLA aborts on a flag that it does not know.
    os.environ.setdefault(
        "XLA_FLAGS",
        "--xla_cpu_use_fusion_emitters=false --xla_llvm_disable_expensive_passes=true "
        "--xla_cpu_parallel_codegen_split_count=1",
    )
# Workers and child processes inherit this folder, and so share what any one compiles.
# So do later runs, until ``pytest --cache-clear``.
_PROGRAMS = str(Path(__file__).parents[1] / ".pytest_cache" / "d" / jax.__version__)
os.environ["JAX_COMPILATION_CACHE_DIR"] = _PROGRAMS
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
jax.config.update("jax_compilation_cache_dir", _PROGRAMS)
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Two workers fill two cores; more threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
matplotlib.use("agg")

collect_ignore = ["own_rows.py"]  # A script, which joins a cluster when it is imported.

_COMPILED = []
monitoring.register_event_duration_secs_listener(
    lambda event, _, **about: (
        _COMPILED.append(about) if event.endswith("backend_compile_duration") else None
    )
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep a file's tests in one process, where they share compiled programs."""
    for item in items:
        if item.path.stem != "test_models":  # These share none, and so fill the gaps.
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def pytest_collection_finish():
    """Tracing makes many objects, and each collection would walk all the libraries."""
    gc.freeze()
    gc.set_threshold(50_000)


def _forget_programs():
    jax.clear_caches()
    _COMPILED.clear()


@pytest.fixture(autouse=True)
def _few_programs():
    """Thousands of live programs would exhaust the process's memory maps."""
    if len(_COMPILED) > 1000:
        _forget_programs()


@pytest.fixture
def compiled():
    """A list that gains an entry for each program that JAX compiles, from cold."""
    _forget_programs()
    return _COMPILED


@pytest.fixture
def optimised(monkeypatch):
    """For the few tests that compute for longer than they compile."""
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "0")
    monkeypatch.setenv("XLA_FLAGS", "")
    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture
def strict_jax():
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        yield


@pytest.fixture
def plug():
    """Register hook functions as a plugin, for one test."""
    names = []

    def register(name="trial", **hooks):
        marked = {hook: staticmethod(lvq.hookimpl(f)) for hook, f in hooks.items()}
        lvq.register(type("Plugin", (), marked)(), name)
        names.append(name)

    yield register
    for name in names:
        lvq.unregister(name)
