"""How a toolkit's models gain the ``with_curriculum`` method."""

from pkgutil import resolve_name
from typing import Any, TypeVar

Model = TypeVar("Model", bound=type)


def with_curriculum(self: Any, strategy: Any = "auto", **options: Any) -> Any:
    """Return a ``CurriculumClassifier`` that trains a copy of this model.

    See ``lvq_curriculum_plugin.CurriculumClassifier`` for the options.
    """
    # Looked up late: attaching happens while a toolkit loads, and must stay light.
    wrap = resolve_name("lvq_curriculum_plugin:with_curriculum")
    return wrap(self, strategy, **options)


def attach(base: Model) -> Model:
    """Add ``with_curriculum`` to a class and its subclasses, and return the class.

    Some plugin must answer ``lvq_curriculum_adapt`` for its instances. A class
    that has the method already keeps its own.
    """
    if not isinstance(base, type):
        raise TypeError(f"attach takes a class, not an instance of {type(base)}.")
    if not hasattr(base, "with_curriculum"):
        base.with_curriculum = with_curriculum  # type: ignore[attr-defined]
    return base
