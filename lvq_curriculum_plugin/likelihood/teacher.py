"""The teacher of the distillation: a mix of quick classifiers.

The audit's teacher has found smooth shapes and small pockets already, and a user's own
classifier may know more. Two logistic regressions add sums, one weakly and one strongly
penalised. Boosted trees add thresholds and interactions. All are mixed by their
out-of-fold likelihood, so a weak one gets no say.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.base import ClassifierMixin

from ..auditing.partition import Partition
from ..common.threads import one_thread
from .temperature import best_inverse_temperature, reweighted, tempered

SEED = 0
"""The practice rows follow from the real rows alone, and so does the matrix that they
teach. With several prototypes a class, other draws would lead to other matrices."""

_FOLDS = 3
_TREES = {
    "learning_rate": 0.25,
    "max_leaf_nodes": 8,
    "max_features": 0.3,
    "min_samples_leaf": 10,
    "l2_regularization": 1.0,
}
_MOST_TREES = 400
_MOST_TREE_CLASSES = 10
_MOST_TREE_FEATURES = 150
"""Boosting grows a tree a class in each round, so it is left out beyond these."""

_LITTLE_LEFT = 0.05
"""Boosting is also left out once the other members' log-loss is under this share of the
base rate's. On such a table it has nothing to add, and is slowest to stop."""

_LEAST_CHANCE = 0.1
"""A classifier is not shown a row under a class that is less likely than this."""

_BINS = 64
_PATIENCE = 5
_LOGISTIC_C = 0.1, 3.0
_LOGISTIC_STEPS = 1000
"""It needs a few dozen, and so never runs out and warns."""

_INVERSE_TEMPERATURES = 0, 50
_MIXING_STEPS = 100
_TINY = 1e-7

Splits = list[tuple[NDArray[np.intp], NDArray[np.intp]]]


class Predictions(NamedTuple):
    """Class scores: out of fold for the real rows, and for the practice rows."""

    real: NDArray[Any]
    new: NDArray[Any]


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

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def mass(self) -> NDArray[Any]:
        """Each row's weight under each class, with ``class_weight``."""
        return self.chances * self.weight[:, None] * self.class_factors

    def examples(self, rows: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """Return rows, labels and weights, with a row once for each likely class."""
        chances = self.chances[rows]
        is_own = self.y[rows, None] == np.arange(self.n_classes)
        places, labels = np.nonzero(is_own | (chances >= _LEAST_CHANCE))
        weight = self.weight[rows[places]] * np.maximum(chances[places, labels], _TINY)
        return self.X[rows[places]], labels, weight


@one_thread()
def teach(data: TeacherData, known_scores: Sequence[Predictions]) -> Predictions:
    """Return the mixed teacher's probabilities.

    ``known_scores`` are those of the members that have learned already, on any scale.

    Its work comes in very small pieces. On a busy machine, several threads would spend
    far longer waiting for each other than working.
    """
    folds = data.partition.splits(data.y, _FOLDS, SEED)
    with_values = data._replace(
        X=np.hstack([data.X, data.values]),
        new=np.hstack([data.new, data.new_values]),
    )
    members = [
        *(_by_folds(partial(_logistic, C), with_values, folds) for C in _LOGISTIC_C),
        *(_as_probabilities(scores, data) for scores in known_scores),
    ]
    mix = _mixed(members, data)
    if _needs_trees(mix, data):
        mix = _mixed([*members, _by_folds(_boosting, _binned(data), folds)], data)
    return Predictions(*tempered(list(mix), data.mass, data.class_factors))


def _mixed(members: Sequence[Predictions], data: TeacherData) -> Predictions:
    real, new = (np.array(part) for part in zip(*members, strict=True))
    weighted = reweighted(real, data.class_factors).reshape(len(members), -1)
    shares = _mixing_shares(weighted, data.mass.ravel())
    return Predictions(np.tensordot(shares, real, 1), np.tensordot(shares, new, 1))


def _needs_trees(mix: Predictions, data: TeacherData) -> bool:
    if data.X.shape[1] > _MOST_TREE_FEATURES or data.n_classes > _MOST_TREE_CLASSES:
        return False
    chances = reweighted(mix.real, data.class_factors)
    log_loss = -np.sum(data.mass * np.log(chances)) / data.mass.sum()
    return bool(log_loss >= _LITTLE_LEFT * entropy(data.mass.sum(axis=0)))


def _by_folds(
    fit: Callable[..., ClassifierMixin], data: TeacherData, folds: Splits
) -> Predictions:
    """The folds' models take turns at the practice rows."""
    real = np.zeros((len(data.y), data.n_classes))
    new = np.zeros((len(data.new), data.n_classes))
    for i, (train, test) in enumerate(folds):
        model = fit(data, train, test)
        real[test] = model.predict_proba(data.X[test])
        new[i :: len(folds)] = model.predict_proba(data.new[i :: len(folds)])
    return Predictions(real, new)


def _logistic(
    C: float, data: TeacherData, train: NDArray[Any], test: NDArray[Any]
) -> ClassifierMixin:
    """Heavier rows do what a larger ``C`` would, in every scikit-learn."""
    from sklearn.linear_model import LogisticRegression  # It is slow to import.

    model = LogisticRegression(tol=1e-3, max_iter=_LOGISTIC_STEPS)
    X, y, weight = data.examples(train)
    return model.fit(X, y, C * weight)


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
    from sklearn.ensemble import HistGradientBoostingClassifier  # So is this.

    model = HistGradientBoostingClassifier(
        max_iter=_MOST_TREES // data.n_classes,
        early_stopping=True,
        n_iter_no_change=_PATIENCE,
        random_state=SEED,
        **_TREES,
    )
    X_val, y_val, weight_val = data.examples(test)
    held_out = {"X_val": X_val, "y_val": y_val, "sample_weight_val": weight_val}
    return model.fit(*data.examples(train), **held_out)


def _as_probabilities(scores: Predictions, data: TeacherData) -> Predictions:
    """Fit a softmax. The scores know nothing of the weights, which it adds by class."""
    mass = data.weight[:, None] * data.chances
    log_weights = np.log(
        (mass.sum(axis=0) + _TINY) / (data.chances.sum(axis=0) + _TINY)
    )
    beta = best_inverse_temperature(
        scores.real, mass, _INVERSE_TEMPERATURES, log_weights
    )
    return Predictions(*(softmax(log_weights + beta * s, axis=1) for s in scores))


def _mixing_shares(chances: NDArray[Any], mass: NDArray[Any]) -> NDArray[Any]:
    """Find the likeliest mixture by expectation maximisation.

    ``chances`` has a line for each member, and a column for each row and class.
    """
    shares = np.full(len(chances), 1 / len(chances))
    for _ in range(_MIXING_STEPS):
        shares = shares * (chances @ (mass / (shares @ chances))) / mass.sum()
    return shares
