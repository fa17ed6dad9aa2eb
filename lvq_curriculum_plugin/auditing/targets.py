"""The last stage of an audit: what each row is to be trained on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .partition import ranks
from .posterior import Posterior

_ALWAYS_KEPT = 0.3
"""This share of each class, the least doubted, always trains on its label."""

_DOUBT_TO_CUT = 0.25
"""A label that is less likely than this to be wrong is never cut."""

_LEAD_TO_CUT = 2
"""To cut a row, the teacher must find another class so many times as typical of it."""


def targets_of(posterior: Posterior) -> NDArray[np.float32]:
    """Return each row's weight on each class, shape (n, K).

    A row whose label is its likeliest class counts in full, since weighing it by its
    chance would starve the classes that are hardest to tell apart. Any other row gets
    its chances of the true class. A row that is cut gets zeros.
    """
    y, probability = posterior.y, posterior.probability
    if posterior.is_informed:
        return _informed_targets(posterior)
    targets = posterior.true_class.copy()
    keeps_label = targets.argmax(axis=1) == y

    # The teacher disputes most right labels of a rare class, merely for being rare.
    typical = posterior.class_prior / posterior.class_prior.mean(axis=0)
    is_atypical = typical.max(axis=1) > _LEAD_TO_CUT * typical[np.arange(len(y)), y]
    cut = (
        keeps_label & posterior.disputed & is_atypical & (probability >= _DOUBT_TO_CUT)
    )

    soundest = soundest_rows(y, posterior.difficulty, probability)
    as_given = keeps_label & ~cut | soundest
    if posterior.runs_one_way:
        # The doubt then lies on one side, where full weights would move the boundary.
        as_given = soundest | posterior.verified
    targets[cut | as_given] = 0
    targets[as_given, y[as_given]] = 1
    return targets


def _informed_targets(posterior: Posterior) -> NDArray[np.float32]:
    """Checks and votes make the chances worth training on as they are.

    But a model needs a row of each class. So a class that is no row's likeliest gets
    the open row that fits it best.
    """
    targets, is_open = posterior.true_class.copy(), ~posterior.verified
    if posterior.checked is not None:
        is_open &= ~posterior.checked
    classes = np.arange(targets.shape[1])
    for k in np.setdiff1d(classes, targets.argmax(axis=1)):
        if is_open.any():
            row = np.where(is_open, targets[:, k], -1).argmax()
            targets[row], is_open[row] = classes == k, False
    return targets


def soundest_rows(y: NDArray[Any], *doubts: NDArray[Any]) -> NDArray[np.bool_]:
    """Return the least doubted rows of each class. The last measure of doubt leads."""
    sizes = np.bincount(y)
    within_class = ranks(*doubts, y) - (np.cumsum(sizes) - sizes)[y]
    return within_class / sizes[y] < _ALWAYS_KEPT
