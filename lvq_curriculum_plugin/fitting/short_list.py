"""``max_columns``: choose the few columns that together say most about the class.

A ridge regression of the labels on all columns drops, stage by stage, those whose loss
raises its error least. It is fitted anew after each stage, so of two columns that say
the same, one stays. A number enters by its rank and two bends of that; a category's
features stay or go together. A wide table is first screened column by column.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from ..adapter import Adapter, Settings
from ..auditing.partition import Partition
from ..common.samples import stratified_rows
from ..inputs.model_features import narrowed
from ..inputs.row_data import RowData
from .task import class_factors

_MOST_CELLS = 2**23
_SAMPLED_ROWS = 500, 20_000
"""The fewest and the most rows that the choice is made on, whatever their width."""

_SCREENED = 100
_SCREENED_FOR_EACH = 3
"""So many columns pass the screening, or so many for each that is wanted."""

_ROWS_FOR_BENDS = 200
_BEND_SIZE = 0.5
_RIDGE_A_FEATURE = 0.3
_LEAST_RIDGE = 5.0
_DROPPED_AT_ONCE = 0.1
_COST_OF_A_FEATURE = 1.5
"""A column must beat what its features would explain by chance, by this factor."""

_FOLDS = 5
_TINY = 1e-12
_ROWS_FOR_NO_LUCK = 100
"""With so many rows for each column, the choice gains too little by luck to measure."""

_LEAST_SKILL = 0.3
"""A loss of skill is taken as a share of at least this, since the ridge may miss a
shape that the model finds."""

_MOST_LUCK = 0.9
"""Something is always left to learn from."""


def short_list(
    data: RowData, adapter: Adapter, settings: Settings, max_columns: int
) -> RowData:
    """Return the rows with the features of the chosen columns alone."""
    y, encoder = data.y, data.columns.as_encoder()
    if data.checked is not None:
        y = np.where(data.checked < 0, y, data.checked)
    factors = class_factors(settings.class_weight, y, data.weights, len(data.classes))
    weight = data.weights * factors[y]
    table = data.X, adapter.merge_labels(y), weight, encoder.owners, encoder.is_numeric
    chosen = choose_columns(*table, max_columns)
    optimism = selection_optimism(*table, chosen, data.groups)
    is_chosen = np.isin(np.arange(len(encoder.columns)), chosen)
    return narrowed(replace(data, selection_optimism=optimism), is_chosen)


def choose_columns(
    X: NDArray[Any],
    y: NDArray[Any],
    weight: NDArray[Any],
    owners: NDArray[Any],
    is_numeric: NDArray[np.bool_],
    count: int,
) -> NDArray[Any]:
    """Return the columns to keep, in rising order.

    Args:
        X: The features.
        y: The labels, as codes.
        weight: How much each row counts.
        owners: For each feature, the position of its column.
        is_numeric: For each feature, whether it is a quantity.
        count: How many columns to keep.
    """
    rows, weight = _sample(y, weight, X.shape[1])
    features, owners = _expanded(X[rows], owners, is_numeric)
    return _eliminated(features, y[rows], weight, owners, count)


def _eliminated(
    features: NDArray[Any],
    y: NDArray[Any],
    weight: NDArray[Any],
    owners: NDArray[Any],
    count: int,
) -> NDArray[Any]:
    """Return the columns that are left after the screening and the stages."""
    targets = (y[:, None] == np.unique(y)).astype(np.float32)
    root = np.sqrt(weight / weight.mean()).astype(np.float32)[:, None]
    features, targets = (
        root * (A - np.average(A, 0, weight).astype(np.float32))
        for A in (features, targets)
    )
    chance = _COST_OF_A_FEATURE * float(np.mean(np.sum((root * targets) ** 2, axis=1)))
    products = features.T @ targets

    alone = np.sum(products**2, axis=1) / (np.sum(features**2, axis=0) + _LEAST_RIDGE)
    columns = np.unique(owners)
    worth = np.bincount(owners, np.maximum(alone - chance, alone / len(y)))[columns]
    n_screened = max(_SCREENED, _SCREENED_FOR_EACH * count)
    columns = np.sort(columns[np.argsort(-worth, kind="stable")[:n_screened]])
    is_in = np.isin(owners, columns)
    features, products, owners = features[:, is_in], products[is_in], owners[is_in]
    gram = (features.T @ features).astype(float)
    while len(columns) > count:
        is_in = np.isin(owners, columns)
        worth = _worth(
            gram[np.ix_(is_in, is_in)], products[is_in], owners[is_in], chance
        )
        n_dropped = max(1, int(_DROPPED_AT_ONCE * (len(columns) - count)))
        columns = np.sort(columns[np.argsort(worth, kind="stable")[n_dropped:]])
    return columns


def selection_optimism(
    X: NDArray[Any],
    y: NDArray[Any],
    weight: NDArray[Any],
    owners: NDArray[Any],
    is_numeric: NDArray[np.bool_],
    chosen: NDArray[Any],
    groups: NDArray[Any] | None,
) -> float:
    """Return the share of the chosen columns' skill that is the luck of these rows.

    Among thousands of columns some fit any labels, and cross-validation cannot show it
    once all rows have had a say in the choice (Ambroise and McLachlan, 2002). So a
    ridge regression is scored on the same folds twice: with these columns, and with
    those that each fold's training rows choose alone. Skill is the classes' mean recall
    above chance. One standard error of its loss is forgiven, as few rows are noisy.
    """
    n_columns = len(np.unique(owners))
    if len(chosen) == n_columns or len(y) >= _ROWS_FOR_NO_LUCK * n_columns:
        return 0.0
    rows, weight = _sample(y, weight, X.shape[1])
    X, y = X[rows], np.unique(y[rows], return_inverse=True)[1]
    partition = Partition.of(X, None if groups is None else groups[rows])
    features, owners = _expanded(X, owners, is_numeric)
    hits = np.zeros((2, len(y)))
    for train, test in partition.splits(y, _FOLDS, seed=0, weight=weight):
        seen = features[train], y[train], weight[train]
        anew = _eliminated(*seen, owners, len(chosen))
        for i, columns in enumerate([chosen, anew]):
            guesses = _ridge_guesses(*seen, features[test], np.isin(owners, columns))
            hits[i, test] = guesses == y[test]
    share = weight / np.bincount(y, weight).clip(_TINY)[y]
    chance, share = 1 / share.sum(), share / share.sum()
    lost = hits[0] - hits[1]
    standard_error = np.linalg.norm(share * (lost - share @ lost))
    skill = max(share @ hits[0] - chance, _LEAST_SKILL * (1 - chance), _TINY)
    return float(np.clip((share @ lost - standard_error) / skill, 0, _MOST_LUCK))


def _ridge_guesses(
    features: NDArray[Any],
    y: NDArray[Any],
    weight: NDArray[Any],
    new: NDArray[Any],
    is_in: NDArray[np.bool_],
) -> NDArray[Any]:
    """Return the class whose chance each new row raises by the largest factor."""
    from sklearn.linear_model import Ridge  # It is slow to import.

    ridge = Ridge(_LEAST_RIDGE + _RIDGE_A_FEATURE * is_in.sum())
    targets = y[:, None] == np.arange(y.max() + 1)
    base_rates = np.average(targets, 0, weight)
    ridge.fit(
        features[:, is_in], targets / base_rates.clip(_TINY), weight / weight.mean()
    )
    return ridge.predict(new[:, is_in]).reshape(len(new), -1).argmax(axis=1)


def _sample(
    y: NDArray[Any], weight: NDArray[Any], width: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a bounded sample that spares the rare classes, and its rows' weights."""
    most, sizes = np.clip(_MOST_CELLS // width, *_SAMPLED_ROWS), np.bincount(y)
    if len(y) <= most:
        return np.arange(len(y)), weight
    rows = stratified_rows(y, most / len(sizes))
    return rows, weight[rows] * sizes[y[rows]] / np.bincount(y[rows])[y[rows]]


def _expanded(
    X: NDArray[Any], owners: NDArray[Any], is_numeric: NDArray[np.bool_]
) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """Return the features with each quantity as its rank, and that rank's bends."""
    features = X.astype(np.float32)
    ranks = (rankdata(X[:, is_numeric], axis=0) - 0.5) / len(X)
    centred = (2 * ranks - 1).astype(np.float32)
    features[:, is_numeric] = centred / np.maximum(centred.std(axis=0), 1e-6)
    if len(X) < _ROWS_FOR_BENDS:
        return features, owners
    # Legendre's polynomials of degree 2 and 3, scaled to the variance 1.
    bends = (
        5**0.5 * (3 * centred**2 - 1) / 2,
        7**0.5 * (5 * centred**3 - 3 * centred) / 2,
    )
    features = np.hstack([features, *(_BEND_SIZE * bend for bend in bends)])
    return features, np.concatenate([owners, *[owners[is_numeric]] * len(bends)])


def _worth(
    gram: NDArray[Any], products: NDArray[Any], owners: NDArray[Any], chance: float
) -> NDArray[Any]:
    """Return by how much more than chance the error rises without each column."""
    ridge = _LEAST_RIDGE + _RIDGE_A_FEATURE * len(gram)
    inverse = np.linalg.inv(gram + ridge * np.eye(len(gram)))
    slopes, found = inverse @ products, []
    for column in np.unique(owners):
        own = owners == column
        block = inverse[np.ix_(own, own)]
        rise = np.sum(slopes[own] * np.linalg.solve(block, slopes[own]))
        degrees_of_freedom = own.sum() - ridge * np.trace(block)
        found.append(rise - chance * degrees_of_freedom)
    return np.array(found)
