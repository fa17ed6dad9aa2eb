"""Which rows are best checked next."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from ...auditing.figures import AuditFigures, worst_first

_WORST_SHARE = 0.25
"""This share of the checks goes to the worst rows, which mends the most labels."""


def rows_to_check(audit: AuditFigures, n: int) -> NDArray[Any]:
    """Return the positions of the worst rows, and of rows spread evenly over the rest.

    Spread along the ranking, they measure the rate better than a random sample does.
    """
    check_scalar(n, "n", Integral, min_val=1)
    ranking = worst_first(audit.probability, audit.difficulty)
    ranking = ranking[audit.is_open[ranking]]
    if n >= len(ranking):
        return ranking
    worst, rest = np.split(ranking, [round(_WORST_SHARE * n)])
    n_spread = n - len(worst)
    places = (2 * np.arange(n_spread) + 1) * len(rest) // (2 * n_spread)
    return np.concatenate([worst, rest[places]])
