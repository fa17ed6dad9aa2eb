"""Learn from the checked rows how the true class follows from all else that is known.

The rows may have been picked by anything that the regression sees: their rank, their
label or their columns. It is then unsure where nothing was checked, and so is the rate.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, expit, logit
from sklearn.utils import gen_batches

from ...common.threads import one_thread
from ..evidence import Evidence
from ..posterior import Posterior, class_prior_from
from ..regression import Design
from ..scores import OutOfFoldScores
from .features import Features, standardised

_MOST_CHECKS, _ROWS_FOR_RANGE, _CELLS_AT_ONCE = 2000, 4000, 2**16
_FOLDS, _LEAST_CHANCE = 5, 1e-3

_EVEN_ODDS = 25
"""With this many checks, the regression and the unaided audit start at even odds."""

_DEVIATIONS, _UPPER = 1.645, 0.95
"""The range is a 90% interval."""

_MOST_UNSEEN = 0.5
"""Where nothing was checked, up to this share of the labels may be wrong unseen."""


def learn_from_checks(
    evidence: Evidence, scores: OutOfFoldScores, unaided: Posterior
) -> Posterior:
    """Return the posterior once the checks are known."""
    assert evidence.checked is not None
    is_checked = evidence.checked >= 0
    known = is_checked | evidence.verified
    facts = np.eye(evidence.n_classes)[
        np.where(is_checked, evidence.checked, unaided.y)
    ]
    shuffled = evidence.partition.shuffled(evidence.y, seed=0)
    checked = shuffled[is_checked[shuffled]][:_MOST_CHECKS]
    features = Features(evidence, unaided, scores, checked, shuffled)

    def for_all_rows(weights: NDArray[Any], retaught: Any = None) -> NDArray[Any]:
        (rows,), chances = np.nonzero(~known), facts.copy()
        at_once = max(1, _CELLS_AT_ONCE // evidence.n_classes)
        for part in gen_batches(len(rows), at_once) if len(rows) else ():
            chances[rows[part]] = features.design(rows[part], retaught).chances(weights)
        return chances

    design, answers = features.design(checked), facts[checked]
    with one_thread("blas"):  # NumPy's and SciPy's threads would wait on each other.
        weights = design.fit(answers)
        trust = _trust(design, answers, unaided.true_class[checked])
    learned = for_all_rows(weights)

    # A teacher that learns from these chances spreads the checks along the clusters.
    retaught = scores.relearn and scores.relearn(learned)
    if retaught:
        scores = retaught
        second = standardised(retaught.with_copies(evidence).scores)
        with one_thread("blas"):
            second_weights = features.design(checked, second).fit(answers)
        learned = for_all_rows(second_weights, second)

    true_class = trust * learned + (1 - trust) * unaided.true_class
    true_class[known] = facts[known]
    posterior = replace(
        unaided.informed(
            true_class, class_prior_from(scores, true_class), evidence.votes
        ),
        verified=evidence.verified | (evidence.checked == evidence.y),
        checked=is_checked,
        unaided_probability=unaided.probability,
    )
    others = shuffled[~known[shuffled]][:_ROWS_FOR_RANGE]
    spread = _spread(design, weights, features.design(others), unaided.y[others])
    return replace(
        posterior, likely_rates=_range(posterior, unaided.disputed, known, spread)
    )


def _trust(design: Design, answers: NDArray[Any], unaided: NDArray[Any]) -> float:
    """Return the regression's weight beside the unaided audit.

    Each predicts the checks that it has not seen. So a few checks, or checks that bear
    the unaided audit out, move it little.
    """
    fold, held_out = np.arange(len(answers)) % _FOLDS, np.empty_like(answers)
    for k in np.unique(fold):
        weights = design.take(fold != k).fit(answers[fold != k])
        held_out[fold == k] = design.take(fold == k).chances(weights)
    gain = np.log((held_out + _LEAST_CHANCE) / (unaided + _LEAST_CHANCE))
    return float(expit(np.vdot(gain, answers) + np.log(len(answers) / _EVEN_ODDS)))


def _spread(checked: Design, weights: Any, others: Design, y: NDArray[Any]) -> float:
    """Return the deviation of the log-odds that an unchecked label is wrong."""
    if not len(y):
        return 0.0
    chances = others.chances(weights)
    is_label = y[:, None] == np.arange(chances.shape[1])
    right = chances[is_label][:, None]
    gradient = others.gradient(right * (chances - is_label)) / len(y)
    by_log_odds = max(right.mean() * (1 - right.mean()), np.finfo(float).tiny)
    return checked.variance(weights, gradient / by_log_odds) ** 0.5


def _range(
    posterior: Posterior, disputed: Any, known: Any, spread: float
) -> tuple[float, float]:
    """Return the range for the share of all labels that is wrong."""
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
