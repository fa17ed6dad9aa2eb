"""Records that pickles of earlier formats hold, and that nothing makes any more."""

from typing import Any, NamedTuple


class Opinion(NamedTuple):
    """What a teacher thought of each label, in format 1."""

    difficulty: Any
    top: Any
    sure: Any
