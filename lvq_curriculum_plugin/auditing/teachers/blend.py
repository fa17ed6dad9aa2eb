"""The built-in teacher: a mix of kernel regressions and, where those fail, of trees."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

from ...common.outliers import Fences
from ...strategies.queue import by_share
from ..partition import Partition
from ..scores import Correct, OutOfFoldScores
from .forest import Forest
from .ridge import NARROW_WIDTHS, WIDTHS, Ridge, Sample, Space, learned_metrics

_MAX_FIT_ROWS, _FOLDS = 10_000, 5
_ENOUGH_EXPLAINED, _LEAST_SIGNAL = 0.5, 2.5
_ERROR = attrgetter("error")


class _Part(NamedTuple):
    """A learner's best variant, with its held-out scores and their error."""

    learner: Ridge | Forest
    variant: int
    scores: NDArray[Any]
    error: float


class Blend(OutOfFoldScores):
    """Learns from a stratified sample of the distinct rows, and predicts the rest."""

    def __init__(
        self, X: NDArray[Any], y: NDArray[Any], partition: Partition, seed: int
    ) -> None:
        self._X, self._fold = X, partition.folds(y, _FOLDS, seed)
        ids = partition.copy * _FOLDS + self._fold
        _, first, distinct = np.unique(ids, return_index=True, return_inverse=True)
        chosen = by_share(np.zeros(len(first)), y[first], seed).rows[:_MAX_FIT_ROWS]
        place = np.full(len(first), -1)
        place[chosen] = np.arange(len(chosen))
        self._inside = np.flatnonzero(place[distinct] >= 0)
        self._place = place[distinct[self._inside]]
        shares = 1 / np.bincount(self._place)[self._place].astype(np.float32)
        self._pool = csr_array((shares, (self._place, np.arange(len(shares)))))

        rows = first[chosen]
        self._fences = Fences.of(X[rows])
        tamed = self._fences.tame(X[rows])
        self._mean, spread = tamed.mean(axis=0), tamed.std(axis=0)
        self._spread = np.where(np.ptp(tamed, axis=0) > 0, spread, np.inf)
        folds = range(self._fold.max() + 1)
        self._sample = sample = Sample(
            (tamed - self._mean) / self._spread,
            self._pool @ np.eye(y.max() + 1, dtype=np.float32)[y[self._inside]],
            self._fold[rows],
            np.array([partition.apart_from(self._fold == k)[rows] for k in folds]),
            len(np.unique(partition.group[rows])) if partition.grouped else None,
        )
        self._parts = _learn(sample, seed)
        self._mix = _mix(self._parts, sample.targets)
        super().__init__(self._all_rows(self._parts, self._mix, sample.targets))

    def refit(self, correct: Correct, noise: NDArray[Any]) -> NDArray[Any]:
        """A row's label must not come back to it through its neighbours' corrections.

        So each fold is scored on corrections that were made without its labels.
        """
        sample, mix, parts = self._sample, self._mix, self._parts

        def corrected(scores: NDArray[Any]) -> NDArray[Any]:
            truth = correct(scores[self._place], self._inside)
            return self._pool @ truth.astype(np.float32)

        first = _mixed(mix, [part.scores for part in parts])
        found: list[Any] = [[] for _ in parts]
        for k, teaches in enumerate(sample.teaches):
            blind = np.where(teaches[:, None], sample.targets, first)
            scores = [p.learner.held_out(blind)[p.variant] for p in parts]
            targets = corrected(_mixed(mix, scores))
            for pieces, part in zip(found, parts, strict=True):
                pieces.append(part.learner.held_out(targets, sample.fold == k))
        back = np.argsort(np.argsort(sample.fold, kind="stable"))
        parts = [
            _best(part.learner, np.concatenate(pieces, 1)[:, back], sample, noise)
            for pieces, part in zip(found, parts, strict=True)
        ]
        noisy = [part._replace(scores=part.scores @ noise) for part in parts]
        return self._all_rows(parts, _mix(noisy, sample.targets), corrected(first))

    def _all_rows(self, parts: list[_Part], mix: Any, targets: NDArray[Any]) -> Any:
        scores = np.empty((len(self._X), targets.shape[1]), np.float32)
        scores[self._inside] = _mixed(mix, [part.scores for part in parts])[self._place]
        if len(rest := np.delete(np.arange(len(scores)), self._inside)):
            used = [part for part, share in zip(parts, mix, strict=True) if share]
            predictors = [p.learner.predictor(targets, p.variant) for p in used]
            for chunk in gen_batches(len(rest), 2048):
                rows, fold = self._X[rest[chunk]], self._fold[rest[chunk]]
                rows = (self._fences.tame(rows) - self._mean) / self._spread
                found = [predict(rows, fold) for predict in predictors]
                scores[rest[chunk]] = _mixed(mix[mix > 0], found)
        return scores


def _learn(sample: Sample, seed: int) -> list[_Part]:
    def tried(learner: Ridge | Forest) -> _Part:
        return _best(learner, learner.held_out(sample.targets), sample)

    def best_of(widths: tuple[float, ...]) -> Any:
        return min((tried(Ridge(space, w, sample)) for w in widths), key=_ERROR)

    space = Space(np.asarray, sample.rows)
    plain, trees = best_of(WIDTHS), []
    if plain.error > (1 - _ENOUGH_EXPLAINED) * sample.targets.var(axis=0).mean():
        trees = [tried(Forest(sample, seed))]
        if trees[0].error < 0.95 * plain.error:
            plain = min(plain, best_of(NARROW_WIDTHS), key=_ERROR)
    parts = [plain, *trees]
    # A metric has seen every label, and so would seem to have skill on random ones.
    if max(_signal(part.scores, sample.targets) for part in parts) < _LEAST_SIGNAL:
        return parts
    return parts + [
        tried(Ridge(Space(metric, sample.rows), plain.learner.width, sample))
        for metric in learned_metrics(sample)
    ]


def _signal(scores: NDArray[Any], targets: NDArray[Any]) -> float:
    """Return how many standard errors the scores' agreement with the labels is."""
    agreement = np.sum((scores - scores.mean(0)) * (targets - targets.mean(0)), axis=1)
    return agreement.sum() / (np.linalg.norm(agreement) or 1)


def _best(learner: Any, scores: Any, sample: Sample, noise: Any = None) -> _Part:
    """Pick the variant that, with the noise added, is nearest to the given labels."""
    expected = scores if noise is None else scores @ noise
    errors = np.mean((expected - sample.targets) ** 2, axis=(1, 2))
    return _Part(learner, best := int(errors.argmin()), scores[best], errors[best])


def _mix(parts: list[_Part], targets: NDArray[Any]) -> NDArray[Any]:
    mix = nnls(np.stack([p.scores.ravel() for p in parts], axis=1), targets.ravel())[0]
    return mix / mix.sum() if mix.any() else np.eye(len(parts))[0]


def _mixed(mix: NDArray[Any], scores: Sequence[NDArray[Any]]) -> NDArray[np.float32]:
    return np.einsum("p,pnk->nk", mix.astype(np.float32), np.stack(scores))
