"""The teacher that marks the practice rows: a mix of four quick classifiers.

A logistic regression finds sums, and a kernel regression finds smooth shapes. Boosted
trees find thresholds and interactions, and a forest finds small pockets. They are mixed
by their out-of-fold likelihood.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.utils import gen_batches

from ..auditing.partition import Partition
from ..auditing.teachers.kernels import Space
from ..auditing.teachers.ridge import whitening
from ..common.devices import array_namespace
from ..common.threads import one_thread

_FOLDS = 3
_TREES = {
    "learning_rate": 0.15,
    "max_leaf_nodes": 8,
    "max_features": 0.3,
    "min_samples_leaf": 10,
    "l2_regularization": 1.0,
}
_MOST_TREES, _MOST_TREE_CLASSES, _MOST_TREE_FEATURES = 600, 10, 150
"""Boosting grows a tree a class in each round, so it is left out beyond these."""

_BINS = 64
_FOREST_TREES, _MOST_SPLIT_FEATURES = 30, 32
_PATIENCE, _LOGISTIC_C = 8, 0.2
_ROWS_AT_ONCE, _WIDTHS, _RIDGES = 2048, (1.0, 4.0), (0.02, 0.3, 4.0)
_MIXING_STEPS, _TINY = 100, 1e-7


class Lesson(NamedTuple):
    """What the teacher learns from, and what it is asked.

    Attributes:
        X: The real rows in a random order, on the scale of their ranks.
        y: Their labels, as codes that all occur, and ``weight`` their weights.
        partition: Their copies and groups, which stay in one fold.
        new: The practice rows, on the same scales.
    """

    X: NDArray[np.float32]
    y: NDArray[Any]
    weight: NDArray[Any]
    partition: Partition
    new: NDArray[np.float32]
    seed: int

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1


class Marks(NamedTuple):
    """Probabilities: out of fold for the real rows, and for the practice rows."""

    real: NDArray[Any]
    new: NDArray[Any]


@one_thread()
def mark(lesson: Lesson) -> Marks:
    """Return the mixed teacher's probabilities.

    Its work comes in very small pieces. On a busy machine, several threads would spend
    far longer waiting for each other than working.
    """
    folds = _folds(lesson)
    members = [
        _by_folds(_logistic, lesson, folds),
        _kernel_regression(lesson, folds),
        _by_folds(_forest, lesson, folds),
    ]
    is_narrow = lesson.X.shape[1] <= _MOST_TREE_FEATURES
    if is_narrow and lesson.n_classes <= _MOST_TREE_CLASSES:
        members.append(_by_folds(_boosting, _binned(lesson), folds))
    of_label = np.array([m.real[np.arange(len(lesson.y)), lesson.y] for m in members])
    shares = _mixing_shares(of_label + _TINY, lesson.weight)
    real, new = (np.tensordot(shares, part, 1) for part in zip(*members, strict=True))
    return Marks(real, new)


def _folds(lesson: Lesson) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """Return the rows to learn from and to be asked. No class is held out whole."""
    y, partition, found = lesson.y, lesson.partition, []
    fold = partition.folds(y, _FOLDS, lesson.seed)
    for k in np.unique(fold):
        taught = partition.apart_from(fold == k)
        taught |= np.bincount(y, taught)[y] == 0
        found.append((np.flatnonzero(taught), np.flatnonzero(fold == k)))
    return found


def _by_folds(fit: Any, lesson: Lesson, folds: list[Any]) -> Marks:
    real = np.zeros((len(lesson.y), lesson.n_classes))
    new = np.zeros((len(lesson.new), lesson.n_classes))
    for taught, asked in folds:
        model = fit(lesson, taught, asked)
        real[asked] = model.predict_proba(lesson.X[asked])
        new += model.predict_proba(lesson.new) / len(folds)
    return Marks(real, new)


def _logistic(lesson: Lesson, taught: NDArray[Any], asked: NDArray[Any]) -> Any:
    model = LogisticRegression(C=_LOGISTIC_C, tol=1e-3)
    return model.fit(lesson.X[taught], lesson.y[taught], lesson.weight[taught])


def _forest(lesson: Lesson, taught: NDArray[Any], asked: NDArray[Any]) -> Any:
    n_features = lesson.X.shape[1]
    model = ExtraTreesClassifier(
        _FOREST_TREES,
        min_samples_leaf=2,
        max_features=int(np.clip(n_features // 3, 1, _MOST_SPLIT_FEATURES)),
        random_state=lesson.seed,
    )
    return model.fit(lesson.X[taught], lesson.y[taught], lesson.weight[taught])


def _binned(lesson: Lesson) -> Lesson:
    """Number each feature's quantiles, which boosting would find anew in each fold."""
    edges = np.quantile(lesson.X, np.arange(1, _BINS) / _BINS, axis=0, method="lower")
    tops = [np.unique(column) for column in edges.T]

    def bins_of(rows: NDArray[Any]) -> NDArray[np.float32]:
        return np.array(list(map(np.searchsorted, tops, rows.T)), np.float32).T

    return lesson._replace(X=bins_of(lesson.X), new=bins_of(lesson.new))


