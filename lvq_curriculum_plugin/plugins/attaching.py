"""How a toolkit's models gain the ``with_curriculum`` method."""

from pkgutil import resolve_name
from types import ModuleType
from typing import Any, TypeVar

Model = TypeVar("Model", bound=type)


def with_curriculum(self: Any, strategy: Any = "auto", **options: Any) -> Any:
    """Return a ``CurriculumClassifier`` that trains a copy of this model.

    See ``lvq_curriculum_plugin.CurriculumClassifier`` for the options.
    """
    # Looked up late: attaching happens while a toolkit loads, and must stay light.
    wrap = resolve_name("lvq_curriculum_plugin:with_curriculum")
    return wrap(self, strategy, **options)


def _clone(self: Any) -> Any:
    return resolve_name(f"{__package__}.registry:adapt")(self).copy().model


def _no_curriculum(self: Any, *arguments: Any, **options: Any) -> Any:
    """Raise ``TypeError``: this model has no training steps to pace."""
    raise TypeError(
        f"{type(self).__name__} has no training steps that a curriculum could pace or "
        "weigh. Use GLVQ or one of its kin; or drop the rows that "
        "lvq_curriculum_plugin.audit(X, y) names, and fit this model on the rest."
    )


def _no_labels(self: Any, *arguments: Any, **options: Any) -> Any:
    """Raise ``TypeError``: this model takes no labels."""
    raise TypeError(
        f"{type(self).__name__} takes no labels, and a curriculum ranks rows by how "
        "hard their labels are to learn. Use a supervised model, such as GLVQ or SNG."
    )


_REFUSALS = {
    "KNN": _no_curriculum,
    "NPC": _no_curriculum,
    "UnsupervisedPrototypeModel": _no_labels,
    "FuzzyClusteringBase": _no_labels,
    "BGPC": _no_labels,
    "KMeansPlusPlus": _no_labels,
    "Kmeans": _no_labels,
    "SOM": _no_labels,
}
"""The ``with_curriculum`` of each of prosemble's classes that can have none."""


def attach_to_prosemble(models: ModuleType) -> None:
    """Equip ``prosemble.models``, whose own clone fails in scikit-learn's searches."""
    base = attach(models.SupervisedPrototypeModel)
    if not hasattr(base, "__sklearn_clone__"):
        base.__sklearn_clone__ = _clone
    for name, refusal in _REFUSALS.items():
        cls = getattr(models, name)
        if not hasattr(cls, "with_curriculum"):
            cls.with_curriculum = refusal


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
