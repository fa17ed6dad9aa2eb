"""Work that is left until somebody asks for its result."""

from collections.abc import Callable
from typing import Any


class Later:
    """The result of ``work()``, which is found on first use.

    What the work needs is let go once it is done. No file or pickle holds one of
    these: it gets the result.
    """

    def __init__(self, work: Callable[[], Any]) -> None:
        self._work: Callable[[], Any] = work

    def result(self) -> Any:
        found = self._work()
        self._work = lambda: found
        return found


def now(value: Any) -> Any:
    """Return a value, after any work on it that was left for later."""
    return value.result() if isinstance(value, Later) else value
