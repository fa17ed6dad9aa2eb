"""``prototypes="auto"`` with practice rows: the smallest that follows the teacher.

No real row can be held out, since the teacher has seen them all. So each size is scored
on practice rows that it did not train on, by how far its probabilities are from the
teacher's. The teacher itself was tuned out of fold.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ..adapter import Params
from ..common.progress import progress_bar
from ..errors import silenced
from ..likelihood.training_adapter import TrainingAdapter
from ..training.caching import compiled
from ..training.plan import Plan
from ..training.trainer import Trainer
from .blueprint import Blueprint
from .decisions import Decision
from .growing import FirstStage, can_grow

_SHARED_SIZE = 4
"""The sizes up to this one are all tried, in one compiled program."""

_WORTH_A_DOUBLING, _WORTH_A_LARGE_DOUBLING = 0.0005, 0.004
"""Twice as many prototypes must lower the log-loss by this much: up to that size, and
beyond it, where a model is hard to read."""

_TEACHERS_LUCK = 0.5
"""A doubling gains up to this over the number of rows just by following the teacher's
chance errors. So a small table must show more."""


def size_by_practice(
    adapter: TrainingAdapter,
    blueprint: Blueprint,
    ladder: dict[int, list[int]],
    progress: bool | None,
) -> Decision[list[int]]:
    """Try ever larger sizes while they do better, and return each class's count."""
    blueprint, losses = replace(blueprint, validation=None), dict[int, float]()
    shared = max(size for size in ladder if size <= _SHARED_SIZE)
    stages: dict[int, FirstStage] = {}

    def plan_of(size: int) -> Plan:
        # The final fit gives the same warnings, once.
        with silenced():
            return blueprint.plan(adapter.with_prototypes(ladder[size]), progress=False)

    def loss_of(size: int) -> float:
        if not can_grow(adapter, blueprint):
            plan = plan_of(size)
            return _unseen_loss(adapter, plan, _trained(plan))
        room = max(size, shared)
        if room not in stages:
            stages[room] = FirstStage(plan_of(room), blueprint)
        if size == 1:
            return _unseen_loss(adapter, stages[room].plan, stages[room].params)
        plan = stages[room].split(ladder[size])
        return _unseen_loss(adapter, plan, _trained(plan))

    for size in progress_bar(progress, iterable=ladder, desc="Choosing the size"):
        losses[size] = loss_of(size)
        chosen = min(losses, key=lambda s: losses[s] + _cost_of(s, len(blueprint.y)))
        if size >= shared and not (chosen == size and _gains_well(losses, size)):
            break
    counts = ladder[chosen]
    each = f"{chosen} a class" if min(counts) == chosen else f"up to {chosen} a class"
    tried = ", ".join(f"{loss:.3f} with {size}" for size, loss in losses.items())
    reason = (
        f"{each}, {sum(counts)} in all: the fewest that follow the teacher about as "
        f"well as any. Log-loss on unseen practice rows: {tried}"
    )
    return Decision("prototypes", counts, reason)


def _cost_of(size: int, n_rows: int) -> float:
    small = min(size, _SHARED_SIZE)
    worth = max(_WORTH_A_DOUBLING, _TEACHERS_LUCK / n_rows)
    return worth * np.log2(small) + _WORTH_A_LARGE_DOUBLING * np.log2(size / small)


def _gains_well(losses: dict[int, float], size: int) -> bool:
    """Gains halve from size to size, so the next is tried only after a double one."""
    return size > 1 and losses[size // 2] - losses[size] >= 2 * _WORTH_A_LARGE_DOUBLING


def _trained(plan: Plan) -> Params:
    trainer = Trainer(plan)
    trainer.run()
    return trainer.final_params()


def _unseen_loss(adapter: TrainingAdapter, plan: Plan, params: Params) -> float:
    assert adapter.wishes.practice is not None
    unseen = adapter.wishes.practice.unseen
    losses = compiled(_row_losses, plan.objective, params, unseen, small=True)
    return float(np.sum(losses) / unseen.targets.sum())


def _row_losses(objective: Any, params: Params, rows: Any) -> Any:
    return objective.marked_losses(params, rows)
