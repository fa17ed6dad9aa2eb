"""Put a head on a model before training."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Params
from ..common.outliers import Fences
from ..common.samples import subsample
from ..common.shards import ShardedRows
from ..common.tables import slots_by_class
from ..training.plan import Plan
from .cases import CaseLayout
from .distillation import Practice, SoftRows
from .loss import DROPPED, ClassSlots, HeadObjective, Strengths
from .splines import SplineBasis
from .tied import TiedObjective

_RATES = {"steepness": 0.1, "gains": 0.1, "offsets": 0.1, "sharpness": 0.06}
_RATES_WITH_PRACTICE = _RATES | {"gains": 0.25}

_TURNING_RATE = 0.2
_TURNING_ROUGHNESS = 0.1
"""Curves that may turn have further to go, and practice rows keep them smooth."""

_SPEED_OF_SEVERAL = 2.0
"""Several tied prototypes a class would trade their rows by the luck of a batch."""

_TYPICAL = 0.04
_TYPICAL_WITHOUT_OFFSETS = 0.001
"""Without offsets, a boundary lies midway between its prototypes. To put it where the
risk is one half they must leave their centres, so the pull to those is far weaker."""

_MOST_PIECES = 2**24
"""The pieces of up to so many cells are worked out once, and not at every step."""

_CELLS_OF_A_LOSS = 6
"""Beside its scores, a row's loss costs as much as so many more."""

_RARE = 0.01
"""Values beyond the fences are taken for typos if under this share of rows has them."""

_LEAST_SPREAD = 0.1
"""A column that is mostly one value, as a border pixel is, gets at least this share of
the usual spread."""


