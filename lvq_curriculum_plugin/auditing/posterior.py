"""The third stage of an audit: each row's chances of its true class."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from ..common.samples import subsample
from ..common.threads import one_thread
from .evidence import Evidence
from .noise.constants import NoiseSettings
from .noise.model import ClassChances, NoiseModel, WeightedLabels
from .regression import Regression, Term
from .scores import OutOfFoldScores, likeliest_other
from .votes.table import Votes

MORE_LIKELY_THAN_NOT = 0.5
_TINY = float(np.finfo(np.float32).tiny)
_TAIL = 0.05
"""The chance that is left beyond each end of a range."""

_SHARE_OFFSET = 0.1
_SLOPE = (1.0, 3.0)
_BIAS_SPREAD = 3.0
"""``class_prior_from`` reads log(share + offset), with a slope of (mean, spread)."""


@dataclass(frozen=True)
class Posterior:
    """What the labels and the scores together say of the true classes.

    Attributes:
        y: The labels that are judged.
        class_prior: Shape (n, K): a row's chances before its own label is seen.
        true_class: The same, after it is seen.
        difficulty: The teacher's score for the best other class, less the label's.
        rival: That class.
        verified: The labels that are known to be right.
        noise_matrix: The chance that a row of class k is labelled j.
        likely_rates: The noise model's own range for the share of wrong labels. It
            holds only if the labels went wrong in a way that the model knows.
        witnesses: How many independent labels the rows are worth.
        skilled: False if the teacher knew no more than the class sizes.
        is_informed: Whether checks or votes had a part in it.
        checked: The rows whose true class someone has found, if there are any.
        unaided_probability: ``probability`` as it was before those checks.
        kept_unaided: Beside a rare class, the rows that were not cut before them.
    """

    y: NDArray[Any]
    class_prior: NDArray[np.float32]
    true_class: NDArray[np.float32]
    difficulty: NDArray[np.float32]
    rival: NDArray[Any]
    verified: NDArray[np.bool_]
    noise_matrix: NDArray[Any]
    likely_rates: tuple[float, float]
    witnesses: float
    skilled: bool
    is_informed: bool = False
    checked: NDArray[np.bool_] | None = None
    unaided_probability: NDArray[Any] | None = None
    kept_unaided: NDArray[np.bool_] | None = None

    @classmethod
    def of_labels(cls, evidence: Evidence) -> Self:
        """Return the posterior of one who has nothing to go by but the labels."""
        given = evidence.one_hot
        sizes = given.mean(axis=0)
        class_prior = np.broadcast_to(sizes, given.shape)
        return cls(
            y=evidence.y,
            class_prior=class_prior,
            true_class=given,
            difficulty=np.zeros(len(given), np.float32),
            rival=likeliest_other(class_prior, evidence.y),
            verified=evidence.verified,
            noise_matrix=np.eye(len(sizes)),
            likely_rates=(0.0, float(1 - sizes.max())),
            witnesses=float(evidence.share.sum()),
            skilled=False,
        )

    def informed(
        self, true_class: NDArray[Any], class_prior: NDArray[Any], votes: Votes | None
    ) -> Self:
        """Return the posterior with the chances that checks or votes have led to.

        The difficulty also heeds the teacher and the shares of the votes, which order
        the rows that are beyond doubt.
        """
        views = [true_class, class_prior] + ([] if votes is None else [votes.shares])
        overall = OutOfFoldScores(np.mean(views, axis=0))
        size = true_class.shape[1]
        counts = np.array([np.bincount(self.y, k, size) for k in true_class.T])
        counts = counts + _TINY * np.eye(size)  # A class may have no true row.
        return replace(
            self,
            true_class=true_class.astype(np.float32),
            class_prior=class_prior.astype(np.float32),
            difficulty=overall.difficulty(self.y),
            rival=likeliest_other(overall.scores, self.y),
            noise_matrix=counts / counts.sum(axis=1, keepdims=True),
            is_informed=True,
        )

    @cached_property
    def probability(self) -> NDArray[Any]:
        """The chance that each label is wrong."""
        # A sum over the other classes keeps the digits of a small chance.
        is_other = np.arange(self.true_class.shape[1]) != self.y[:, None]
        return np.minimum(self.true_class.sum(axis=1, dtype=float, where=is_other), 1)

    @cached_property
    def suggested(self) -> NDArray[Any]:
        """Each row's likeliest other class."""
        likeliest = likeliest_other(self.true_class, self.y)
        return np.where(self.probability > 0, likeliest, self.rival)

    @property
    def disputed(self) -> NDArray[np.bool_]:
        """Whether the teacher disagrees with each label."""
        return is_disputed(
            self.probability, self.difficulty, self.verified, self.skilled
        )

    def errors_avoided(self, labels: NDArray[Any] | None = None) -> float:
        """Return the share of a constant guess's errors that the teacher avoids.

        This is Goodman and Kruskal's λ, which a common class does not flatter. By
        default it is taken on the rows' likeliest true classes.
        """
        labels = self.true_class.argmax(axis=1) if labels is None else labels
        commonests_errors = len(labels) - np.bincount(labels).max()
        errors = np.sum(self.class_prior.argmax(axis=1) != labels)
        return max(0.0, float(1 - errors / max(commonests_errors, 1)))

    @property
    def noise_range(self) -> tuple[float, float]:
        """The range for the share of wrong labels.

        True but unusual outcomes look like mistakes, so it starts at zero. People's
        mistakes look like overlap, so it ends above the share that is disputed.
        Without checks its top is no limit, as some mistakes leave no trace.
        With checked rows it is the range that they give.
        """
        if self.verified.all():
            return 0.0, 0.0
        if self.checked is not None:
            return self.likely_rates
        disputed = self.disputed
        if self.is_informed:  # Raters may all err alike, so the teacher is heard alone.
            teacher_differs = self.class_prior.argmax(axis=1) != self.y
            disputed = disputed | (teacher_differs & ~self.verified)
        top = max(self.likely_rates[1], self.probability.mean(), disputed.mean())
        wrong, right = top * self.witnesses, (1 - top) * self.witnesses
        return 0.0, max(top, float(betaincinv(wrong + 1, right + 1, 1 - _TAIL)))


