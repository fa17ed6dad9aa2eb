"""The arguments of a fit with ``encode=True``."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..common.tables import count_rows, take
from ..encoding.encoder import Encoder
from .marks import check_lengths, one_a_row
from .raw_tables import warn_of_left_out
from .row_data import FitArguments, Inputs, check_column, check_inputs, check_validation


def encode_inputs(
    estimator: Any, X: Any, y: Any, given: FitArguments, encoder: Encoder | None
) -> Inputs:
    """Encode a table, and check all. A paused fit gives its own encoder."""
    encoder = encoder or _fit_encoder(X, given.sample_weight)
    rows = encoder.transform(X)
    if hasattr(X, "iloc"):  # Checks and votes are matched with its index.
        rows = pd.DataFrame(rows, X.index)
    first = given.initial_prototypes
    first = None if first is None else encoder.transform(first)
    encoded = given._replace(validation_data=None, initial_prototypes=first)
    inputs = check_inputs(estimator, rows, y, encoded)

    columns = {"_encoder": encoder, "n_features_in_": len(encoder.columns)}
    # As in scikit-learn, only text counts as a name.
    has_names = (
        list(X.columns) == encoder.names
        if hasattr(X, "iloc")
        else hasattr(X, "columns")
    )
    if has_names:
        columns["feature_names_in_"] = np.array(encoder.names, object)
    vars(estimator).update(columns)
    return replace(
        inputs,
        columns=columns,
        as_given=X,
        table=pd.DataFrame(inputs.X, columns=encoder.features),
        validation=check_validation(estimator, given.validation_data, inputs.classes),
    )


def _fit_encoder(X: Any, sample_weight: Any) -> Encoder:
    """Learn from the rows that have any weight."""
    weight = check_column(one_a_row(sample_weight, count_rows(X)), "sample_weight")
    check_lengths(X, {"sample_weight": weight})
    if weight is not None and weight.any():
        X = take(X, np.flatnonzero(weight))
    encoder = Encoder.fit(X)
    warn_of_left_out(encoder.left_out)
    return encoder
