"""Prepare a run: tailor the recipe, rank the rows and start the model."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from ..adapter import Adapter, Settings, Start
from ..devices import mesh_of
from ..errors import warn
from ..scoring.scorers import PlainFit, as_scorer
from ..scoring.suspects import Opinion
from ..strategies.recipe import Recipe
from ..training.launch import started_job, trainer_for
from ..training.timetable import Ranking, total_steps
from ..training.trainer import Trainer
from .inputs import Inputs
from .ranking import rank, trusted_rows
from .tailoring import tailor


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a fit needs besides its model, recipe and inputs.

    Attributes:
        steer: False if validation data is only watched.
    """

    devices: Any = None
    random_state: Any = None
    progress: bool | None = False
    steer: bool = True


@dataclass(frozen=True)
class Run:
    """A trainer, with all that led up to it."""

    trainer: Trainer
    inputs: Inputs
    opinion: Opinion | None
    notes: dict[str, str]

    def train(self, stop_at: int | None, progress: bool | None) -> None:
        """Take the steps, and call the model's callbacks."""
        trainer, classes = self.trainer, self.inputs.classes
        observed = trainer.job.settings.observed
        if observed:
            trainer.job.adapter.notify(
                "start", {"classes": classes, "X": self.inputs.X}
            )
        trainer.run(stop_at, progress, classes if observed else None)

    def checkpoint(self) -> dict[str, Any]:
        """Return what ``prepare`` needs to take the run up again, as plain data."""
        return {
            "seed": self.trainer.job.seed,
            "ranking": vars(self.trainer.ranking),
            "opinion": self.opinion and self.opinion._asdict(),
            "given": {
                name: getattr(self.inputs, name)
                for name in ("difficulty", "prototypes", "prototype_labels")
            },
            "progress": self.trainer.checkpoint(),
        }


def prepare(
    adapter: Adapter,
    recipe: Recipe,
    inputs: Inputs,
    options: Options,
    saved: dict[str, Any] | None = None,
) -> Run:
    """Return a run that is ready for its first step, or for its next."""
    adapter = adapter.fresh(inputs.classes, inputs.y)
    settings = adapter.settings()
    if options.devices is not None:
        settings = replace(settings, devices=options.devices)
    mesh_of(settings.devices)
    inputs = replace(inputs, **saved["given"]) if saved else inputs
    inputs = inputs.weighted_by_class(settings.class_weight)
    scorer = as_scorer(recipe.choices.difficulty)
    recipe, notes = tailor(
        recipe, scorer, settings, inputs, type(adapter.model).__name__
    )

    y = adapter.merge_labels(inputs.y)
    if saved:
        seed, ranking = saved["seed"], Ranking(**saved["ranking"])
        opinion = saved["opinion"] and Opinion(**saved["opinion"])
    else:
        seed = _seed(options.random_state, settings)
        sizes = np.bincount(y, minlength=len(inputs.classes))
        if lone := inputs.classes[sizes == 1].tolist():
            warn(
                f"The classes {lone} have a single row each, whose label no teacher "
                "can check. A share taken within each class always admits it."
            )
        ranking, opinion = rank(recipe, scorer, adapter, inputs, y, seed)
    if recipe.cuts:
        notes["cut"] = f"{np.sum(~ranking.kept)} of {len(y)} rows left out"

    weight = np.ones(len(y)) if inputs.weight is None else inputs.weight
    rehearses = isinstance(scorer, PlainFit) and inputs.difficulty is None
    known = replace(ranking, scores=None) if rehearses else ranking
    trusts = recipe.choices.init == "trusted"
    start = Start(
        seed=seed,
        total_steps=total_steps(settings, len(y)),
        trusted=weight * trusted_rows(recipe, known, y, seed) if trusts else None,
        prototypes=inputs.prototypes,
        labels=inputs.prototype_labels,
    )
    job = started_job(adapter, settings, inputs.X, y, weight, start)
    if inputs.validation is not None:
        rows, labels = inputs.validation
        validation = rows, adapter.merge_labels(labels)
        job = replace(job, validation=validation, steer=options.steer)
    if isinstance(scorer, PlainFit) and ranking.scores is None:
        ranking = replace(ranking, scores=scorer.score(job, options.progress))
    trainer = trainer_for(job, recipe, ranking)
    if saved:
        trainer.restore(saved["progress"])
    return Run(trainer, inputs, opinion, notes)


def _seed(random_state: Any, settings: Settings) -> int:
    if random_state is None:
        return int(settings.seed) % 2**32
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    check_scalar(random_state, "random_state", Integral, min_val=0, max_val=2**32 - 1)
    return int(random_state)
