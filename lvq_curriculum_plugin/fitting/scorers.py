"""The built-in measures of difficulty, and how any measure is called."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..auditing.teachers.scorer import Scorer
from ..auditing.teachers.teacher import Teacher
from ..hookspecs import hookimpl
from ..plugins.registry import adapt
from ..strategies.ranking import Ranking
from ..strategies.recipe import Recipe
from ..strategies.transform import RowFacts, measure_difficulty
from ..training.blocks import inspect
from ..training.plan import Plan, no_curriculum
from ..training.trainer import Trainer

lvq_curriculum_api = 1


@dataclass(frozen=True)
class Current(Scorer):
    """The ``"loss"``, or nearness to the ``"boundary"``, of the model as it is.

    The loop measures it anew as training goes on. Called, it gives the first value.
    """

    source: str
    needs = "step"

    def __call__(self, model: Any, X: Any, y: Any, *, key: jax.Array) -> NDArray[Any]:
        plan = Plan.plain(adapt(model), X, y)
        rows = RowFacts(*inspect(plan.objective, plan.params, plan.X, plan.y))
        return measure_difficulty(self.source, rows)


@dataclass(frozen=True)
class PlainFit(Scorer):
    """The final ``"loss"`` of a fit with no curriculum, or its mean margin (``"aum"``).

    The area under the margin is from Pleiss et al. (2020).
    """

    measure: str
    needs = "model"

    def __call__(self, model: Any, X: Any, y: Any, *, key: jax.Array) -> NDArray[Any]:
        return self.rehearse(Plan.plain(adapt(model), X, y), progress=False)

    def rehearse(self, plan: Plan, progress: bool | None) -> NDArray[Any]:
        ranking = Ranking(source=self.measure, kept=np.ones(len(plan.y), bool))
        plain = replace(plan, recipe=no_curriculum(), ranking=ranking, validation=None)
        (trainer := Trainer(plain)).run(progress=progress)
        if (selection := trainer.state().selection) is not None:
            return selection.difficulty
        return inspect(plan.objective, trainer.final_params(), plan.X, plan.y)[0]


def teacher_for(recipe: Recipe, scorer: Scorer, has_scores: bool) -> Any:
    """Return the teacher that a fit consults, or None if it has no use for one."""
    if scorer.gives_class_scores:
        return scorer if recipe.audits or not has_scores else None
    return Teacher() if recipe.audits else None


@hookimpl
def lvq_curriculum_scorers() -> dict[str, Scorer]:
    return {
        "loss": Current("loss"),
        "boundary": Current("boundary"),
        "teacher": Teacher(),
        "bootstrap": PlainFit("loss"),
        "aum": PlainFit("aum"),
    }
