"""Give the rows of a fit their features, their validation rows and their start."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from ..common.collectives import require_equal, together
from ..common.shards import ShardedRows, spans_processes, whole
from ..common.tables import encode, take, with_reasons
from ..encoding.encoder import Encoder
from ..encoding.kinds import NUMBER
from ..errors import warn
from .containers import refuse_sharded
from .drift import ColumnProfile
from .labels import read_pair
from .magnitudes import check_size, checked_shards, warn_of_lost_digits
from .model_columns import ModelColumns
from .row_data import RowData

Validation = tuple[Any, NDArray[np.int32]]


def with_features(data: RowData, encoder: Encoder | None) -> RowData:
    """Return the rows with their float32 features: encoded, or as they are."""
    X: Any
    if isinstance(data.table, ShardedRows):
        columns = ModelColumns(data.table.shape[1])
        X = checked_shards(ShardedRows(data.table.array), "X")
        if isinstance(data.teacher_features, ShardedRows):
            checked_shards(data.teacher_features, "teacher_features")
    elif encoder:
        columns = ModelColumns.of_encoder(data.table, encoder)
        X = encoder.transform(data.table)
        check_size(X, encoder.features, among=data.used)
        X = np.ascontiguousarray(X, np.float32)
    else:
        columns, X = ModelColumns.of_numbers(data.table)
        warn_of_lost_digits(data.table, X, columns.names)
        check_size(X, columns.names, among=data.used)
    return replace(data, X=data.of_used_rows(X), columns=columns)


def narrowed(data: RowData, is_chosen: NDArray[np.bool_]) -> RowData:
    """Return the rows with the features of some columns alone."""
    owners = data.columns.as_encoder().owners
    X = np.ascontiguousarray(data.X[:, is_chosen[owners]])
    return replace(data, X=X, columns=data.columns.only(is_chosen))


def fit_encoder(data: RowData) -> Encoder:
    """Learn the columns from the used rows, and name those that are left out."""
    if isinstance(data.table, ShardedRows):
        refuse_sharded({"X": data.table.array}, "encode=True must see the whole table")
    encoder = Encoder.fit(data.of_used_rows(data.table))
    warn_of_left_out(encoder.left_out)
    if np.ptp(data.weights):
        return encoder.weighted(data.of_used_rows(data.table), data.weights)
    return encoder


def warn_of_left_out(left_out: dict[str, str]) -> None:
    """Name the columns that are not used."""
    if left_out:
        warn(f"These columns are left out: {with_reasons(left_out)}.")


def profile_of(data: RowData) -> ColumnProfile:
    """Note what the used columns of the training rows are like."""
    if not (encoder := data.encoder):
        return ColumnProfile.of(
            lambda rows: data.X[rows], data.y, data.weights, [NUMBER] * data.X.shape[1]
        )
    positions = np.flatnonzero(data.used)
    return ColumnProfile.of(
        lambda rows: encoder.read(take(data.table, positions[rows]), quiet=True)[1],
        data.y,
        data.weights,
        [column.kind for column in encoder.used],
    )


def with_validation(data: RowData, pair: Any, name: str) -> RowData:
    """Add held-out rows ``(X, y)``, which the user calls ``name``."""
    if isinstance(data.X, ShardedRows):
        return replace(data, validation=_sharded_validation(data, pair, name))
    refuse_sharded({name: pair}, "X is not")
    return replace(data, validation=_validation(data, pair, name))


def with_start(data: RowData, prototypes: Any, labels: Any) -> RowData:
    """Add ``initial_prototypes`` and ``initial_labels``."""
    if prototypes is None:
        if labels is not None:
            raise ValueError("initial_labels needs initial_prototypes.")
        return data
    prototypes, labels = whole(prototypes), whole(labels)
    if data.encoder:
        prototypes = data.encoder.transform(prototypes)
    prototypes = check_array(
        prototypes, dtype=np.float32, allow_nd=True, input_name="initial_prototypes"
    )
    is_chosen = data.columns.is_chosen
    if is_chosen is not None and prototypes.shape[1:] == is_chosen.shape:
        prototypes = prototypes[:, is_chosen]
    if labels is not None and len(labels) != len(prototypes):
        raise ValueError(
            f"There are {len(labels)} initial_labels for {len(prototypes)} "
            "initial_prototypes."
        )
    codes = None if labels is None else encode(labels, data.classes, "initial_labels")
    return replace(data, prototypes=prototypes, prototype_labels=codes)


def _validation(data: RowData, pair: Any, name: str) -> Validation | None:
    if pair is None:
        return None
    X, labels = read_pair(pair, name)
    try:
        rows = data.columns.read(X)
    except ValueError as error:
        raise ValueError(f"In {name}: {error}") from error
    return rows, encode(labels, data.classes, name)


def _sharded_validation(data: RowData, pair: Any, name: str) -> Validation | None:
    """Raise any error in all processes."""
    parts = list(pair) if isinstance(pair, tuple | list) else [pair]
    is_sharded = list(map(spans_processes, parts))
    require_equal({"which tables are sharded": is_sharded})
    if len(parts) == 2:
        pair = parts[0], whole(parts[1])
    if not is_sharded[0] or len(parts) != 2:
        with together():
            return _validation(data, pair, name)
    rows = data.columns.read(pair[0], may_be_sharded=True)
    with together():
        if rows.devices != data.X.devices:
            raise ValueError(
                "The validation rows must be sharded over the same devices as X."
            )
        return rows, encode(read_pair(pair, name)[1], data.classes, name)
