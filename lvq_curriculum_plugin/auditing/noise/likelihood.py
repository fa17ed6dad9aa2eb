"""How well a story of the noise explains the given labels, and its best parameters.

A row's true class has the probabilities P = softmax(τ(I + A)s + b), for its scores s.
A row of class k is labelled j with probability T[k, j]. The small matrix A lets some
classes overlap more than others, which would otherwise pass for noise between them.
Arrays have the shape (K, rows), so that sums over classes work on whole vectors.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize

MOST_ODDS = 0.9
"""No wrong label is quite as likely as the right one."""

_SLOPE_SPREAD, _BIAS_SPREAD, _MIXING_SPREAD = 2.0, 5.0, 0.3
_SLIP = 0.1  # People check the rows that look odd, which must not flatten the fit.


class ScoredRows(NamedTuple):
    """Rows: their scores of unit deviation, and what is taken from their log-odds."""

    scores: NDArray[Any]
    cluster_penalty: NDArray[Any]
    y: NDArray[Any]
    verified: NDArray[np.bool_]


class NoiseHypothesis(NamedTuple):
    """One account of the labels.

    Attributes:
        link: log τ, and then b.
        mixing: A.
        odds: T[k, j] / T[k, k], with zeros on the diagonal.
        clustered: Whether classes that lie far apart are taken not to overlap.
    """

    link: NDArray[Any]
    mixing: NDArray[Any]
    odds: NDArray[Any]
    clustered: bool = False

    @property
    def noise(self) -> NDArray[Any]:
        """T."""
        table = self.odds + np.eye(len(self.odds))
        return table / table.sum(axis=1, keepdims=True)

    def slopes(self, scores: NDArray[Any]) -> NDArray[Any]:
        """Return τ(I + A)s."""
        matrix = np.exp(self.link[0]) * (np.eye(len(self.odds)) + self.mixing)
        return matrix.astype(scores.dtype) @ scores

    def explain(self, seen: ScoredRows) -> "RowPosterior":
        """Return what the story says of some rows."""
        scores, cluster_penalty, y, verified = seen
        slopes, size = self.slopes(scores), len(self.odds)
        prior = slopes + self.link[1:, None].astype(scores.dtype)
        if self.clustered:
            prior -= cluster_penalty
        prior -= prior.max(axis=0)
        np.exp(np.maximum(prior, -60, out=prior), out=prior)
        prior /= prior.sum(axis=0)
        checked = (1 - _SLIP) * np.eye(size) + _SLIP / size
        table = np.hstack([self.noise, checked]).astype(scores.dtype)
        joint = prior * table.take(y + size * verified, axis=1, mode="wrap")
        chance = joint.sum(axis=0)
        return RowPosterior(slopes, prior, np.divide(joint, chance, out=joint), chance)


class RowPosterior(NamedTuple):
    """The true class before and after the label is seen, and that label's chance."""

    slopes: NDArray[Any]
    prior: NDArray[Any]
    posterior: NDArray[Any]
    chance: NDArray[Any]


