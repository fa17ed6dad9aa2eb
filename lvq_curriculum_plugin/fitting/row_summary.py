"""What a fit notes of its rows, so that the model can be read without them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter
from ..common.collectives import gather
from ..common.rows import fill_rows
from ..common.samples import subsample
from ..common.shards import ShardedRows
from ..inputs.row_data import RowData
from .importances import by_contribution

USUAL_SHARE = 0.99
"""A row is unusual if it is farther from every prototype than this share of rows."""

_LEAST_VARIANCE = 1e-4
"""Standardised rows do not vary in a direction in which they have less variance."""

_MOST_CELLS, _LEAST_ROWS, _MOST_ROWS, _ROWS_AT_ONCE = 2**21, 1000, 20_000, 2**12


def notes_on(adapter: Adapter, data: RowData) -> dict[str, Any]:
    """Return the importances, and how the rows lie among the prototypes."""
    weights = by_contribution(adapter, data.X, data.encoder)
    weights = _by_metric(adapter, data) if weights is None else weights
    return (
        {"importances": weights}
        | _places(adapter, data)
        | _for_scorecard(adapter, data)
    )


def _for_scorecard(adapter: Adapter, data: RowData) -> dict[str, Any]:
    """Return the mean row, and how often each prototype is the nearest of its class."""
    rows = subsample(data.X)
    notes = {"mean_row": rows.mean(axis=0, dtype=float)}
    if not adapter.settings().shares_metric:
        return notes
    if (distances := adapter.prototype_distances(rows)) is None:
        return notes
    codes = adapter.prototype_codes()
    shares = np.zeros(len(codes))
    for own in (np.flatnonzero(codes == k) for k in np.unique(codes)):
        nearest = distances[:, own].argmin(axis=1)
        shares[own] = np.bincount(nearest, minlength=len(own)) / len(distances)
    return notes | {"shares_of_class": shares}


def _by_metric(adapter: Adapter, data: RowData) -> NDArray[Any] | None:
    """Return the model's own importances, corrected for how the rows vary."""
    weights = _importances(adapter, data.X)
    if not data.encoder:
        return weights
    weights = adapter.importances() if weights is None else weights
    # A 0 or 1 is not standardised, and matters as much less as it varies less.
    variance = np.minimum(data.X.var(axis=0, dtype=float), 1)
    return None if weights is None else weights * variance


def _importances(adapter: Adapter, X: NDArray[Any]) -> NDArray[Any] | None:
    """Return None if the rows vary in all directions, so that nothing is to correct."""
    varies = X.min(axis=0) < X.max(axis=0)
    most_rows = np.clip(_MOST_CELLS // X.shape[1], _LEAST_ROWS, _MOST_ROWS)
    rows = X[np.random.default_rng(0).permutation(len(X))[:most_rows]].astype(float)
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
    return adapter.importances_within(basis)


def _places(adapter: Adapter, data: RowData) -> dict[str, Any]:
    """Return each prototype's wins and nearest row, and the rows' usual distance."""
    X = data.X
    if (first := adapter.prototype_distances(X[:1])) is None:
        return {}
    winners, least = np.zeros(len(X), np.int32), np.zeros(len(X), first.dtype)
    nearest, row = np.full(first.shape[1], np.inf), np.zeros(first.shape[1], int)

    def measure(values: NDArray[Any], rows: NDArray[Any]) -> tuple[Any, Any]:
        distances: Any = adapter.prototype_distances(values)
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
    return {
        "wins": np.bincount(winners, minlength=len(row)),
        "nearest_row": row,
        "nearest_index": None if data.index is None else data.index[row],
        "usual_distance": float(np.quantile(least, USUAL_SHARE, method="higher")),
    }
