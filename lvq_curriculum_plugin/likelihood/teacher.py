"""The teacher of the distillation: a mix of quick classifiers.

Two logistic regressions find sums, one weakly and one strongly penalised. A kernel
regression finds smooth shapes. Boosted trees find thresholds and interactions, and a
forest finds small pockets. They are mixed by their out-of-fold likelihood.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.utils import gen_batches

from ..auditing.partition import Partition
from ..auditing.teachers.kernels import Space
from ..auditing.teachers.ridge import whitening
from ..common.devices import array_namespace
from ..common.threads import one_thread
from .temperature import best_inverse_temperature, reweighted, tempered

_FOLDS = 3
_TREES = {
    "learning_rate": 0.15,
    "max_leaf_nodes": 8,
    "max_features": 0.3,
    "min_samples_leaf": 10,
    "l2_regularization": 1.0,
}
_MOST_TREES = 600
_MOST_TREE_CLASSES = 10
_MOST_TREE_FEATURES = 150
"""Boosting grows a tree a class in each round, so it is left out beyond these."""

_LEAST_CHANCE = 0.1
"""A classifier is not shown a row under a class that is less likely than this."""

_BINS = 64
_PATIENCE = 8
_FOREST_TREES = 30
_MOST_SPLIT_FEATURES = 32
_LOGISTIC_C = 0.1, 3.0
_LOGISTIC_STEPS = 1000
"""It needs a few dozen, and so never runs out and warns."""

_WIDTHS = 1.0, 4.0
_RIDGES = 0.02, 0.3, 4.0
_INVERSE_TEMPERATURES = 0, 50
_ROWS_AT_ONCE = 2048
_MIXING_STEPS = 100
_TINY = 1e-7

Splits = list[tuple[NDArray[np.intp], NDArray[np.intp]]]


class TeacherData(NamedTuple):
    """What the teacher learns from, and what it is asked.

    Attributes:
        X: The real rows in a random order, on the scale of their ranks.
        values: Their quantities once more, standardised.
        y: Their labels, as codes that all occur, and ``weight`` their weights.
        chances: Their soft labels, by which the classifiers are mixed and tempered.
        class_factors: ``class_weight``, under which they are mixed and tempered.
        partition: Their copies and groups, which stay in one fold.
        new: With ``new_values``, the practice rows on the same scales.
    """

    X: NDArray[np.float32]
    values: NDArray[np.float32]
    y: NDArray[Any]
    chances: NDArray[Any]
    weight: NDArray[Any]
    class_factors: NDArray[Any]
    partition: Partition
    new: NDArray[np.float32]
    new_values: NDArray[np.float32]
    seed: int

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    def examples(self, rows: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """Return rows, labels and weights, with a row once for each likely class."""
        chances = self.chances[rows]
        is_own = self.y[rows, None] == np.arange(self.n_classes)
        places, labels = np.nonzero(is_own | (chances >= _LEAST_CHANCE))
        weight = self.weight[rows[places]] * np.maximum(chances[places, labels], _TINY)
        return self.X[rows[places]], labels, weight


class Predictions(NamedTuple):
    """Probabilities: out of fold for the real rows, and for the practice rows."""

    real: NDArray[Any]
    new: NDArray[Any]


@one_thread()
def teach(data: TeacherData) -> Predictions:
    """Return the mixed teacher's probabilities.

    Its work comes in very small pieces. On a busy machine, several threads would spend
    far longer waiting for each other than working.
    """
    folds = data.partition.splits(data.y, _FOLDS, data.seed)
    with_values = data._replace(
        X=np.hstack([data.X, data.values]),
        new=np.hstack([data.new, data.new_values]),
    )
    members = [
        *(_by_folds(partial(_logistic, C), with_values, folds) for C in _LOGISTIC_C),
        _kernel_regression(data, folds),
        _by_folds(_forest, data, folds),
    ]
    is_narrow = data.X.shape[1] <= _MOST_TREE_FEATURES
    if is_narrow and data.n_classes <= _MOST_TREE_CLASSES:
        members.append(_by_folds(_boosting, _binned(data), folds))
    factors = data.class_factors
    mass = data.chances * data.weight[:, None] * factors
    real, new = (np.array(part) for part in zip(*members, strict=True))
    weighted = reweighted(real, factors).reshape(len(members), -1)
    shares = _mixing_shares(weighted, mass.ravel())
    return Predictions(
        *tempered([np.tensordot(shares, p, 1) for p in (real, new)], mass, factors)
    )


def _by_folds(
    fit: Callable[..., ClassifierMixin], data: TeacherData, folds: Splits
) -> Predictions:
    real = np.zeros((len(data.y), data.n_classes))
    new = np.zeros((len(data.new), data.n_classes))
    for train, test in folds:
        model = fit(data, train, test)
        real[test] = model.predict_proba(data.X[test])
        new += model.predict_proba(data.new) / len(folds)
    return Predictions(real, new)


def _logistic(
    C: float, data: TeacherData, train: NDArray[Any], test: NDArray[Any]
) -> ClassifierMixin:
    """Heavier rows do what a larger ``C`` would, in every scikit-learn."""
    model = LogisticRegression(tol=1e-3, max_iter=_LOGISTIC_STEPS)
    X, y, weight = data.examples(train)
    return model.fit(X, y, C * weight)


def _forest(
    data: TeacherData, train: NDArray[Any], test: NDArray[Any]
) -> ClassifierMixin:
    n_features = data.X.shape[1]
    model = ExtraTreesClassifier(
        _FOREST_TREES,
        min_samples_leaf=2,
        max_features=int(np.clip(n_features // 3, 1, _MOST_SPLIT_FEATURES)),
        random_state=data.seed,
    )
    return model.fit(*data.examples(train))


def _binned(data: TeacherData) -> TeacherData:
    """Number each feature's quantiles, which boosting would find anew in each fold."""
    edges = np.quantile(data.X, np.arange(1, _BINS) / _BINS, axis=0, method="lower")
    tops = [np.unique(column) for column in edges.T]

    def bins_of(rows: NDArray[Any]) -> NDArray[np.float32]:
        return np.array(list(map(np.searchsorted, tops, rows.T)), np.float32).T

    return data._replace(X=bins_of(data.X), new=bins_of(data.new))


