"""The protocol of every measure of difficulty: what it needs, and what it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


class Scorer(ABC):
    """Any scorer can be called for a ranking; a fit asks first what it needs."""

    needs = "rows"
    """The ``"rows"``; a ``"model"`` with its first parameters; or each ``"step"``."""

    source = "fixed"
    """What the transform ranks by: these scores, or a measure of the current step."""

    gives_class_scores = False
    """Whether it scores each class for each row, and so can audit the labels."""

    ranks_by_audit = False
    """Whether a call would only work out the audit's difficulty again."""

    @abstractmethod
    def __call__(self, model: Any, X: Any, y: Any, *, key: Any) -> Any:
        """Return each row's difficulty."""

    def rehearse(self, plan: Any, progress: bool | None) -> Any:
        """Return the same from a plan, if the scorer needs a model."""
        raise NotImplementedError


@dataclass(frozen=True)
class FunctionScorer(Scorer):
    """A plain ``(model, X, y, *, key)`` function."""

    function: Callable[..., Any]

    def __call__(self, model: Any, X: Any, y: Any, *, key: Any) -> Any:
        return self.function(model, X, y, key=key)
