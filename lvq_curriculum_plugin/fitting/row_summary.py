"""What a fit notes of its rows, so that the model can be read without them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..auditing.copies import number_cases
from ..common.collectives import gather
from ..common.rows import fill_rows
from ..common.samples import rows_by_weight, subsample
from ..common.shards import ShardedRows
from ..encoding.encoder import Encoder
from ..inputs.row_data import RowData
from ..likelihood.fitted_model import FittedModel
from ..predicting.disclosure import inner_range
from ..predicting.explaining import RowSummary
from ..predicting.overlap import RowSketch, row_hashes
from ..predicting.scorecard import lines_of
from .effects import listed_numbers, mean_scores, typical_numbers
from .task import Task

USUAL_SHARE = 0.99
"""A row is unusual if it is farther from every prototype than this share of rows."""

_LEAST_VARIANCE = 1e-4
"""Standardised rows do not vary in a direction in which they have less variance."""

_ROWS_AT_ONCE = 2**12

# Each sample has at most so many cells, within limits on its number of rows.
_CELLS_FOR_CONTRIBUTIONS = 2**19
_ROWS_FOR_CONTRIBUTIONS = 100, 2000
_CELLS_FOR_DIRECTIONS = 2**21
_ROWS_FOR_DIRECTIONS = 1000, 20_000
_CELLS_FOR_RANGES = 2**20
_ROWS_FOR_RANGES = 1000, 20_000


def summarise_rows(model: FittedModel, task: Task, y: NDArray[Any]) -> RowSummary:
    """Return the importances, the effects, and how the rows lie among the prototypes.

    ``y`` has the labels that the rows trained on.
    """
    data = task.data
    rows = data.X[rows_by_weight(data.weights)]
    weights = _by_contribution(model, rows, data.encoder)
    hashes = row_hashes(data.X)
    subjects = _subjects(data, hashes)
    own_labels = np.where(y == task.given_labels, y, -1)
    summary = _places(model, data, own_labels, subjects, hashes)._replace(
        class_sizes=_count_subjects(subjects, data.y, len(data.classes)),
        inner_range=_inner_range(data, subjects),
        sketch=RowSketch.of(hashes, data.weights),
        importances=_by_metric(model, data) if weights is None else weights,
        mean_row=rows.mean(axis=0, dtype=float),
        typical_numbers=typical_numbers(model, data),
    )
    is_linear = task.settings.shares_metric and summary.wins is not None
    is_single = is_linear and np.bincount(model.adapter.prototype_codes()).max() == 1
    if is_single and not data.encoder:  # Its scorecard is exact as seen from any row.
        return summary._replace(shares_of_class=np.ones(len(data.classes)))
    if not (is_linear or data.encoder):
        return summary
    numbers, encoder = listed_numbers(model, data), data.columns.as_encoder()
    lines = list(lines_of(encoder, numbers, lists_unseen=data.encoder is not None))
    scores = mean_scores(model, rows, lines) if is_linear else None
    return summary._replace(listed_numbers=numbers, mean_scores=scores)


def _subjects(data: RowData, hashes: NDArray[np.uint64]) -> NDArray[Any]:
    """Return numbers from 0, which the rows of a group or a record's copies share."""
    if data.groups is not None:
        return data.groups
    distinct, copy = np.unique(hashes, return_inverse=True)
    return copy if len(distinct) == len(copy) else number_cases(data.X, copy)


def _count_subjects(
    subjects: NDArray[Any], sets: NDArray[Any], n_sets: int
) -> NDArray[Any]:
    """Count the different subjects in each set of rows. −1 stands for no set."""
    pairs = (subjects.astype(np.int64) * n_sets + sets)[sets >= 0]
    pairs.sort()  # A hash table of a large table's pairs would be the fit's peak.
    is_new = np.diff(pairs, prepend=-1) > 0
    return np.bincount(pairs[is_new] % n_sets, minlength=n_sets)


