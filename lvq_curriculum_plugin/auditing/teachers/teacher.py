"""Scoring by transfer: another classifier judges every row's label."""

from dataclasses import dataclass
from inspect import signature
from numbers import Integral
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array, check_scalar

from ..partition import Partition
from ..scores import OutOfFoldScores
from .blend import Blend
from .classifiers import OutOfFold
from .opinion import Opinion
from .scorer import Scorer

_TIE_BREAK = np.float32(1e-4)


@dataclass(frozen=True)
class Teacher(Scorer):
    """A classifier whose doubt about a row's label is that row's difficulty.

    The difficulty is the best other class's score minus the labelled class's.
    ``difficulty=classifier`` is short for ``difficulty=Teacher(classifier)``.
    A classifier that only ever says 0 or 1, such as a fully grown tree, is also
    fitted on 40 random fifths of the rows, and its votes on the rest are averaged.

    Attributes:
        classifier: A scikit-learn classifier or pipeline. Default: the built-in
            teacher, a mix of kernel regressions and trees.
        cv: The number of stratified folds; each row is scored by a clone that has
            not seen it. With None, one clone sees and scores all rows. Wrap a
            trained classifier in ``sklearn.frozen.FrozenEstimator`` to use it as is.
    """

    classifier: Any = None
    cv: int | None = 5
    gives_class_scores = True

    def __post_init__(self) -> None:
        if self.cv is not None:
            check_scalar(self.cv, "cv", Integral, min_val=2)
        if self.classifier is None and self.cv != 5:
            raise ValueError(
                "cv needs a classifier; the built-in teacher has no folds."
            )

    def __call__(self, model: Any, X: Any, y: Any, *, key: jax.Array) -> NDArray[Any]:
        classes, codes = np.unique(y, return_inverse=True)
        seed = int(jax.random.bits(key))
        return self.opinion(X, codes, classes, seed, X).difficulty

    @property
    def ranks_by_opinion(self) -> bool:  # type: ignore[override]
        return type(self).__call__ is Teacher.__call__

    @property
    def has_own_opinion(self) -> bool:  # type: ignore[override]
        return type(self).opinion is not Teacher.opinion

    def opinion(
        self, features: Any, y: NDArray[Any], classes: NDArray[Any], seed: int, X: Any
    ) -> Opinion:
        """Judge the labels ``classes[y]`` from ``features``; ``X`` breaks ties."""
        present, codes = np.unique(y, return_inverse=True)
        lesson, _ = self.teach(features, codes, classes[present], seed, X)
        difficulty, top, sure = Opinion.from_scores(lesson.scores, codes)
        return Opinion(difficulty + lesson.tie_break, present[top], sure)

    def teach(
        self,
        features: Any,
        y: NDArray[Any],
        classes: NDArray[Any],
        seed: int,
        X: Any,
        groups: NDArray[Any] | None = None,
    ) -> tuple[OutOfFoldScores, Partition]:
        """Score each row without the labels of its group and of its copies."""
        if self.classifier is None:
            features = _numbers(features)
            partition = Partition.of(features, groups)
            return Blend(features, y, partition, seed), partition
        if groups is not None and self.cv is None and not _is_frozen(self.classifier):
            raise ValueError(
                "groups need a teacher with folds: with cv=None it sees every label."
            )
        partition = Partition.of(comparable(features, X), groups)
        arguments = self.classifier, self.cv, features, y, classes, partition, seed
        lesson = OutOfFold(*arguments)
        values = np.unique(Opinion.from_scores(lesson.scores, y).difficulty)
        if len(values) < len(y) / 2 and (rows := as_numbers(X)) is not None:
            # Votes take few values, so the built-in teacher orders the equal ones.
            second = Blend(rows, y, Partition.of(rows, groups), seed).scores
            lesson.tie_break = _TIE_BREAK * Opinion.from_scores(second, y).difficulty
        return lesson, partition


def _is_frozen(classifier: Any) -> bool:
    from sklearn.frozen import FrozenEstimator

    return isinstance(classifier, FrozenEstimator)


def _numbers(features: Any) -> NDArray[Any]:
    return check_array(
        features, dtype=["float32", "float64"], input_name="teacher_features"
    )


def as_numbers(features: Any) -> NDArray[Any] | None:
    """Return a table as finite floats, or None if it is anything else."""
    try:
        return _numbers(features)
    except (TypeError, ValueError):
        return None


def comparable(features: Any, X: Any) -> NDArray[Any]:
    """Return numbers that are equal for copies. A classifier may read text, too."""
    for table in features, X:
        if (rows := as_numbers(table)) is not None:
            return rows
    import pandas as pd

    if issparse(X):
        X = X.tocsr() @ np.random.default_rng(0).normal(size=(X.shape[1], 1))
    cells = pd.DataFrame(np.asarray(X, object).reshape(len(X), -1)).astype(str)
    return pd.factorize(pd.util.hash_pandas_object(cells, index=False))[0][:, None]


def chosen_params(estimator: Any) -> dict[str, Any]:
    """Return the parameters that are not at their defaults, which vary by version."""
    defaults = {n: p.default for n, p in signature(type(estimator)).parameters.items()}
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if repr(value) != repr(defaults.get(name))
    }
