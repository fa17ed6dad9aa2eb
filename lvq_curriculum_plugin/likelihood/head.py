"""Put a head on a model before training, and store both afterwards."""

from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Params, Summary
from ..common.outliers import Fences
from ..common.samples import stratified_rows, subsample
from ..training.plan import Plan
from .distillation import Practice
from .fitted_model import FittedModel
from .loss import HARDENING, ClassSlots, HeadObjective, Strengths
from .splines import SplineBasis
from .typical_points import ScaledRows, placed_one_by_one, shifted

_RATES = {"steepness": 0.1, "gains": 0.1, "offsets": 0.1, "sharpness": 0.06}
_RATES_WITH_PRACTICE = _RATES | {"gains": 0.25}

_TYPICAL = 0.04
_TYPICAL_WITHOUT_OFFSETS = 0.001
"""Without offsets, a boundary lies midway between its prototypes. To put it where the
risk is one half they must leave their centres, so the pull to those is far weaker."""

_ROWS_TO_CENTRE_ON = 8192
_CLASS_ROWS_TO_CENTRE_ON = 16, 512
"""The fewest and the most of those rows that one class gives."""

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
    practice: Practice | None
    extremes: NDArray[np.float32]
    limits: NDArray[np.float32] | None
    spreads: NDArray[np.float32]
    n_rows: int

    @property
    def n_made(self) -> int:
        """How many practice rows were made up."""
        return 0 if self.practice is None else self.practice.n_made

    def put_on(self, plan: Plan) -> Plan:
        """Return the plan that trains the head too.

        The model must have been started on ``first_scales``.
        """
        earliest_stop = plan.earliest_stop
        if self.has_likelihood:  # A flat loss means nothing while the scores harden.
            earliest_stop = max(earliest_stop, int(HARDENING * plan.start.total_steps))
        return replace(
            plan,
            objective=self._objective(plan),
            params=self._first_params(plan),
            earliest_stop=earliest_stop,
            model_params=itemgetter("model"),
        )

    def first_scales(self, X: NDArray[Any]) -> NDArray[Any]:
        """Return rows on the scales as they start, which are the features' ranks."""
        if self.splines is None:
            return X
        return self.splines.fixed(self.splines.first(), X.shape[1]).apply(X)

    def _first_params(self, plan: Plan) -> Params:
        params = {"model": plan.params, "step": np.float32(0)}
        if self.splines is not None:
            params["steepness"] = self.splines.first()
        if not self.has_likelihood:
            return params
        if plan.settings.takes_gains:
            params["sharpness"] = np.float32(-np.log(len(self.spreads)))
            params["gains"] = np.ones(len(self.spreads), np.float32)
        else:
            params["sharpness"] = np.float32(-np.log(np.sum(self.spreads**2)))
        if self.has_offsets:
            codes = plan.adapter.prototype_codes()
            mass = np.bincount(plan.y, plan.start.trusted) + 1
            shares = (mass / mass.sum() / np.bincount(codes))[codes]
            params["offsets"] = np.log(shares).astype(np.float32)
        return params

    def _objective(self, plan: Plan) -> HeadObjective:
        keeps_points_inside = self.has_likelihood and plan.settings.has_points
        strengths = Strengths(
            prior=self.n_rows / (self.n_rows + self.n_made) ** 2,
            typical=self._pull_to_centres(plan) if keeps_points_inside else None,
            rates=_RATES_WITH_PRACTICE if self.n_made else _RATES,
        )
        classes = None
        if self.has_likelihood:
            classes = ClassSlots.of(plan.adapter.prototype_codes())
        return HeadObjective(
            model=plan.objective,
            splines=self.splines,
            classes=classes,
            practice=self.practice.rows if self.practice else None,
            practice_share=np.float32(self.practice.share if self.practice else 0),
            extremes=self.extremes if keeps_points_inside else None,
            limits=self.limits,
            spreads=self.spreads,
            total_steps=np.float32(plan.start.total_steps),
            strengths=jax.tree.map(np.float32, strengths),
        )

    def _pull_to_centres(self, plan: Plan) -> float | None:
        """Return None if it may be left to ``store`` to make the prototypes typical.

        The matrix has too few entries for that if they outnumber the features. And
        without practice rows, the pull to the rows' centres also prevents overfitting.
        """
        if not self.has_offsets:
            return _TYPICAL_WITHOUT_OFFSETS
        are_few = len(plan.adapter.prototype_codes()) <= len(self.spreads)
        if self.n_made and plan.settings.takes_matrix and are_few:
            return None
        return _TYPICAL


def store(plan: Plan, params: Params, summary: Summary) -> FittedModel:
    """Write parameters into the plan's model, and return it with any head's part."""
    adapter, objective = plan.adapter, plan.objective
    if not isinstance(objective, HeadObjective):
        adapter.finish(params, summary)
        return FittedModel(adapter.model)
    params = jax.device_get(params)
    model, scales, inverse_temperature = objective.model_params(params), None, None
    if objective.splines is not None:
        scales = objective.splines.fixed(params["steepness"], plan.X.shape[1])
    if "sharpness" in params:
        inverse_temperature = float(np.exp(params["sharpness"]))
    if "offsets" in params and inverse_temperature:
        further = -params["offsets"] / inverse_temperature
        if plan.settings.shares_metric:
            move = placed_one_by_one if plan.settings.takes_matrix else shifted
            rows = _rows_to_centre_on(plan, objective, params)
            model, further = move(objective.model, model, further, rows)
        model, factor = adapter.with_offsets(model, further - further.min())
        inverse_temperature /= factor
    adapter.finish(model, summary)
    return FittedModel(adapter.model, scales, "offsets" in params, inverse_temperature)


def _rows_to_centre_on(
    plan: Plan, objective: HeadObjective, params: Params
) -> ScaledRows:
    """Pick some rows of every class, from its trusted ones if it has any."""
    y, rows = plan.y, np.arange(len(plan.y))
    if plan.start.trusted is not None:
        is_trusted = plan.start.trusted > 0
        rows = rows[is_trusted | (np.bincount(y, is_trusted)[y] == 0)]
    count = np.clip(_ROWS_TO_CENTRE_ON // (y.max() + 1), *_CLASS_ROWS_TO_CENTRE_ON)
    rows = rows[stratified_rows(y[rows], count)]
    return ScaledRows(
        X=objective.on_scales(params, plan.X[rows]),
        is_own=plan.adapter.prototype_codes()[:, None] == y[rows],
        extremes=objective.on_scales(params, extremes_of(plan.X)),
        on_scales=[] if objective.splines is None else objective.splines.features,
    )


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
