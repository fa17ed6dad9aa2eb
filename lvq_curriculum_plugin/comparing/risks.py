"""The probabilities that a contender stated for its test rows, and what came true."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..classifier.predictions import fitted_state
from ..common.samples import subsample
from ..common.tables import take
from ..estimator import CurriculumClassifier
from .pipelines import last_step


class Risks(NamedTuple):
    """A few thousand test rows of one run.

    Attributes:
        stated: Shape (rows, K), with columns as in ``classes``.
        unweighted: The same without ``class_weight``, if the model has any.
    """

    classes: NDArray[Any]
    stated: NDArray[np.float32]
    unweighted: NDArray[np.float32] | None
    y: NDArray[Any]

    @classmethod
    def of(cls, model: Any, X: Any, y: NDArray[Any]) -> Self | None:
        """Ask a fitted model; None if it gives no probabilities."""
        if not hasattr(model, "predict_proba"):
            return None
        rows = subsample(np.arange(len(y)))
        stated = np.asarray(model.predict_proba(take(X, rows)), np.float32)
        classifier, factors, unweighted = last_step(model), None, None
        if isinstance(classifier, CurriculumClassifier):
            factors = fitted_state(classifier).class_factors
        if factors is not None and np.ptp(factors) and factors.all():
            unweighted = (stated / factors).astype(np.float32)
            unweighted /= unweighted.sum(axis=1, keepdims=True)
        return cls(np.asarray(model.classes_), stated, unweighted, y[rows])

    def of_label(self, label: Any) -> NDArray[Any]:
        """Return each row's stated risk, its unweighted risk, and 1 if it came true.

        The label None stands for each row's likeliest class.
        """
        if label is None:
            chosen = self.stated.argmax(axis=1)[:, None] == np.arange(len(self.classes))
            came_true = self.classes[chosen.argmax(axis=1)] == self.y
        else:
            chosen, came_true = self.classes == label, self.y == label
        plain = self.stated if self.unweighted is None else self.unweighted
        risks = (np.sum(shares * chosen, axis=1) for shares in (self.stated, plain))
        return np.stack([*risks, came_true])


class Bins(NamedTuple):
    """Groups of rows with like risks: their means, and the size of each."""

    stated: NDArray[Any]
    unweighted: NDArray[Any]
    observed: NDArray[Any]
    sizes: NDArray[Any]

    @classmethod
    def of(cls, runs: Sequence[Risks], label: Any, count: int) -> Self:
        """Pool the runs, and cut the rows at the quantiles of the stated risk."""
        rows = np.hstack([run.of_label(label) for run in runs])
        edges = np.quantile(rows[0], np.arange(1, count) / count)
        _, bins, sizes = np.unique(
            np.searchsorted(edges, rows[0]), return_inverse=True, return_counts=True
        )
        stated, unweighted, observed = (np.bincount(bins, v) / sizes for v in rows)
        return cls(stated, unweighted, observed, sizes)
