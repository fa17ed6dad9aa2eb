"""A column's importance: how much it moves the predictions of the training rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter
from ..encoding.encoder import Encoder

_MOST_ROWS, _MOST_CELLS, _LEAST_ROWS = 2000, 2**19, 100


def by_contribution(
    adapter: Adapter, X: NDArray[Any], encoder: Encoder | None
) -> NDArray[Any] | None:
    """Return a weight for each feature; None if the model's lead cannot be split.

    A column's contribution is the part of a row's lead that it would lose at the
    column's mean. Its weight is the mean size of that. A column of several features
    has its whole weight on the first.
    """
    n_rows = np.clip(_MOST_CELLS // X.shape[1], _LEAST_ROWS, _MOST_ROWS)
    rows = X[np.sort(np.random.default_rng(0).permutation(len(X))[:n_rows])]
    distances = adapter.prototype_distances(rows)
    if distances is None:
        return None
    codes, winner = adapter.prototype_codes(), distances.argmin(axis=1)
    rival = np.where(codes == codes[winner, None], np.inf, distances).argmin(axis=1)
    parts = adapter.split_lead(rows, winner, rival)
    if parts is None:
        return None
    means = np.broadcast_to(rows.mean(axis=0, dtype=float), rows.shape)
    parts = parts - adapter.split_lead(means, winner, rival)
    if encoder is None:
        return np.mean(np.abs(parts), axis=0)
    columns, first_features = np.unique(encoder.owners, return_index=True)
    weights = np.zeros(X.shape[1])
    weights[first_features] = np.mean(np.abs(encoder.by_column(parts)), axis=0)[columns]
    return weights
