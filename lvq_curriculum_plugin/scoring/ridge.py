"""The built-in teacher: kernel ridge regression, scored by leave-one-out.

One-hot labels are regressed on Nyström features of an RBF kernel. No array has
more than (rows × landmarks) entries, and large data sets go through in chunks.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import StandardScaler
from sklearn.utils import gen_batches

from ..strategies.queue import by_share

_LANDMARKS = 500
_WIDTHS = (0.25, 1.0, 4.0)
_RIDGES = (0.01, 0.1, 1.0, 10.0)
_MAX_FIT_ROWS = 10_000


class _Fit(NamedTuple):
    error: float
    scores: NDArray[Any]
    gamma: float
    coefficients: NDArray[Any]


def ridge_scores(X: NDArray[Any], y: NDArray[Any], seed: int) -> NDArray[np.float32]:
    """Return class scores of shape (n, K), none of which saw its own row's label.

    The fit uses a stratified sample; the other rows are simply predicted.
    """
    sample = by_share(np.zeros(len(y)), y, seed).rows[:_MAX_FIT_ROWS]
    scaler = StandardScaler()
    rows = scaler.fit_transform(X[sample].astype(float))
    landmarks = rows[:_LANDMARKS]
    distances = euclidean_distances(rows, landmarks, squared=True)
    between = distances[:_LANDMARKS]
    apart = between[between > 1e-9]
    typical = np.median(apart) if apart.size else 1.0
    targets = np.eye(y.max() + 1)[y[sample]]
    fits = (fit for w in _WIDTHS for fit in _fits(distances, targets, w / typical))
    best = min(fits, key=lambda fit: fit.error)

    scores = np.empty((len(y), targets.shape[1]), np.float32)
    if len(sample) < len(y):
        for chunk in gen_batches(len(y), 2048):
            rows = scaler.transform(X[chunk].astype(float))
            distances = euclidean_distances(rows, landmarks, squared=True)
            scores[chunk] = np.exp(-best.gamma * distances) @ best.coefficients
    scores[sample] = best.scores
    return scores


def _fits(
    distances: NDArray[Any], targets: NDArray[Any], gamma: float
) -> Iterator[_Fit]:
    """Yield the fit for every ridge, all from one eigendecomposition."""
    kernel = np.exp(-gamma * distances)
    values, vectors = np.linalg.eigh(kernel[:_LANDMARKS])
    usable = values > 1e-8 * values[-1]
    whiten = vectors[:, usable] / np.sqrt(values[usable])
    spectrum, rotation = np.linalg.eigh(whiten.T @ (kernel.T @ kernel) @ whiten)
    basis = whiten @ rotation
    features = kernel @ basis
    squares, moments = features**2, features.T @ targets
    for ridge in _RIDGES:
        shrink = 1 / (spectrum + ridge)
        solution = shrink[:, None] * moments
        leverage = (squares @ shrink)[:, None]
        scores = (features @ solution - leverage * targets) / (1 - leverage)
        yield _Fit(np.mean((scores - targets) ** 2), scores, gamma, basis @ solution)
