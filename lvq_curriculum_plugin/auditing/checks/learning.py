"""Learn from the checked rows how the true class follows from all else that is known.

The rows may have been picked by anything that the regression sees: their rank, their
label or their columns. It is then unsure where nothing was checked, and so is the rate.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, expit, logit

from ...common.progress import step_of
from ...common.rows import fill_rows
from ...common.threads import one_thread
from ..evidence import Evidence
from ..posterior import MORE_LIKELY_THAN_NOT, Posterior, class_prior_from
from ..regression import Regression
from ..scores import OutOfFoldScores
from .features import CheckInputs, standardised

_MOST_CHECKS = 2000
_ROWS_FOR_RANGE = 4000  # The rate's spread is measured on so many open rows.
_CELLS_AT_ONCE = 2**16
_FOLDS = 5
_LEAST_CHANCE = 1e-3

_EVEN_ODDS = 25
"""With this many checks, the regression and the unaided audit start at even odds."""

_MOST_SLIPS = 2
_CHECKS_A_SLIP = 5
"""Among fewer checks, so many may be the checker's slips, but at most one in five."""

_UPPER = 0.95  # The range is a 90% interval,
_DEVIATIONS = 1.645  # which reaches so many deviations each way.

_MOST_UNSEEN = 0.5
"""Where nothing was checked, up to this share of the labels may be wrong unseen."""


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
    features = CheckInputs(evidence, unaided, scores, checked, shuffled)

    def for_all_rows(
        weights: NDArray[Any], retaught: NDArray[Any] | None = None
    ) -> NDArray[Any]:
        def predict(X: NDArray[Any], rows: NDArray[Any]) -> list[NDArray[Any]]:
            step_of("learning from the checks")
            return [features.regression(rows, retaught, X).chances(weights)]

        chances, at_once = facts.copy(), max(1, _CELLS_AT_ONCE // evidence.n_classes)
        fill_rows([chances], predict, evidence.rows, np.flatnonzero(~known), at_once)
        return chances

    regression, answers = features.regression(checked), facts[checked]
    with one_thread("blas"):  # NumPy's and SciPy's threads would wait on each other.
        weights = regression.fit(answers)
        gains = _held_out_gains(regression, answers, unaided.true_class[checked])
    learned = for_all_rows(weights)

    # A teacher that learns from these chances spreads the checks along the clusters.
    retaught = scores.relearn(learned) if scores.relearn else None
    if retaught:
        scores = retaught
        second = standardised(retaught.with_copies(evidence).scores)
        with one_thread("blas"):
            second_weights = features.regression(checked, second).fit(answers)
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
    spread = _rate_spread(
        regression, weights, features.regression(others), unaided.y[others]
    )
    low, high = _rate_range(posterior, unaided.disputed, known, spread)
    if n_slips:  # The range must also hold if the checker made no slip.
        no_slip = replace(posterior, true_class=averaged(_trust(gains, 0)))
        high = max(high, _rate_range(no_slip, unaided.disputed, known, spread)[1])
    return replace(posterior, likely_rates=(low, high))


def _held_out_gains(
    regression: Regression, answers: NDArray[Any], unaided: NDArray[Any]
) -> NDArray[Any]:
    """Return the log-odds by which each check favours the regression.

    Its rival is the unaided audit. Neither has seen the check that it predicts.
    """
    fold, held_out = np.arange(len(answers)) % _FOLDS, np.empty_like(answers)
    for k in np.unique(fold):
        weights = regression.take(fold != k).fit(answers[fold != k])
        held_out[fold == k] = regression.take(fold == k).chances(weights)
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


def _rate_spread(
    checked: Regression, weights: NDArray[Any], others: Regression, y: NDArray[Any]
) -> float:
    """Return the deviation of the log-odds that an unchecked label is wrong."""
    if not len(y):
        return 0.0
    chances = others.chances(weights)
    is_label = y[:, None] == np.arange(chances.shape[1])
    right = chances[is_label][:, None]
    gradient = others.gradient(right * (chances - is_label)) / len(y)
    by_log_odds = max(right.mean() * (1 - right.mean()), np.finfo(float).tiny)
    return checked.variance(weights, gradient / by_log_odds) ** 0.5


def _rate_range(
    posterior: Posterior,
    disputed: NDArray[np.bool_],
    known: NDArray[np.bool_],
    spread: float,
) -> tuple[float, float]:
    """Return the range for the share of all labels that is wrong.

    Args:
        posterior: That with the checks.
        disputed: The rows that were disputed without them.
        known: The rows that are checked or verified.
        spread: What ``_rate_spread`` returned.
    """
    chances, proven = posterior.probability[~known], posterior.probability[known].sum()
    if not len(chances):
        return (float(proven / len(known)),) * 2

    # Even with the chances known, it is luck how many labels are wrong.
    rate = np.clip(chances.mean(), _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    witnesses = posterior.witnesses * np.mean(~known)
    luck = np.mean(chances * (1 - chances)) / witnesses / (rate * (1 - rate)) ** 2
    reach = _DEVIATIONS * np.sqrt(spread**2 + luck)
    low, high = expit(logit(rate) + np.array([-reach, reach]))

    # However sure the regression is, a few checks may all have missed the exceptions.
    assert posterior.checked is not None
    fewest = most = 0.0
    for kind in disputed, ~disputed:
        n_checks = np.sum(kind & posterior.checked)
        unseen = betaincinv(0.5, n_checks + 0.5, _UPPER)  # Jeffreys's bound on none.
        of_kind = posterior.probability[kind & ~known]
        fewest += of_kind.sum() * (1 - unseen)
        most += of_kind.sum() + min(unseen, _MOST_UNSEEN) * np.sum(1 - of_kind)
    low = min(low, fewest / len(chances)) if proven else 0.0
    high = max(high, most / len(chances))
    return (
        float((proven + low * len(chances)) / len(known)),
        float((proven + high * len(chances)) / len(known)),
    )
