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

from ..adapter import Params
from ..common.samples import USUAL_SAMPLE, stratified_rows
from ..likelihood.loss import HeadObjective
from ..training.plan import Plan
from ..training.trainer import Trainer
from .centres import class_centres

_NEXT_TO_NOTHING = 1e-9
"""The weight of a row that is not trusted. It counts only if its class has no other."""


class FirstStage:
    """A plan's model, trained as if it had one prototype a class."""

    def __init__(self, plan: Plan) -> None:
        objective, trusted = plan.objective, plan.start.trusted
        assert isinstance(objective, HeadObjective) and trusted is not None
        self.plan, self._objective = plan, objective
        self._codes = plan.adapter.prototype_codes()
        rows = stratified_rows(plan.y, USUAL_SAMPLE)
        X, self._y = plan.X[rows], plan.y[rows]
        self._weight = trusted[rows] + _NEXT_TO_NOTHING

        self._is_own = self._y[:, None] == self._codes
        scaled = objective.on_scales(plan.params, X)
        together = self._placed(plan.params, scaled, self._is_own)
        trainer = Trainer(replace(plan, params=together, steer=False))
        trainer.run()
        self.params = trainer.final_params()

        self._scaled = objective.on_scales(self.params, X)
        plan.adapter.finish(objective.model_params(self.params), trainer.summary())
        embedded = plan.adapter.embed(self._scaled)
        self._embedded = self._scaled if embedded is None else embedded[0]

    def split(self, counts: list[int]) -> Plan:
        """Return the plan of the second stage, with so many clusters in each class.

        Where a class has more prototypes than clusters, some of them act as one.
        """
        codes, weight = self._codes, self._weight
        centres, owners = class_centres(
            self._embedded,
            self._y,
            dict(enumerate(counts)),
            weight=weight,
            seed=self.plan.seed,
        )
        cluster = np.zeros(len(codes), int)
        for k in range(len(counts)):
            own_clusters = np.flatnonzero(owners == k)
            cluster[codes == k] = np.resize(own_clusters, np.sum(codes == k))
        distances = cdist(self._embedded, centres)[:, cluster]
        distances[~self._is_own] = np.inf
        is_member = distances == distances.min(axis=1, keepdims=True)
        is_empty = ~is_member.any(axis=0)
        is_member[:, is_empty] = self._is_own[:, is_empty]

        params = self._placed(self.params, self._scaled, is_member)
        if "offsets" in params:
            mass = weight @ is_member + 1
            shares = mass / (np.bincount(codes, mass) / np.bincount(codes))[codes]
            params["offsets"] = params["offsets"] + np.log(shares).astype(np.float32)
        return replace(self.plan, params=params | {"step": np.float32(0)})

    def _placed(
        self, params: Params, X: NDArray[Any], is_member: NDArray[np.bool_]
    ) -> Params:
        """Move each prototype to the centre of its members."""
        members = is_member * self._weight[:, None]
        points = (members.T @ X / members.sum(axis=0)[:, None]).astype(np.float32)
        moved = self._objective.model.with_points(params["model"], points)
        return params | {"model": moved}
