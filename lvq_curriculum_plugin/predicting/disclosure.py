"""What a page or a plot may show of a model, so that it shows no single person."""

import numpy as np
from numpy.typing import NDArray

from ..encoding.encoder import Encoder
from ..encoding.kinds import CLOCK, DATE, DURATION, TIME
from .explaining import Explainer

FEWEST_ROWS = 5
"""Nothing is shown that rests on fewer rows."""

TOO_FEW = "too few rows to show"

_STEPS_IN_A_SCALE = 20
_ROUND_SECONDS = np.array([1, 60, 3600, 86400])


def with_rounded_cases(explainer: Explainer) -> Explainer:
    """Round the typical cases' medians to at most a twentieth of their column's scale.

    A median is some row's own value. Given in full, it would tell that row's class.
    """
    if (numbers := explainer.summary.typical_numbers) is None:
        return explainer
    steps = []
    for column in explainer.encoder.used:
        most = column.scale / _STEPS_IN_A_SCALE
        if column.kind in (DATE, TIME, CLOCK, DURATION):
            steps.append(_ROUND_SECONDS[most >= _ROUND_SECONDS].max(initial=1))
        else:
            steps.append(10 ** np.floor(np.log10(most)))
    rounded = np.round(numbers / steps) * steps + 0.0  # −0 becomes 0.
    summary = explainer.summary._replace(typical_numbers=rounded)
    return explainer._replace(summary=summary)


def inner_range(X: NDArray[np.float32], encoder: Encoder | None) -> NDArray[np.float32]:
    """Return each feature's fifth lowest and fifth highest value, shape (2, features).

    Blanks do not count, and with fewer than five values the range is empty. A category
    has five rows if the range of its 0 or 1 reaches 1.
    """
    values = np.pad(X.T, ((0, 0), (0, FEWEST_ROWS)), constant_values=np.nan)
    if encoder is not None:
        for j, column in enumerate(encoder.columns):
            if column.is_used and column.marks_blanks:
                number, flag = np.flatnonzero(encoder.owners == j)[[0, -1]]
                values[number, values[flag] > 0] = np.nan
    values.sort(axis=1)
    last = np.sum(~np.isnan(values), axis=1) - FEWEST_ROWS
    return np.array([values[:, FEWEST_ROWS - 1], values[np.arange(len(last)), last]])
