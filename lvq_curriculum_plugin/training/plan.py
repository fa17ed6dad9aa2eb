"""The plan: all that a trainer needs, fixed before the first step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter, Objective, Params, Settings, Start
from ..common.collectives import require_equal
from ..common.devices import raw_key
from ..common.samples import in_proportion, stratified_rows
from ..common.shards import ShardedRows
from ..strategies import orders
from ..strategies.presets import Strategy
from ..strategies.ranking import Ranking
from ..strategies.recipe import Recipe, resolve
from ..strategies.transform import Transform
from .blocks import rounded
from .timetable import Timetable, tabulate, total_steps

_ROWS_A_DRAW = 16  # A sampled step takes one row in so many,
_MOST_DRAWS = 4096  # up to this count.
_LEAST_ROWS_A_DRAW = 8  # With fewer, sampling does not pay.
_STARTING_ROWS = 20_000
_STARTING_ROWS_A_CLASS = 50


def no_curriculum() -> Recipe:
    """Return the recipe that weighs all rows alike."""
    return resolve(Strategy(start=1.0), {})


def _starting_rows(y: NDArray[Any], start: Start) -> NDArray[np.intp]:
    """Return the sample of sharded rows to start from. Trusted rows go first."""
    counts = in_proportion(y, _STARTING_ROWS, at_least=_STARTING_ROWS_A_CLASS)
    preferred = None if start.trusted is None else start.trusted > 0
    return stratified_rows(y, counts, preferred)


def _as_they_are(params: Params) -> Params:
    return params


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A model with its first parameters, the rows, and the curriculum for them.

    Attributes:
        y: The labels to train on.
        weight: Sample weight times class weight, times the trust in the label.
        earliest_stop: The step before which a flat loss does not mean convergence.
        model_params: Picks the toolkit's own parameters, which its callbacks get.
        interludes: By step, a change that NumPy makes to the parameters before it.
        steer: False if the validation data is only watched.
        remeasured: The scorer that gives the ranking's ``"latest"`` difficulties.
        prepared_rows: The rows in a form that the objective reads faster, if any.
        cells_a_row: How many numbers a step works out for a row, outside its matrix
            products. Default: one for each parameter.
    """

    adapter: Adapter
    objective: Objective
    settings: Settings
    params: Params
    X: NDArray[Any]
    y: NDArray[Any]
    weight: NDArray[Any]
    start: Start
    earliest_stop: int
    recipe: Recipe
    ranking: Ranking
    validation: tuple[NDArray[Any], NDArray[Any]] | None = None
    steer: bool = True
    interludes: Mapping[int, Callable[[Params], Params]] = field(default_factory=dict)
    model_params: Callable[[Params], Params] = _as_they_are
    remeasured: Any = None
    prepared_rows: Any = None
    cells_a_row: int | None = None

    @classmethod
    def begin(cls, adapter: Adapter, X: Any, y: Any, start: Start, **rest: Any) -> Self:
        """Have the adapter's model make its first parameters."""
        rows, labels, seen = X, y, start
        if isinstance(X, ShardedRows):
            sample = _starting_rows(y, start)
            trusted = None if start.trusted is None else start.trusted[sample]
            rows, labels, seen = X[sample], y[sample], replace(start, trusted=trusted)
        params = adapter.start(rows, labels, seen)
        objective = adapter.objective(rows, start.total_steps)
        if isinstance(X, ShardedRows):
            require_equal({"their first parameters": params})
        earliest_stop = adapter.earliest_stop(start.total_steps)
        rest.update(adapter=adapter, objective=objective, params=params)
        return cls(X=X, y=y, start=start, earliest_stop=earliest_stop, **rest)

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
            ranking=Ranking(source="loss", kept=np.ones(len(y), bool)),
        )

    @property
    def seed(self) -> int:
        return self.start.seed

    @cached_property
    def _chain(self) -> Transform:
        key = raw_key(self.seed)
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
        pays = room >= _LEAST_ROWS_A_DRAW * (size + self.objective.added_rows)
        return size if self.recipe.choices.sampling and pays else 0

    @cached_property
    def timetable(self) -> Timetable:
        has_focus = bool(self._chain.part(rowwise=True).links)
        ramps = has_focus or self.recipe.weighting is not None
        arguments = self.recipe, self.ranking, self.settings, self.y, self.seed
        return tabulate(*arguments, ramps=ramps, sampled=self.sample_size > 0)

    @cached_property
    def transform(self) -> Transform:
        """The transform, less the links for which the timetable's queue stands in."""
        queued = self.timetable.rows is not None
        return self._chain.part(rowwise=True) if queued else self._chain
