"""JAX in child processes: its threads do not survive a fork, and a GPU is shared."""

import multiprocessing
import os
import sys

_forks: list[bool] = []


def _has_jax_started() -> bool:
    """Tell whether JAX has started its threads, without importing or starting it.

    JAX has no public query for that. But it refuses a new number of CPU devices once it
    has started, so this tries one. A new child has no other thread that could see it.
    """
    jax = sys.modules.get("jax")
    if jax is None:
        return False
    config = jax.config
    n_devices = config.jax_num_cpu_devices
    try:
        config.update("jax_num_cpu_devices", n_devices + 1)
    except RuntimeError:
        return True
    config.update("jax_num_cpu_devices", n_devices)
    return False


def _note_fork() -> None:
    _forks.append(_has_jax_started())


def watch_forks() -> None:
    """Note, in every child from now on, whether its parent had started JAX."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_note_fork)


def share_gpu_among_workers() -> None:
    """Keep JAX in a worker process from claiming most of a GPU's memory.

    A worker that ``spawn`` starts imports the user's script before it knows its parent.
    Until then only its command line shows what it is.
    """
    is_spawned = "--multiprocessing-fork" in sys.orig_argv
    if is_spawned or multiprocessing.parent_process() is not None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def refuse_in_fork() -> None:
    """Raise in a process that was forked from one that had started JAX."""
    if any(_forks):
        raise RuntimeError(
            "This process was forked after JAX had started, and JAX would hang in it. "
            "Start workers with multiprocessing.get_context('spawn'), or use joblib's "
            "default backend, as scikit-learn's n_jobs does."
        )
