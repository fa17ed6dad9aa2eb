"""One run of the CNN under one condition."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold

from lvq_curriculum_plugin import Curriculum, Teacher

from . import network
from .protocol import BATCH_SIZE, CHECKS, RAMP, RERANK_EVERY, STAGES, START, Condition

_TUNING_SEEDS = 1_000_000  # No run that chose a rate shares its start with a test run.


class Job(NamedTuple):
    """A run. With ``folds`` it is scored on fold ``seed`` of the training images.

    ``scores`` are the difficulties of a condition that ranks by the final loss.
    """

    condition: Condition
    steps: int
    rate: float
    seed: int
    folds: int | None = None
    scores: NDArray[Any] | None = None


class Outcome(NamedTuple):
    """Which held-out images were right at each check, and the last training losses."""

    right: NDArray[np.bool_]
    losses: NDArray[Any]


def mislabel(y: NDArray[Any], share: float, seed: int) -> NDArray[Any]:
    """Give a share of the rows any label but their own."""
    rng, n_classes, y = np.random.default_rng(seed), y.max() + 1, y.copy()
    rows = rng.choice(len(y), round(share * len(y)), replace=False)
    y[rows] = (y[rows] + rng.integers(1, n_classes, len(rows))) % n_classes
    return y


def curriculum_of(condition: Condition) -> Curriculum:
    if condition.strategy == "vanilla":
        return Curriculum("vanilla")
    schedule = "step" if condition.one_step else "staircase"
    ramp = RAMP / STAGES if condition.one_step else RAMP
    return Curriculum(condition.strategy, schedule=schedule, start=START, ramp=ramp)


def run(data: Mapping[str, Any], job: Job) -> Outcome:
    """Train and score. Jobs of one seed share their start, labels and shifts."""
    seed = job.seed + (_TUNING_SEEDS if job.folds else 0)
    x, features = data["images"], data["teacher_features"]
    y = mislabel(data["y"].astype("int32"), job.condition.noise, seed)
    if job.folds:
        splitter = StratifiedKFold(job.folds, shuffle=True, random_state=0)
        fit, held = list(splitter.split(x, data["y"]))[job.seed]
        x, y, features, x_held, y_held = x[fit], y[fit], features[fit], x[held], y[held]
    else:
        x_held, y_held = data["images_test"], data["y_test"].astype("int32")
    x, x_held = network.whiten(x, x_held)

    start_key, teacher_key, batch_key = jax.random.split(jax.random.key(seed), 3)
    params, state = network.initialize(start_key, x.shape[1], int(y.max()) + 1)
    steps = max(CHECKS, round(job.steps * job.condition.budget))
    rates = np.float32(job.rate * (1 + np.cos(np.pi * np.arange(steps) / steps)) / 2)
    copies = network.variants(x)
    rng = np.random.default_rng([seed, 1])
    picks = rng.integers(copies.shape[1:4], size=(steps, BATCH_SIZE, 3))
    curriculum, ranking = curriculum_of(job.condition), job.condition.ranking

    def batches() -> NDArray[Any]:
        scores = job.scores
        if ranking == "current":  # A run that has diverged goes on, and scores badly.
            scores = np.nan_to_num(network.losses(params, x, y))
        elif ranking == "teacher":
            scores = Teacher()(None, features, y, key=teacher_key)
        return np.asarray(
            curriculum.batches(
                scores, y, batch_size=BATCH_SIZE, total_steps=steps, key=batch_key
            )
        )

    table, right = batches(), []
    for span in np.array_split(np.arange(steps), CHECKS):
        for t in span:
            if ranking == "current" and 0 < t < RAMP * steps and not t % RERANK_EVERY:
                table = batches()
            images = copies[table[t], *picks[t].T]
            params, state = network.step(params, state, rates[t], images, y[table[t]])
        right.append(np.asarray(network.is_right(params, x_held, y_held)))
    return Outcome(np.array(right), np.nan_to_num(network.losses(params, x, y)))