def _boosting(
    data: TeacherData, train: NDArray[Any], test: NDArray[Any]
) -> ClassifierMixin:
    model = HistGradientBoostingClassifier(
        max_iter=_MOST_TREES // data.n_classes,
        early_stopping=True,
        n_iter_no_change=_PATIENCE,
        random_state=data.seed,
        **_TREES,
    )
    X_val, y_val, weight_val = data.examples(test)
    held_out = {"X_val": X_val, "y_val": y_val, "sample_weight_val": weight_val}
    return model.fit(*data.examples(train), **held_out)


def _kernel_regression(data: TeacherData, folds: Splits) -> Predictions:
    """Try some widths and ridges, and turn the best one's scores to probabilities."""
    X, chances, weight = data.X, data.chances, data.weight
    prior = np.average(chances, axis=0, weights=weight)
    targets, best = (chances - prior).astype(np.float32), []
    space = Space(np.asarray, X, array_namespace(len(data.new)))
    for width in _WIDTHS:
        kernel = space.gaussian(width)
        whiten, _ = whitening(kernel)
        features = np.asarray(kernel.of_sample @ whiten)
        scores, coefficients = _ridges(features, targets, weight, folds)
        errors = np.sum((scores - targets) ** 2, axis=2) @ weight
        i = int(errors.argmin())
        best.append((errors[i], kernel.of_rows, scores[i], whiten @ coefficients[i]))
    _, similarity, scores, coefficients = min(best, key=lambda found: found[0])

    mass = weight[:, None] * chances
    inverse_temperature = best_inverse_temperature(
        scores + prior, mass, _INVERSE_TEMPERATURES
    )
    coefficients, new = coefficients.astype(np.float32), []
    for rows in gen_batches(len(data.new), _ROWS_AT_ONCE):
        new.append(similarity(data.new[rows], slice(None)) @ coefficients)
    both = scores, np.concatenate(new)
    return Predictions(
        *(softmax(inverse_temperature * (s + prior), axis=1) for s in both)
    )


def _ridges(
    features: NDArray[Any], targets: NDArray[Any], weight: NDArray[Any], folds: Splits
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each ridge's out-of-fold scores, and the mean of its coefficients."""
    root = np.sqrt(weight).astype(np.float32)[:, None]
    weighted, wanted = features * root, targets * root
    scores = np.zeros((len(_RIDGES), *targets.shape))
    coefficients = np.zeros((len(_RIDGES), features.shape[1], targets.shape[1]))
    identity = np.eye(features.shape[1], dtype=np.float32)
    for train, test in folds:
        rows = weighted[train]
        gram, products = rows.T @ rows, rows.T @ wanted[train]
        for i, ridge in enumerate(_RIDGES):
            found = np.linalg.solve(gram + ridge * identity, products)
            scores[i, test] = features[test] @ found
            coefficients[i] += found / len(folds)
    return scores, coefficients


def _mixing_shares(chances: NDArray[Any], mass: NDArray[Any]) -> NDArray[Any]:
    """Find the likeliest mixture by expectation maximisation.

    ``chances`` has a line for each member, and a column for each row and class.
    """
    shares = np.full(len(chances), 1 / len(chances))
    for _ in range(_MIXING_STEPS):
        shares = shares * (chances @ (mass / (shares @ chances))) / mass.sum()
    return shares
