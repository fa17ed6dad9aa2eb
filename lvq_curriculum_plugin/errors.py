"""The package's own warnings and errors."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_OURS = f"{__package__}.", "contextlib"
"""Some of our functions are wrapped by a context manager, whose frames lie between."""

_IS_SILENCED = ContextVar("is_silenced", default=False)

Notice = tuple[str, type[Warning]]
HELD_WARNINGS: ContextVar[list[Notice] | None] = ContextVar("held", default=None)
"""While this is a list, ``warn`` adds to it and issues nothing, in this thread."""


class CurriculumWarning(UserWarning):
    """The fit goes ahead, but probably not in the way that was meant."""


class PluginWarning(UserWarning):
    """A plugin is faulty and was left out."""


class OptionError(ValueError, TypeError):
    """An option has a value, or a type of value, that it does not take."""


class DivergenceError(FloatingPointError, ValueError):
    """The loss or the parameters became NaN or infinite during training."""


@contextmanager
def silenced() -> Iterator[None]:
    """Issue no ``CurriculumWarning`` for a while, in this thread alone.

    ``warnings.catch_warnings`` would not do. If two threads overlap in it, the second
    puts back the first one's "ignore", which then stays for good.
    """
    token = _IS_SILENCED.set(True)
    try:
        yield
    finally:
        _IS_SILENCED.reset(token)


def warn(message: str, category: type[Warning] = CurriculumWarning) -> None:
    """Issue a warning that points at the caller's line, not at ours."""
    if category is CurriculumWarning and _IS_SILENCED.get():
        return
    if (held := HELD_WARNINGS.get()) is not None:
        held.append((message, category))
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OURS):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
