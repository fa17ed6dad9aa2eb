"""Scoring by transfer: another classifier judges every row's label."""

from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from numbers import Integral
from typing import Any

import jax
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_scalar

from ...common.shards import ShardedRows
from ...inputs.teacher_features import as_numbers, checked_numbers
from ..evidence import Evidence
from ..pipeline import examine
from ..scores import OutOfFoldScores, ScoreSource
from .blend import Blend
from .classifiers import FoldedClassifier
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
        evidence = Evidence.of(self.comparable_rows(X, X), codes)
        source, seed = self.score_source(X, classes, X), int(jax.random.bits(key))
        return examine(evidence, source, seed).difficulty

    @property
    def ranks_by_audit(self) -> bool:  # type: ignore[override]
        return type(self).__call__ is Teacher.__call__

    @property
    def is_held_out(self) -> bool:
        """Whether it scores each row without having learned that row's label."""
        return self.cv is not None or _is_frozen(self.classifier)

    def comparable_rows(self, features: Any, X: Any) -> NDArray[Any]:
        """Return the numbers by which the copies are found."""
        if self.classifier is None:
            return checked_numbers(features, "teacher_features")
        return comparable(features, X)

    def score_source(self, features: Any, classes: NDArray[Any], X: Any) -> ScoreSource:
        """Return this teacher as the pipeline's source of scores."""
        # A user's classifier may answer otherwise when it is asked again, and the
        # processes that share some rows need not all remember the same audits.
        is_cached = self.classifier is None and not isinstance(features, ShardedRows)
        cache_key = as_numbers(features) if is_cached else None
        return ScoreSource(partial(self._score, features, classes, X), cache_key)

    def _score(
        self,
        features: Any,
        classes: NDArray[Any],
        X: Any,
        evidence: Evidence,
        seed: int,
    ) -> OutOfFoldScores:
        if self.classifier is None:
            rows = checked_numbers(features, "teacher_features")
            return Blend(rows, evidence, seed).scores()
        y, partition = evidence.y, evidence.partition
        if partition.grouped and not self.is_held_out:
            raise ValueError(
                "groups need a teacher with folds: with cv=None it sees every label."
            )
        arguments = self.classifier, self.cv, features, classes, evidence, seed
        scores = FoldedClassifier(*arguments).scores()
        takes_few_values = len(np.unique(scores.difficulty(y))) < len(y) / 2
        numbers = as_numbers(X) if takes_few_values else None
        if numbers is not None:
            # Votes often tie, so the built-in teacher orders the equal ones.
            groups = partition.users_groups
            second = Blend(numbers, Evidence.of(numbers, y, groups), seed).scores()
            return replace(scores, tie_break=_TIE_BREAK * second.difficulty(y))
        return scores


def _is_frozen(classifier: Any) -> bool:
    from sklearn.frozen import FrozenEstimator

    return isinstance(classifier, FrozenEstimator)


def comparable(features: Any, X: Any) -> NDArray[Any]:
    """Return numbers that are equal for copies. A classifier may read text, too."""
    for table in features, X:
        rows = as_numbers(table)
        if rows is not None:
            return rows
    if issparse(X):
        X = X.tocsr() @ np.random.default_rng(0).normal(size=(X.shape[1], 1))
    cells = pd.DataFrame(np.asarray(X, object).reshape(len(X), -1)).astype(str)
    hashes = pd.util.hash_pandas_object(cells, index=False)
    return pd.factorize(hashes, sort=True)[0][:, None]


def chosen_params(estimator: Any) -> dict[str, Any]:
    """Return the parameters that are not at their defaults, which vary by version."""
    defaults = {n: p.default for n, p in signature(type(estimator)).parameters.items()}
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if repr(value) != repr(defaults.get(name))
    }
