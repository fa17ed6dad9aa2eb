"""Keep NumPy and scikit-learn to one thread, where more would be slower or vary.

Some libraries have a limit for each thread, as OpenMP has. Others have one for the
whole process, as OpenBLAS has, and which is which depends on the build. So every limit
is set twice: by each thread for itself, and once for all threads that need it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock, Thread
from typing import Literal

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)


class _SharedLimit:
    """Holds the process-wide limits at one, from the first entry to the last exit."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._holders = 0
        self._restore: Callable[[], None] = lambda: None

    @contextmanager
    def held(self) -> Iterator[None]:
        try:
            with self._lock:
                self._holders += 1
                if self._holders == 1:
                    _in_new_thread(self._limit)
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    _in_new_thread(self._restore)

    def _limit(self) -> None:
        self._restore = _pools().limit(limits=1).restore_original_limits


def _in_new_thread(change: Callable[[], None]) -> None:
    """Change only the process-wide limits: a thread's own end with it.

    So does its control of OpenBLAS, which threadpoolctl 3.8 gives to the first thread
    that sets a limit. While that thread lived, no other could restore it.
    """
    thread = Thread(target=change)
    thread.start()
    thread.join()


_SHARED = _SharedLimit()


@contextmanager
def one_thread(kind: Literal["blas"] | None = None) -> Iterator[None]:
    """Limit BLAS, and by default OpenMP too. Any number of threads may be inside."""
    # Within the shared limit, a thread finds a process-wide one at 1 and leaves it so.
    with _SHARED.held(), _pools().limit(limits=1, user_api=kind):
        yield
