"""The first stage of an audit: all that is known of the labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .copies import number_records
from .partition import Partition
from .votes.table import Votes


@dataclass(frozen=True)
class Evidence:
    """The labels, and how far each is a witness of its own.

    Attributes:
        y: Each row's label, as a code from 0. Every code occurs.
        verified: True for the labels that are known to be right.
        partition: The copies and groups.
        record: Shared by the rows that repeat one labelled record.
        rows: Numbers by which rows can be compared.
        checked: Each row's true class where someone has found it, and −1 elsewhere.
        votes: Those of several raters.
    """

    y: NDArray[Any]
    verified: NDArray[np.bool_]
    partition: Partition
    record: NDArray[Any]
    rows: NDArray[Any]
    checked: NDArray[Any] | None = None
    votes: Votes | None = None

    @classmethod
    def of(
        cls,
        X: NDArray[Any],
        y: NDArray[Any],
        groups: NDArray[Any] | None = None,
        verified: NDArray[np.bool_] | None = None,
        checked: NDArray[Any] | None = None,
        votes: NDArray[Any] | None = None,
    ) -> Self:
        """Gather the evidence. ``votes`` has a column a rater, and −1 for no vote."""
        partition = Partition.of(X, groups)
        return cls(
            y=y,
            verified=np.zeros(len(y), bool) if verified is None else verified,
            partition=partition,
            record=number_records(X, y, partition),
            rows=X,
            checked=checked if checked is not None and checked.max() >= 0 else None,
            votes=None if votes is None else Votes.of(votes, y),
        )

    @property
    def n_classes(self) -> int:
        """The number of classes, K."""
        return int(self.y.max()) + 1

    @property
    def one_hot(self) -> NDArray[np.float32]:
        """The labels as an array of shape (n, K)."""
        return np.eye(self.n_classes, dtype=np.float32)[self.y]

    @cached_property
    def lone(self) -> NDArray[np.bool_]:
        """The rows of classes that lie within one group or one set of copies."""
        return self.partition.alone(self.y)

    @cached_property
    def share(self) -> NDArray[Any]:
        """Each row's share of its record's one vote."""
        return 1 / np.bincount(self.record)[self.record]

    @cached_property
    def counts(self) -> csr_array:
        """For each distinct row, how many records give it each label."""
        return csr_array((self.share, (self.partition.copy, self.y)))

    @cached_property
    def counts_of_copies(self) -> csr_array:
        """For each row, the label counts of the other records with its features."""
        own = csr_array((self.share, (self.record, self.y)))
        return self.counts[self.partition.copy] - own[self.record]

    def weights(self, scores: NDArray[Any]) -> NDArray[Any]:
        """Return how much of an independent witness each row is.

        The repeats of a record share one vote. So do the rows of a group, as far as
        the errors of ``scores`` on them go together: this is Kish's design effect.
        """
        group, share = self.partition.group, self.share
        others = np.maximum(np.bincount(group, share) - 1, 0)[group]
        if not self.partition.grouped or not others.any():
            return share
        residuals = _residuals(scores, self.one_hot)
        squares = np.einsum("nk,nk->n", residuals, residuals)
        together = sum(np.sum(np.bincount(group, share * r) ** 2) for r in residuals.T)
        if_all_alike = max((share * others) @ squares, 1e-12)
        correlation = np.clip((together - share @ squares) / if_all_alike, 0, 1)
        return share / (1 + others * correlation)


def _residuals(scores: NDArray[Any], labels: NDArray[Any]) -> NDArray[Any]:
    """Return what a straight line through scores of any scale leaves of the labels."""
    scores, labels = scores - scores.mean(axis=0), labels - labels.mean(axis=0)
    slope = np.vdot(scores, labels) / (np.vdot(scores, scores) or 1)
    return labels - slope * scores
