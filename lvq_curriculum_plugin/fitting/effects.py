"""What the scorecard and the prototypes show, worked out while the rows are at hand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.samples import subsample
from ..common.tables import take
from ..encoding.kinds import CATEGORY
from ..inputs.drift import LEVELS
from ..inputs.row_data import RowData
from ..likelihood.cases import CaseLayout
from ..likelihood.fitted_model import FittedModel
from ..predicting.scorecard import Lines

_LISTED_QUANTILES = np.array([0, *LEVELS, 1])
_ROWS_FOR_A_NUMBER = 20
"""Values beyond a column's limits share a feature. So many of their rows are read."""

_MOST_SCORES = 2**22
_ROWS_FOR_A_MEAN = 50, 2000


def listed_numbers(model: FittedModel, data: RowData) -> list[NDArray[Any]]:
    """Return the numbers to list for each used column: its knots, or else quantiles."""
    _, firsts = np.unique(data.columns.as_encoder().owners, return_index=True)
    sample = subsample(data.X)[:, firsts]
    points = np.quantile(sample, _LISTED_QUANTILES, axis=0, method="nearest")
    points[0], points[-1] = data.X.min(axis=0)[firsts], data.X.max(axis=0)[firsts]
    listed = [np.unique(column) for column in points.T]
    if data.encoder is None:
        return [column.astype(float) for column in listed]
    for i, first in enumerate(firsts):
        if model.scales is not None and np.ptp(model.scales.knots[:, first]):
            listed[i] = np.unique(model.scales.knots[:, first])
    return [np.unique(found[~np.isnan(found)]) for found in _as_given(data, listed)]


def typical_numbers(model: FittedModel, data: RowData) -> NDArray[Any] | None:
    """Return the typical cases' medians as the user's numbers; NaN for a share."""
    if model.cases is None or data.encoder is None:
        return None
    _, firsts = np.unique(data.encoder.owners, return_index=True)
    is_median = np.isin(firsts, CaseLayout.of(data.encoder, data.X).medians)
    medians = np.where(is_median, model.cases[:, firsts], np.nan)
    return np.column_stack(_as_given(data, list(medians.T)))


def _as_given(data: RowData, features: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Look up the very numbers of the table that some features stand for.

    Undoing the scaling would not do. It rounds, and it cannot undo a column's limits.
    ``features`` has some values of each used column's first feature. One that no cell
    has gives NaN.
    """
    assert data.encoder is not None
    columns, (_, firsts) = data.encoder.used, np.unique(data.encoder.owners, True)
    wanted = {}
    for i, first in enumerate(firsts):
        if columns[i].kind != CATEGORY:
            cells = np.ascontiguousarray(data.X[:, first])
            is_filled = np.ones(len(cells), bool)
            if columns[i].marks_blanks:
                flag = first + len(columns[i].features) - 1
                is_filled = data.X[:, flag] == 0
            for place, value in enumerate(features[i]):
                rows = np.flatnonzero((cells == value) & is_filled)
                wanted[i, place] = rows[:_ROWS_FOR_A_NUMBER]
    found = [np.full(len(values), np.nan) for values in features]
    rows = np.unique(np.concatenate([np.zeros(1, int), *wanted.values()]))
    table = take(data.table, np.flatnonzero(data.used)[rows])
    numbers = data.encoder.read(table, quiet=True)[1]
    for (i, place), own in wanted.items():
        if len(own):
            given = numbers[np.searchsorted(rows, own), i]
            nearly = columns[i].centre + columns[i].scale * float(features[i][place])
            found[i][place] = given[np.abs(given - nearly).argmin()]
    return found


def mean_scores(
    model: FittedModel, rows: NDArray[Any], lines: Sequence[Lines]
) -> NDArray[Any] | None:
    """Return the classes' mean scores over some rows, and then with each line's value.

    This is partial dependence (Friedman, 2001). It needs one metric for all prototypes.
    Their scores are then linear in the scaled rows, so no row has to be scored again.
    """
    slopes, distances = model.slopes(rows.shape[1]), model.prototype_distances(rows)
    if slopes is None or distances is None:
        return None
    codes = model.adapter.prototype_codes()
    scaled, scores = model.model_rows(rows).astype(float), -distances
    if np.bincount(codes).max() == 1:  # The mean of linear scores is that of the mean.
        scaled, scores = scaled.mean(axis=0)[None], scores.mean(axis=0)[None]
    else:
        n_scores = len(codes) * sum(len(some.values) for some in lines)
        n_rows = np.clip(_MOST_SCORES // n_scores, *_ROWS_FOR_A_MEAN)
        scaled, scores = subsample(scaled, n_rows), subsample(scores, n_rows)

    def by_class(of_prototypes: NDArray[Any]) -> NDArray[Any]:
        """Turn the shape (prototypes, values, rows) into (values, classes)."""
        best = (of_prototypes[codes == k].max(axis=0) for k in np.unique(codes))
        return np.stack([of_class.mean(axis=1) for of_class in best], axis=1)

    # One table serves all columns, as each curve reads only its own feature.
    table = np.zeros(
        (max(len(some.values) for some in lines), rows.shape[1]), np.float32
    )
    for some in lines:
        table[: len(some.values), some.positions] = some.features
    table, sources = model.model_rows(table), model.sources(rows.shape[1])
    found = [by_class(scores.T[:, None])]
    for some in lines:
        (own,) = np.nonzero(np.isin(sources, some.positions))
        rest = scores - scaled[:, own] @ slopes[own]
        added = table[: len(some.values), own] @ slopes[own]
        found.append(by_class(rest.T.copy()[:, None] + added.T[..., None]))
    return np.vstack(found)
