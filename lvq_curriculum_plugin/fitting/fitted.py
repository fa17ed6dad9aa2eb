"""``Fitted``: all that a classifier knows once it is fitted, as one value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..auditing.audit import Audit
from ..predicting.predictor import Predictor
from .resuming import Checkpoint, Identity

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, kw_only=True)
class Fitted(Predictor):
    """A predictor, and the record of how it was trained. It does not hold the table.

    Most fields are ``CurriculumClassifier``'s attributes, without the underscore.

    Attributes:
        labels: The code of each of the user's rows; −1 where its weight was zero.
        notes: ``recipe_``.
        issues: Returns ``label_issues()``, and may work them out on first use.
        identity: Short descriptions of the rows and the options.
        checkpoint: What it takes to go on, if the fit is paused.
    """

    history: Arrays
    labels: NDArray[np.int32]
    difficulty: NDArray[Any]
    sample_weights: NDArray[np.float32]
    entry_step: NDArray[np.int32]
    notes: dict[str, str]
    stop_reason: str
    issues: Callable[[], Arrays]
    identity: Identity
    audit: Audit | None = None
    row_history: Arrays | None = None
    weighting_state: Arrays | None = None
    checkpoint: Checkpoint | None = None

    @property
    def is_used(self) -> NDArray[np.bool_]:
        """Which of the user's rows had any weight."""
        return self.labels >= 0

    def was_trained_on(self, features: NDArray[np.float32]) -> bool:
        """Tell whether these are the rows of the fit, in the same order."""
        if len(features) != len(self.labels):
            return False
        return self.identity.has_rows(features[self.is_used])
