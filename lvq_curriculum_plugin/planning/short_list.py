"""``max_columns``: choose the few columns that together say most about the class.

A ridge regression of the labels on all columns drops, stage by stage, those whose loss
raises its error least. It is fitted anew after each stage, so of two columns that say
the same, one stays. A number enters by its rank and two bends of that; a category's
features stay or go together. A wide table is first screened column by column.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

_MOST_CELLS, _MOST_ROWS, _LEAST_ROWS = 2**23, 20_000, 500
_SCREENED, _SCREENED_FOR_EACH = 100, 3
"""So many columns pass the screening, or so many for each that is wanted."""

_ROWS_FOR_BENDS, _BEND_SIZE = 200, 0.5
_RIDGE_A_FEATURE, _LEAST_RIDGE = 0.3, 5.0
_DROPPED_AT_ONCE = 0.1
_COST_OF_A_FEATURE = 1.5
"""A column must beat what its features would explain by chance, by this factor."""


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
    targets = (y[rows, None] == np.unique(y)).astype(np.float32)
    root = np.sqrt(weight / weight.mean()).astype(np.float32)[:, None]
    features, targets = (
        root * (A - np.average(A, 0, weight).astype(np.float32))
        for A in (features, targets)
    )
    chance = _COST_OF_A_FEATURE * float(np.mean(np.sum((root * targets) ** 2, axis=1)))
    products = features.T @ targets

    alone = np.sum(products**2, axis=1) / (np.sum(features**2, axis=0) + _LEAST_RIDGE)
    columns = np.unique(owners)
    worth = np.bincount(owners, np.maximum(alone - chance, alone / len(rows)))[columns]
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


def _sample(y: NDArray[Any], weight: NDArray[Any], width: int) -> tuple[Any, Any]:
    """Return a bounded sample that spares the rare classes, and its rows' weights."""
    most = int(np.clip(_MOST_CELLS // width, _LEAST_ROWS, _MOST_ROWS))
    if len(y) <= most:
        return np.arange(len(y)), weight
    sizes = np.bincount(y)
    chances = np.minimum(1, most / len(sizes) / sizes[y])
    (rows,) = np.nonzero(np.random.default_rng(0).random(len(y)) < chances)
    return rows, weight[rows] / chances[rows]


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
