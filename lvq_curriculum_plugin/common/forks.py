"""JAX's threads do not survive a fork, and the child would wait for them for ever."""

import os
import sys

_forks: list[bool] = []


def _note_fork() -> None:
    bridge = sys.modules.get("jax._src.xla_bridge")
    _forks.append(bridge is not None and bridge.backends_are_initialized())


def watch_forks() -> None:
    """Note, in every child from now on, whether its parent had started JAX."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_note_fork)


def refuse_in_fork() -> None:
    """Raise in a process that was forked from one that had started JAX."""
    if any(_forks):
        raise RuntimeError(
            "This process was forked after JAX had started, and JAX would hang in it. "
            "Start workers with multiprocessing.get_context('spawn'), or use joblib's "
            "default backend, as scikit-learn's n_jobs does."
        )
