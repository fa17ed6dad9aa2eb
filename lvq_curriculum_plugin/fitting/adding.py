"""Give a model the additions that its recipe names."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter
from ..auditing.targets import SoftLabels
from ..common.outliers import Fences
from ..common.samples import subsample
from ..common.tables import names_or_default
from ..encoding.encoder import Encoder
from ..likelihood.practice import RealRows, set_practice
from ..likelihood.ramps import Ramps
from ..likelihood.training_adapter import TrainingAdapter, Wishes
from .blueprint import Blueprint

_RARE = 0.01
"""Values beyond the fences are taken for typos if under this share of rows has them."""

_LEAST_SPREAD = 0.1
"""A column that is mostly one value, as a border pixel is, gets at least this share of
the usual spread."""


def with_additions(
    adapter: Adapter,
    blueprint: Blueprint,
    soft_labels: SoftLabels,
    class_factors: NDArray[Any],
) -> Adapter:
    """Return the adapter that trains as the recipe says, which may be the same."""
    choices, X, y = blueprint.recipe.choices, blueprint.X, blueprint.y
    data = soft_labels.data
    likelihood, practice = choices.objective == "likelihood", None
    encoder = data.encoder or Encoder.of_numbers(names_or_default(None, X.shape[1]))
    ramps = Ramps.of(X, encoder.is_numeric, y) if choices.scales == "learned" else None
    ranking = blueprint.ranking
    is_soft = likelihood and bool(ranking.kept.all()) and not soft_labels.are_as_given
    is_soft = is_soft and ranking.trust is not None
    if choices.practice or is_soft:
        weight = ranking.kept * (
            1.0 if data.sample_weight is None else data.sample_weight
        )
        real = RealRows(X, y, weight, class_factors, data.groups, soft_labels, is_soft)
        practice = set_practice(real, encoder, float(choices.practice), blueprint.seed)
    if not (likelihood or ramps or practice):
        return adapter
    limits, spreads = None, np.ones(X.shape[1], np.float32)
    if likelihood and not data.encoder:
        limits, spreads = _limits_and_spreads(X)
    wishes = Wishes(
        likelihood=likelihood,
        offsets=likelihood and bool(data.encoder) and blueprint.settings.takes_offsets,
        ramps=ramps,
        practice=practice,
        extremes=np.array([X.min(axis=0), X.max(axis=0)], np.float32),
        limits=limits,
        spreads=spreads,
        n_rows=len(y),
    )
    return TrainingAdapter(adapter, wishes)


def _limits_and_spreads(X: Any) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the limits and the units of columns that no encoder has prepared.

    One typo would outweigh all other rows of a likelihood, so training stops at a
    column's fences. A fill value that many rows have is learned as it is. The unit is
    the standard deviation; or 1, for a column of zeros and ones.
    """
    rows, fences = subsample(X).astype(float), Fences.of(X)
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
