"""Records that pickles of earlier formats hold, and that nothing makes any more."""

from typing import Any, NamedTuple


class Opinion(NamedTuple):
    """What a teacher thought of each label, in format 1."""

    difficulty: Any
    top: Any
    sure: Any


class FitArguments(NamedTuple):
    """What a ``Comparison`` was given besides ``X`` and ``y``, up to format 3."""

    sample_weight: Any = None
    difficulty: Any = None
    teacher_features: Any = None
    validation_data: Any = None
    initial_prototypes: Any = None
    initial_labels: Any = None
    groups: Any = None
    verified: Any = None
    checked: Any = None
    votes: Any = None

    def per_row(self) -> dict[str, Any]:
        """Return those that were given. ``compare`` took none but those by row."""
        return {name: v for name, v in self._asdict().items() if v is not None}


Given = FitArguments  # Its name in format 1.
