"""The built-in measures of difficulty."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from ..adapter import Params, Summary
from ..auditing.teachers.scorer import Scorer, check_scores
from ..auditing.teachers.teacher import Teacher
from ..hookspecs import hookimpl
from ..likelihood.storing import store
from ..plugins.registry import adapt, label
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
        return self.pilot_fit(Plan.plain(adapt(model), X, y), progress=False)

    def pilot_fit(self, plan: Plan, progress: bool | None) -> NDArray[Any]:
        """Train from a plan's first parameters, with no curriculum, and score."""
        ranking = Ranking(source=self.measure, kept=np.ones(len(plan.y), bool))
        plain = replace(plan, recipe=no_curriculum(), ranking=ranking, validation=None)
        trainer = Trainer(plain)
        trainer.run(progress=progress)
        if (selection := trainer.state().selection) is not None:
            return selection.difficulty
        return inspect(plan.objective, trainer.final_params(), plan.X, plan.y)[0]


@dataclass(frozen=True)
class Remeasured(Scorer):
    """A scorer that is called before the first step, and then ``every`` so many steps.

    It gets the model as it is then, with the rows as that model takes them. It runs
    outside the compiled loop, so it may use any library. It must not alter the model.

    Attributes:
        function: ``(model, X, y, *, key) -> difficulties``, as any scorer.
        every: The steps from one call to the next.
    """

    function: Callable[..., Any]
    every: int = 10
    needs, source = "rows and model", "latest"

    def __post_init__(self) -> None:
        check_scalar(self.every, "every", Integral, min_val=1)
        if not callable(self.function):
            raise TypeError(f"Remeasured takes a function, got {self.function!r}.")

    def __call__(self, model: Any, X: Any, y: Any, *, key: jax.Array) -> NDArray[Any]:
        plan = Plan.plain(adapt(model), X, y)
        return self.measure(plan, plan.params, key)

    def measure(self, plan: Plan, params: Params, key: jax.Array) -> NDArray[Any]:
        """Score a plan's rows by its model with these parameters."""
        model = store(plan, params, Summary(loss=np.full(1, np.nan)))
        rows = model.adapter.model_rows(model.model_rows(plan.X))
        scores = self.function(model.estimator, rows, plan.y, key=key)
        return check_scores(scores, len(plan.y), label(self.function))


def teacher_for(recipe: Recipe, scorer: Scorer, has_scores: bool) -> Teacher | None:
    """Return the teacher that a fit consults, or None if it has no use for one."""
    if isinstance(scorer, Teacher):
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
