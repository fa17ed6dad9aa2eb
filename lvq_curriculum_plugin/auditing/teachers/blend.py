"""The built-in teacher: a mix of kernel regressions and, where those fail, of trees."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

from ...common.devices import array_namespace
from ...common.progress import step_of
from ...common.rows import fill_rows
from ..evidence import Evidence
from ..scores import Correct, OutOfFoldScores
from .forest import Forest
from .kernels import LANDMARKS, Metric, Space, learned_metrics, linear_kernel
from .ridge import Ridge
from .sample import TeacherRows

_WIDTHS = (0.25, 1.0, 4.0)
_NARROW_WIDTHS = (16.0, 64.0, 256.0)
_RIDGES = (0.01, 0.1, 1.0, 10.0)
_LINEAR_RIDGES = (0.1, 1.0, 10.0, 100.0)

_ENOUGH_EXPLAINED = 0.5
"""Trees are grown if the best kernel explains less of the labels' variance."""

_CLEARLY_LOWER = 0.95
"""Narrow kernels are tried if the trees have less than this share of its error."""

_WORTH_THE_LUCK = 0.98
"""Trees bring in the seed's luck, so they must lower the error to this share."""

_TRIAL_ROUNDS = 6
_WORTH_MORE_TREES = 0.99
"""The whole forest is grown if a few trees lower the error to this share."""

_MOST_USED = 0.5
"""More landmarks are taken if the degrees of freedom are this share of a trial's."""

_LEAST_SIGNAL = 2.5
"""Metrics are learned once scores and labels agree by this many standard errors."""

_MANY_ROWS = 5000
"""On more rows, the kernel's width is chosen by a trial on some of them."""

_CLEAR_SIGNAL = 10
"""On many rows, with a linear fit so many standard errors clear of chance, the trial
also chooses among the metrics."""

_AMPLY_EXPLAINED = 0.6
"""If the trial's best kernel explains this much, a second would add next to nothing."""

_TRIAL_ROWS = 2000
_TRIAL_LANDMARKS = 200
_NEARLY_TIED = 1.02  # Errors within this factor are a tie.

_MOST_TREE_CLASSES = 128
"""A tree holds a count for each class in each node, so none is grown for more."""

_ROWS_AT_ONCE = 2048
_CELLS_AT_ONCE = 2**16


class _Part(NamedTuple):
    """A learner's best variant, with its held-out scores and their error."""

    learner: Ridge | Forest
    variant: int
    scores: NDArray[Any]
    error: float


class Blend:
    """Learns from a sample of the distinct rows, and predicts the rest.

    The first of its parts is a linear regression, whose scores are also given apart.
    """

    def __init__(self, X: NDArray[Any], evidence: Evidence, seed: int) -> None:
        self._X, self._sample = X, TeacherRows(X, evidence, seed)
        self._parts = _learn(self._sample, seed, array_namespace(len(X)))
        self._mix = _mix([part.scores for part in self._parts], self._sample.targets)

    def scores(self) -> OutOfFoldScores:
        """Score every row of the table."""
        scores = self._all_rows(self._parts, self._mix, self._sample.targets)
        return replace(scores, refit=self._refit, relearn=self._relearn)

    def _relearn(self, true_class: NDArray[Any]) -> OutOfFoldScores:
        targets = self._sample.pool(true_class[self._sample.members])
        learners = (part.learner for part in self._parts)
        parts = [_best(one, one.held_out(targets), targets) for one in learners]
        mix = _mix([part.scores for part in parts], targets)
        return self._all_rows(parts, mix, targets)

    def _refit(self, correct: Correct, noise: NDArray[Any]) -> OutOfFoldScores:
        """A row's label must not come back to it through its neighbours' corrections.

        So each fold is scored on corrections that were made without its labels.
        """
        sample, parts = self._sample, self._parts

        def corrected(scores: list[NDArray[Any]]) -> NDArray[Any]:
            mixed = OutOfFoldScores(_mixed(self._mix, scores), linear=scores[0])
            return sample.pool(correct(mixed.take(sample.place), sample.members))

        first = [part.scores for part in parts]
        guessed = _mixed(self._mix, first)
        by_fold = []
        for teaches in sample.teaches:
            prior_targets = np.where(teaches[:, None], sample.targets, guessed)
            unseen = [
                p.learner.held_out(prior_targets, variants=[p.variant])[0]
                for p in parts
            ]
            by_fold.append(corrected(unseen))
            step_of("the teacher learns again")
        back = np.argsort(np.argsort(sample.fold, kind="stable"))

        def retaught(learner: Ridge | Forest) -> _Part:
            found = np.concatenate(
                [learner.held_out(t, sample.fold == k) for k, t in enumerate(by_fold)],
                1,
            )
            part = _best(learner, found, sample.targets[np.argsort(back)], noise)
            return part._replace(scores=part.scores[back])

        parts = [retaught(part.learner) for part in parts]
        mix = _mix([_with_noise(part.scores, noise) for part in parts], sample.targets)
        return self._all_rows(parts, mix, corrected(first))

    def _all_rows(
        self, parts: list[_Part], mix: NDArray[Any], targets: NDArray[Any]
    ) -> OutOfFoldScores:
        """Return the mixed scores and the linear ones, for the sample and the rest."""
        sample, used = self._sample, np.union1d(0, np.flatnonzero(mix))

        @cache
        def predictor(i: int) -> Callable[..., NDArray[Any]]:
            return parts[i].learner.predictor(targets, parts[i].variant)

        def score(values: NDArray[Any], subfold: NDArray[Any]) -> tuple[Any, Any]:
            scaled = sample.scaled(values)
            found = [predictor(i)(scaled, subfold) for i in used]
            step_of("the teacher scores the rows")
            return _mixed(mix[used], found), found[0]

        def score_own(values: NDArray[Any], rows: NDArray[Any]) -> tuple[Any, Any]:
            return score(values, sample.table_subfold[rows])

        def predict(new: NDArray[Any]) -> NDArray[Any]:
            subfold = np.arange(len(new)) % sample.n_subfolds  # They take turns.
            batches = gen_batches(len(new), _ROWS_AT_ONCE)
            return np.concatenate([score(new[b], subfold[b])[0] for b in batches])

        scores, linear = np.empty((2, len(self._X), targets.shape[1]), np.float32)
        scores[sample.members] = _mixed(mix, [p.scores for p in parts])[sample.place]
        linear[sample.members] = parts[0].scores[sample.place]
        if len(rest := np.delete(np.arange(len(scores)), sample.members)):
            fill_rows((scores, linear), score_own, self._X, rest, _ROWS_AT_ONCE)
        return OutOfFoldScores(scores, linear=linear, predict=predict)