def _boosting(lesson: Lesson, taught: NDArray[Any], asked: NDArray[Any]) -> Any:
    X, y, weight, _, _, seed = lesson
    model = HistGradientBoostingClassifier(
        max_iter=_MOST_TREES // lesson.n_classes,
        early_stopping=True,
        n_iter_no_change=_PATIENCE,
        random_state=seed,
        **_TREES,
    )
    held_out = {
        "X_val": X[asked],
        "y_val": y[asked],
        "sample_weight_val": weight[asked],
    }
    return model.fit(X[taught], y[taught], weight[taught], **held_out)


def _kernel_regression(lesson: Lesson, folds: list[Any]) -> Marks:
    """Try some widths and ridges, and turn the best one's scores to probabilities."""
    X, y, weight = lesson.X, lesson.y, lesson.weight
    targets, best = np.eye(lesson.n_classes, dtype=np.float32)[y], []
    targets -= np.average(targets, axis=0, weights=weight).astype(np.float32)
    space = Space(np.asarray, X, array_namespace(len(lesson.new)))
    for width in _WIDTHS:
        kernel = space.gaussian(width)
        whiten, _ = whitening(kernel)
        features = np.asarray(kernel.of_sample @ whiten)
        scores, coefficients = _ridges(features, targets, weight, folds)
        errors = np.sum((scores - targets) ** 2, axis=2) @ weight
        i = int(errors.argmin())
        best.append((errors[i], kernel.of_rows, scores[i], whiten @ coefficients[i]))
    _, similarity, scores, coefficients = min(best, key=lambda found: found[0])
    prior = np.average(np.eye(lesson.n_classes)[y], axis=0, weights=weight)

    def log_loss(sharpness: float) -> float:
        logs = log_softmax(sharpness * (scores + prior), axis=1)
        return -weight @ logs[np.arange(len(y)), y]

    sharpness = minimize_scalar(log_loss, bounds=(0, 50)).x
    coefficients, new = coefficients.astype(np.float32), []
    for rows in gen_batches(len(lesson.new), _ROWS_AT_ONCE):
        new.append(similarity(lesson.new[rows], slice(None)) @ coefficients)
    both = scores, np.concatenate(new)
    return Marks(*(softmax(sharpness * (s + prior), axis=1) for s in both))


def _ridges(
    features: NDArray[Any], targets: NDArray[Any], weight: NDArray[Any], folds: Any
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each ridge's out-of-fold scores, and the mean of its coefficients."""
    root = np.sqrt(weight).astype(np.float32)[:, None]
    weighted, wanted = features * root, targets * root
    scores = np.zeros((len(_RIDGES), *targets.shape))
    coefficients = np.zeros((len(_RIDGES), features.shape[1], targets.shape[1]))
    identity = np.eye(features.shape[1], dtype=np.float32)
    for taught, asked in folds:
        rows = weighted[taught]
        gram, products = rows.T @ rows, rows.T @ wanted[taught]
        for i, ridge in enumerate(_RIDGES):
            found = np.linalg.solve(gram + ridge * identity, products)
            scores[i, asked] = features[asked] @ found
            coefficients[i] += found / len(folds)
    return scores, coefficients


def _mixing_shares(of_label: NDArray[Any], weight: NDArray[Any]) -> NDArray[Any]:
    """Find the likeliest mixture by expectation maximisation."""
    shares = np.full(len(of_label), 1 / len(of_label))
    for _ in range(_MIXING_STEPS):
        shares = shares * (of_label @ (weight / (shares @ of_label))) / weight.sum()
    return shares
