"""What a fit notes of its rows, so that the model can be read without them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.collectives import gather
from ..common.rows import fill_rows
from ..common.samples import subsample
from ..common.shards import ShardedRows
from ..encoding.encoder import Encoder
from ..inputs.row_data import RowData
from ..likelihood.fitted_model import FittedModel
from ..predicting.explaining import RowSummary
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


def summarise_rows(model: FittedModel, task: Task) -> RowSummary:
    """Return the importances, and how the rows lie among the prototypes."""
    data, rows = task.data, subsample(task.data.X)
    weights = _by_contribution(model, data.X, data.encoder)
    shares = _shares_of_class(model, rows) if task.settings.shares_metric else None
    return _places(model, data)._replace(
        importances=_by_metric(model, data) if weights is None else weights,
        mean_row=rows.mean(axis=0, dtype=float),
        shares_of_class=shares,
    )


def _shares_of_class(model: FittedModel, rows: NDArray[Any]) -> NDArray[Any] | None:
    """Return how often each prototype is the nearest of its class."""
    if (distances := model.prototype_distances(rows)) is None:
        return None
    codes = model.adapter.prototype_codes()
    shares = np.zeros(len(codes))
    for own in (np.flatnonzero(codes == k) for k in np.unique(codes)):
        nearest = distances[:, own].argmin(axis=1)
        shares[own] = np.bincount(nearest, minlength=len(own)) / len(distances)
    return shares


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
    parts = model.split_lead(rows, winner, rival)
    if parts is None:
        return None
    means = np.broadcast_to(rows.mean(axis=0, dtype=float), rows.shape)
    parts = parts - model.split_lead(means, winner, rival)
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


def _places(model: FittedModel, data: RowData) -> RowSummary:
    """Return each prototype's wins and nearest row, and the rows' usual distance."""
    X = data.X
    if (first := model.prototype_distances(X[:1])) is None:
        return RowSummary()
    winners, least = np.zeros(len(X), np.int32), np.zeros(len(X), first.dtype)
    nearest, row = np.full(first.shape[1], np.inf), np.zeros(first.shape[1], int)

    def measure(values: NDArray[Any], rows: NDArray[Any]) -> tuple[Any, Any]:
        distances: Any = model.prototype_distances(values)
        found = distances.min(axis=0)
        is_nearer = found < nearest
        row[is_nearer] = rows[distances[:, is_nearer].argmin(axis=0)]
        np.fmin(nearest, found, out=nearest)
        winner = distances.argmin(axis=1)
        return winner, distances[np.arange(len(rows)), winner]

    fill_rows((winners, least), measure, X, at_once=_ROWS_AT_ONCE)
    if isinstance(X, ShardedRows):
        row = gather(row)[gather(nearest).argmin(axis=0), np.arange(len(row))]
    row = np.flatnonzero(data.used)[row]
    return RowSummary(
        wins=np.bincount(winners, minlength=len(row)),
        nearest_row=row,
        nearest_index=None if data.index is None else data.index[row],
        usual_distance=float(np.quantile(least, USUAL_SHARE, method="higher")),
    )
