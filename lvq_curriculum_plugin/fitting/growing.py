"""Under the likelihood, a model with several prototypes a class starts in two stages.

In the first, all prototypes of a class lie at its centre. They get the same gradients,
and so act as one, while the scales and the metric are learned. Then each class is split
by k-means in that metric. Both stages run the same compiled program.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..adapter import Adapter, Params
from ..common.samples import subsample
from ..likelihood.training_adapter import TrainingAdapter
from ..training.plan import Plan
from ..training.trainer import Trainer
from .blueprint import Blueprint
from .centres import class_centres

_NEXT_TO_NOTHING = 1e-9
"""The weight of a row that is not trusted. It counts only if its class has no other."""


def can_grow(adapter: Adapter, blueprint: Blueprint) -> bool:
    """Tell whether the likelihood is the loss, and the start is ours to choose."""
    is_likelihood = isinstance(adapter, TrainingAdapter) and adapter.wishes.likelihood
    return (
        is_likelihood
        and blueprint.trusted is not None
        and blueprint.settings.has_points
    )


def first_plan(adapter: Any, blueprint: Blueprint, progress: bool | None) -> Plan:
    """Plan a new fit, in two stages if it can grow and has a class to split."""
    plan = blueprint.plan(adapter, progress)
    if not can_grow(adapter, blueprint):
        return plan
    counts = np.bincount(adapter.prototype_codes()).tolist()
    return plan if max(counts) == 1 else FirstStage(plan, blueprint).split(counts)


class FirstStage:
    """A plan's model, trained as if it had one prototype a class."""

    def __init__(self, plan: Plan, blueprint: Blueprint) -> None:
        adapter: Any = plan.adapter
        assert blueprint.trusted is not None
        self.plan, self._codes = plan, adapter.prototype_codes()
        classes = np.unique(plan.y)
        rows = np.sort(
            np.concatenate([subsample(np.flatnonzero(plan.y == k)) for k in classes])
        )
        X, self._y = plan.X[rows], plan.y[rows]
        self._weight = blueprint.trusted[rows] + _NEXT_TO_NOTHING

        is_own = self._y[:, None] == self._codes
        together = self._placed(plan.params, adapter.on_scales(plan.params, X), is_own)
        trainer = Trainer(replace(plan, params=together, steer=False))
        trainer.run()
        self.params = trainer.final_params()
        self._scaled = adapter.on_scales(self.params, X)
        self._embedded = adapter.in_metric(self.params, trainer.summary(), self._scaled)

    def split(self, counts: list[int]) -> Plan:
        """Return the plan of the second stage, with so many clusters in each class.

        Where a class has more prototypes than clusters, some of them act as one.
        """
        codes, y, weight = self._codes, self._y, self._weight
        centres, owners = class_centres(
            self._embedded,
            y,
            dict(enumerate(counts)),
            weight=weight,
            seed=self.plan.seed,
        )
        cluster = np.zeros(len(codes), int)
        for k in range(len(counts)):
            cluster[codes == k] = np.resize(
                np.flatnonzero(owners == k), np.sum(codes == k)
            )
        distances = cdist(self._embedded, centres)[:, cluster]
        distances[y[:, None] != codes] = np.inf
        is_member = distances == distances.min(axis=1, keepdims=True)
        is_member[:, ~is_member.any(axis=0)] = (y[:, None] == codes)[
            :, ~is_member.any(axis=0)
        ]

        params = self._placed(self.params, self._scaled, is_member)
        if "offsets" in params:
            mass = weight @ is_member + 1
            shares = mass / (np.bincount(codes, mass) / np.bincount(codes))[codes]
            params["offsets"] = params["offsets"] + np.log(shares).astype(np.float32)
        return replace(self.plan, params=params | {"step": np.float32(0)})

    def _placed(
        self, params: Params, X: NDArray[Any], is_member: NDArray[Any]
    ) -> Params:
        """Move each prototype to the centre of its members."""
        members = is_member * self._weight[:, None]
        points = (members.T @ X / members.sum(axis=0)[:, None]).astype(np.float32)
        objective: Any = self.plan.objective
        return params | {"model": objective.model.with_points(params["model"], points)}