def _learn(sample: TeacherRows, seed: int, xp: ModuleType) -> list[_Part]:
    is_large = len(sample.rows) > _MANY_ROWS

    def tried(learner: Ridge | Forest) -> _Part:
        step_of("the teacher learns")
        return _best(learner, learner.held_out(sample.targets), sample.targets)

    def gaussian(space: Space, width: float) -> _Part:
        return tried(Ridge(space.gaussian(width), _RIDGES, sample))

    def best_of(widths: Sequence[float]) -> tuple[float, _Part]:
        found = {width: gaussian(space, width) for width in widths}
        best = min(found, key=lambda width: found[width].error)
        return best, found[best]

    def lowers_the_error(trees: _Part, to_share: float) -> bool:
        with_trees = _mixed_error([*parts, trees], sample)
        return with_trees < to_share * _mixed_error(parts, sample)

    linear = tried(Ridge(linear_kernel(sample.rows, xp), _LINEAR_RIDGES, sample))
    is_clear = is_large and _signal(linear.scores, sample.targets) >= _CLEAR_SIGNAL
    metric, further_metrics, widths = _kernels_to_fit(sample, is_large, is_clear, xp)
    n_landmarks = LANDMARKS if is_clear else _TRIAL_LANDMARKS
    space = Space(metric, sample.rows, xp, n_landmarks)
    width, first = best_of(widths)
    if n_landmarks < min(LANDMARKS, len(sample.rows)) and _needs_landmarks(first):
        n_landmarks, space = LANDMARKS, Space(metric, sample.rows, xp)
        width, first = best_of([narrower for narrower in widths if narrower >= width])
    parts = [linear, first]
    variance = sample.targets.var(axis=0).mean()
    if is_clear and first.error < (1 - _AMPLY_EXPLAINED) * variance:
        return parts
    is_poor = first.error > (1 - _ENOUGH_EXPLAINED) * variance
    if is_poor and sample.targets.shape[1] <= _MOST_TREE_CLASSES:
        trees = tried(Forest(sample, seed, _TRIAL_ROUNDS))
        if lowers_the_error(trees, _WORTH_MORE_TREES):
            trees = tried(Forest(sample, seed))
        if trees.error < _CLEARLY_LOWER * first.error:
            n_landmarks, space = LANDMARKS, Space(metric, sample.rows, xp)
            narrow_width, narrow = best_of(_NARROW_WIDTHS)
            if narrow.error < first.error:
                width, parts = narrow_width, [linear, narrow]
        if lowers_the_error(trees, _WORTH_THE_LUCK):
            parts.append(trees)
    # A metric has seen every label, and so would seem to have skill on random ones.
    if max(_signal(part.scores, sample.targets) for part in parts) < _LEAST_SIGNAL:
        return parts
    spaces = (Space(other, sample.rows, xp, n_landmarks) for other in further_metrics)
    return parts + [gaussian(space, width) for space in spaces]


