"""An ``Opinion``: an audit in short, which a ``Teacher`` subclass may replace."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..evidence import Evidence
from ..pipeline import examine
from ..posterior import MORE_LIKELY_THAN_NOT, Posterior
from ..scores import ScoreSource
from ..targets import soundest_rows


class Opinion(NamedTuple):
    """What a classifier thinks of each row's label.

    Attributes:
        difficulty: The best other class's score minus the labelled class's.
        top: The class it prefers.
        sure: Whether the label is more likely wrong than right.
    """

    difficulty: NDArray[Any]
    top: NDArray[Any]
    sure: NDArray[Any]

    @classmethod
    def of(cls, posterior: Posterior, present: NDArray[Any]) -> Self:
        """Sum up a posterior. ``present`` gives the caller's code for each class."""
        sure = posterior.probability > MORE_LIKELY_THAN_NOT
        preferred = np.where(posterior.difficulty > 0, posterior.rival, posterior.y)
        top = np.where(sure, posterior.suggested, preferred)
        return cls(posterior.difficulty, present[top], sure)

    @classmethod
    def from_scores(cls, scores: NDArray[Any], y: NDArray[Any]) -> Self:
        """Judge labels by class scores of shape (n, K)."""
        present, codes = np.unique(y, return_inverse=True)
        evidence = Evidence.of(np.arange(len(y))[:, None], codes)
        source = ScoreSource.given(scores[:, present], are_shares=False)
        return cls.of(examine(evidence, source, seed=0).posterior, present)

    def as_scores(self, present: NDArray[Any]) -> NDArray[Any]:
        """Return class scores in which the preferred class leads by the difficulty."""
        is_top = np.asarray(self.top)[:, None] == present
        return is_top * np.abs(np.asarray(self.difficulty, float))[:, None]

    def kept(self, y: NDArray[Any], seed: int) -> NDArray[np.bool_]:
        """Return the rows to train on. Each class's easiest 30% always stay."""
        ticket = np.random.default_rng(seed).permutation(len(y))
        return ~self.sure | soundest_rows(y, ticket, self.difficulty)


Judgement = Opinion  # The name in pickles of format 2.
