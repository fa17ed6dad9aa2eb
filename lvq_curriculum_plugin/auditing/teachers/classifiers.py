"""A user's scikit-learn classifier as the teacher, scored out of fold."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from ...common.tables import take
from ..evidence import Evidence
from ..partition import Masks, ranks_within, with_every_class
from ..scores import Correct, OutOfFoldScores

_BAGS = 40
_BAGS_IN_A_CLASS = 5  # A bag holds one in so many of a class's groups.
_LEAST_IN_A_BAG = 5
_SURE_ENOUGH = 0.6
"""In the second round, a row is learned from if some class has this chance."""


class FoldedClassifier:
    """Each row is scored by clones that saw neither it, nor its group or copies."""

    def __init__(
        self,
        classifier: Any,
        cv: int | None,
        features: Any,
        classes: NDArray[Any],
        evidence: Evidence,
        seed: int,
    ) -> None:
        self._classifier, self._cv, self._features = classifier, cv, features
        self._y, self._classes = evidence.y, classes
        self._partition, self._seed = evidence.partition, seed
        self._first = self._scores(self._y, np.ones(len(self._y), bool))

    def scores(self) -> OutOfFoldScores:
        """Score every row of the table."""
        return replace(self._first, refit=self._refit, relearn=self._relearn)

    def _refit(self, correct: Correct, noise: NDArray[Any]) -> OutOfFoldScores | None:
        return self._relearn(correct(self._first, slice(None)))

    def _relearn(self, truth: NDArray[Any]) -> OutOfFoldScores | None:
        """Not every classifier takes weights, so rows in doubt are left out."""
        if self._cv is None:
            return None
        labels, usable = truth.argmax(axis=1), truth.max(axis=1) >= _SURE_ENOUGH
        if np.bincount(labels, usable, len(self._classes)).min() < 2 * self._cv:
            return None
        return self._scores(labels, usable)

    def _scores(
        self, labels: NDArray[Any], usable: NDArray[np.bool_]
    ) -> OutOfFoldScores:
        classes, features = self._classes, self._features
        scores = np.zeros((len(labels), len(classes)))
        votes = np.zeros((len(labels), 1))

        def ask(taught: NDArray[np.bool_], asked: NDArray[np.bool_]) -> Any:
            train = with_every_class(taught, labels, usable)
            train, test = train[usable[train]], np.flatnonzero(asked)
            teacher = _seeded_clone(self._classifier, self._seed)
            teacher.fit(take(features, train), classes[labels[train]])
            scores[test] += _class_scores(teacher, take(features, test), classes)
            votes[test] += 1
            return teacher

        if self._cv is None:
            clones = [ask(usable, usable)]
        else:
            # The folds follow the given labels, also in a round on corrected ones.
            folds = self._partition.fold_masks(self._y, self._cv, self._seed)
            clones = [ask(*fold) for fold in folds]
            if np.isin(scores, (0, 1)).all():
                # With a single vote each, two wrong neighbours vouch for one another.
                for bag in self._bags():
                    ask(*bag)
        if not np.isfinite(scores).all():
            raise ValueError(
                f"The teacher {self._classifier!r} gave non-finite scores."
            )
        scores /= votes
        are_shares = scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=0.01)
        return OutOfFoldScores(scores, are_shares, predict=partial(self._new, clones))

    def _new(self, clones: list[Any], rows: Any) -> NDArray[Any]:
        scores = np.zeros((len(rows), len(self._classes)))
        for i, teacher in enumerate(clones[: len(rows)]):
            own = np.arange(i, len(rows), len(clones))
            scores[own] = _class_scores(teacher, take(rows, own), self._classes)
        return scores

    def _bags(self) -> Iterator[Masks]:
        """Yield a fifth of each class's groups, with the rows that it may score."""
        group, label = self._partition.group, self._partition.group_labels(self._y)
        wanted = np.maximum(np.bincount(label) // _BAGS_IN_A_CLASS, _LEAST_IN_A_BAG)
        for bag in range(_BAGS):
            shuffled = np.random.default_rng([self._seed, bag]).permutation(len(label))
            inside = (ranks_within(label, np.argsort(shuffled)) < wanted[label])[group]
            outside = self._partition.apart_from(inside)
            if outside.any():
                yield inside, outside


def _seeded_clone(classifier: Any, seed: int) -> Any:
    teacher, changes = clone(classifier), dict[str, Any]()
    for name, value in teacher.get_params().items():
        if name.endswith("random_state") and value is None:
            changes[name] = seed
        elif name.endswith("decision_function_shape"):
            changes[name] = "ovr"  # One column a class, not one a pair.
    return teacher.set_params(**changes) if changes else teacher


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