def is_disputed(
    probability: NDArray[Any],
    difficulty: NDArray[Any],
    verified: NDArray[np.bool_],
    skilled: bool,
) -> NDArray[np.bool_]:
    """The teacher prefers another class, or would but for the noise that it learned."""
    disagrees = (difficulty > 0) & skilled | (probability > MORE_LIKELY_THAN_NOT)
    return disagrees & ~verified


@one_thread("blas")
def class_prior_from(scores: OutOfFoldScores, true_class: NDArray[Any]) -> NDArray[Any]:
    """Calibrate a teacher's scores against the chances of the true classes."""
    logs = np.log(np.maximum(scores.shares, 0) + _SHARE_OFFSET)
    regression = Regression.of(
        [Term(logs, *_SLOPE)], np.full((len(logs), 1), _BIAS_SPREAD)
    )
    rows = subsample(np.argsort(true_class.max(axis=1) + logs.max(axis=1)))
    chances = regression.chances(regression.take(rows).fit(true_class[rows]))
    return np.maximum(chances, _TINY)


def infer(
    evidence: Evidence, taught: OutOfFoldScores, settings: NoiseSettings
) -> Posterior:
    """Fit the noise model, and apply it to every row."""
    scores, y = taught.with_copies(evidence), evidence.y
    labels = WeightedLabels.of(evidence, scores, settings)
    model = NoiseModel.fit(scores, labels)
    chances = None if model is None else _two_rounds(evidence, scores, model)
    posterior = replace(
        Posterior.of_labels(evidence),
        difficulty=scores.difficulty(y),
        rival=likeliest_other(scores.scores, y),
        witnesses=float(labels.weight.sum()),
    )
    if model is None or chances is None:
        return posterior
    all_verified = evidence.verified.all()  # No label then says anything of the noise.
    return replace(
        posterior,
        class_prior=chances.prior,
        true_class=chances.posterior,
        noise_matrix=posterior.noise_matrix if all_verified else model.noise_matrix,
        likely_rates=(model.rate_quantile(_TAIL), model.rate_quantile(1 - _TAIL)),
        skilled=True,
    )


def _two_rounds(
    evidence: Evidence, scores: OutOfFoldScores, model: NoiseModel
) -> ClassChances:
    """Average the model's chances with those of a second round, if there is one."""
    second = _second_round(evidence, scores, model)
    first = model.chances(scores)
    for ours, theirs in zip(first, second or (), strict=False):
        ours += theirs  # In place, as these are the largest arrays of an audit.
        ours /= 2
    return first


def _second_round(
    evidence: Evidence, scores: OutOfFoldScores, model: NoiseModel
) -> ClassChances | None:
    """Let the teacher learn from the corrected labels, if that is worth it."""
    effort = model.labels.settings.effort
    if scores.refit is None or model.weights @ model.rates < effort.second_round_rate:
        return None

    def correct(some: OutOfFoldScores, rows: Any) -> NDArray[Any]:
        return model.chances(some.with_copies(evidence, rows), rows).posterior

    retaught = scores.refit(correct, model.noise_matrix)
    if retaught is None:
        return None
    retaught = retaught.with_copies(evidence)
    refitted = model.refit(retaught)
    if refitted.log_likelihood < model.log_likelihood - effort.second_round_loss:
        return None
    return refitted.chances(retaught)
