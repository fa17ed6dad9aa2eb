"""When to leave a row to a person: class-conditional split conformal prediction.

Each class gets a limit that a new row of that class falls below with a chance of at
most ``max_error`` (Vovk, 2012; Sadinle, Lei and Wasserman, 2019). A row is decided only
if every other class is below its limit. So a wrong decision needs the true class to be
below its own, however many classes there are.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..common.tables import with_reasons
from ..errors import warn
from .decision_rule import log_odds

_ROUNDING = 1e-4
"""A row that equals a held-out one must reach that row's limit in float32 too."""

_NO_LIMIT, _EXACTLY = -1e30, 1e-9


class Referral(NamedTuple):
    """What held-out rows have shown.

    Attributes:
        least_odds: For each class, the log-odds from which it stays a possibility.
        counts: How many rows of each class that rests on.
    """

    max_error: float
    least_odds: NDArray[Any]
    counts: NDArray[Any]

    @classmethod
    def of(cls, logits: NDArray[Any], y: NDArray[Any], max_error: float) -> Self:
        """Take each class's limit from its own rows. ``y`` has their codes."""
        of_true_class = log_odds(logits)[np.arange(len(y)), y]
        counts = np.bincount(y, minlength=logits.shape[1])
        ranks = np.floor(max_error * (counts + 1) + _EXACTLY).astype(int)
        least_odds = np.full(len(counts), _NO_LIMIT)
        for k in np.flatnonzero(ranks):
            least_odds[k] = np.sort(of_true_class[y == k])[ranks[k] - 1] - _ROUNDING
        return cls(max_error, least_odds, counts)

    @property
    def lacking(self) -> NDArray[Any]:
        """How many more held-out rows each class needs before it can be ruled out."""
        needed = int(np.ceil(1 / self.max_error - _EXACTLY)) - 1
        return np.maximum(needed - self.counts, 0)

    def warn_of_rare_classes(self, classes: NDArray[Any]) -> None:
        """Name the classes that can never be ruled out."""
        pairs = zip(classes.tolist(), self.lacking.tolist(), strict=True)
        if rare := {label: f"lacks {count}" for label, count in pairs if count}:
            warn(
                f"For max_error={self.max_error:g}, these classes have too few "
                f"held-out rows: {with_reasons(rare)}. The guarantee still holds, but "
                "such a class can never be ruled out, so every row that is predicted "
                "as another is referred. Give more rows, or a larger max_error."
            )
