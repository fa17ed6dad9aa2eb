"""The trusted start: prototypes at the k-means centres of each class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from sklearn import config_context

from ..common.samples import subsample
from ..common.threads import one_thread

_MAX_ROWS = 10_000
_STARTS = 3
_ROWS_FOR_ONE_START = 150
"""On a larger table, k-means starts only once if it has so many rows a centre."""


def class_centres(
    X: ArrayLike,
    y: ArrayLike,
    counts: Mapping[int, int],
    *,
    weight: ArrayLike,
    seed: int,
    medoids: bool = False,
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """Return k-means centres for each class, and their labels.

    Args:
        X: The rows.
        y: Their labels.
        counts: How many centres each label gets.
        weight: Each row's weight, such as ``Start.trusted``. Rows of weight zero
            are ignored, unless their class has no other.
        seed: For k-means.
        medoids: Move each centre to its nearest row, for spaces in which a mean
            of rows is not a valid point.
    """
    X, y, weight = np.asarray(X), np.asarray(y), np.asarray(weight, float)
    centres = []
    unchecked = config_context(skip_parameter_validation=True, assume_finite=True)
    # Threads would add up the clusters in an order that differs from run to run.
    with one_thread(), unchecked:
        for label, count in counts.items():
            mass = np.where(y == label, weight, 0)
            mass = mass if mass.any() else (y == label).astype(float)
            rows = subsample(np.flatnonzero(mass), _MAX_ROWS)
            found = _centres(
                X[rows].astype(float), mass[rows], count, seed, len(y) > _MAX_ROWS
            )
            if medoids:
                found = X[rows[cdist(found, X[rows]).argmin(axis=1)]]
            centres.append(found)
    labels = np.repeat(list(counts), list(counts.values()))
    return np.concatenate(centres).astype(np.float32), labels.astype(np.int32)


def _centres(
    X: NDArray[Any], weight: NDArray[Any], count: int, seed: int, is_large: bool
) -> NDArray[Any]:
    if count == 1:
        return np.average(X, axis=0, weights=weight)[None]
    if len(np.unique(X[:, 0])) <= count:  # Only then may there be too few rows.
        distinct = list({row.tobytes(): row for row in X + 0.0}.values())
        if len(distinct) <= count:
            return np.resize(distinct, (count, X.shape[1]))
    from sklearn.cluster import KMeans  # Slow to import, and few strategies need it.

    n_starts = 1 if is_large and len(X) >= _ROWS_FOR_ONE_START * count else _STARTS
    means = KMeans(count, n_init=n_starts, random_state=seed)
    return means.fit(X, sample_weight=weight).cluster_centers_
