"""The protocol of every measure of difficulty: what it needs, and what it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Scorer(ABC):
    """Any scorer can be called for a ranking; a fit asks first what it needs."""

    needs = "rows"
    """The ``"rows"``; a ``"model"`` with its first parameters; each ``"step"``; or the
    ``"rows and model"`` as training goes."""

    source = "fixed"
    """What the transform ranks by: these scores, the ``"latest"`` of several calls, or
    a measure of the current step."""

    gives_class_scores = False
    """Whether it scores each class for each row, and so can audit the labels."""

    ranks_by_audit = False
    """Whether a call would only work out the audit's difficulty again."""

    @abstractmethod
    def __call__(self, model: Any, X: Any, y: Any, *, key: Any) -> Any:
        """Return each row's difficulty."""


@dataclass(frozen=True)
class FunctionScorer(Scorer):
    """A plain ``(model, X, y, *, key)`` function."""

    function: Callable[..., Any]

    def __call__(self, model: Any, X: Any, y: Any, *, key: Any) -> Any:
        return self.function(model, X, y, key=key)


def check_scores(scores: Any, n_rows: int, name: str) -> NDArray[Any]:
    """Refuse what a scorer returned, unless it is one finite number a row."""
    if np.shape(scores) != (n_rows,):
        raise ValueError(
            f"The difficulty {name!r} returned shape {np.shape(scores)} for "
            f"{n_rows} rows."
        )
    scores = np.asarray(scores)
    scores = scores if scores.dtype == np.float32 else scores.astype(float)
    if not np.all(np.abs(scores) <= np.finfo(np.float32).max):
        raise ValueError(f"The difficulty {name!r} returned NaN or infinite scores.")
    return scores
