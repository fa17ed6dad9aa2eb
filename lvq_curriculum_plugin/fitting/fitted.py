"""``Fitted``: all that a classifier knows once it is fitted, as one value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..auditing.audit import Audit
from ..predicting.predictor import Predictor
from .resuming import Checkpoint, Identity

Arrays = dict[str, NDArray[Any]]


class Provenance(NamedTuple):
    """What a reviewer is told of a fit, beyond its rows and its options.

    Attributes:
        version: That of this package.
        n_synthetic: How many practice rows it trained on.
        doubts_labels: Whether any row counted only in part for its label.
    """

    version: str
    seed: int
    n_synthetic: int
    doubts_labels: bool


@dataclass(frozen=True, kw_only=True)
class Fitted(Predictor):
    """A predictor, and the record of how it was trained. It does not hold the table.

    Most fields are ``CurriculumClassifier``'s attributes, without the underscore.

    Attributes:
        labels: The code of each of the user's rows; −1 where its weight was zero.
        notes: ``recipe_``.
        issues: Returns ``label_issues()``, and may work them out on first use.
        identity: Short descriptions of the rows and the options.
        provenance: Files before format 5 have none.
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
    provenance: Provenance | None = None
    audit: Audit | None = None
    row_history: Arrays | None = None
    weighting_state: Arrays | None = None
    checkpoint: Checkpoint | None = None

    @property
    def is_used(self) -> NDArray[np.bool_]:
        """Which of the user's rows had any weight."""
        return self.labels >= 0

    def class_counts(self) -> NDArray[Any]:
        """Return how many of the used rows were given each class."""
        return np.bincount(self.labels[self.is_used], minlength=len(self.classes))

    def class_sizes(self) -> NDArray[Any]:
        """Return each class's number of subjects; in older files, that of its rows."""
        sizes = self.summary().class_sizes
        return self.class_counts() if sizes is None else sizes

    def prototype_sizes(self) -> NDArray[Any]:
        """Return how many subjects each prototype stands for, or else an estimate."""
        summary, found = self.summary(), self.model.prototypes()
        if summary.prototype_sizes is not None:
            return summary.prototype_sizes
        assert found is not None
        (points, codes), of_class = found, self.class_sizes()
        if codes is None:
            return np.full(len(points), of_class.min())
        if summary.wins is None:
            return of_class[codes] // np.bincount(codes)[codes]
        return np.minimum(of_class[codes], summary.wins)

    def overlap(self, features: NDArray[np.float32]) -> float:
        """Estimate the share of training rows. Older files know only the same table."""
        if self.was_trained_on(features):
            return 1.0
        sketch = self.summary().sketch
        return 0.0 if sketch is None else sketch.overlap(features)

    def was_trained_on(self, features: NDArray[np.float32]) -> bool:
        """Tell whether these are the rows of the fit, in the same order."""
        if len(features) != len(self.labels):
            return False
        return self.identity.has_rows(features[self.is_used])
