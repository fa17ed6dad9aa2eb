"""Keep checks from starving the rare one of two classes.

With checks, a row trains on its chances of the true class. Few checks fall on a rare
class, so all its labels stay in some doubt. They would count less than those of the
common class, and the model would find the rare class less often than with no checks.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..posterior import Posterior
from ..targets import targets_of

_RARE_SHARE = 0.2
"""A class is rare if it has less than this share of the labels."""


def rare_class(y: NDArray[Any]) -> int | None:
    """Return the rare one of two classes, by its place among the sorted labels."""
    shares = np.unique(y, return_counts=True)[1] / len(y)
    is_lopsided = len(shares) == 2 and shares.min() < _RARE_SHARE
    return int(shares.argmin()) if is_lopsided else None


def spare_rare_class(
    unaided: Posterior, informed: Posterior
) -> tuple[Posterior, NDArray[np.float32]]:
    """Return the posterior with the checks, and its targets.

    Beside a rare class, an unchecked row whose label stands keeps the difficulty that
    it had without the checks. If it is of that class, it also counts in full, or else
    stays cut. Rows that the checks give to the other class follow the checks.
    """
    assert informed.checked is not None
    y, targets, rare = informed.y, targets_of(informed), rare_class(informed.y)
    if rare is None or unaided.is_informed:
        return informed, targets
    stands = (targets.argmax(axis=1) == y) & ~informed.checked
    is_spared = stands & (y == rare)
    was_kept = targets_of(unaided).any(axis=1)
    targets[is_spared] = 0
    targets[is_spared & was_kept, rare] = 1
    difficulty = np.where(stands, unaided.difficulty, informed.difficulty)
    return replace(informed, difficulty=difficulty), targets
