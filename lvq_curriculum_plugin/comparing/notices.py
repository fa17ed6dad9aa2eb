"""Gather the warnings of many fits, and give each kind once."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..errors import warn

Notice = tuple[str, type[Warning]]
# Counts differ from split to split. Numbers in brackets or quotes are names.
_COUNTS = re.compile(r"(\[.*?\]|\(.*?\)|'.*?')|\d[\d.,e+-]*")
_BETWEEN_LIBRARIES = DeprecationWarning, PendingDeprecationWarning


@contextmanager
def noting_warnings(notices: list[Notice]) -> Iterator[None]:
    """Hold warnings back. From another process they would be lost."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    notices += [
        (str(warning.message), warning.category)
        for warning in caught
        if not issubclass(warning.category, _BETWEEN_LIBRARIES)
    ]


def warn_once(notices: Iterable[Notice]) -> None:
    """Issue the first of all warnings that differ only in their counts."""
    first: dict[Notice, str] = {}
    for text, category in notices:
        first.setdefault((_COUNTS.sub(r"\1", text), category), text)
    for (_, category), text in first.items():
        warn(text, category)
