"""The package's own warnings and errors."""

import sys
import warnings

_OURS = f"{__package__}.", "contextlib"
"""Some of our functions are wrapped by a context manager, whose frames lie between."""


class CurriculumWarning(UserWarning):
    """The fit goes ahead, but probably not in the way that was meant."""


class PluginWarning(UserWarning):
    """A plugin is faulty and was left out."""


class DivergenceError(FloatingPointError, ValueError):
    """The loss or the parameters became NaN or infinite during training."""


def warn(message: str, category: type[Warning] = CurriculumWarning) -> None:
    """Issue a warning that points at the caller's line, not at ours."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OURS):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
