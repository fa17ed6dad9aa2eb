"""Learn from the checked rows how the true class follows from all else that is known.

The rows may have been picked by anything that the regression sees: their rank, their
label or their columns. It is then unsure where nothing was checked, and so is the rate.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...common.progress import step_of
from ...common.rows import fill_rows
from ...common.threads import one_thread
from ..evidence import Evidence
from ..posterior import MORE_LIKELY_THAN_NOT, Posterior, class_prior_from
from ..regression import Design
from ..scores import OutOfFoldScores
from .features import Features, standardised
from .rate import rate_range, rate_spread

_MOST_CHECKS, _ROWS_FOR_RANGE, _CELLS_AT_ONCE = 2000, 4000, 2**16
_FOLDS, _LEAST_CHANCE = 5, 1e-3

_EVEN_ODDS = 25
"""With this many checks, the regression and the unaided audit start at even odds."""

_MOST_SLIPS, _CHECKS_A_SLIP = 2, 5
"""Among fewer checks, so many may be the checker's slips, but at most one in five."""


def learn_from_checks(
    evidence: Evidence, scores: OutOfFoldScores, unaided: Posterior
) -> Posterior:
    """Return the posterior once the checks are known."""
    assert evidence.checked is not None
    is_checked = evidence.checked >= 0
    known = is_checked | evidence.verified
    known_class = np.where(is_checked, evidence.checked, evidence.y)
    facts = np.eye(evidence.n_classes)[known_class]
    shuffled = evidence.partition.shuffled(evidence.y, seed=0)
    checked = shuffled[is_checked[shuffled]][:_MOST_CHECKS]
    features = Features(evidence, unaided, scores, checked, shuffled)

    def for_all_rows(weights: NDArray[Any], retaught: Any = None) -> NDArray[Any]:
        def predict(X: NDArray[Any], rows: NDArray[Any]) -> list[NDArray[Any]]:
            step_of("learning from the checks")
            return [features.design(rows, retaught, X).chances(weights)]

        chances, at_once = facts.copy(), max(1, _CELLS_AT_ONCE // evidence.n_classes)
        fill_rows([chances], predict, evidence.rows, np.flatnonzero(~known), at_once)
        return chances

    design, answers = features.design(checked), facts[checked]
    with one_thread("blas"):  # NumPy's and SciPy's threads would wait on each other.
        weights = design.fit(answers)
        gains = _held_out_gains(design, answers, unaided.true_class[checked])
    learned = for_all_rows(weights)

    # A teacher that learns from these chances spreads the checks along the clusters.
    retaught = scores.relearn and scores.relearn(learned)
    if retaught:
        scores = retaught
        second = standardised(retaught.with_copies(evidence).scores)
        with one_thread("blas"):
            second_weights = features.design(checked, second).fit(answers)
        learned = for_all_rows(second_weights, second)

    def averaged(trust: float) -> NDArray[Any]:
        chances = trust * learned + (1 - trust) * unaided.true_class
        chances[known] = facts[known]
        return chances

    n_slips = _possible_slips(known_class[checked], checked, unaided)
    true_class = averaged(_trust(gains, n_slips))
    class_prior = class_prior_from(scores, true_class)
    posterior = replace(
        unaided.informed(true_class, class_prior, evidence.votes),
        verified=evidence.verified | (evidence.checked == evidence.y),
        checked=is_checked,
        unaided_probability=unaided.probability,
    )
    others = shuffled[~known[shuffled]][:_ROWS_FOR_RANGE]
    spread = rate_spread(design, weights, features.design(others), unaided.y[others])
    low, high = rate_range(posterior, unaided.disputed, known, spread)
    if n_slips:  # The range must also hold if the checker made no slip.
        no_slip = replace(posterior, true_class=averaged(_trust(gains, 0)))
        high = max(high, rate_range(no_slip, unaided.disputed, known, spread)[1])
    return replace(posterior, likely_rates=(low, high))


def _held_out_gains(
    design: Design, answers: NDArray[Any], unaided: NDArray[Any]
) -> NDArray[Any]:
    """Return the log-odds by which each check favours the regression.

    Its rival is the unaided audit. Neither has seen the check that it predicts.
    """
    fold, held_out = np.arange(len(answers)) % _FOLDS, np.empty_like(answers)
    for k in np.unique(fold):
        weights = design.take(fold != k).fit(answers[fold != k])
        held_out[fold == k] = design.take(fold == k).chances(weights)
    gain = np.log((held_out + _LEAST_CHANCE) / (unaided + _LEAST_CHANCE))
    return np.sum(gain * answers, axis=1)


def _possible_slips(
    answers: NDArray[Any], rows: NDArray[Any], unaided: Posterior
) -> int:
    """Count the errors that checks found in sound-looking labels, if all may be slips.

    Among many checks, a slip or two are too small a share to mislead.
    """
    looked_right = unaided.probability[rows] <= MORE_LIKELY_THAN_NOT
    n_surprises = int(np.sum(looked_right & (answers != unaided.y[rows])))
    most = min(_MOST_SLIPS, len(rows) // _CHECKS_A_SLIP)
    return n_surprises if n_surprises <= most and len(rows) < _EVEN_ODDS else 0


def _trust(gains: NDArray[Any], n_slips: int) -> float:
    """Return the regression's weight beside the unaided audit.

    A few checks, or checks that bear the unaided audit out, move it little. The
    ``n_slips`` checks that favour the regression most are not counted for it.
    """
    strongest = np.sort(gains)[::-1][:n_slips]
    evidence = gains.sum() - np.maximum(strongest, 0).sum()
    return float(expit(evidence + np.log(len(gains) / _EVEN_ODDS)))
