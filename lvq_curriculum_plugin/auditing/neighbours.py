"""The worst suspects, each with its nearest rows of both classes."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..common.samples import subsample
from ..inputs.teacher_features import Numbers
from .posterior import Posterior
from .private_cells import shareable_cells
from .standardiser import Standardiser

MOST_SUSPECTS = 50
NEIGHBOURS = 2
_MOST_COLUMNS = 6


class SuspectNeighbours(NamedTuple):
    """Rows to show side by side, for each of m suspects.

    Attributes:
        rows: Shape (m, 5): the suspect, its two nearest rows of the given class, and
            those of the suggested class; −1 where there are too few.
        distances: Theirs from the suspect: the root mean square over scaled columns.
        columns: Shape (m, c): the columns that best tell the two classes apart.
        names: The names of all columns.
        values: Shape (m, 5, c), without the cells that may name a person. A saved
            classifier holds no rows, and so has None.
    """

    rows: NDArray[Any]
    distances: NDArray[Any]
    columns: NDArray[Any]
    names: list[str]
    values: NDArray[Any] | None = None

    @classmethod
    def of(
        cls, numbers: Numbers, posterior: Posterior, suspects: NDArray[np.intp]
    ) -> Self | None:
        """Search a few thousand rows of each class, none of them a suspect."""
        X, y, shown = numbers.rows, posterior.y, suspects
        if posterior.checked is not None:
            shown = shown[~posterior.checked[shown]]
        shown = shown[:MOST_SUSPECTS]
        if X is None or not len(shown):
            return None
        sound = np.ones(len(y), bool)
        sound[suspects] = False
        scaled = Standardiser(subsample(X))
        points = scaled(X[shown])
        sides = np.c_[y[shown], posterior.suggested[shown]]
        rows = np.full((len(shown), 2, NEIGHBOURS), -1)
        distances, centres = np.zeros(rows.shape), np.zeros((len(shown), 2, X.shape[1]))
        for label in np.unique(sides):
            members = subsample(np.flatnonzero(sound & (y == label)))
            if len(members):
                others = scaled(X[members])
                who, side = np.nonzero(sides == label)
                found = cdist(points[who], others) / X.shape[1] ** 0.5
                nearest = np.argsort(found)[:, :NEIGHBOURS]
                where = who, side, slice(nearest.shape[1])
                rows[where] = members[nearest]
                distances[where] = np.take_along_axis(found, nearest, 1)
                centres[who, side] = others.mean(axis=0)
        gaps = np.full((len(numbers.names), len(shown)), -1.0)
        np.fmax.at(gaps, numbers.owners, np.abs(centres[:, 0] - centres[:, 1]).T)
        n_columns = min(_MOST_COLUMNS, len(set(numbers.owners)))
        return cls(
            np.c_[shown, rows.reshape(len(shown), -1)],
            np.c_[np.zeros(len(shown)), distances.reshape(len(shown), -1)],
            np.argsort(-gaps.T, kind="stable")[:, :n_columns],
            numbers.names,
        )

    def filled(self, X: Any, labels: NDArray[Any], places: NDArray[Any]) -> Self:
        """Return it with values from ``X``, where audited row i is ``places[i]``."""
        needed = np.unique(self.columns)
        rows = np.where(self.rows < 0, self.rows[:, :1], self.rows).ravel()
        cells = shareable_cells(X, rows, needed.tolist(), labels, places)
        cells = cells.reshape(*self.rows.shape, -1)
        columns = np.searchsorted(needed, self.columns)
        return self._replace(values=np.take_along_axis(cells, columns[:, None], 2))


Exhibit = SuspectNeighbours  # The name in pickles of format 2.
