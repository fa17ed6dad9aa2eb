"""Gather the warnings of many fits, and give each kind once.

The warning filters are shared by all threads, so nothing here changes them. Our own
warnings are held before they meet the filters. Those of other libraries are held once
they have passed, by the hook ``warnings.showwarning``.
"""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from ..errors import HELD_WARNINGS, Notice, warn

# Counts differ from split to split. Numbers in brackets or quotes are names.
_COUNTS = re.compile(r"(\[.*?\]|\(.*?\)|'.*?')|\d[\d.,e+-]*")
_BETWEEN_LIBRARIES = DeprecationWarning, PendingDeprecationWarning


class _Hook:
    """Stands in for ``warnings.showwarning`` while any thread holds its warnings."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._n_users = 0
        self._show = warnings.showwarning

    def __enter__(self) -> None:
        with self._lock:
            self._n_users += 1
            if warnings.showwarning is not self:
                self._show = warnings.showwarning
                warnings.showwarning = self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_users -= 1
            if not self._n_users and warnings.showwarning is self:
                warnings.showwarning = self._show

    def __call__(self, message: Any, category: Any, *place: Any, **named: Any) -> None:
        held = HELD_WARNINGS.get()
        if held is None:
            self._show(message, category, *place, **named)
        elif not issubclass(category, _BETWEEN_LIBRARIES):
            held.append((str(message), category))


_HOOK = _Hook()


@contextmanager
def holding_warnings() -> Iterator[list[Notice]]:
    """Collect this thread's warnings. From another process they would be lost."""
    held: list[Notice] = []
    token = HELD_WARNINGS.set(held)
    try:
        with _HOOK:
            yield held
    finally:
        HELD_WARNINGS.reset(token)


def warn_once(notices: Iterable[Notice]) -> None:
    """Issue the first of all warnings that differ only in their counts."""
    first: dict[Notice, str] = {}
    for text, category in notices:
        first.setdefault((_COUNTS.sub(r"\1", text), category), text)
    for (_, category), text in first.items():
        warn(text, category)
