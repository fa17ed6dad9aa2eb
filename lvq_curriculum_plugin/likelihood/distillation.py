"""Distillation: the model also learns a teacher's probabilities on synthetic rows.

Each of these *practice rows* is a real row with about half of its columns taken from
one of its neighbours, much as in MUNGE (Buciluǎ, Caruana and Niculescu-Mizil, 2006).
They are made only of the rows that the fit trains on, and no classifier keeps them.

    a practice row's target = the teacher's probabilities
    a real row's target     = 0.7 · its soft label + 0.3 · those, out of fold

The loop trains a real row on one label. If its label is soft, the rest of its chances
are trained here, beside the practice rows.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from ..auditing.partition import Partition
from ..auditing.targets import SoftLabels
from ..common.outliers import Fences
from ..encoding.encoder import Encoder
from .splines import SplineBasis, shared_values
from .teacher import SEED, Predictions, TeacherData, teach

MOST_TAUGHT = 8000
"""The teacher learns from at most so many rows, and only those get practice rows."""

PRACTICE_BATCH = 512
"""A step trains on so many practice rows."""

_MOST_MADE = 64_000
_MOST_CELLS = 2**24
_NEIGHBOURS = 20
_KEPT_COLUMNS = 0.5
_TEACHERS_SHARE = 0.3
"""So much of a real row's target is the teacher's out-of-fold view, not its label."""

_MOST_UNSEEN = 4000


class Mixing(NamedTuple):
    """How the practice rows are made.

    Attributes:
        taught: The rows of the table that the teacher learns from.
        parents: With ``donors``, the two of those that each new row is made of.
        is_kept: For each new row and column, whether it has its parent's value.
    """

    taught: NDArray[np.intp]
    parents: NDArray[np.intp]
    donors: NDArray[np.intp]
    is_kept: NDArray[np.bool_]

    def of(self, rows: NDArray[Any], owners: NDArray[Any]) -> NDArray[Any]:
        """Mix the taught rows, whose features belong to the columns ``owners``."""
        return np.where(self.is_kept[:, owners], rows[self.parents], rows[self.donors])

    def of_frame(self, table: Any, owners: NDArray[Any]) -> Any:
        """Do the same to a frame of all rows, and keep its library and its types."""
        frame, columns = nw.from_native(table, eager_only=True), []
        for j, owner in enumerate(owners):
            sources = np.where(self.is_kept[:, owner], self.parents, self.donors)
            columns.append(nw.maybe_reset_index(frame[self.taught[sources], j : j + 1]))
        return nw.concat(columns, how="horizontal").to_native()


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
        splines: Those of the model's scales, if it learns any.
    """

    X: Any
    y: NDArray[Any]
    weight: NDArray[Any]
    class_factors: NDArray[Any]
    groups: NDArray[Any] | None
    soft_labels: SoftLabels
    is_soft: bool
    splines: SplineBasis | None = None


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
    real: RealRows,
    encoder: Encoder,
    per_row: float,
    known_scores: Callable[[Mixing], list[Predictions]],
) -> Practice:
    """Make and label ``per_row`` practice rows for each real one. 0 asks no teacher.

    ``known_scores`` asks the teacher's members that have learned already.
    """
    rng = np.random.default_rng(SEED)
    shuffled = Partition.of(real.X).shuffled(real.y, SEED)
    taught = shuffled[real.weight[shuffled] > 0][:MOST_TAUGHT]
    X = rows_at(real.X, taught)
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
        of_unseen = np.arange(min(n_real, _MOST_UNSEEN))
        parents = np.append(rng.permutation(n_made) % n_real, of_unseen)
        arguments = real, taught, X, parents, encoder, rng, known_scores
        made, views = _made_and_labelled(*arguments)
        of_real, of_made = map(real.soft_labels.smoothed, views)
        targets += _TEACHERS_SHARE * of_real * weight[:, None]
        targets = np.vstack([targets, of_made * weight[parents, None]])
        X = np.vstack([X, made])
    targets = (targets * real.class_factors).astype(np.float32)

    n_trained = n_real + n_made
    mass = float(targets[:n_trained].sum(dtype=float))
    rows = _in_batches(SoftRows(X[:n_trained], targets[:n_trained] / (mass or 1)), rng)
    unseen = SoftRows(X[n_trained:], targets[n_trained:])
    return Practice(rows, unseen, mass / (mass + loop_mass), n_made)


def rows_at(X: Any, rows: NDArray[Any]) -> NDArray[Any]:
    """Return ``X[rows]``. Sharded rows can be fetched only in rising order."""
    return X[np.sort(rows)][np.argsort(np.argsort(rows))]


def _in_batches(rows: SoftRows, rng: np.random.Generator) -> SoftRows:
    """Shuffle rows whose targets add up to 1, and scale those to a mean of 1 a row.

    Rows of no weight fill up the batches. So the folds of a table get equally many, and
    share one compiled program.
    """
    n_rows = len(rows.X)
    unit = min(PRACTICE_BATCH, 1 << n_rows.bit_length())
    order = rng.permutation(-(-n_rows // unit) * unit)
    weight = np.float32(len(order)) * (order < n_rows)[:, None]
    return SoftRows(rows.X[order % n_rows], rows.targets[order % n_rows] * weight)


def _made_and_labelled(
    real: RealRows,
    taught: NDArray[Any],
    X: NDArray[Any],
    parents: NDArray[Any],
    encoder: Encoder,
    rng: np.random.Generator,
    known_scores: Callable[[Mixing], list[Predictions]],
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """Return a new row for each parent; and the teacher's view of old and new."""
    present, y = np.unique(real.y[taught], return_inverse=True)
    splines = real.splines or SplineBasis.of(X, encoder.is_numeric, y)
    ranks, values, quantities = _ranks_and_values(X, splines)
    donors = _neighbours(ranks, rng, parents)
    is_kept = rng.random((len(parents), len(encoder.columns))) < _KEPT_COLUMNS
    mixing = Mixing(taught, parents, donors, is_kept)
    data = TeacherData(
        X=ranks,
        values=values,
        y=y,
        chances=real.soft_labels.of_true_class(taught)[:, present],
        weight=real.weight[taught] / real.weight[taught].mean(),
        class_factors=real.class_factors[present],
        partition=Partition.of(X, None if real.groups is None else real.groups[taught]),
        new=mixing.of(ranks, encoder.owners),
        new_values=mixing.of(values, encoder.owners[quantities]),
    )
    known = [
        Predictions(*(s[:, present] for s in both)) for both in known_scores(mixing)
    ]
    to_all_classes = np.eye(len(real.class_factors))[present]
    views = [part @ to_all_classes for part in teach(data, known)]
    return mixing.of(X, encoder.owners), views


def _ranks_and_values(
    X: NDArray[Any], splines: SplineBasis | None
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Return the rows with each quantity as its rank; their values; and their places.

    Ranks alone would hide a far tail, where a rare class may lie. A value that many
    rows share also gets a 0 or 1 of its own, as it may be a code.
    """
    if splines is None:
        return X, X[:, :0], np.zeros(0, int)
    rising = splines._replace(first_slopes=None)
    ranks = rising.fixed(rising.first(), X.shape[1]).apply(X)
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
