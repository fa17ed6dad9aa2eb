"""Put the columns on one scale, so that distances between rows mean something."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.outliers import Fences


class Standardiser:
    """Gives z-scores once the outliers are pulled in. A constant column becomes 0."""

    def __init__(self, sample: NDArray[Any]) -> None:
        self._fences = Fences.of(sample)
        tamed = self._fences.tame(sample)
        self._centre = tamed.mean(axis=0)
        self._spread = np.where(np.ptp(tamed, axis=0) > 0, tamed.std(axis=0), np.inf)

    def __call__(self, X: NDArray[Any]) -> NDArray[Any]:
        return (self._fences.tame(X) - self._centre) / self._spread