def _needs_landmarks(part: _Part) -> bool:
    """Where noise limits a regression, it leaves most of its features unused."""
    assert isinstance(part.learner, Ridge)
    used = part.learner.degrees_of_freedom(part.variant)
    return used > _MOST_USED * _TRIAL_LANDMARKS


def _kernels_to_fit(
    sample: TeacherRows, is_large: bool, is_clear: bool, xp: ModuleType
) -> tuple[Metric, Iterable[Metric], Sequence[float]]:
    """Return the first kernel's metric, those of further kernels, and the widths."""
    plain, learned = np.asarray, learned_metrics(sample)
    if not is_large:
        return plain, learned, _WIDTHS
    if not is_clear:
        return plain, learned, [_by_trial(sample, [plain], xp)[1]]
    ranked, width = _by_trial(sample, [*learned, plain], xp)
    return ranked[0], ranked[1:], [width]


def _by_trial(
    sample: TeacherRows, metrics: Sequence[Metric], xp: ModuleType
) -> tuple[list[Metric], float]:
    """Return the metrics that are worth a full fit, the best first, and their width.

    Few rows and landmarks are tried, and the widths only under the first metric. A
    small trial favours wide kernels, so a tie goes narrow.
    """
    few = sample.head(_TRIAL_ROWS)
    spaces = [Space(metric, few.rows, xp, _TRIAL_LANDMARKS) for metric in metrics]

    def error(space: Space, width: float) -> float:
        ridge = Ridge(space.gaussian(width), _RIDGES, few)
        return _best(ridge, ridge.held_out(few.targets), few.targets).error

    errors = {width: error(spaces[0], width) for width in _WIDTHS}
    width = max(w for w in _WIDTHS if errors[w] <= _NEARLY_TIED * min(errors.values()))
    by_metric = [errors[width], *(error(space, width) for space in spaces[1:])]
    limit = _NEARLY_TIED * min(by_metric)
    best_two = np.argsort(by_metric, kind="stable")[:2]
    return [metrics[i] for i in best_two if by_metric[i] <= limit], width


def _signal(scores: NDArray[Any], targets: NDArray[Any]) -> float:
    """Return how many standard errors the scores' agreement with the labels is."""
    agreement = np.sum((scores - scores.mean(0)) * (targets - targets.mean(0)), axis=1)
    return agreement.sum() / (np.linalg.norm(agreement) or 1)


def _best(
    learner: Ridge | Forest,
    scores: NDArray[Any],
    targets: NDArray[Any],
    noise: NDArray[Any] | None = None,
) -> _Part:
    """Pick the variant that, with the noise added, is nearest to the targets."""
    expected = (one if noise is None else _with_noise(one, noise) for one in scores)
    errors = [np.mean((one - targets) ** 2) for one in expected]
    best = int(np.argmin(errors))
    return _Part(learner, best, scores[best].copy(), errors[best])


def _with_noise(scores: NDArray[Any], noise: NDArray[Any]) -> NDArray[Any]:
    """Return ``scores @ noise``. All but a few entries in a line of it are equal."""
    floor = noise.min(axis=1, keepdims=True)
    peaks = csr_array(noise - floor, dtype=np.float32)
    return scores @ peaks + scores @ floor.astype(np.float32)


def _mix(scores: list[NDArray[Any]], targets: NDArray[Any]) -> NDArray[Any]:
    """Return the weights, adding up to 1, with which the parts best fit the labels."""
    columns = [values.ravel() for values in (*scores, targets)]
    products = np.zeros((len(columns), len(columns)))
    for cells in gen_batches(targets.size, _CELLS_AT_ONCE):
        some = np.array([column[cells] for column in columns], float)
        products += some @ some.T
    # Any root of the products poses the same least squares as all the cells do.
    values, vectors = np.linalg.eigh(products)
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
    mix = nnls(root[:, :-1], root[:, -1])[0]
    return mix / mix.sum() if mix.any() else np.eye(len(scores))[0]


def _mixed_error(parts: list[_Part], sample: TeacherRows) -> float:
    scores = [part.scores for part in parts]
    mixed = _mixed(_mix(scores, sample.targets), scores)
    return float(np.mean((mixed - sample.targets) ** 2))


def _mixed(mix: NDArray[Any], scores: Sequence[NDArray[Any]]) -> NDArray[np.float32]:
    return np.einsum("p,pnk->nk", mix.astype(np.float32), np.stack(scores))
