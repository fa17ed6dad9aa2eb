"""The stages in which the likelihood trains its prototypes.

1. With several prototypes a class, all of them first lie at their class's centre. They
   get the same gradients, and so act as one, while the scales and the metric are
   learned.
2. Then each class is split by k-means in that metric.
3. Under a full matrix, each prototype then moves to its rows' typical case, and is tied
   to it. The matrix, the offsets and the curves go on learning. The cases are worked
   out again every so often, and stay fixed towards the end.

All stages are one run of one compiled program. What lies between them is done in NumPy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ..adapter import Params, Summary
from ..training.plan import Plan
from .cases import FEWEST_OWN_ROWS, ClassRows, means, raises_to_own
from .centres import class_centres
from .loss import DROPPED, HARDENING, HeadObjective
from .tied import TiedObjective

_TIES = np.linspace(0.3, 0.85, 7)
"""At these shares of the last stage, the typical cases are worked out."""

_SINGLE_TIE = (0.05,)
"""With one prototype a class they never change."""

_WANTED_ROWS = 2 * FEWEST_OWN_ROWS
_WANTED_SHARE = 0.2
"""In training a prototype is to own so many rows, and this share of an even part of its
class. Left alone, the loss would starve all that it has no use for."""

_LEAST_SEPARATION = 0.1
"""Typical cases must lie apart, along the slopes, by this share of what the means
do."""


@dataclass(frozen=True)
class Stages:
    """What is done between the stages of one plan.

    Attributes:
        first_steps: The length of the first stage, or 0 if there is none.
        sizes: How many prototypes of each class to use. If the objective has room for
            more, the rest are dropped, so that several sizes share one program.
    """

    plan: Plan
    first_steps: int
    sizes: list[int]

    @property
    def objective(self) -> HeadObjective:
        assert isinstance(self.plan.objective, HeadObjective)
        return self.plan.objective

    @cached_property
    def codes(self) -> NDArray[Any]:
        assert self.objective.classes is not None
        return self.objective.classes.codes

    @cached_property
    def rows(self) -> ClassRows:
        return ClassRows.of(self.plan)

    @property
    def _is_single(self) -> bool:
        return max(self.sizes) == 1

    @property
    def _last_steps(self) -> int:
        return self.plan.start.total_steps - self.first_steps

    def staged_plan(self) -> Plan:
        """Return the plan with its first parameters, and its interludes."""
        params = self.plan.params
        interludes: dict[int, Callable[[Params], Params]] = {}
        if self.first_steps:
            of_class = (self.codes[:, None] == self.rows.y) * self.rows.weight
            scaled = self.objective.on_scales(params, self.rows.X)
            params = self._placed(params, means(of_class, scaled)) | {
                "n_steps": np.float32(self.first_steps),
                "dropped": np.zeros_like(params["dropped"]),
            }
            interludes[self.first_steps] = self._split
        if isinstance(self.objective, TiedObjective):
            for share in _SINGLE_TIE if self._is_single else _TIES:
                step = self.first_steps + int(share * self._last_steps)
                interludes.setdefault(step, self._tie)
        # A flat loss means nothing while the scores harden, or a change is to come.
        hardened = self.first_steps + int(HARDENING * self._last_steps)
        earliest_stop = max(self.plan.earliest_stop, hardened, *interludes)
        return replace(
            self.plan, params=params, interludes=interludes, earliest_stop=earliest_stop
        )

    def _split(self, params: Params) -> Params:
        """Start the second stage, with each class split at its k-means centres."""
        rows, codes, adapter = self.rows, self.codes, self.plan.adapter
        scaled = self.objective.on_scales(params, rows.X)
        adapter.finish(self.plan.model_params(params), Summary(loss=np.zeros(1)))
        embedded = adapter.embed(scaled)
        in_metric = scaled if embedded is None else embedded[0]
        # The seed is fixed, so that the prototypes and Λ follow from the rows alone.
        centres, labels = class_centres(
            in_metric, rows.y, dict(enumerate(self.sizes)), weight=rows.weight, seed=0
        )
        nearness = np.full((len(rows.y), len(codes)), -np.inf)
        for k, size in enumerate(self.sizes):
            own = np.flatnonzero(codes == k)[:size]
            nearness[:, own] = -cdist(in_metric, centres[labels == k])
        is_used = np.isfinite(nearness[0])
        members = rows.members(rows.owners(nearness, codes), codes)
        params = self._placed(params, means(members, scaled))
        if "offsets" in params:
            mass = members.sum(axis=1) * is_used + rows.weight.mean()
            shares = mass / (np.bincount(codes, mass) / np.bincount(codes))[codes]
            params["offsets"] = params["offsets"] + np.log(shares).astype(np.float32)
        return params | {
            "step": np.float32(0),
            "n_steps": np.float32(self._last_steps),
            "dropped": np.where(is_used, 0, DROPPED).astype(np.float32),
        }

    def _tie(self, params: Params) -> Params:
        """Give each prototype its rows and their typical case, and move it there.

        A prototype that has too few rows gets those that it most nearly owns. The loss
        then holds each row to its prototype, so the case stays that of its own rows.
        """
        objective, rows, codes = self.objective, self.rows, self.codes
        assert isinstance(objective, TiedObjective)
        scaled = objective.on_scales(params, rows.X)
        weights, slopes, intercepts, _ = objective.stored_form(params)
        scores = scaled @ slopes.T + intercepts
        is_used = params["dropped"] == 0
        even = np.bincount(rows.y) / np.bincount(codes, is_used)
        wanted = np.minimum(np.maximum(_WANTED_ROWS, _WANTED_SHARE * even), even)
        raises = raises_to_own(
            scores, rows.y, codes, wanted.astype(int)[codes] * is_used
        )
        changes = {"tied_at": np.minimum(params["tied_at"], params["step"])}
        members = rows.members(rows.owners(scores + raises, codes), codes)
        changes["cases"] = rows.typical_cases(members, objective.layout)
        if "cell_weights" in params:
            changes |= {"cell_weights": weights, "cell_intercepts": intercepts + raises}

        centres = means(members, scaled)
        points = objective.on_scales(params, changes["cases"])
        are_alike = self._are_too_alike(
            slopes[is_used], points[is_used], centres[is_used]
        )
        if are_alike or params["shift"].any():
            changes["shift"] = centres - points
        return params | {name: np.float32(value) for name, value in changes.items()}

    def _are_too_alike(
        self, slopes: NDArray[Any], points: NDArray[Any], centres: NDArray[Any]
    ) -> bool:
        """Tell whether no matrix could give typical cases the slopes that are needed.

        Under any metric, a prototype lies beyond another along the slope between them.
        The means of their rows always do. Their medians may not: where a class lies at
        both ends of a column, or where nearly every count is 0.
        """

        def separations(places: NDArray[Any]) -> NDArray[Any]:
            products = slopes @ places.T
            own = np.diag(products)
            return own[:, None] + own - products - products.T

        of_cases, of_means = separations(points), separations(centres)
        if self._is_single:
            return bool(np.any(of_cases < _LEAST_SEPARATION * of_means))
        return bool(of_cases.sum() < _LEAST_SEPARATION * of_means.sum())

    def _placed(self, params: Params, points: NDArray[Any]) -> Params:
        moved = self.objective.model.with_points(params["model"], points)
        return params | {"model": moved}
