"""How often each rater is right, and how she errs."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from .table import Votes, sum_by

_TAIL = 0.025
_LEAST_MISTAKES = 0.5  # A mistake is named if it is expected to occur so often.


class RaterFigures(NamedTuple):
    """One entry for each rater. She has NaN and −1 where there is nothing to say.

    Attributes:
        accuracy: The expected share of her votes that is right, from low to high.
        true_class: With ``voted_class``, her commonest mistake, as codes.
    """

    votes: NDArray[Any]
    accuracy: NDArray[Any]
    low: NDArray[Any]
    high: NDArray[Any]
    true_class: NDArray[Any]
    voted_class: NDArray[Any]

    @classmethod
    def of(cls, votes: Votes, true_class: NDArray[Any], unseen: float) -> Self:
        """Judge the votes by each row's chances of its true class.

        On a share ``unseen`` of the rows, those chances may mislead.
        """
        (_, n_raters, n_classes), truth = votes.shape, true_class[votes.row]
        count = np.bincount(votes.rater, minlength=n_raters)
        hits = np.bincount(votes.rater, truth[votes.one_hot], n_raters)
        voted = np.where(count > 0, count, np.nan)
        accuracy = hits / voted
        agrees = np.bincount(
            votes.rater, truth.argmax(axis=1) == votes.choice, n_raters
        )
        most_hits = np.maximum(hits, agrees)
        low = np.fmin(accuracy, betaincinv(hits + 1, voted - hits + 1, _TAIL))
        high = np.fmax(
            accuracy, betaincinv(most_hits + 1, voted - most_hits + 1, 1 - _TAIL)
        )
        low, high = low * (1 - unseen), high * (1 - unseen) + unseen

        cells, cell = np.unique(
            votes.rater * n_classes + votes.choice, return_inverse=True
        )
        mistakes = sum_by(cell, truth * ~votes.one_hot, len(cells))
        commonest = np.full((2, n_raters), -1)
        for i in np.argsort(mistakes.max(axis=1)):  # The largest is written last.
            if mistakes[i].max() >= _LEAST_MISTAKES:
                rater, choice = divmod(cells[i], n_classes)
                commonest[:, rater] = mistakes[i].argmax(), choice
        figures = count, accuracy, low, high
        # The last rater is the labels themselves.
        return cls(*(values[:-1] for values in (*figures, *commonest)))
