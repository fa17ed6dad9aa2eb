"""What a teacher made of one table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

Correct = Callable[[NDArray[Any], Any], NDArray[Any]]
"""From class scores and the rows that they are for, to those rows' true classes."""


@dataclass
class OutOfFoldScores:
    """Class scores of shape (n, K), each made without its row's label.

    Attributes:
        tie_break: A little to add to each row's difficulty.
    """

    scores: NDArray[Any]
    tie_break: Any = 0

    def refit(self, correct: Correct, noise: NDArray[Any]) -> NDArray[Any] | None:
        """Learn from corrected labels, and return new scores; None if it cannot."""
        return None
