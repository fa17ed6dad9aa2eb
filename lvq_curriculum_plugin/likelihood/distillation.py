"""Distillation: the model also learns a teacher's probabilities on synthetic rows.

Each of these *practice rows* is a real row with about half of its columns taken from
one of its neighbours, much as in MUNGE (Buciluǎ, Caruana and Niculescu-Mizil, 2006).
They are made only of the rows that the fit trains on, and no classifier keeps them.

    a practice row's target = the teacher's probabilities
    a real row's target     = 0.7 · its soft label + 0.3 · those, out of fold

The loop trains a real row on one label. If its label is soft, the rest of its chances
are trained here, beside the practice rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from ..auditing.partition import Partition
from ..auditing.targets import SoftLabels
from ..common.outliers import Fences
from ..encoding.encoder import Encoder
from .splines import SplineBasis, shared_values

MOST_TAUGHT = 8000
"""The teacher learns from at most so many rows, and only those get practice rows."""

_MOST_MADE = 64_000
_MOST_CELLS = 2**24
_NEIGHBOURS = 20
_KEPT_COLUMNS = 0.5
_TEACHERS_SHARE = 0.3
"""So much of a real row's target is the teacher's out-of-fold view, not its label."""

_MOST_UNSEEN = 4000


class SoftRows(NamedTuple):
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
    """The rows that the loss adds to those of the loop.

    Attributes:
        rows: To train on, in random order. A sample of the real rows is among them,
            with the teacher's share of their targets and their soft labels' rest.
        unseen: More of them, on which nothing trains, for comparing models.
        share: Their part in the loss. The rest is that of the real rows' labels.
        n_made: How many rows were made up to train on.
    """

    rows: SoftRows
    unseen: SoftRows
    share: float
    n_made: int


def make_practice(
    real: RealRows, encoder: Encoder, per_row: float, seed: int
) -> Practice:
    """Make and label ``per_row`` practice rows for each real one. 0 asks no teacher."""
    rng = np.random.default_rng(seed)
    shuffled = Partition.of(real.X).shuffled(real.y, seed)
    taught = shuffled[real.weight[shuffled] > 0][:MOST_TAUGHT]
    # Sharded rows can be fetched only in rising order.
    X = real.X[np.sort(taught)][np.argsort(np.argsort(taught))]
    n_real = len(taught)
    weight = real.weight[taught] / real.weight[taught].mean()
    n_made = int(min(per_row * n_real, _MOST_MADE, _MOST_CELLS // X.shape[1]))

    # A taught row's target is labels_share × its chances + the teacher's share × its
    # view. labels_share is above 1 if the row also stands for rows that were not drawn.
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
        made, views = _made_and_labelled(real, taught, X, parents, encoder, rng, seed)
        of_real, of_made = map(real.soft_labels.smoothed, views)
        targets += _TEACHERS_SHARE * of_real * weight[:, None]
        targets = np.vstack([targets, of_made * weight[parents, None]])
        X = np.vstack([X, made])
    targets = (targets * real.class_factors).astype(np.float32)

    order = rng.permutation(n_real + n_made)
    mass = float(targets[order].sum(dtype=float))
    rows = SoftRows(X[order], targets[order] * np.float32(len(order) / (mass or 1)))
    unseen = SoftRows(X[len(order) :], targets[len(order) :])
    return Practice(rows, unseen, mass / (mass + loop_mass), n_made)


def _made_and_labelled(
    real: RealRows,
    taught: NDArray[Any],
    X: NDArray[Any],
    parents: NDArray[Any],
    encoder: Encoder,
    rng: np.random.Generator,
    seed: int,
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """Return a new row for each parent; and the teacher's view of old and new."""
    from .teacher import TeacherData, teach  # Its classifiers are slow to import.

    present, y = np.unique(real.y[taught], return_inverse=True)
    ranks, values, quantities = _ranks_and_values(X, encoder.is_numeric, y)
    donors = _neighbours(ranks, rng, parents)
    is_kept = rng.random((len(parents), encoder.owners.max() + 1)) < _KEPT_COLUMNS

    def mixed(rows: NDArray[Any], owners: NDArray[Any]) -> NDArray[Any]:
        return np.where(is_kept[:, owners], rows[parents], rows[donors])

    data = TeacherData(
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
    to_all_classes = np.eye(len(real.class_factors))[present]
    return mixed(X, encoder.owners), [part @ to_all_classes for part in teach(data)]


def _ranks_and_values(
    X: NDArray[Any], is_numeric: NDArray[np.bool_], y: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Return the rows with each quantity as its rank; their values; and their places.

    Ranks alone would hide a far tail, where a rare class may lie. A value that many
    rows share also gets a 0 or 1 of its own, as it may be a code.
    """
    splines = SplineBasis.of(X, is_numeric, y)
    if splines is None:
        return X, X[:, :0], np.zeros(0, int)
    ranks = splines.fixed(splines.first(), X.shape[1]).apply(X)
    values = X[:, splines.features]
    values = StandardScaler().fit_transform(Fences.of(values).tame(values))
    places, flags = list(splines.features), []
    for feature in splines.features:
        for value in shared_values(X[:, feature]):
            places.append(feature)
            flags.append(X[:, feature] == value)
    return ranks, np.column_stack([values, *flags]).astype(np.float32), np.array(places)


def _neighbours(
    X: NDArray[Any], rng: np.random.Generator, parents: NDArray[Any]
) -> NDArray[Any]:
    """Pick one of each parent's nearest rows."""
    from sklearn.neighbors import NearestNeighbors  # It is slow to import.

    count = min(_NEIGHBOURS, len(X) - 1)
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(X)
    nearest = search.kneighbors(return_distance=False)
    return nearest[parents, rng.integers(count, size=len(parents))]
