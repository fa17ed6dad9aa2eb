"""The similarities by which the built-in teacher compares a row with its landmarks.

They are arrays of the namespace ``xp``: NumPy, or ``jax.numpy`` on an accelerator.
"""

from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .sample import TeacherRows

LANDMARKS = 500
"""The sample's first rows, in whose span each regression is fitted."""

_SAME_POINT = 1e-4
_LEAST_EXPONENT = -25  # Smaller similarities would be slow to multiply.
_INTERCEPT = 10.0  # The larger, the less a linear regression's intercept is shrunk.
_ROWS_A_FEATURE = 5
_LEAST_RELEVANCE = 1e-4
_COVARIANCE_SHRINKAGE = 0.1

Metric = Callable[[NDArray[Any]], NDArray[Any]]


class Kernel(NamedTuple):
    """Similarities, as float32.

    Attributes:
        of_sample: Those of the sample's rows to the landmarks.
        of_rows: From other rows, and the positions of some landmarks, to theirs.
    """

    of_sample: NDArray[np.float32]
    of_rows: Callable[[NDArray[Any], Any], NDArray[np.float32]]


class Space:
    """The sample's squared distances to the landmarks, under one metric."""

    def __init__(
        self,
        metric: Metric,
        rows: NDArray[Any],
        xp: ModuleType,
        n_landmarks: int = LANDMARKS,
    ) -> None:
        points = metric(rows)
        self._metric, self._landmarks = metric, points[:n_landmarks].copy()
        self._xp = xp
        self._distances = _distances(xp, points, self._landmarks)
        between = np.asarray(self._distances[:n_landmarks])
        apart = between[between > _SAME_POINT]
        self._unit = np.median(apart) if len(apart) else 1.0

    def gaussian(self, width: float) -> Kernel:
        """Return exp(−width · distance² / the landmarks' median distance²)."""
        metric, landmarks, xp = self._metric, self._landmarks, self._xp
        rate = np.float32(-width / self._unit)

        def similarity(distances: NDArray[Any]) -> NDArray[np.float32]:
            return xp.exp(xp.clip(distances * rate, _LEAST_EXPONENT, 0))

        return Kernel(
            similarity(self._distances),
            lambda rows, some: similarity(
                _distances(xp, metric(rows), landmarks[some])
            ),
        )


def linear_kernel(rows: NDArray[Any], xp: ModuleType) -> Kernel:
    """Return the mean product of two rows' columns, plus a constant."""
    landmarks = (rows[:LANDMARKS] / rows.shape[1]).astype(np.float32)

    def similarity(rows: NDArray[Any], some: Any) -> NDArray[np.float32]:
        products = xp.asarray(rows, np.float32) @ landmarks[some].T
        products += _INTERCEPT
        return products

    return Kernel(similarity(rows, slice(None)), similarity)


def _distances(xp: ModuleType, points: NDArray[Any], landmarks: NDArray[Any]) -> Any:
    """Return |p|² − 2p·l + |l|², as one product."""
    left = np.column_stack([points, np.sum(points**2, axis=1), np.ones(len(points))])
    right = np.column_stack(
        [-2 * landmarks, np.ones(len(landmarks)), np.sum(landmarks**2, axis=1)]
    )
    return xp.asarray(left, np.float32) @ right.astype(np.float32).T


def learned_metrics(sample: TeacherRows) -> Iterator[Metric]:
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
    relevance = np.maximum(beyond_chance, _LEAST_RELEVANCE) ** 0.25
    yield lambda A: A * relevance
    if d <= LANDMARKS:
        residuals = rows - targets @ means
        variances, axes = np.linalg.eigh(residuals.T @ residuals / n)
        variances += _COVARIANCE_SHRINKAGE * (variances.mean() - variances)
        whiten = axes / np.sqrt(variances + 1e-9)
        yield lambda A: A @ whiten
