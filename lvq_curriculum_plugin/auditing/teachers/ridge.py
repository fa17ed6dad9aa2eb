"""Kernel ridge regression on Nyström features, scored on rows that it has not seen.

With features Z (Williams and Seeger, 2001) the fit is F = Z (ZᵀZ + λI)⁻¹ ZᵀT. Without
groups, a row of leverage h has the leave-one-out score (F − hT) / (1 − h).

One factorisation serves every ridge and any targets. No array has more than
(rows × landmarks) entries. Those that have that many are NumPy's or JAX's, as the
kernel's are. The small square ones are factorised by LAPACK.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, lapack

from ...common.threads import one_thread
from .kernels import Kernel
from .sample import TeacherRows

_NEGLIGIBLE = 1e-4
"""A landmark is dropped if the others leave less than this of its similarity."""

_MOST_LEVERAGE = 0.999


def whitening(kernel: Kernel) -> tuple[NDArray[np.float32], NDArray[Any]]:
    """Return the map from similarities to Nyström features, and the landmarks it uses.

    A pivoted factor drops the landmarks that add nothing, so float32 will do.
    """
    between = np.asarray(kernel.of_sample[: kernel.of_sample.shape[1]], float)
    with one_thread("blas"):  # SciPy's idle threads would then slow NumPy's.
        factor, pivots, rank, _ = lapack.dpstrf(between, tol=_NEGLIGIBLE)
        inverse = lapack.dtrtri(np.triu(factor[:rank, :rank]))[0]
    # Zeros for the dropped landmarks spare a copy of the others' similarities.
    landmarks, whiten = pivots[:rank] - 1, np.zeros((len(between), rank), np.float32)
    whiten[landmarks] = inverse
    return whiten, landmarks


class Ridge:
    """The regressions on one kernel. Its variants are the ridges."""

    def __init__(
        self, kernel: Kernel, ridges: tuple[float, ...], sample: TeacherRows
    ) -> None:
        self._similarity, self._sample = kernel.of_rows, sample
        self._ridges = np.array(ridges, np.float32)
        whiten, self._landmarks = whitening(kernel)
        features = kernel.of_sample @ whiten
        self._shrink, rotation = self._factorise(features)
        self._features = features @ rotation
        self._basis = whiten[self._landmarks] @ rotation
        if sample.groups is None:
            leverage = np.asarray(self._shrink @ (self._features**2).T)
            self._leverage = np.minimum(leverage, _MOST_LEVERAGE)
        else:
            self._folds = [self._factorise(self._features[t]) for t in sample.teaches]

    def _factorise(self, features: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return 1 / (eigenvalue + ridge) for each ridge, and the eigenvectors."""
        gram = np.array(features.T @ features)
        with one_thread("blas"):
            values, vectors = eigh(
                gram, driver="evd", overwrite_a=True, check_finite=False
            )
        return 1 / (np.maximum(values, 0) + self._ridges[:, None]), vectors

    def degrees_of_freedom(self, variant: int) -> float:
        """Return Σ eigenvalue / (eigenvalue + ridge): how many features it uses."""
        return float(np.sum(1 - self._ridges[variant] * self._shrink[variant]))

    def held_out(
        self,
        targets: NDArray[Any],
        rows: Any = slice(None),
        variants: Any = slice(None),
    ) -> NDArray[Any]:
        """Return scores of shape (variants, rows, K) that the rows had no part in."""
        features, solutions = self._features[rows], self._solutions(targets, variants)
        if self._sample.groups is not None:
            return _by_fold(solutions, features, self._sample.fold[rows])
        leverage = self._leverage[variants][:, rows, None]
        fitted = np.asarray(features @ np.hstack(list(solutions[0])))
        fitted = fitted.reshape(-1, len(leverage), targets.shape[1]).swapaxes(0, 1)
        held_out = np.multiply(leverage, targets[rows])
        np.subtract(fitted, held_out, out=held_out)
        return np.divide(held_out, 1 - leverage, out=held_out)

    def predictor(self, targets: NDArray[Any], variant: int) -> Callable[..., Any]:
        """Return ``(rows, subfold) -> scores``, for rows outside the sample."""
        weights = [self._basis @ s for s in self._solutions(targets, [variant])]

        def predict(rows: NDArray[Any], subfold: NDArray[Any]) -> NDArray[Any]:
            similarity = self._similarity(rows, self._landmarks)
            return _by_fold(weights, similarity, subfold % len(weights))[0]

        return predict

    def _solutions(self, targets: NDArray[Any], variants: Any) -> list[NDArray[Any]]:
        """Return the coefficients of some ridges: for each fold, or one set for all."""
        if self._sample.groups is None:
            return [self._shrink[variants][..., None] * self._moments(targets)]
        moments = (self._moments(targets * t[:, None]) for t in self._sample.teaches)
        return [
            rotation @ (shrink[variants][..., None] * (rotation.T @ moment))
            for (shrink, rotation), moment in zip(self._folds, moments, strict=True)
        ]

    def _moments(self, targets: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(targets.T @ self._features).T


def _by_fold(solutions: list[Any], features: NDArray[Any], fold: NDArray[Any]) -> Any:
    if len(solutions) == 1:
        return np.asarray(features @ solutions[0])
    variants, _, n_classes = solutions[0].shape
    scores = np.empty((variants, len(fold), n_classes), np.float32)
    for k, solution in enumerate(solutions):
        scores[:, fold == k] = features[fold == k] @ solution
    return scores
