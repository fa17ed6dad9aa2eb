"""The built-in measures of difficulty, and how any measure is called."""

import inspect as signatures
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from ..hookspecs import hookimpl
from ..registry import adapt, label, lookup
from ..strategies.presets import Strategy
from ..strategies.recipe import resolve
from ..training.blocks import inspect
from ..training.launch import plain_job, trainer_for
from ..training.timetable import Ranking
from ..training.trainer import Job
from .teacher import Teacher

Scorer = Callable[..., Any]

lvq_curriculum_api = 1


@dataclass(frozen=True)
class Current:
    """The ``"loss"``, or nearness to the ``"boundary"``, of the model as it is.

    The loop measures it anew as training goes on. Called, it gives the first value.
    """

    source: str

    def __call__(self, model: Any, X: Any, y: Any, *, key: jax.Array) -> NDArray[Any]:
        job = plain_job(adapt(model), X, y)
        loss, margin = inspect(job.objective, job.params, job.X, job.y)
        return loss if self.source == "loss" else -np.abs(margin)


@dataclass(frozen=True)
class PlainFit:
    """The final ``"loss"`` of a fit with no curriculum, or its mean margin (``"aum"``).

    The area under the margin is from Pleiss et al. (2020).
    """

    source: str

    def __call__(self, model: Any, X: Any, y: Any, *, key: jax.Array) -> NDArray[Any]:
        return self.score(plain_job(adapt(model), X, y))

    def score(self, job: Job, progress: bool | None = False) -> NDArray[Any]:
        """Rehearse a job on all rows, from the start that the real run will have."""
        ranking = Ranking(self.source, np.ones(len(job.y), bool))
        plain = resolve(Strategy(start=1.0), {})
        trainer = trainer_for(replace(job, validation=None), plain, ranking)
        trainer.run(progress=progress)
        if (weighing := trainer.progress.state.weighing) is not None:
            return np.asarray(weighing.difficulty)
        return inspect(job.objective, trainer.final_params(), job.X, job.y)[0]


def as_scorer(difficulty: Any) -> Scorer:
    """Return the scorer that a name, a classifier or a callable stands for."""
    scorer = lookup("difficulty", difficulty)
    if hasattr(scorer, "__sklearn_tags__") and not isinstance(scorer, type):
        if not is_classifier(scorer):
            raise TypeError(f"A teacher must be a classifier, and {scorer!r} is not.")
        return Teacher(scorer)
    if not callable(scorer):
        raise TypeError(
            "difficulty must be a name, a scikit-learn classifier or a callable, got "
            f"{type(scorer).__name__}. Give an array of scores to fit(difficulty=...)."
        )
    try:
        signatures.signature(scorer).bind("model", "X", "y", key="key")
    except TypeError as error:
        raise TypeError(
            f"The difficulty {label(difficulty)!r} must take (model, X, y, *, key): "
            f"{error}."
        ) from None
    return scorer


@hookimpl
def lvq_curriculum_scorers() -> dict[str, Scorer]:
    return {
        "loss": Current("loss"),
        "boundary": Current("boundary"),
        "teacher": Teacher(),
        "bootstrap": PlainFit("loss"),
        "aum": PlainFit("aum"),
    }
