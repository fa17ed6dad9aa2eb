"""All that is settled before a model has its first parameters."""

from dataclasses import dataclass, replace
from typing import Any, Self

import jax
from numpy.typing import NDArray

from ..adapter import Adapter, Settings, Start
from ..auditing.teachers.scorer import Scorer
from ..common.rows import subset
from ..strategies.ranking import Ranking
from ..strategies.recipe import Recipe
from ..training.plan import Plan
from ..training.timetable import total_steps


@dataclass(frozen=True, kw_only=True)
class Blueprint:
    """Makes a plan for a model of any size, on all rows or on some.

    The fields are those of ``Plan`` and of ``Start``.

    Attributes:
        rehearsal: The scorer, if it has yet to rank the rows by a plain fit.
    """

    settings: Settings
    recipe: Recipe
    seed: int
    X: NDArray[Any]
    y: NDArray[Any]
    weight: NDArray[Any]
    ranking: Ranking
    trusted: NDArray[Any] | None
    prototypes: NDArray[Any] | None
    prototype_labels: NDArray[Any] | None
    validation: Any
    steer: bool
    rehearsal: Scorer | None
    remeasured: Scorer | None

    def take(self, rows: NDArray[Any]) -> Self:
        """Return the blueprint for some of the rows."""
        whole = self.y, self.weight, self.trusted
        y, weight, trusted = jax.tree.map(lambda values: values[rows], whole)
        X, ranking = subset(self.X, rows), self.ranking.take(rows)
        return replace(self, X=X, y=y, weight=weight, trusted=trusted, ranking=ranking)

    def plan(self, adapter: Adapter, progress: bool | None) -> Plan:
        """Start a fresh model."""
        start = Start(
            seed=self.seed,
            total_steps=total_steps(self.settings, len(self.y)),
            trusted=self.trusted,
            prototypes=self.prototypes,
            labels=self.prototype_labels,
        )
        plan = Plan.begin(
            adapter,
            self.X,
            self.y,
            start,
            settings=self.settings,
            weight=self.weight,
            recipe=self.recipe,
            ranking=self.ranking,
            validation=self.validation,
            steer=self.steer,
            remeasured=self.remeasured,
        )
        if self.rehearsal is None:
            return plan
        scores = self.rehearsal.rehearse(plan, progress)
        return replace(plan, ranking=replace(self.ranking, scores=scores))
