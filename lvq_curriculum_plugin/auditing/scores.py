"""The second stage of an audit: what a teacher makes of each row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ..common.rows import in_chunks
from .evidence import Evidence

_TEACHER_WORTH = 5
"""Against the labels of a row's copies, the teacher counts as this many records."""

Correct = Callable[["OutOfFoldScores", Any], NDArray[Any]]
"""From scores and the rows that they are for, to those rows' true classes."""


@dataclass(frozen=True)
class OutOfFoldScores:
    """Class scores of shape (n, K), each made without its row's label.

    Attributes:
        scores: The higher, the likelier the class.
        are_shares: Whether they estimate the chance of each label. If not, they may
            be of any scale.
        linear: A linear model's estimates of those chances, if there are any.
        tie_break: A little to add to each row's difficulty.
        refit: Given a way to correct the labels and the noise matrix, it learns again
            and returns new scores. It is None, or returns None, if it cannot.
        relearn: The same, given each row's chances of its true class as they are.
        predict: It scores new rows, at which the folds' models take turns.
    """

    scores: NDArray[Any]
    are_shares: bool = True
    linear: NDArray[Any] | None = None
    tie_break: Any = 0
    refit: Callable[[Correct, NDArray[Any]], "OutOfFoldScores | None"] | None = None
    relearn: Callable[[NDArray[Any]], "OutOfFoldScores | None"] | None = None
    predict: Callable[[Any], NDArray[Any]] | None = None

    @property
    def shares(self) -> NDArray[Any]:
        """The scores, on the scale of chances."""
        return self.scores if self.are_shares else _as_shares(self.scores)

    def take(self, rows: Any) -> "OutOfFoldScores":
        """Return the scores of some rows."""
        linear = None if self.linear is None else self.linear[rows]
        return OutOfFoldScores(self.scores[rows], self.are_shares, linear)

    def difficulty(self, y: NDArray[Any]) -> NDArray[np.float32]:
        """Return the best other class's score, less that of each row's label."""
        rows = np.arange(len(y))
        lead = self.scores[rows, likeliest_other(self.scores, y)] - self.scores[rows, y]
        return lead.astype(np.float32) + self.tie_break

    def with_copies(self, evidence: Evidence, rows: Any = slice(None)) -> Self:
        """Add what the labels of each row's copies say, which no teacher has seen.

        ``rows`` says which of the evidence's rows these scores are for.
        """
        if evidence.record.max() == evidence.partition.copy.max():
            return self
        counts = evidence.counts_of_copies[rows].astype(np.float32).toarray()
        total = _TEACHER_WORTH + counts.sum(axis=1, keepdims=True)

        def pooled(shares: NDArray[Any]) -> NDArray[Any]:
            return (_TEACHER_WORTH * shares + counts) / total

        linear = None if self.linear is None else pooled(self.linear)
        return replace(self, scores=pooled(self.shares), are_shares=True, linear=linear)


class ScoreSource(NamedTuple):
    """Where the scores come from.

    Attributes:
        score: From the evidence and a seed to the scores.
        cache_key: The rows, if the scores follow from them and from nothing else.
    """

    score: Callable[[Evidence, int], OutOfFoldScores]
    cache_key: NDArray[Any] | None = None

    @classmethod
    def given(cls, scores: NDArray[Any], are_shares: bool) -> Self:
        """Return a source of scores that are known already."""
        return cls(lambda evidence, seed: OutOfFoldScores(scores, are_shares))


def likeliest_other(values: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """Return each row's highest class, other than its label."""

    def of_rows(values: NDArray[Any], y: NDArray[Any]) -> NDArray[np.int32]:
        is_label = np.arange(values.shape[1]) == y[:, None]
        return np.where(is_label, -np.inf, values).argmax(axis=1).astype(np.int32)

    return in_chunks(of_rows, values, y)


def _as_shares(scores: NDArray[Any]) -> NDArray[Any]:
    """Return a softmax in which the usual lead of the top class is two units."""
    second, best = np.partition(scores, -2)[:, -2:].T
    return softmax(2 * scores / (np.median(best - second) or 1), axis=1)
