"""The probabilities that a model stated for its test rows, and what came true."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Risks(NamedTuple):
    """Test rows of one fit. ``y`` has their labels.

    Attributes:
        stated: Shape (rows, K), with columns as in ``classes``.
        unweighted: The same without ``class_weight``, if the model has any.
    """

    classes: NDArray[Any]
    stated: NDArray[np.float32]
    unweighted: NDArray[np.float32] | None
    y: NDArray[Any]

    def of_label(self, label: Any) -> NDArray[Any]:
        """Return each row's stated risk, its unweighted risk, and 1 if it came true.

        The label None stands for each row's likeliest class.
        """
        if label is None:
            chosen = self.stated.argmax(axis=1)[:, None] == np.arange(len(self.classes))
            came_true = self.classes[chosen.argmax(axis=1)] == self.y
        else:
            chosen, came_true = self.classes == label, self.y == label
        plain = self.stated if self.unweighted is None else self.unweighted
        risks = (np.sum(shares * chosen, axis=1) for shares in (self.stated, plain))
        return np.stack([*risks, came_true])


class Bins(NamedTuple):
    """The points of a reliability diagram: means over rows of like risk."""

    stated: NDArray[Any]
    unweighted: NDArray[Any]
    observed: NDArray[Any]
    sizes: NDArray[Any]

    @classmethod
    def of(cls, runs: Sequence[Risks], label: Any, count: int) -> Self:
        """Pool the runs, and cut the rows at the quantiles of the stated risk."""
        rows = np.hstack([run.of_label(label) for run in runs])
        edges = np.quantile(rows[0], np.arange(1, count) / count)
        _, bins, sizes = np.unique(
            np.searchsorted(edges, rows[0]), return_inverse=True, return_counts=True
        )
        stated, unweighted, observed = (np.bincount(bins, v) / sizes for v in rows)
        return cls(stated, unweighted, observed, sizes)


def rarer_of_two(counts: NDArray[Any]) -> int:
    """Return the code of the class whose risk is shown. A tie goes to the second."""
    return int(counts[1] <= counts[0])
