"""The third stage of an audit: each row's chances of its true class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from .evidence import Evidence
from .noise.constants import NoiseSettings
from .noise.model import ClassChances, Labels, NoiseModel
from .scores import OutOfFoldScores, likeliest_other

MORE_LIKELY_THAN_NOT = 0.5
_TAIL = 0.05
"""The chance that is left beyond each end of a range."""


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

    @property
    def noise_range(self) -> tuple[float, float]:
        """The range for the share of wrong labels.

        True but unusual outcomes look like mistakes, so it starts at zero. People's
        mistakes look like overlap, so it ends above the share that is disputed.
        """
        top = max(self.likely_rates[1], self.probability.mean(), self.disputed.mean())
        wrong, right = top * self.witnesses, (1 - top) * self.witnesses
        return 0.0, max(top, float(betaincinv(wrong + 1, right + 1, 1 - _TAIL)))


def is_disputed(
    probability: Any, difficulty: Any, verified: Any, skilled: bool
) -> NDArray[np.bool_]:
    """The teacher prefers another class, or would but for the noise that it learned."""
    disagrees = (difficulty > 0) | (probability > MORE_LIKELY_THAN_NOT)
    return disagrees & ~verified & skilled


def infer(
    evidence: Evidence, taught: OutOfFoldScores, settings: NoiseSettings
) -> Posterior:
    """Fit the noise model, and apply it to every row."""
    scores, y = taught.with_copies(evidence), evidence.y
    labels = Labels.of(evidence, scores, settings)
    model = NoiseModel.fit(scores, labels)
    if model is None:
        given = evidence.one_hot
        sizes = given.mean(axis=0)
        chances = ClassChances(np.broadcast_to(sizes, given.shape), given)
        matrix, rates = np.eye(len(sizes)), (0.0, float(1 - sizes.max()))
    else:
        chances = _two_rounds(evidence, scores, model)
        matrix = model.noise_matrix
        rates = model.rate_quantile(_TAIL), model.rate_quantile(1 - _TAIL)
    return Posterior(
        y=y,
        class_prior=chances.prior,
        true_class=chances.posterior,
        difficulty=scores.difficulty(y),
        rival=likeliest_other(scores.scores, y),
        verified=evidence.verified,
        noise_matrix=matrix,
        likely_rates=rates,
        witnesses=float(labels.weight.sum()),
        skilled=model is not None,
    )


def _two_rounds(
    evidence: Evidence, scores: OutOfFoldScores, model: NoiseModel
) -> ClassChances:
    """Let the teacher learn from the corrected labels, and average both rounds."""
    first, effort = model.chances(scores), model.labels.settings.effort
    if scores.refit is None or model.weights @ model.rates < effort.second_round_rate:
        return first

    def correct(some: OutOfFoldScores, rows: Any) -> NDArray[Any]:
        return model.chances(some.with_copies(evidence, rows), rows).posterior

    retaught = scores.refit(correct, model.noise_matrix)
    if retaught is None:
        return first
    retaught = retaught.with_copies(evidence)
    refitted = model.refit(retaught)
    if refitted.log_likelihood < model.log_likelihood - effort.second_round_loss:
        return first
    second = refitted.chances(retaught)
    return ClassChances(
        (first.prior + second.prior) / 2, (first.posterior + second.posterior) / 2
    )
