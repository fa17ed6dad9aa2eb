"""Start a model, and pick the trainer that suits it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter, Settings, Start
from ..strategies.recipe import Recipe
from .descent import GradientTrainer
from .stages import StagedTrainer
from .timetable import Ranking, total_steps
from .trainer import Job, Trainer


def started_job(
    adapter: Adapter,
    settings: Settings,
    X: NDArray[Any],
    y: NDArray[Any],
    weight: NDArray[Any],
    start: Start,
) -> Job:
    """Start the adapter's model on the rows."""
    params = adapter.start(X, y, start)
    return Job(
        adapter=adapter,
        objective=adapter.objective(X, start.total_steps),
        settings=settings,
        params=params,
        X=X,
        y=y,
        weight=weight,
        seed=start.seed,
    )


def plain_job(adapter: Adapter, X: NDArray[Any], y: NDArray[Any]) -> Job:
    """Start a copy of the model as its own toolkit would."""
    X, y = np.asarray(X, np.float32), np.asarray(y, np.int32)
    adapter = adapter.fresh(np.arange(y.max() + 1), y)
    settings, y = adapter.settings(), adapter.merge_labels(y)
    start = Start(seed=settings.seed, total_steps=total_steps(settings, len(y)))
    return started_job(adapter, settings, X, y, np.ones(len(y)), start)


def trainer_for(job: Job, recipe: Recipe, ranking: Ranking) -> Trainer:
    """Return a run that is ready for its first step."""
    kind = GradientTrainer if job.settings.has_loss else StagedTrainer
    return kind(job, recipe, ranking)
