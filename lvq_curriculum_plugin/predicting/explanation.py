"""``Explanation``: why each of some rows got its class."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..reports.markup import paragraphs, shown

_MOST_ROWS, _MOST_FOR, _MOST_AGAINST = 5, 3, 2
_UNUSUAL = (
    "This row is unusual: it is farther from every prototype than nearly all training "
    "rows. Check its values and their units before you trust the prediction."
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Explanation:
    """Why each row got its class. Printed, it says so in words.

    Attributes:
        prototype: The nearest prototype, as its position in ``prototype_frame()``.
        label: Its class, which is the prediction.
        rival: The nearest prototype of another class, and ``rival_label`` that class.
        lead: The rival's distance less the winner's. Distances are squared.
        by_costs: Where ``costs`` made another class the prediction than the nearest.
            ``prototype`` is then the nearest of that class, and ``lead`` is negative.
        contributions: A pandas frame with each column's part in ``lead``. A positive
            one speaks for ``label``. None if the model's distance has no exact split.
        unusual: Whether a row is farther from every prototype than 99% of the training
            rows. None for a model from a file of format 1 or 2.
        values: The rows' own values, as a pandas frame.
        prototypes: What ``prototype_frame()`` gives for those columns, if anything.
    """

    prototype: NDArray[Any]
    label: NDArray[Any]
    rival: NDArray[Any]
    rival_label: NDArray[Any]
    lead: NDArray[Any]
    contributions: Any
    unusual: NDArray[np.bool_] | None
    values: Any
    prototypes: Any
    by_costs: NDArray[np.bool_] | None = None

    def position(self, row: Any) -> int:
        """Return the position of a row that is given by its name, or else by that."""
        names = self.values.index.tolist()
        if names.count(row) == 1:
            return names.index(row)
        if not (isinstance(row, Integral) and -len(names) <= int(row) < len(names)):
            raise KeyError(f"{row!r} is neither the name nor the position of one row.")
        return int(row) % len(names)

    def describe(self, row: Any) -> str:
        """Explain one row in words, given its name in the index or its position."""
        return "\n".join(self._sentences(self.position(row)))

    def _sentences(self, i: int) -> list[str]:
        label, rival_label = str(self.label[i]), str(self.rival_label[i])
        said = [
            f"Row {self.values.index[i]} is {label!r}: it is nearer to prototype "
            f"{self.prototype[i]} than to prototype {self.rival[i]}, of the class "
            f"{rival_label!r}, by {self.lead[i]:.3g}."
        ]
        if self.by_costs is not None and self.by_costs[i]:
            said = [
                f"Row {self.values.index[i]} is {label!r}, since that has the least "
                f"expected cost. It is nearer to prototype {self.rival[i]}, of the "
                f"class {rival_label!r}, than to prototype {self.prototype[i]}, by "
                f"{-self.lead[i]:.3g}."
            ]
        if self.contributions is None:
            said.append("This model's distance cannot be split by column.")
        else:
            parts = self.contributions.iloc[i].to_numpy()
            order = np.argsort(-parts, kind="stable")
            in_favour = order[parts[order] > 0][:_MOST_FOR]
            against = order[parts[order] < 0][::-1][:_MOST_AGAINST]
            for side, columns in (label, in_favour), (rival_label, against):
                said += [f"For {side!r}: {self._reason(i, j)}" for j in columns]
        return said + [_UNUSUAL] * bool(self.unusual is not None and self.unusual[i])

    def _reason(self, i: int, j: int) -> str:
        name, part = self.values.columns[j], self.contributions.iat[i, j]
        return f"{name} is {shown(self.values.iat[i, j])} ({part:+.3g})"

    def _all_sentences(self) -> list[str]:
        count = len(self.lead)
        said = [s for i in range(min(count, _MOST_ROWS)) for s in self._sentences(i)]
        if count > _MOST_ROWS:
            said.append(f"These are {_MOST_ROWS} of {count:,} rows.")
            if self.unusual is not None:
                said.append(f"Unusual rows among all: {self.unusual.sum():,}.")
        return said

    def __repr__(self) -> str:
        return "\n".join(self._all_sentences())

    def _repr_html_(self) -> str:
        return paragraphs(self._all_sentences())
