"""Scoring by transfer: another classifier judges every row's label."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from inspect import signature
from numbers import Integral
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import check_array, check_scalar

from ..common.tables import take
from .judgement import Judgement
from .ridge import ridge_scores
from .scorer import Scorer

Split = tuple[NDArray[Any], NDArray[Any]]

_TIE_BREAK = 1e-4
_BAGS, _LEAST_IN_A_BAG = 40, 5


@dataclass(frozen=True)
class Teacher(Scorer):
    """A classifier whose doubt about a row's label is that row's difficulty.

    The difficulty is the best other class's score minus the labelled class's.
    ``difficulty=classifier`` is short for ``difficulty=Teacher(classifier)``.
    A classifier that only ever says 0 or 1, such as a fully grown tree, is also
    fitted on 40 random fifths of the rows, and its votes on the rest are averaged.

    Attributes:
        classifier: A scikit-learn classifier or pipeline. Default: the built-in
            kernel ridge teacher, which scores by leave-one-out.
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

    def ranking(self, model: Any, X: Any, y: Any, key: Any, judgement: Any) -> Any:
        if type(self).__call__ is Teacher.__call__:
            return judgement.difficulty  # What a call would work out again.
        return self(model, X, y, key=key)

    def opinion(
        self, features: Any, y: NDArray[Any], classes: NDArray[Any], seed: int, X: Any
    ) -> Judgement:
        """Judge the labels ``classes[y]`` from ``features``; ``X`` breaks ties."""
        present, codes = np.unique(y, return_inverse=True)
        if self.classifier is None:
            features = check_array(
                features, dtype=["float32", "float64"], input_name="teacher_features"
            )
            scores = ridge_scores(features, codes, seed)
        else:
            scores = self._classifier_scores(features, codes, classes[present], seed)
        opinion = Judgement.from_scores(scores, codes)
        difficulty = opinion.difficulty
        if self.classifier is not None and len(np.unique(difficulty)) < len(y) / 2:
            # Votes take few values, so the built-in teacher orders the equal ones.
            second = Judgement.from_scores(ridge_scores(X, codes, seed), codes)
            difficulty = difficulty + np.float32(_TIE_BREAK) * second.difficulty
        return Judgement(difficulty, present[opinion.top], opinion.sure)

    def _classifier_scores(
        self, features: Any, y: NDArray[Any], classes: NDArray[Any], seed: int
    ) -> NDArray[Any]:
        scores, votes = np.zeros((len(y), len(classes))), np.zeros((len(y), 1))

        def ask(splits: Iterable[Split]) -> None:
            for train, test in splits:
                teacher = _seeded_clone(self.classifier, seed)
                teacher.fit(take(features, train), classes[y[train]])
                scores[test] += _class_scores(teacher, take(features, test), classes)
                votes[test] += 1

        ask(_folds(y, self.cv, seed))
        if self.cv is not None and np.isin(scores, (0, 1)).all():
            # With a single vote each, two wrong neighbours vouch for one another.
            ask(_bags(y, seed))
        if not np.isfinite(scores).all():
            raise ValueError(f"The teacher {self.classifier!r} gave non-finite scores.")
        return scores / votes


def chosen_params(estimator: Any) -> dict[str, Any]:
    """Return the parameters that are not at their defaults, which vary by version."""
    defaults = {n: p.default for n, p in signature(type(estimator)).parameters.items()}
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if repr(value) != repr(defaults.get(name))
    }


def _seeded_clone(classifier: Any, seed: int) -> Any:
    teacher, changes = clone(classifier), dict[str, Any]()
    for name, value in teacher.get_params().items():
        if name.endswith("random_state") and value is None:
            changes[name] = seed
        elif name.endswith("decision_function_shape"):
            changes[name] = "ovr"  # One column a class, not one a pair.
    return teacher.set_params(**changes) if changes else teacher


def _bags(y: NDArray[Any], seed: int) -> Iterator[Split]:
    """Yield small random samples of every class, each with the rows it leaves."""
    sizes = np.bincount(y)
    wanted = np.minimum(sizes, np.maximum(sizes // 5, _LEAST_IN_A_BAG))
    for bag in range(_BAGS if (wanted < sizes).any() else 0):
        shuffled = np.random.default_rng([seed, bag]).permutation(len(y))
        rows = shuffled[np.argsort(y[shuffled], kind="stable")]
        inside = np.arange(len(y)) < np.repeat(np.cumsum(sizes) - sizes + wanted, sizes)
        yield rows[inside], rows[~inside]


def _folds(y: NDArray[Any], cv: int | None, seed: int) -> list[Split]:
    """Deal each class round the folds. A class's only row is always trained on."""
    everything = np.arange(len(y))
    if cv is None:
        return [(everything, everything)]
    shuffled = np.random.default_rng(seed).permutation(len(y))
    fold = np.empty(len(y), int)
    fold[shuffled[np.argsort(y[shuffled], kind="stable")]] = everything % cv
    lone = np.bincount(y)[y] == 1
    return [
        (everything[(fold != k) | lone], everything[fold == k]) for k in np.unique(fold)
    ]


def _class_scores(teacher: Any, features: Any, classes: NDArray[Any]) -> NDArray[Any]:
    if hasattr(teacher, "predict_proba"):
        scores = np.asarray(teacher.predict_proba(features))
    elif hasattr(teacher, "decision_function"):
        scores = np.asarray(teacher.decision_function(features))
        scores = np.stack([-scores, scores], axis=1) if scores.ndim == 1 else scores
    else:
        return np.asarray(teacher.predict(features))[:, None] == classes
    known = np.asarray(teacher.classes_).tolist()
    if scores.shape[1] != len(known):
        raise ValueError(
            f"The teacher gave {scores.shape[1]} scores a row for {len(known)} classes."
        )
    if missing := [label for label in classes.tolist() if label not in known]:
        raise ValueError(f"The teacher does not know the classes {missing}.")
    return scores[:, [known.index(label) for label in classes.tolist()]]
