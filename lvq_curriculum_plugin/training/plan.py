"""The plan: all that a trainer needs, fixed before the first step."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter, Objective, Params, Settings, Start
from ..strategies import orders
from ..strategies.presets import Strategy
from ..strategies.ranking import Ranking
from ..strategies.recipe import Recipe, resolve
from ..strategies.transform import Transform
from .blocks import rounded
from .timetable import Timetable, tabulate, total_steps

_ROWS_A_DRAW, _LEAST_ROWS_A_DRAW, _MOST_DRAWS = 16, 8, 4096


def no_curriculum() -> Recipe:
    """Return the recipe that weighs all rows alike."""
    return resolve(Strategy(start=1.0), {})


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A model with its first parameters, the rows, and the curriculum for them.

    Attributes:
        y: The labels to train on.
        weight: Sample weight times class weight, times the trust in the label.
        steer: False if the validation data is only watched.
    """

    adapter: Adapter
    objective: Objective
    settings: Settings
    params: Params
    X: NDArray[Any]
    y: NDArray[Any]
    weight: NDArray[Any]
    seed: int
    recipe: Recipe
    ranking: Ranking
    validation: tuple[NDArray[Any], NDArray[Any]] | None = None
    steer: bool = True

    @classmethod
    def begin(cls, adapter: Adapter, X: Any, y: Any, start: Start, **rest: Any) -> Self:
        """Have the adapter's model make its first parameters."""
        params = adapter.start(X, y, start)
        objective = adapter.objective(X, start.total_steps)
        rest |= {"adapter": adapter, "objective": objective, "params": params}
        return cls(X=X, y=y, seed=start.seed, **rest)

    @classmethod
    def plain(cls, adapter: Adapter, X: Any, y: Any) -> Self:
        """Plan to train a copy of the model as its own toolkit would."""
        X, y = np.asarray(X, np.float32), np.asarray(y, np.int32)
        adapter = adapter.fresh(np.arange(y.max() + 1), y)
        settings, y = adapter.settings(), adapter.merge_labels(y)
        return cls.begin(
            adapter,
            X,
            y,
            Start(seed=settings.seed, total_steps=total_steps(settings, len(y))),
            settings=settings,
            weight=np.ones(len(y)),
            recipe=no_curriculum(),
            ranking=Ranking("loss", np.ones(len(y), bool)),
        )

    @cached_property
    def _chain(self) -> Transform:
        key = jax.random.PRNGKey(self.seed)
        if self.settings.has_loss and self.recipe.order not in orders.ROW_BY_ROW:
            key = jax.random.split(key)[1]  # The seed's own key draws the batches.
        return Transform.of(
            self.recipe, self.ranking.source, int(self.y.max()) + 1, key
        )

    @cached_property
    def sample_size(self) -> int:
        """The rows of a sampled step; 0 if every step takes all."""
        room = rounded(len(self.y))
        size = max(
            self.objective.least_sample(), min(room // _ROWS_A_DRAW, _MOST_DRAWS)
        )
        pays = room >= _LEAST_ROWS_A_DRAW * size
        return size if self.recipe.choices.sampling and pays else 0

    @cached_property
    def timetable(self) -> Timetable:
        ramps = bool(self._chain.part(rowwise=True).links)
        arguments = self.recipe, self.ranking, self.settings, self.y, self.seed
        return tabulate(*arguments, ramps, bool(self.sample_size))

    @cached_property
    def transform(self) -> Transform:
        """The transform, less the links for which the timetable's queue stands in."""
        queued = self.timetable.rows is not None
        return self._chain.part(rowwise=True) if queued else self._chain
