"""Settings and fixtures for all tests.

The settings are environment variables, so child processes inherit them. They must be
set before JAX and NumPy load, and the process that only hands out tests loads neither.
"""

import gc
import os
from importlib.metadata import version
from pathlib import Path

import pytest

import lvq_curriculum_plugin as lvq

_JAXLIB = version("jaxlib")
_PROGRAMS = Path(__file__).parents[1] / ".pytest_cache" / "d" / _JAXLIB
_MOST_LIVE_PROGRAMS = 1000

# The problems are tiny, so compiling them takes far longer than running them.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
if _JAXLIB.startswith("0.10."):  # XLA aborts on a flag that it does not know.
    os.environ.setdefault(
        "XLA_FLAGS",
        "--xla_cpu_use_fusion_emitters=false --xla_llvm_disable_expensive_passes=true "
        "--xla_cpu_parallel_codegen_split_count=1",
    )
# All processes share what any one compiles, and so do later runs, until ``pytest
# --cache-clear``. JAX finds a program by a hash of its whole text and its options, so
# changed code never meets an old program.
os.environ["JAX_COMPILATION_CACHE_DIR"] = str(_PROGRAMS)
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Two workers fill two cores; more threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "agg"
# Importing and tracing make many objects, and little garbage.
gc.set_threshold(50_000)

collect_ignore = ["own_rows.py"]  # A script, which joins a cluster when it is imported.
collect_ignore_glob = ["*conftest.py"]  # As doctests, two of one name would clash.


def pytest_sessionstart(session):
    """A run that was killed can leave an empty file, of which JAX would always warn."""
    if not hasattr(session.config, "workerinput"):
        for file in _PROGRAMS.glob("*"):
            if file.stat().st_size == 0:
                file.unlink()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep a file's tests in one process, where they share compiled programs.

    The groups go out largest first, so the single tests fill the gap at the end.
    """
    for item in items:
        if item.path.stem != "test_models":  # These share none.
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def pytest_collection_finish():
    """Spare each garbage collection a walk through all the libraries."""
    gc.freeze()


class _Programs:
    """What JAX has compiled, or read from disk, since it last forgot its programs."""

    def __init__(self):
        import jax.monitoring

        self.live = []
        jax.monitoring.register_event_duration_secs_listener(self._note)

    def _note(self, event, seconds, **about):
        if event.endswith("backend_compile_duration"):
            self.live.append(about)

    def forget(self):
        import jax

        jax.clear_caches()
        self.live.clear()


@pytest.fixture(scope="session", autouse=True)
def _programs():
    return _Programs()


@pytest.fixture(autouse=True)
def _few_programs(_programs):
    """Thousands of live programs would exhaust the process's memory maps."""
    if len(_programs.live) > _MOST_LIVE_PROGRAMS:
        _programs.forget()


@pytest.fixture
def compiled(_programs):
    """A list that gains an entry for each program that JAX compiles, from cold.

    Later tests must trace their programs anew, so use it sparingly.
    """
    _programs.forget()
    return _programs.live


@pytest.fixture
def optimised(monkeypatch):
    """For the few tests that compute for longer than they compile."""
    import jax

    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "0")
    monkeypatch.setenv("XLA_FLAGS", "")
    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture
def strict_jax():
    import jax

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
