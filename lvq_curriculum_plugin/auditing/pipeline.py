"""From a teacher's lesson to findings: who is wrong, who is cut, what to train on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..strategies.queue import by_share
from .noise.model import Labels, NoiseModel
from .partition import Partition
from .scores import OutOfFoldScores
from .teachers.opinion import ALWAYS_KEPT, Opinion

_WORTH_A_SECOND_ROUND = 0.02
_LEAST_DOUBT, _FAIR_LEAD = 0.05, 2


class Findings(NamedTuple):
    """``Audit``'s figures, with labels as codes. It describes the fields.

    ``unseen`` holds each row's chances of its true class before its label is seen,
    and ``lone`` the classes that lie within one group or one set of copies.
    """

    probability: NDArray[Any]
    suggested: NDArray[Any]
    difficulty: NDArray[Any]
    targets: NDArray[Any]
    noise_range: tuple[float, float]
    noise_matrix: NDArray[Any]
    skilled: bool
    unseen: NDArray[Any]
    lone: NDArray[Any]


def examine(
    lesson: OutOfFoldScores,
    y: NDArray[Any],
    partition: Partition,
    verified: Any,
    seed: int,
) -> Findings:
    """Fit the noise model, let the teacher learn again, and make the cut."""
    scores, own = lesson.scores, (np.arange(len(y)), y)
    judgement = Opinion.from_scores(scores, y)
    difficulty = judgement.difficulty + lesson.tie_break
    given = np.eye(scores.shape[1], dtype=np.float32)[y]
    model = _noise_model(scores, given, partition, verified)
    lone = np.unique(y[partition.alone(y)])
    if model is None:
        unknown = 0.0, float(1 - given.mean(axis=0).max())
        nothing, other = np.zeros(len(y)), _likeliest_other(scores.astype(float), y)
        exact, sizes = np.eye(scores.shape[1]), _by_sizes(given)
        return Findings(
            nothing, other, difficulty, given, unknown, exact, False, sizes, lone
        )

    prior, truth = _two_rounds(lesson, model)
    others = truth * (1 - given)
    probability = np.minimum(others.sum(axis=1, dtype=float), 1)
    suggested = _likeliest_other(np.where(probability[:, None] > 0, others, prior), y)

    # The teacher disputes most right labels of a rare class, but for its size.
    fair = prior / prior.mean(axis=0)
    unfit = judgement.sure & (fair.max(axis=1) > _FAIR_LEAD * fair[own])
    doubted, named = probability >= _LEAST_DOUBT, probability > 0.5
    line = by_share(probability + 1e-9 * difficulty, y, seed)
    core = np.zeros(len(y), bool)
    core[line.rows[line.needs < ALWAYS_KEPT]] = True
    truth[unfit] = others[unfit] * named[unfit, None]
    plain = ~doubted | core & (unfit | (truth.argmax(axis=1) != y))
    truth[plain] = given[plain]
    span = model.rate_range(probability.mean())
    return Findings(
        probability, suggested, difficulty, truth, span, model.matrix, True, prior, lone
    )


def unseen_classes(
    lesson: OutOfFoldScores, y: NDArray[Any], partition: Partition, verified: Any
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return only ``unseen`` and the noise matrix, from one round."""
    given = np.eye(lesson.scores.shape[1], dtype=np.float32)[y]
    if (model := _noise_model(lesson.scores, given, partition, verified)) is None:
        return _by_sizes(given), np.eye(given.shape[1])
    return model.classes(lesson.scores)[0], model.matrix


def _by_sizes(given: NDArray[Any]) -> NDArray[Any]:
    return np.broadcast_to(given.mean(axis=0), given.shape)


def _noise_model(
    scores: NDArray[Any], given: NDArray[Any], partition: Partition, verified: Any
) -> NoiseModel | None:
    y, weight = given.argmax(axis=1), partition.evidence(_residuals(scores, given))
    trusted = partition.alone(y) | (False if verified is None else verified)
    return NoiseModel.of(scores, Labels(y, trusted, weight))


def _two_rounds(lesson: OutOfFoldScores, model: NoiseModel) -> NDArray[np.float32]:
    """Average with a second round, unless that explains the labels clearly worse."""
    found = model.classes(lesson.scores)
    if model.weights @ model.rates < _WORTH_A_SECOND_ROUND:
        return found
    scores = lesson.refit(lambda s, rows: model.classes(s, rows)[1], model.matrix)
    if scores is not None and (second := model.refit(scores)).fit > model.fit - 3:
        found += second.classes(scores)
        found /= 2
    return found


def _residuals(scores: NDArray[Any], given: NDArray[Any]) -> NDArray[Any]:
    """Return what a straight line through scores of any scale leaves of the labels."""
    scores, given = scores - scores.mean(axis=0), given - given.mean(axis=0)
    return given - scores * (np.vdot(scores, given) / (np.vdot(scores, scores) or 1))


def _likeliest_other(values: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    values[np.arange(len(y)), y] = -np.inf
    return values.argmax(axis=1)
