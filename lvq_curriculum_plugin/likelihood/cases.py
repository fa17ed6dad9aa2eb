"""Typical cases: a prototype as the medians and the shares of its own rows.

A prototype's *own rows* are those of its class that have no better prototype of that
class, whether or not they are classed rightly. Its typical case has their weighted
median of each number, which is a value that occurs. Of each category, blank and column
of two values it has their share.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..common.samples import USUAL_SAMPLE, stratified_rows
from ..encoding.encoder import Encoder
from ..encoding.kinds import BOOLEAN, CATEGORY
from ..training.plan import Plan

FEWEST_OWN_ROWS = 5
_ROUNDS_OF_RAISING = 100
_CLEAR_LEAD = 0.01
"""A row is given to a prototype by this lead in log-odds, which rounding cannot
undo."""


class CaseLayout(NamedTuple):
    """Which features of a typical case are medians.

    Attributes:
        medians: Their positions.
        blanks: For each of them, the feature that marks its blanks, or −1.
    """

    medians: NDArray[np.int32]
    blanks: NDArray[np.int32]

    @classmethod
    def of(cls, encoder: Encoder, X: NDArray[Any]) -> Self:
        has_more_values = np.any((X.min(axis=0) < X) & (X.max(axis=0) > X), axis=0)
        medians, blanks = [], []
        for j, column in enumerate(encoder.columns):
            if column.is_used and column.kind not in (CATEGORY, BOOLEAN):
                first, last = np.flatnonzero(encoder.owners == j)[[0, -1]]
                if has_more_values[first]:
                    medians.append(first)
                    blanks.append(last if column.marks_blanks else -1)
        return cls(np.array(medians, np.int32), np.array(blanks, np.int32))


class ClassRows(NamedTuple):
    """Up to a few thousand rows of each class, with their labels and weights."""

    X: NDArray[np.float32]
    y: NDArray[np.int32]
    weight: NDArray[np.float64]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """Take the rows that have any weight; or all, of a class that has none."""
        X, y, weight = plan.X, plan.y, plan.weight * plan.ranking.kept
        weight = np.where(np.bincount(y, weight)[y] > 0, weight, 1.0)
        (counted,) = np.nonzero(weight)
        rows = counted[stratified_rows(y[counted], USUAL_SAMPLE)]
        return cls(X[rows], y[rows], weight[rows])

    def owners(self, scores: NDArray[Any], codes: NDArray[Any]) -> NDArray[np.intp]:
        """Return each row's prototype. ``scores`` has a column for each prototype."""
        return np.where(self.y[:, None] == codes, scores, -np.inf).argmax(axis=1)

    def members(self, owners: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
        """Return the weight of each row in each prototype, shape (prototypes, rows).

        A prototype with no row of its own stands for its whole class.
        """
        is_own = owners == np.arange(len(codes))[:, None]
        is_idle = ~is_own.any(axis=1)
        is_own[is_idle] = codes[is_idle, None] == self.y
        return is_own * self.weight

    def typical_cases(
        self, members: NDArray[Any], layout: CaseLayout
    ) -> NDArray[np.float32]:
        """Return each prototype's typical case, as encoded features."""
        cases = means(members, self.X)
        for case, weight in zip(cases, members, strict=True):
            X, weight = self.X[weight > 0], weight[weight > 0, None]
            is_blank = (layout.blanks >= 0) & (X[:, layout.blanks] > 0)
            is_counted = ~is_blank | is_blank.all(axis=0)
            case[layout.medians] = _medians(X[:, layout.medians], weight * is_counted)
        return cases


def means(members: NDArray[Any], X: NDArray[Any]) -> NDArray[np.float32]:
    """Return the weighted mean of each prototype's rows."""
    return (members @ X / members.sum(axis=1, keepdims=True)).astype(np.float32)


def _medians(X: NDArray[Any], weight: NDArray[Any]) -> NDArray[Any]:
    """Return each column's least value that half of the weight does not exceed."""
    order, columns = np.argsort(X, axis=0), np.arange(X.shape[1])
    reached = np.cumsum(weight[order, columns], axis=0)
    middle = np.argmax(reached >= reached[-1] / 2, axis=0)
    return X[order[middle, columns], columns]


def raises_to_own(
    scores: NDArray[Any], y: NDArray[Any], codes: NDArray[Any], fewest: NDArray[Any]
) -> NDArray[np.float32]:
    """Return what to add to each prototype's scores so that it owns ``fewest`` rows.

    A prototype that lacks rows takes those that it most nearly owns. It may take them
    from another small one, so this goes on for some rounds.
    """
    raises = np.zeros(len(codes))
    for k in np.flatnonzero(np.bincount(codes) > 1):
        (own,) = np.nonzero(codes == k)
        of_class = scores[y == k][:, own].astype(float)
        for _ in range(_ROUNDS_OF_RAISING):
            raised = of_class + raises[own]
            lacking = fewest[own] - np.bincount(raised.argmax(axis=1), None, len(own))
            if lacking.max() <= 0:
                break
            j = lacking.argmax()
            behind = np.sort(np.delete(raised, j, axis=1).max(axis=1) - raised[:, j])
            raises[own[j]] += behind[fewest[own[j]] - 1] + _CLEAR_LEAD
        else:  # Some prototypes are alike, and only take the same rows from each other.
            raises[own] = 0
    return raises.astype(np.float32)
