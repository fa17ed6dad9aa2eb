"""Practice rows: exercises that a teacher sets and marks, beside the real rows.

Each is a real row with about half of its columns taken from one of its neighbours.
They are made only of the rows that the fit trains on, and no classifier keeps them.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from ..auditing.partition import Partition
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


class Practice(NamedTuple):
    """What the teacher has set.

    Attributes:
        rows: To train on, in random order. The real rows that the teacher saw are
            among them, with its share of their targets.
        unseen: More of them, on which nothing trains, for comparing models.
        share: Their part in the loss. The rest is that of the real rows' labels.
        n_made: How many rows were made up to train on.
    """

    rows: Marked
    unseen: Marked
    share: float
    n_made: int


def set_practice(
    X: Any,
    y: NDArray[Any],
    weight: NDArray[Any],
    class_factors: NDArray[Any],
    groups: NDArray[Any] | None,
    encoder: Encoder,
    per_row: float,
    seed: int,
) -> Practice:
    """Make and mark the practice rows.

    Args:
        X: The features.
        y: The labels as they are trained on.
        weight: How much each row counts, before its class's factor. 0 if it is cut.
        class_factors: ``class_weight``, which the teacher leaves to the targets.
        groups: Each row's group, if there are any.
        encoder: It knows which features belong to one column.
        per_row: How many to make for each real row.
        seed: For all random choices.
    """
    from .practice_teacher import Lesson, mark  # Its classifiers are slow to import.

    n_trained, rng = np.count_nonzero(weight), np.random.default_rng(seed)
    taught = _sample(X, y, weight, seed)
    X, weight = X[np.sort(taught)][np.argsort(np.argsort(taught))], weight[taught]
    present, y = np.unique(y[taught], return_inverse=True)
    weight, n_real = weight / weight.mean(), len(taught)
    n_made = int(min(per_row * n_real, _MOST_ROWS, _MOST_CELLS // X.shape[1]))
    parents = np.arange(n_made + min(n_real, _MOST_UNSEEN)) % n_real
    ranked = _by_rank(X, encoder.is_numeric, y)
    donors = _neighbours(ranked, rng, parents)
    owners = encoder.owners
    is_kept = rng.random((len(parents), owners.max() + 1)) < _KEPT_COLUMNS
    from_parent = is_kept[:, owners]
    made, made_ranked = (
        np.where(from_parent, rows[parents], rows[donors]) for rows in (X, ranked)
    )
    partition = Partition.of(X, None if groups is None else groups[taught])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        marks = mark(Lesson(ranked, y, weight, partition, made_ranked, seed))

    targets = np.zeros((n_real + len(made), len(class_factors)), np.float32)
    targets[:n_real, present] = _TEACHERS_SHARE * marks.real * weight[:, None]
    targets[n_real:, present] = marks.new * weight[parents, None]
    targets *= class_factors.astype(np.float32)
    everything, order = np.vstack([X, made]), rng.permutation(n_real + n_made)
    rows = Marked(everything[order], targets[order] / targets[order].sum(axis=1).mean())
    unseen = Marked(made[n_made:], targets[n_real + n_made :])
    share = (n_made + _TEACHERS_SHARE * n_real) / (n_made + n_trained)
    return Practice(rows, unseen, share, n_made)


def _sample(X: Any, y: NDArray[Any], weight: NDArray[Any], seed: int) -> NDArray[Any]:
    """Return the rows to teach from, in an order that follows from their content."""
    order = Partition.of(X).shuffled(y, seed)
    return order[weight[order] > 0][:MOST_TAUGHT]


def _by_rank(
    X: NDArray[Any], is_numeric: NDArray[np.bool_], y: NDArray[Any]
) -> NDArray[np.float32]:
    ramps = Ramps.of(X, is_numeric, y)
    return X if ramps is None else ramps.fixed(ramps.first(), X.shape[1]).apply(X)


def _neighbours(X: NDArray[Any], rng: Any, parents: NDArray[Any]) -> NDArray[Any]:
    """Pick one of each parent's nearest rows."""
    from sklearn.neighbors import NearestNeighbors  # It is slow to import.

    count = min(_NEIGHBOURS, len(X) - 1)
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(X)
    nearest = search.kneighbors(return_distance=False)
    return nearest[parents, rng.integers(count, size=len(parents))]
