"""Distillation: the model also learns a teacher's probabilities on synthetic rows.

Each of these *practice rows* is a real row with about half of its columns taken from
one of its neighbours, much as in the method MUNGE.
They are made only of the rows that the fit trains on, and no classifier keeps them.

The loop trains a real row on one label. If its label is soft, the rest of its chances
are trained here, beside the practice rows.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler

from ..auditing.partition import Partition
from ..auditing.targets import SoftLabels
from ..common.outliers import Fences
from ..encoding.encoder import Encoder
from .ramps import Ramps

MOST_TAUGHT = 8000
"""The teacher learns from at most so many rows, and only those get practice rows."""

_MOST_ROWS, _MOST_CELLS = 64_000, 2**24
_NEIGHBOURS, _KEPT_COLUMNS = 20, 0.5
_TEACHERS_SHARE = 0.3
"""So much of a real row's target is the teacher's out-of-fold view, not its label."""

_MOST_UNSEEN = 4000


class Marked(NamedTuple):
    """Rows with a weight on each class: the teacher's probability, times the row's."""

    X: Any
    targets: Any


class RealRows(NamedTuple):
    """The rows as the loop trains on them.

    Attributes:
        y: The one label on which it trains each.
        weight: Their ``sample_weight``, or 0 if they are cut.
        class_factors: ``class_weight``, by code.
        is_soft: Whether the rest of each row's chances is to be trained too.
    """

    X: Any
    y: NDArray[Any]
    weight: NDArray[Any]
    class_factors: NDArray[Any]
    groups: NDArray[Any] | None
    soft_labels: SoftLabels
    is_soft: bool


class Practice(NamedTuple):
    """What the teacher has set.

    Attributes:
        rows: To train on, in random order. A sample of the real rows is among them,
            with the teacher's share of their targets and their soft labels' rest.
        unseen: More of them, on which nothing trains, for comparing models.
        share: Their part in the loss. The rest is that of the real rows' labels.
        n_made: How many rows were made up to train on.
    """

    rows: Marked
    unseen: Marked
    share: float
    n_made: int


def set_practice(
    real: RealRows, encoder: Encoder, per_row: float, seed: int
) -> Practice:
    """Make and mark ``per_row`` practice rows for each real one. 0 asks no teacher."""
    rng = np.random.default_rng(seed)
    taught = _sample(real.X, real.y, real.weight, seed)
    # Sharded rows can be fetched only in rising order.
    X, n_real = real.X[np.sort(taught)][np.argsort(np.argsort(taught))], len(taught)
    weight = real.weight[taught] / real.weight[taught].mean()
    n_made = int(min(per_row * n_real, _MOST_ROWS, _MOST_CELLS // X.shape[1]))

    # A taught row's target is labels_share × its chances + the teacher's share × its
    # mark. labels_share is above 1 if the row also stands for rows that were not drawn.
    # The loop trains the chance of one class, which is thus left out here.
    labels_share = np.count_nonzero(real.weight) / n_real
    labels_share -= _TEACHERS_SHARE if per_row else 0
    is_in_loop = np.arange(len(real.class_factors)) == real.y[taught, None]
    chances = real.soft_labels.of(taught) if real.is_soft else is_in_loop
    of_labels = labels_share * chances * weight[:, None]
    loop_mass = np.sum(of_labels * is_in_loop * real.class_factors)
    targets = of_labels * ~is_in_loop
    if per_row:
        parents = np.arange(n_made + min(n_real, _MOST_UNSEEN)) % n_real
        made, marks = _made_and_marked(real, taught, X, parents, encoder, rng, seed)
        of_real, of_made = map(real.soft_labels.smoothed, marks)
        targets += _TEACHERS_SHARE * of_real * weight[:, None]
        targets = np.vstack([targets, of_made * weight[parents, None]])
        X = np.vstack([X, made])
    targets = (targets * real.class_factors).astype(np.float32)

    order = rng.permutation(n_real + n_made)
    mass = float(targets[order].sum(dtype=float))
    rows = Marked(X[order], targets[order] * np.float32(len(order) / (mass or 1)))
    unseen = Marked(X[len(order) :], targets[len(order) :])
    return Practice(rows, unseen, mass / (mass + loop_mass), n_made)


def _made_and_marked(
    real: RealRows,
    taught: NDArray[Any],
    X: NDArray[Any],
    parents: NDArray[Any],
    encoder: Encoder,
    rng: np.random.Generator,
    seed: int,
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """Return a new row for each parent; and the marks of ``X``, and of those rows."""
    from .practice_teacher import Lesson, mark  # Its classifiers are slow to import.

    present, y = np.unique(real.y[taught], return_inverse=True)
    ranks, values, quantities = _ranks_and_values(X, encoder.is_numeric, y)
    donors = _neighbours(ranks, rng, parents)
    is_kept = rng.random((len(parents), encoder.owners.max() + 1)) < _KEPT_COLUMNS

    def mixed(rows: NDArray[Any], owners: NDArray[Any]) -> NDArray[Any]:
        return np.where(is_kept[:, owners], rows[parents], rows[donors])

    lesson = Lesson(
        X=ranks,
        values=values,
        y=y,
        chances=real.soft_labels.of_true_class(taught)[:, present],
        weight=real.weight[taught] / real.weight[taught].mean(),
        class_factors=real.class_factors[present],
        partition=Partition.of(X, None if real.groups is None else real.groups[taught]),
        new=mixed(ranks, encoder.owners),
        new_values=mixed(values, encoder.owners[quantities]),
        seed=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        marks = mark(lesson)
    to_all_classes = np.eye(len(real.class_factors))[present]
    return mixed(X, encoder.owners), [part @ to_all_classes for part in marks]


def _ranks_and_values(
    X: NDArray[Any], is_numeric: NDArray[np.bool_], y: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Return the rows with each quantity as its rank; their values; and their places.

    Ranks alone would hide a far tail, where a rare class may lie.
    """
    ramps = Ramps.of(X, is_numeric, y)
    if ramps is None:
        return X, X[:, :0], np.zeros(0, int)
    ranks = ramps.fixed(ramps.first(), X.shape[1]).apply(X)
    values = X[:, ramps.features]
    values = StandardScaler().fit_transform(Fences.of(values).tame(values))
    return ranks, values.astype(np.float32), ramps.features


def _sample(X: Any, y: NDArray[Any], weight: NDArray[Any], seed: int) -> NDArray[Any]:
    """Return the rows to teach from, in an order that follows from their content."""
    order = Partition.of(X).shuffled(y, seed)
    return order[weight[order] > 0][:MOST_TAUGHT]


def _neighbours(X: NDArray[Any], rng: Any, parents: NDArray[Any]) -> NDArray[Any]:
    """Pick one of each parent's nearest rows."""
    from sklearn.neighbors import NearestNeighbors  # It is slow to import.

    count = min(_NEIGHBOURS, len(X) - 1)
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(X)
    nearest = search.kneighbors(return_distance=False)
    return nearest[parents, rng.integers(count, size=len(parents))]
