"""The built-in teacher: kernel ridge regression, scored by leave-one-out.

One-hot labels are regressed on Nyström features of an RBF kernel, under up to three
metrics, and the results are mixed. No array has more than (rows × landmarks)
entries, and large data sets go through in chunks.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import StandardScaler
from sklearn.utils import gen_batches

from ..strategies.queue import by_share

_LANDMARKS = 500
_WIDTHS = (0.25, 1.0, 4.0)
_RIDGES = (0.01, 0.1, 1.0, 10.0)
_MAX_FIT_ROWS = 10_000
_ROWS_A_FEATURE = 5

Metric = Callable[[NDArray[Any]], NDArray[Any]]


class _Fit(NamedTuple):
    error: float
    width: float
    scores: NDArray[Any]
    predict: Callable[[NDArray[Any]], NDArray[Any]]


def ridge_scores(X: NDArray[Any], y: NDArray[Any], seed: int) -> NDArray[np.float32]:
    """Return class scores of shape (n, K), each from a fit without its own row.

    The fit uses a stratified sample; the other rows are simply predicted.
    """
    sample = by_share(np.zeros(len(y)), y, seed).rows[:_MAX_FIT_ROWS]
    scaler = StandardScaler()
    rows = scaler.fit_transform(X[sample].astype(float))
    targets = np.eye(y.max() + 1)[y[sample]]
    plain = _best_fit(np.asarray, rows, targets, _WIDTHS)
    fits = [
        plain,
        *(_best_fit(m, rows, targets, (plain.width,)) for m in _metrics(rows, targets)),
    ]
    opinions = np.stack([fit.scores.ravel() for fit in fits], axis=1)
    mix = nnls(opinions, targets.ravel())[0] if len(fits) > 1 else np.ones(1)
    mix = mix / mix.sum() if mix.any() else np.eye(len(fits))[0]

    scores = np.empty((len(y), targets.shape[1]), np.float32)
    scores[sample] = (opinions @ mix).reshape(targets.shape)
    rest = np.delete(np.arange(len(y)), sample)
    for chunk in gen_batches(len(rest), 2048) if len(rest) else ():
        rows = scaler.transform(X[rest[chunk]].astype(float))
        parts = zip(mix, fits, strict=True)
        scores[rest[chunk]] = sum(w * fit.predict(rows) for w, fit in parts if w)
    return scores


def _metrics(rows: NDArray[Any], targets: NDArray[Any]) -> Iterator[Metric]:
    """Yield maps that stretch the telling features, and that make the classes round.

    Both are learned from all labels. With few rows a feature they would fit the
    wrong labels too, and so hide them.
    """
    (n, d), sizes = rows.shape, targets.sum(axis=0)
    if n < _ROWS_A_FEATURE * max(d, len(sizes)) or not rows.any():
        return
    means = targets.T @ rows / sizes[:, None]
    beyond_chance = (sizes @ means**2 - (len(sizes) - 1)) / n
    relevance = np.maximum(beyond_chance, 1e-4) ** 0.25
    yield lambda A: A * relevance
    if d <= _LANDMARKS:
        residuals = rows - targets @ means
        values, vectors = np.linalg.eigh(residuals.T @ residuals / n)
        whiten = vectors / np.sqrt(0.9 * values + 0.1 * values.mean() + 1e-9)
        yield lambda A: A @ whiten


def _best_fit(
    metric: Metric, rows: NDArray[Any], targets: NDArray[Any], widths: tuple[float, ...]
) -> _Fit:
    """Return the fit of least leave-one-out error over the widths and ridges."""
    points = metric(rows)
    landmarks = points[:_LANDMARKS].copy()
    distances = euclidean_distances(points, landmarks, squared=True)
    between = distances[:_LANDMARKS]
    apart = between[between > 1e-9]
    typical = np.median(apart) if apart.size else 1.0
    tried = (
        (np.mean((scores - targets) ** 2), width, scores, coefficients)
        for width in widths
        for scores, coefficients in _solve(
            np.exp(-width / typical * distances), targets
        )
    )
    error, width, scores, coefficients = min(tried, key=lambda fit: fit[0])

    def predict(new: NDArray[Any]) -> NDArray[Any]:
        distances = euclidean_distances(metric(new), landmarks, squared=True)
        return np.exp(-width / typical * distances) @ coefficients

    return _Fit(error, width, scores, predict)


def _solve(kernel: NDArray[Any], targets: NDArray[Any]) -> Iterator[tuple[Any, Any]]:
    """Yield leave-one-out scores and coefficients for every ridge."""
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
        yield scores, basis @ solution