def _inner_range(data: RowData, subjects: NDArray[Any]) -> NDArray[Any]:
    one_of_each = np.sort(np.unique(subjects, return_index=True)[1])
    n_rows = np.clip(_CELLS_FOR_RANGES // data.X.shape[1], *_ROWS_FOR_RANGES)
    return inner_range(data.X[np.sort(subsample(one_of_each, n_rows))], data.encoder)


def _by_contribution(
    model: FittedModel, X: NDArray[Any], encoder: Encoder | None
) -> NDArray[Any] | None:
    """Return a weight for each feature; None if the model's lead cannot be split.

    A column's contribution is the part of a row's lead that it would lose at the
    column's mean. Its weight is the mean size of that. A column of several features
    has its whole weight on the first.
    """
    n_rows = np.clip(_CELLS_FOR_CONTRIBUTIONS // X.shape[1], *_ROWS_FOR_CONTRIBUTIONS)
    rows = subsample(X, n_rows)
    distances = model.prototype_distances(rows)
    if distances is None:
        return None
    codes, winner = model.adapter.prototype_codes(), distances.argmin(axis=1)
    rival = np.where(codes == codes[winner, None], np.inf, distances).argmin(axis=1)
    parts = model.contributions(rows, winner, rival)
    if parts is None:
        return None
    if encoder is None:
        return np.mean(np.abs(parts), axis=0)
    columns, first_features = np.unique(encoder.owners, return_index=True)
    weights = np.zeros(X.shape[1])
    weights[first_features] = np.mean(np.abs(encoder.by_column(parts)), axis=0)[columns]
    return weights


def _by_metric(model: FittedModel, data: RowData) -> NDArray[Any] | None:
    """Return the model's own importances, corrected for how the rows vary."""
    weights = _importances(model, data.X)
    if not data.encoder:
        return weights
    weights = model.importances() if weights is None else weights
    # A 0 or 1 is not standardised, and matters as much less as it varies less.
    variance = np.minimum(data.X.var(axis=0, dtype=float), 1)
    return None if weights is None else weights * variance


def _importances(model: FittedModel, X: NDArray[Any]) -> NDArray[Any] | None:
    """Return None if the rows vary in all directions, so that nothing is to correct."""
    varies = X.min(axis=0) < X.max(axis=0)
    most_rows = np.clip(_CELLS_FOR_DIRECTIONS // X.shape[1], *_ROWS_FOR_DIRECTIONS)
    rows = subsample(X, most_rows).astype(float)
    rows -= rows.mean(axis=0)
    seen = np.ptp(rows, axis=0) > 0
    spread = np.where(seen, rows.std(axis=0), 0)
    rows = np.divide(rows, spread, where=seen, out=np.zeros_like(rows))

    is_wide = X.shape[1] > len(rows)
    values, vectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    vectors = vectors[:, values > _LEAST_VARIANCE * len(rows)]
    if vectors.shape[1] == X.shape[1]:
        return None
    directions = spread[:, None] * (rows.T @ vectors if is_wide else vectors)
    outside_sample = np.arange(len(seen))[:, None] == np.flatnonzero(varies & ~seen)
    basis = np.linalg.qr(np.hstack([directions, outside_sample]))[0] * varies[:, None]
    return model.importances_within(basis)


def _places(
    model: FittedModel,
    data: RowData,
    y: NDArray[Any],
    subjects: NDArray[Any],
    hashes: NDArray[np.uint64],
) -> RowSummary:
    """Return each prototype's wins, size and nearest row, and the usual distance.

    Its nearest row is one of its own; or, if it has none, one of its class.
    """
    X = data.X
    if (first := model.prototype_distances(X[:1])) is None:
        return RowSummary()
    codes = model.adapter.prototype_codes()
    winners, least = np.zeros(len(X), np.int32), np.zeros(len(X), first.dtype)
    owners = np.zeros(len(X), np.int32)
    nearest, row = np.full(len(codes), np.inf), np.zeros(len(codes), int)

    def note_nearer(
        prototypes: NDArray[Any], rows: NDArray[Any], ranks: NDArray[Any]
    ) -> None:
        is_nearer = ranks < nearest[prototypes]
        np.fmin.at(nearest, prototypes, ranks)
        # Of equals the first row is noted, as it is written last.
        (best,) = np.nonzero(is_nearer & (ranks == nearest[prototypes]))
        row[prototypes[best[::-1]]] = rows[best[::-1]]

    def measure(values: NDArray[Any], rows: NDArray[Any]) -> tuple[Any, Any, Any]:
        distances: Any = model.prototype_distances(values)
        remoteness: Any = distances if model.cases is None else model.remoteness(values)
        is_of_class = y[rows, None] == codes
        owner = np.where(is_of_class, distances, np.inf).argmin(axis=1)
        has_owner = codes[owner] == y[rows]
        # All own rows come before the others of the class, and those before the rest.
        of_owner = (
            np.arctan(remoteness[np.arange(len(rows)), owner], dtype=float) / 2 - 1
        )
        note_nearer(owner[has_owner], rows[has_owner], of_owner[has_owner])
        (lacking,) = np.nonzero(nearest >= 0)
        ranks = np.arctan(remoteness[:, lacking], dtype=float) / 2
        ranks += 2 * ~is_of_class[:, lacking]
        note_nearer(lacking, rows[ranks.argmin(axis=0)], ranks.min(axis=0))
        owner[~has_owner] = -1
        return distances.argmin(axis=1), remoteness.min(axis=1), owner

    fill_rows((winners, least, owners), measure, X, at_once=_ROWS_AT_ONCE)
    if isinstance(X, ShardedRows):
        row = gather(row)[gather(nearest).argmin(axis=0), np.arange(len(row))]
    row = np.flatnonzero(data.used)[row]
    sizes = _count_subjects(subjects, owners, len(row))
    if model.cases is None and (found := model.prototypes()) is not None:
        sizes[np.isin(row_hashes(found[0]), hashes)] = 1  # Such as median LVQ's.
    return RowSummary(
        prototype_sizes=sizes,
        wins=np.bincount(winners, minlength=len(row)),
        nearest_row=row,
        nearest_index=None if data.index is None else data.index[row],
        usual_distance=float(np.quantile(least, USUAL_SHARE, method="higher")),
    )
