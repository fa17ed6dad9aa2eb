"""A measure of difficulty that looks at the model again and again as it trains."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from ..adapter import Params, Summary
from ..auditing.teachers.scorer import Scorer, check_scores
from ..plugins.registry import adapt, label
from ..training.plan import Plan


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
        adapter = plan.adapter
        adapter.finish(params, Summary(loss=np.full(1, np.nan)))
        rows = adapter.model_rows(plan.X)
        scores = self.function(adapter.model, rows, plan.y, key=key)
        return check_scores(scores, len(plan.y), label(self.function))
