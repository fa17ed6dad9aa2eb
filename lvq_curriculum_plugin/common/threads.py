"""Keep NumPy and scikit-learn to one thread, where more would be slower or vary."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)
# The limit is process-wide: two fits must not restore each other's.
_LIMITING = RLock()


@contextmanager
def one_thread(kind: str | None = None) -> Iterator[None]:
    """Limit the pools of a kind, ``"blas"`` or ``"openmp"``; by default both."""
    with _LIMITING, _pools().limit(limits=1, user_api=kind):
        yield
