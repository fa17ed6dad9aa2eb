"""From what the user gave as ``difficulty`` or ``teacher`` to a ``Scorer``."""

import inspect as signatures
from typing import Any

from sklearn.base import is_classifier

from ...plugins.registry import label, lookup
from .scorer import FunctionScorer, Scorer
from .teacher import Teacher


def as_scorer(difficulty: Any) -> Scorer:
    """Return the scorer that a name, a classifier or a callable stands for."""
    scorer = lookup("difficulty", difficulty)
    if hasattr(scorer, "__sklearn_tags__") and not isinstance(scorer, type):
        if not is_classifier(scorer):
            raise TypeError(f"A teacher must be a classifier, and {scorer!r} is not.")
        return Teacher(scorer)
    if isinstance(scorer, Teacher) and hasattr(scorer, "opinion"):
        raise TypeError(
            f"{type(scorer).__name__}.opinion would be ignored. Give your judgement as "
            "a classifier, or leave rows out with sample_weight=0."
        )
    if not callable(scorer):
        raise TypeError(
            "difficulty must be a name, a scikit-learn classifier or a callable, got "
            f"{type(scorer).__name__}. Give an array of scores to fit(difficulty=...)."
        )
    try:
        signatures.signature(scorer).bind("model", "X", "y", key="key")
    except TypeError as error:
        raise TypeError(
            f"The difficulty {label(difficulty)!r} must take (model, X, y, *, key): "
            f"{error}."
        ) from None
    return scorer if isinstance(scorer, Scorer) else FunctionScorer(scorer)


def check_takes_shards(scorer: Scorer, name: str) -> None:
    """Refuse a measure of difficulty, or a teacher, that must see the whole table."""
    if scorer.needs in ("rows", "rows and model") and scorer != Teacher():
        raise ValueError(
            f"{name} cannot work on sharded rows, as it needs the whole table. Use the "
            "built-in teacher, or give fit(difficulty=scores) or "
            "audit(teacher=probabilities) what you have computed yourself."
        )
