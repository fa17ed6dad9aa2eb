"""Keep a margin loss from chasing outcomes that are true but unlikely.

``focus="auto"`` gives every misclassified row its full weight. Where classes overlap
heavily, no boundary gets most of those rows right. The loss is then lowest if the
prototypes merge, and the model ends below always saying the commonest class.

So a row counts by the teacher's odds of its label against the likeliest class. That
leaves the best boundary where it was, and no label is cut or changed. It would bias a
likelihood, and is only for a loss that is linear in a margin.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..auditing.posterior import Posterior
from ..strategies.ranking import Ranking
from ..strategies.recipe import Recipe

_HEAVY_OVERLAP = 0.9
"""Overlap is heavy if the teacher makes this share of the commonest class's errors."""

_LEAST_ERRORS = 80
"""With fewer errors, it may be the teacher that is weak. Each rare row then counts."""

_LITTLE_NOISE = 0.015
"""If more labels than this seem wrong, the cut takes out the least likely rows."""

_LEAST_WEIGHT = 0.25
"""No row counts less, since the unlikely ones also show in which way a risk rises."""

_UNEQUAL = 1.5
"""Classes whose mean weights differ by this factor are weighted on purpose."""


def weigh_unlikely_outcomes(
    ranking: Ranking,
    posterior: Posterior,
    recipe: Recipe,
    y: NDArray[Any],
    class_weight: Any,
    sample_weight: NDArray[Any] | None,
) -> Ranking:
    """Return the ranking, with less trust in the unlikely rows under heavy overlap.

    One who weighs the classes does not aim at accuracy, and keeps all rows in full.
    """
    if recipe.choices.focus != "auto" or class_weight is not None:
        return ranking
    if _weighs_classes(posterior.y, sample_weight) or not _overlaps_heavily(posterior):
        return ranking
    labels = y if ranking.labels is None else ranking.labels
    chances = posterior.class_prior
    odds = chances[np.arange(len(y)), posterior.y] / chances.max(axis=1)
    weight = np.where(labels == y, np.maximum(odds, _LEAST_WEIGHT), 1)
    trust = weight if ranking.trust is None else ranking.trust * weight
    return replace(ranking, labels=labels, trust=trust)


def _overlaps_heavily(posterior: Posterior) -> bool:
    """Tell whether the labels seem right, and yet the teacher gains little on them."""
    doubt = posterior.unaided_probability
    doubt = posterior.probability if doubt is None else doubt
    if not posterior.skilled or posterior.errors_are_proven:
        return False
    likeliest = posterior.true_class.argmax(axis=1)
    teachers_errors = np.sum(posterior.class_prior.argmax(axis=1) != likeliest)
    commonests_errors = len(likeliest) - np.bincount(likeliest).max()
    is_heavy = teachers_errors > max(_HEAVY_OVERLAP * commonests_errors, _LEAST_ERRORS)
    return bool(is_heavy and doubt.mean() < _LITTLE_NOISE)


def _weighs_classes(y: NDArray[Any], sample_weight: NDArray[Any] | None) -> bool:
    if sample_weight is None:
        return False
    means = np.bincount(y, sample_weight) / np.bincount(y)
    return bool(means.max() > _UNEQUAL * means.min())
