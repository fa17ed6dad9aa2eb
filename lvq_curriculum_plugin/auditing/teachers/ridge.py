"""Kernel ridge regression on Nyström features, scored on rows that it has not seen.

One factorisation serves every ridge and any targets. No array has more than
(rows × landmarks) entries.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, lapack

from ...common.threads import one_thread

WIDTHS, NARROW_WIDTHS = (0.25, 1.0, 4.0), (16.0, 64.0, 256.0)
_LANDMARKS = 500
_RIDGES = np.array([0.01, 0.1, 1.0, 10.0], np.float32)
_ROWS_A_FEATURE = 5
_NEGLIGIBLE = 1e-4

Metric = Callable[[NDArray[Any]], NDArray[Any]]


class Sample(NamedTuple):
    """The distinct, scaled rows that the built-in teacher learns from.

    Attributes:
        targets: Each row's shares of the labels, shape (n, K).
        fold: Each row's fold.
        teaches: For each fold, the rows that may teach about it.
        groups: How many groups there are; None if each row may be left out alone.
    """

    rows: NDArray[Any]
    targets: NDArray[Any]
    fold: NDArray[Any]
    teaches: NDArray[np.bool_]
    groups: int | None


class Space:
    """The sample's squared distances to the landmarks, under one metric."""

    def __init__(self, metric: Metric, rows: NDArray[Any]) -> None:
        points = metric(rows)
        self.metric, self.landmarks = metric, points[:_LANDMARKS].copy()
        self.distances = _distances(points, self.landmarks)
        between = self.distances[:_LANDMARKS:3]
        self.unit = np.median(between[between > 1e-4]) if between.max() > 1e-4 else 1.0


def _distances(points: NDArray[Any], landmarks: NDArray[Any]) -> NDArray[np.float32]:
    """Return |p|² − 2p·l + |l|², as one product."""
    left, right = (
        np.c_[A, np.sum(A**2, axis=1), np.ones(len(A))] for A in (points, landmarks)
    )
    right = np.c_[-2 * landmarks, right[:, :-3:-1]]
    return left.astype(np.float32) @ right.astype(np.float32).T


class Ridge:
    """The regressions of one metric and width. Its variants are the ridges."""

    def __init__(self, space: Space, width: float, sample: Sample) -> None:
        self.width, self._sample, self._metric = width, sample, space.metric
        self._rate = np.float32(-width / space.unit)
        # A pivoted factor drops the landmarks that add nothing, so float32 will do.
        between = self._kernel(space.distances[:_LANDMARKS].copy()).astype(float)
        with one_thread("blas"):  # SciPy's idle threads would then slow NumPy's.
            factor, pivots, rank, _ = lapack.dpstrf(between, tol=_NEGLIGIBLE)
            chosen, upper = pivots[:rank] - 1, np.triu(factor[:rank, :rank])
            whiten = lapack.dtrtri(upper)[0].astype(np.float32)
        if rank < len(between) * 0.8:
            kernel, lift = space.distances.take(chosen, axis=1), whiten
        else:  # A product with some zeros is quicker than picking the columns.
            kernel = space.distances.copy()
            (lift := np.zeros((len(between), rank), np.float32))[chosen] = whiten
        features = self._kernel(kernel) @ lift
        spectrum, rotation = _spectrum(features)
        self._features = features = features @ rotation
        self._landmarks, self._basis = space.landmarks[chosen], whiten @ rotation
        self._shrink = _shrinkage(spectrum)
        if sample.groups is None:
            self._leverage = np.minimum(self._shrink @ (features**2).T, 0.999)
        else:
            solved = (_spectrum(features[rows]) for rows in sample.teaches)
            self._folds = [(_shrinkage(values), vectors) for values, vectors in solved]

    def _kernel(self, distances: NDArray[Any]) -> NDArray[Any]:
        """Work in place. Values too small to matter would be slow to multiply."""
        distances *= self._rate
        return np.exp(np.clip(distances, -25, 0, out=distances), out=distances)

    def held_out(self, targets: NDArray[Any], rows: Any = slice(None)) -> NDArray[Any]:
        """Return scores of shape (variants, rows, K) that the rows had no part in."""
        features = self._features[rows]
        if self._sample.groups is not None:
            return self._by_fold(
                self._solutions(targets), features, self._sample.fold[rows]
            )
        (solutions,), leverage = self._solutions(targets), self._leverage[:, rows, None]
        fitted = features @ np.hstack(list(solutions))
        fitted = fitted.reshape(-1, len(solutions), targets.shape[1]).swapaxes(0, 1)
        return (fitted - leverage * targets[rows]) / (1 - leverage)

    def predictor(self, targets: NDArray[Any], variant: int) -> Callable[..., Any]:
        """Return ``(rows, fold) -> scores``, for rows outside the sample."""
        weights = [self._basis @ s[variant, None] for s in self._solutions(targets)]

        def predict(rows: NDArray[Any], fold: NDArray[Any]) -> NDArray[Any]:
            kernel = self._kernel(_distances(self._metric(rows), self._landmarks))
            return self._by_fold(weights, kernel, fold % len(weights))[0]

        return predict

    def _solutions(self, targets: NDArray[Any]) -> list[NDArray[Any]]:
        """Return the coefficients of all ridges: for each fold, or one set for all."""
        if self._sample.groups is None:
            return [self._shrink[..., None] * (self._features.T @ targets)]
        moments = (
            self._features.T @ (targets * t[:, None]) for t in self._sample.teaches
        )
        return [
            rotation @ (shrink[..., None] * (rotation.T @ moment))
            for (shrink, rotation), moment in zip(self._folds, moments, strict=True)
        ]

    @staticmethod
    def _by_fold(
        solutions: list[Any], features: NDArray[Any], fold: NDArray[Any]
    ) -> Any:
        variants, _, n_classes = solutions[0].shape
        scores = np.empty((variants, len(fold), n_classes), np.float32)
        for k, solution in enumerate(solutions):
            scores[:, fold == k] = features[fold == k] @ solution
        return scores


def _spectrum(features: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    gram = features.T @ features
    with one_thread("blas"):
        return eigh(gram, driver="evd", overwrite_a=True, check_finite=False)


def _shrinkage(spectrum: NDArray[Any]) -> NDArray[np.float32]:
    return 1 / (np.maximum(spectrum, 0).astype(np.float32) + _RIDGES[:, None])


def learned_metrics(sample: Sample) -> Iterator[Metric]:
    """Yield maps that stretch the telling features, and that make the classes round.

    Both are learned from all labels. With few rows or groups a feature they would
    fit the wrong labels too, and so hide them.
    """
    rows, targets = sample.rows, sample.targets
    (n, d), sizes = rows.shape, np.maximum(targets.sum(axis=0), 1e-9)
    if (sample.groups or n) < _ROWS_A_FEATURE * max(d, len(sizes)) or not rows.any():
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
