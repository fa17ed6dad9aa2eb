"""Dawid and Skene's (1979) model of the raters, with the teacher's view as the prior.

EM finds P(class k) ∝ prior(k) · Π P(a rater's vote | k)^(1 / design effect).
The constants were set by hand, on the benchmark sets that have votes.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from ..evidence import Evidence
from ..noise.constants import NoiseSettings
from ..posterior import Posterior, class_prior_from, infer
from ..scores import OutOfFoldScores, ScoreSource
from .table import Votes, sum_by

_PRIOR_VOTES = 5.0
"""A rater's accuracy is drawn towards that of all raters, and her mistakes towards
theirs, with the weight of this many votes."""

_PLAIN_SHARE = 0.3
"""Raters are judged this far by the plain shares of the votes. Without it, raters who
seldom meet can talk each other into one class."""

_SHARED_ERROR = 0.1
"""The correlation between two raters' mistakes, by which many votes count for fewer."""

_MANY_ALONE = 0.25
"""If this share of the rows have a single vote, the noise model judges those first."""

_STEPS = 8  # Of EM, in each of the teacher's rounds.
_ROUNDS = 2
_LEAST_SHARE = 1e-3


def learn_from_votes(
    evidence: Evidence, source: ScoreSource, seed: int, settings: NoiseSettings
) -> tuple[OutOfFoldScores, Posterior]:
    """Let the teacher and the raters' consensus correct each other in turn."""
    votes = evidence.votes
    assert votes is not None
    shares = votes.shares
    true_class = _consensus(evidence, votes, shares, class_prior=1.0)
    labels = true_class.argmax(axis=1)
    has_every_class = len(np.unique(labels)) == evidence.n_classes
    relabelled = replace(evidence, y=labels) if has_every_class else evidence
    first = scores = source.score(relabelled, seed)
    is_alone = (np.bincount(votes.row) == 1)[:, None]
    if is_alone.mean() >= _MANY_ALONE:  # A lone vote would only ever confirm itself.
        judged = infer(relabelled, scores, settings).true_class
        shares = np.where(is_alone, judged, shares)
        true_class = np.where(is_alone, judged, true_class)
    for rounds_left in reversed(range(_ROUNDS)):
        class_prior = class_prior_from(scores.with_copies(relabelled), true_class)
        true_class = _consensus(evidence, votes, shares, class_prior)
        if rounds_left and first.relearn:
            scores = first.relearn(true_class) or scores
    scores = replace(scores.with_copies(relabelled), relearn=first.relearn)
    posterior = Posterior.of_labels(evidence).informed(true_class, class_prior, votes)
    rate = float(posterior.probability.mean())
    return scores, replace(posterior, likely_rates=(rate, rate), skilled=True)


def _consensus(
    evidence: Evidence, votes: Votes, shares: NDArray[Any], class_prior: ArrayLike
) -> NDArray[Any]:
    """Return each row's chances of its true class."""
    n_votes = np.bincount(votes.row)[:, None]
    design_effect = 1 + _SHARED_ERROR * (n_votes - 1)
    true_class, facts = shares, evidence.one_hot[evidence.verified]
    for _ in range(_STEPS):
        belief = (1 - _PLAIN_SHARE) * true_class + _PLAIN_SHARE * shares
        belief[evidence.verified] = facts
        by_row = sum_by(votes.row, np.log(_likelihoods(votes, belief)), len(belief))
        true_class = softmax(np.log(class_prior) + by_row / design_effect, axis=1)
    true_class[evidence.verified] = facts
    return true_class


def _likelihoods(votes: Votes, belief: NDArray[Any]) -> NDArray[Any]:
    """Return the chance of each vote under each true class, shape (votes, K).

    Each is estimated from the rater's other votes, so that none confirms itself.
    """
    _, n_raters, n_classes = votes.shape
    truth, is_choice = belief[votes.row], votes.one_hot

    def of_other_votes(keys: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
        return np.maximum(sum_by(keys, values, keys.max() + 1)[keys] - values, 0)

    hit = truth[is_choice][:, None]
    usual = (hit.sum() + 1) / (len(hit) + 2)
    accuracy = of_other_votes(votes.rater, hit) + _PRIOR_VOTES * usual
    accuracy /= of_other_votes(votes.rater, np.ones_like(hit)) + _PRIOR_VOTES

    # At [j, k]: the share of all raters' mistakes on class k that say j.
    mistakes = (sum_by(votes.choice, truth, n_classes) + 1) * (1 - np.eye(n_classes))
    mistakes /= mistakes.sum(axis=0)
    expected = np.where(is_choice, accuracy, (1 - accuracy) * mistakes[votes.choice])
    cell = np.unique(votes.rater * n_classes + votes.choice, return_inverse=True)[1]
    of_person = of_other_votes(cell, truth) + _PRIOR_VOTES * expected
    of_person /= of_other_votes(votes.rater, truth) + _PRIOR_VOTES

    # A rule that knows one class informs by firing at all: compare it with all rows.
    sizes = belief.mean(axis=0) + _LEAST_SHARE
    of_other_classes = (~is_choice @ sizes)[:, None]
    of_rule = np.where(is_choice, accuracy / sizes, (1 - accuracy) / of_other_classes)
    is_rule = np.count_nonzero(sum_by(votes.rater, is_choice, n_raters), axis=1) == 1
    return np.where(is_rule[votes.rater, None], of_rule, of_person)
