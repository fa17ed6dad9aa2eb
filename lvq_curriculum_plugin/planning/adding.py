"""Give a model the additions that its recipe names."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter
from ..additions.practice import set_practice
from ..additions.ramps import Ramps
from ..additions.training_adapter import TrainingAdapter, Wishes
from ..common.tables import names_or_default
from ..encoding.encoder import Encoder
from ..inputs.row_data import RowData
from .blueprint import Blueprint


def with_additions(
    adapter: Adapter, blueprint: Blueprint, data: RowData, class_factors: NDArray[Any]
) -> Adapter:
    """Return the adapter that trains as the recipe says, which may be the same."""
    choices, X, y = blueprint.recipe.choices, blueprint.X, blueprint.y
    likelihood, practice = choices.objective == "likelihood", None
    encoder = data.encoder or Encoder.of_numbers(names_or_default(None, X.shape[1]))
    ramps = Ramps.of(X, encoder.is_numeric, y) if choices.scales == "learned" else None
    if choices.practice:
        factors = class_factors[y]
        weight = (
            blueprint.weight * blueprint.ranking.kept / np.where(factors, factors, 1)
        )
        practice = set_practice(
            X,
            y,
            weight,
            class_factors,
            data.groups,
            encoder,
            float(choices.practice),
            blueprint.seed,
        )
    if not (likelihood or ramps or practice):
        return adapter
    wishes = Wishes(
        likelihood=likelihood,
        offsets=likelihood and bool(data.encoder) and blueprint.settings.takes_offsets,
        ramps=ramps,
        practice=practice,
        extremes=np.array([X.min(axis=0), X.max(axis=0)], np.float32),
        n_rows=len(y),
    )
    return TrainingAdapter(adapter, wishes)