@dataclass(frozen=True, kw_only=True)
class Head:
    """What a fit adds to the toolkit's model. It serves a model of any size.

    Attributes:
        has_likelihood: Whether that takes the place of the model's own loss.
        has_offsets: Whether each prototype gets one, for which the rows gain a feature.
        splines: Those of the scales to learn, if any.
        layout: That of the typical cases, if the prototypes are to be tied to those.
        directions: ``monotonic_cst`` for each feature, if any column has one.
        practice: The practice rows, and the part of the soft labels that the loop
            lacks.
        extremes: Each feature's least and largest value.
        limits: Those at which training clips each feature, if it does.
        spreads: Each feature's unit.
        n_rows: How many real rows there are.
    """

    has_likelihood: bool
    has_offsets: bool
    splines: SplineBasis | None
    layout: CaseLayout | None
    directions: NDArray[np.float32] | None
    practice: Practice | None
    extremes: NDArray[np.float32]
    limits: NDArray[np.float32] | None
    spreads: NDArray[np.float32]
    n_rows: int

    @property
    def n_made(self) -> int:
        """How many practice rows were made up."""
        return 0 if self.practice is None else self.practice.n_made

    def put_on(self, plan: Plan, room: int = 1) -> Plan:
        """Return the plan that trains the head too.

        The model must have been started on ``first_scales``. If its prototypes are
        tied, each class gets ``room`` for so many.
        """
        if self.layout is None:
            parts = self._parts(plan, plan.adapter.prototype_codes())
            objective, params = HeadObjective(**parts), plan.params
        else:
            objective, params = self._tied(plan, room)
            plan = replace(plan, prepared_rows=self._as_pieces(plan.X))
        return replace(
            plan,
            objective=objective,
            cells_a_row=self._cells_a_row(plan, objective),
            params=self._first_params(plan, objective, params),
            model_params=lambda now: objective.stored_params(objective.unpadded(now)),
        )

    def first_scales(self, X: NDArray[Any]) -> NDArray[Any]:
        """Return rows on the scales as they start, which are the features' ranks."""
        if self.splines is None:
            return X
        return self.splines.fixed(self.splines.first(), X.shape[1]).apply(X)

    def _cells_a_row(self, plan: Plan, objective: HeadObjective) -> int | None:
        """Under one metric for all prototypes, most of a step is matrix products."""
        if objective.classes is None or not plan.settings.shares_metric:
            return None
        of_scores = len(objective.classes.codes) + _CELLS_OF_A_LOSS
        if self.layout is not None and plan.prepared_rows is not plan.X:
            return of_scores
        of_curves = 0 if self.splines is None else self.splines.means.size
        return of_scores + plan.X.shape[1] + of_curves

    def _tied(self, plan: Plan, room: int) -> tuple[TiedObjective, Params]:
        """Return the objective, and the model's parameters with that much room."""
        assert self.layout is not None
        codes, own = plan.adapter.prototype_codes(), plan.objective
        slots = slots_by_class(codes, codes.max() + 1)
        spare = (0, 0), (0, room - slots.shape[1])
        occupants = np.pad(slots, spare, constant_values=-1).ravel()
        parts = self._parts(plan, np.arange(len(slots)).repeat(room))
        parts |= {
            "model": own.padded(plan.params, room)[0],
            "practice": self._practice_as_pieces,
        }
        objective = TiedObjective(
            layout=self.layout, directions=self.directions, occupants=occupants, **parts
        )
        points = np.asarray(own.points(plan.params))[occupants]
        return objective, own.with_points(plan.params, points)

    def _as_pieces(self, X: Any) -> Any:
        """Return rows as ``TiedObjective.pieces``, unless those take too much room."""
        if self.splines is None or isinstance(X, ShardedRows):
            return X
        n_cells = len(X) * (X.shape[1] + self.splines.means.size)
        if n_cells > _MOST_PIECES:
            return X
        return np.ascontiguousarray(self.splines.pieces(X))

    @cached_property
    def _practice_as_pieces(self) -> SoftRows | None:
        if self.practice is None:
            return None
        return self.practice.rows._replace(X=self._as_pieces(self.practice.rows.X))

    def _first_params(
        self, plan: Plan, objective: HeadObjective, model: Params
    ) -> Params:
        n_steps = np.float32(plan.start.total_steps)
        params = {"model": model, "step": np.float32(0), "n_steps": n_steps}
        if self.splines is not None:
            params["steepness"] = self.splines.first()
        if objective.classes is None:
            return params
        if plan.settings.takes_gains:
            params["sharpness"] = np.float32(-np.log(len(self.spreads)))
            params["gains"] = np.ones(len(self.spreads), np.float32)
        else:
            params["sharpness"] = np.float32(-np.log(np.sum(self.spreads**2)))
        codes = objective.classes.codes
        params["dropped"] = zeros = np.zeros(len(codes), np.float32)
        if isinstance(objective, TiedObjective):
            params["dropped"] = np.float32(DROPPED) * (objective.occupants < 0)
            params["cases"] = np.zeros((len(codes), plan.X.shape[1]), np.float32)
            params["shift"] = np.zeros((len(codes), len(self.spreads)), np.float32)
            params["tied_at"] = n_steps
            if np.bincount(codes).max() > 1:
                params["cell_weights"] = np.zeros_like(
                    objective.pieces(params["cases"])
                )
                params["cell_intercepts"] = zeros
        if self.has_offsets:
            mass = np.bincount(plan.y, plan.start.trusted) + 1
            shares = (mass / mass.sum() / np.bincount(codes))[codes]
            params["offsets"] = np.log(shares).astype(np.float32)
        return params

    def _parts(self, plan: Plan, codes: NDArray[Any]) -> dict[str, Any]:
        """Return the fields of a ``HeadObjective`` for prototypes of these classes."""
        has_free_points = self.layout is None and plan.settings.has_points
        keeps_points_inside = self.has_likelihood and has_free_points
        pull = _TYPICAL if self.has_offsets else _TYPICAL_WITHOUT_OFFSETS
        strengths = Strengths(
            prior=self.n_rows / (self.n_rows + self.n_made) ** 2,
            typical=pull if keeps_points_inside else None,
            rates=_RATES_WITH_PRACTICE if self.n_made else _RATES,
        )
        if self.layout is not None and self.n_made:
            rates = strengths.rates | {"steepness": _TURNING_RATE}
            strengths = strengths._replace(rates=rates, roughness=_TURNING_ROUGHNESS)
        if self.layout is not None and np.bincount(codes).max() > 1:
            strengths = strengths._replace(speed=_SPEED_OF_SEVERAL)
        return {
            "model": plan.objective,
            "splines": self.splines,
            "classes": ClassSlots.of(codes) if self.has_likelihood else None,
            "practice": self.practice.rows if self.practice else None,
            "practice_share": np.float32(self.practice.share if self.practice else 0),
            "extremes": self.extremes if keeps_points_inside else None,
            "limits": self.limits,
            "spreads": self.spreads,
            "strengths": jax.tree.map(np.float32, strengths),
        }


def extremes_of(X: NDArray[Any]) -> NDArray[np.float32]:
    """Return each feature's least and largest value."""
    return np.array([X.min(axis=0), X.max(axis=0)], np.float32)


def limits_and_spreads(
    X: NDArray[Any], fences: Fences
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the limits and the units of columns that no encoder has prepared.

    One typo would outweigh all other rows of a likelihood, so training stops at a
    column's fences. A fill value that many rows have is learned as it is. The unit is
    the standard deviation; or 1, for a column of zeros and ones.
    """
    rows = subsample(X).astype(float)
    low, high = np.quantile(rows, [_RARE, 1 - _RARE], axis=0, method="nearest")
    limits = np.array([np.minimum(fences.low, low), np.maximum(fences.high, high)])
    rows = rows.clip(*limits)
    spreads = rows.std(axis=0)
    is_measured = (np.ptp(rows, axis=0) > 0) & ~np.isin(rows, (0, 1)).all(axis=0)
    if is_measured.any():
        is_sparse = np.ptp(np.quantile(rows, [0.1, 0.9], axis=0), axis=0) == 0
        least = _LEAST_SPREAD * np.median(spreads[is_measured])
        spreads = np.maximum(spreads, least * is_sparse)
    spreads = np.where(is_measured, spreads, 1)
    return limits.astype(np.float32), spreads.astype(np.float32)