class Likelihood:
    """Weighted rows, to which stories are fitted."""

    def __init__(self, seen: ScoredRows, weight: NDArray[Any]) -> None:
        scores, _, y, verified = self._seen = seen
        self.scores, self.y, self.weight, self.verified = scores, y, weight, verified
        self.has_clusters = bool(seen.cluster_penalty.any())
        self.n_classes, self.total = len(scores), weight.sum()
        self.sizes = np.bincount(y, weight, self.n_classes)
        self._unchecked = (
            np.eye(self.n_classes, dtype=scores.dtype)[y] * ~verified[:, None]
        )
        self._precision = np.r_[_SLOPE_SPREAD, [_BIAS_SPREAD] * self.n_classes] ** -2.0
        self._stiffness = self.n_classes / _MIXING_SPREAD**2

    def blank(self) -> NoiseHypothesis:
        """Return a first guess, with no noise."""
        bias, zeros = np.log(self.sizes), np.zeros((self.n_classes,) * 2)
        return NoiseHypothesis(np.r_[0, bias - bias.mean()], zeros, zeros)

    def of(self, story: NoiseHypothesis) -> tuple[float, RowPosterior]:
        """Return the log-likelihood, plus the log-prior of the link and the mixing."""
        account = story.explain(self._seen)
        cost = self._precision @ story.link**2 + self._stiffness * np.sum(
            story.mixing**2
        )
        return self.weight @ np.log(account.chance) - cost / 2, account

    def fit_link(
        self, story: NoiseHypothesis
    ) -> tuple[NoiseHypothesis, float, RowPosterior]:
        """Fit τ and b alone, by Newton steps on the outer product of the gradients."""
        value, account = self.of(story)
        damping = np.diag(np.r_[1, [0.2] * self.n_classes])
        for _ in range(30):
            surprise = account.posterior - account.prior
            rows = np.vstack([np.sum(surprise * account.slopes, axis=0), surprise])
            weighted = rows * self.weight.astype(rows.dtype)
            gradient = weighted.sum(axis=1) - self._precision * story.link
            step = np.linalg.solve(weighted @ rows.T + damping, gradient)
            if gradient @ step < 0.02:
                break
            for length in np.array([1, 0.4, 0.1]) / max(1, np.abs(step).max()):
                trial = story._replace(link=story.link + length * step)
                if (found := self.of(trial))[0] > value:
                    story, (value, account) = trial, found
                    break
            else:
                break
        return story, value, account

    def fit_all(
        self, story: NoiseHypothesis, patterns: Any, amounts: Any, cost: Any = 0
    ) -> tuple[NoiseHypothesis, NDArray[Any]]:
        """Fit the link, the mixing, and how much of each pattern the odds hold.

        Args:
            story: Where to start.
            patterns: A sparse matrix of shape (m, K²).
            amounts: The m amounts to start from.
            cost: What a unit of each amount takes from the log-likelihood.
        """
        size, share = self.n_classes, self.total / self.n_classes
        cuts, transposed = [size + 1, size + 1 + size**2], patterns.T.tocsr()
        # In these units the curvature is about one, so that L-BFGS needs few steps.
        units = np.sqrt(
            np.r_[
                self.total / 4,
                np.full(size, share / 9),
                np.full(size**2, share / 2 + self._stiffness),
                9 * share * patterns.sum(axis=1),
            ]
        )

        def unpack(point: NDArray[Any]) -> tuple[NoiseHypothesis, NDArray[Any]]:
            link, mixing, amounts = np.split(point / units, cuts)
            odds = np.minimum(transposed @ amounts, MOST_ODDS)
            mixing, odds = np.reshape([mixing, odds], (2, size, size))
            return NoiseHypothesis(link, mixing, odds, story.clustered), amounts

        def loss(point: NDArray[Any]) -> tuple[float, NDArray[Any]]:
            story, amounts = unpack(point)
            value, (link, mixing, odds) = self._gradient(story)
            gradient = np.r_[link, mixing.ravel(), patterns @ odds.ravel() - cost]
            return np.sum(cost * amounts) - value, -gradient / units

        most = MOST_ODDS / patterns.max(axis=1).toarray().ravel()
        free = np.r_[5, np.full(cuts[1] - 1, np.inf)]
        bounds = Bounds(
            units * np.r_[-free, 0 * most + 1e-5], units * np.r_[free, most]
        )
        first = units * np.r_[story.link, story.mixing.ravel(), amounts]
        options = {"maxiter": 60, "ftol": 0.01 / self.total}
        found = minimize(
            loss, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        return unpack(found.x)

    def _gradient(self, story: NoiseHypothesis) -> tuple[float, tuple[Any, Any, Any]]:
        value, account = self.of(story)
        weight, noise = self.weight.astype(self.scores.dtype), story.noise
        surprise = (account.posterior - account.prior) * weight
        mixing = np.exp(story.link[0]) * (surprise @ self.scores.T)
        slope = np.trace(mixing) + np.sum(mixing * story.mixing)
        link = np.r_[slope, surprise.sum(axis=1)] - self._precision * story.link
        by_noise = (account.prior * (weight / account.chance)) @ self._unchecked
        odds = by_noise - np.sum(by_noise * noise, axis=1, keepdims=True)
        odds *= noise.diagonal()[:, None] * (story.odds < MOST_ODDS)
        return value, (link, mixing - self._stiffness * story.mixing, odds)

    def loss_without(self, story: NoiseHypothesis, extra: NDArray[Any]) -> NDArray[Any]:
        """Return how far the log-likelihood falls if one cell loses its extra odds."""
        account, losses = self.of(story)[1], np.zeros_like(extra)
        noise = story.noise
        for k, j in np.argwhere(extra > 1e-3):
            row = noise[k] - np.eye(self.n_classes)[j] * extra[k, j] * noise[k, k]
            change = (row / row.sum() - noise[k])[self.y] * ~self.verified
            ratio = 1 + account.prior[k] * change / account.chance
            losses[k, j] = -self.weight @ np.log(np.maximum(ratio, 1e-9))
        return losses
