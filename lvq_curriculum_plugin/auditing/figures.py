"""What an audit found, under the user's own rows and labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .neighbours import SuspectNeighbours
from .posterior import MORE_LIKELY_THAN_NOT, is_disputed
from .votes.raters import RaterFigures


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AuditFigures:
    """The figures of an ``Audit``. Rows are in the order in which they were given.

    Attributes:
        probability: The chance that each row's label is wrong. Like ``difficulty``,
            it is NaN for a row that a ``sample_weight`` of zero left out.
        labels: The labels as they were given.
        suggested: Each row's likeliest other label.
        consensus: Each row's likeliest true label, which is mostly its own.
        difficulty: The teacher's score for the best other class, less the label's.
        targets: Shape (n, K): each row's weight on each class; zeros if it is cut.
        classes: The labels that the columns of ``targets`` stand for.
        noise_range: ``(low, high)``. With checked rows, it is a 90% interval for the
            share of wrong labels. Without them, it covers only the mistakes that the
            audit can see, from 0 to just above the share that is disputed. **Its top is
            then no limit on the share that is wrong**, which can be several times
            higher: a mistake that follows a pattern, or that most raters share, is
            invisible. To measure that share, check some rows.
        noise_matrix: ``[k, j]`` is the chance that a row of class k is labelled j.
        skilled: False if the teacher knew no more than the class sizes. Then no label
            could be judged, and without checks every probability is 0. That does not
            show that the labels are right.
        verified: Which labels are known to be right, by a mark or by a check.
        checked: Which rows have a true label in ``checked``. It is their ``consensus``.
        unaided_probability: ``probability`` before those checks; None without any.
        index: Your pandas index, if the table had one.
        left_out: The columns that were not used, each with the reason.
        exhibit: The rows that the page shows beside the worst suspects.
        rater_names: With ``rater_figures``, what ``raters`` is made of.
    """

    probability: NDArray[Any]
    labels: NDArray[Any]
    suggested: NDArray[Any]
    difficulty: NDArray[Any]
    targets: NDArray[Any]
    classes: NDArray[Any]
    noise_range: tuple[float, float]
    noise_matrix: NDArray[Any]
    skilled: bool
    verified: NDArray[np.bool_]
    index: Any
    exhibit: SuspectNeighbours | None
    consensus: Any = None
    checked: Any = None
    left_out: dict[str, str] | None = None
    unaided_probability: NDArray[Any] | None = None
    rater_names: list[Any] | None = None
    rater_figures: RaterFigures | None = None

    def __post_init__(self) -> None:
        if self.checked is None:
            vars(self)["checked"] = np.zeros(len(self.labels), bool)
        if self.consensus is None:  # Audits of format 2 have none.
            is_suspect = self.probability > MORE_LIKELY_THAN_NOT
            vars(self)["consensus"] = np.where(is_suspect, self.suggested, self.labels)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def noise_rate(self) -> float:
        """The mean of ``probability``: the share of labels that seem wrong.

        Without checked rows it counts only the mistakes that the audit can see, and is
        often far too low.
        """
        return float(np.nanmean(self.probability))

    @property
    def is_open(self) -> NDArray[np.bool_]:
        """Whether each row was audited, and is neither checked nor verified."""
        return ~(self.checked | self.verified | np.isnan(self.probability))

    def row_name(self, row: int) -> str:
        """Return what the user calls the row at a position."""
        name = row if self.index is None else self.index[row]
        return ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)

    @property
    def suspects(self) -> NDArray[Any]:
        """The positions of the labels more likely wrong than right, worst first."""
        return suspects(self.probability, self.difficulty)

    @property
    def disputed(self) -> NDArray[Any]:
        """The positions of all labels that the teacher disagrees with, worst first.

        They begin with the suspects. A teacher with no skill disputes nothing.
        """
        mask = is_disputed(
            self.probability, self.difficulty, self.verified, self.skilled
        )
        (rows,) = np.nonzero(mask)
        return rows[worst_first(self.probability[rows], self.difficulty[rows])]


def worst_first(probability: NDArray[Any], difficulty: NDArray[Any]) -> NDArray[Any]:
    """Return the positions of all rows, by falling probability."""
    return np.lexsort((-difficulty, -probability))


def suspects(probability: NDArray[Any], difficulty: NDArray[Any]) -> NDArray[Any]:
    """Return the head of ``worst_first``: the rows that are named."""
    (rows,) = np.nonzero(probability > MORE_LIKELY_THAN_NOT)
    return rows[worst_first(probability[rows], difficulty[rows])]
