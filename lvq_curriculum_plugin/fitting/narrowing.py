"""Leave a fit only the columns of its short list."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from ..common.shards import ShardedRows
from ..common.tables import listed
from ..inputs.model_features import encoder_of
from ..inputs.row_data import RowData
from ..plugins.registry import adapt
from .class_weights import class_factors
from .decisions import Decision
from .short_list import choose_columns, selection_optimism

_MOST_NAMED, _WORTH_SAYING = 30, 0.05


def short_list(
    model: Any, max_columns: Any, data: RowData
) -> tuple[NDArray[np.bool_], float]:
    """Tell for each of the user's columns whether the model is to read it.

    The second result is ``RowData.selection_optimism``.
    """
    check_scalar(max_columns, "max_columns", Integral, min_val=1)
    adapter = adapt(model).fresh(data.classes, data.y)
    settings, encoder = adapter.settings(), encoder_of(data.columns)
    if isinstance(data.X, ShardedRows):
        raise ValueError(
            "max_columns cannot apply to sharded rows. Choose on a sample."
        )
    if settings.needs_all_columns:
        raise ValueError(
            f"max_columns cannot apply: {type(model).__name__} is built for rows of a "
            "fixed shape."
        )
    y = (
        data.y
        if data.checked is None
        else np.where(data.checked < 0, data.y, data.checked)
    )
    weight = np.ones(len(y)) if data.sample_weight is None else data.sample_weight
    weight = (
        weight * class_factors(settings.class_weight, y, weight, len(data.classes))[y]
    )
    table = data.X, adapter.merge_labels(y), weight, encoder.owners, encoder.is_numeric
    chosen = choose_columns(*table, int(max_columns))
    optimism = selection_optimism(*table, chosen, data.groups)
    return np.isin(np.arange(len(encoder.columns)), chosen), optimism


def narrowed(data: RowData, is_chosen: NDArray[np.bool_]) -> RowData:
    """Return the rows with the features of some columns alone."""
    encoder = encoder_of(data.columns)
    X = np.ascontiguousarray(data.X[:, is_chosen[encoder.owners]])
    if data.encoder:
        noted: dict[str, Any] = {"_encoder": encoder.only(is_chosen)}
    else:
        noted = {"_is_chosen": is_chosen}
    return replace(data, X=X, columns=data.columns | noted)


def describe_short_list(data: RowData) -> Decision[list[str]]:
    """Name the columns that the model reads."""
    columns = encoder_of(data.columns).columns
    names = [column.name for column in columns if column.is_used]
    reason = f"{len(names)} of {len(columns)} are read: {listed(names, _MOST_NAMED)}"
    if data.selection_optimism >= _WORTH_SAYING:
        reason += (
            f". On held-out rows, {data.selection_optimism:.0%} of their skill is the "
            "luck of the choice, so the risks are drawn towards the base rates"
        )
    return Decision("max_columns", names, reason)
