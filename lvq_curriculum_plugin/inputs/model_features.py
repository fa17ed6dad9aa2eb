"""Read a table as the model's float32 features: for a fit, and for new rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ..common.collectives import require_equal, together
from ..common.shards import ShardedRows, spans_processes, whole
from ..common.tables import encode, listed, names_or_default, take, with_reasons
from ..encoding import cells
from ..encoding.encoder import Encoder
from ..encoding.kinds import NUMBER
from ..encoding.scalers import steps_of
from ..errors import warn
from .containers import columns_with_hidden_blanks, refuse_lazy
from .drift import ColumnProfile
from .labels import read_pair
from .magnitudes import check_size, checked_shards, warn_of_lost_digits
from .row_data import RowData
from .sharded_rows import refuse_sharded

_COLUMNS = "n_features_in_", "feature_names_in_", "_encoder", "_is_chosen"
_USE_ENCODE = "Fit with_curriculum(encode=True), which takes a table as it comes."


def with_features(data: RowData, blank: Any, encoder: Encoder | None) -> RowData:
    """Return the rows with their features.

    Args:
        data: The rows that have any weight.
        blank: A new classifier, on which the columns are noted as scikit-learn does.
        encoder: With ``encode=True``, the one that has learned the columns.
    """
    X: Any
    blank._encoder, blank._is_chosen = encoder, None
    if isinstance(data.table, ShardedRows):
        blank.n_features_in_ = data.table.shape[1]
        X = checked_shards(ShardedRows(data.table.array), "X")
        if isinstance(data.teacher_features, ShardedRows):
            checked_shards(data.teacher_features, "teacher_features")
    elif encoder:
        _note_encoded_columns(blank, data.table, encoder)
        X = encoder.transform(data.table)
        check_size(X, encoder.features, among=data.used)
        X = np.ascontiguousarray(X, np.float32)
    else:
        X = _plain_numbers(blank, data.table, reset=True)
        names = vars(blank).get("feature_names_in_")
        warn_of_lost_digits(data.table, X, names)
        check_size(X, names, among=data.used)
    columns = {name: value for name, value in vars(blank).items() if name in _COLUMNS}
    return replace(data, X=data.of_used_rows(X), columns=columns)


def fit_encoder(data: RowData) -> Encoder:
    """Learn the columns from the used rows, and name those that are left out."""
    if isinstance(data.table, ShardedRows):
        refuse_sharded({"X": data.table.array}, "encode=True must see the whole table")
    encoder = Encoder.fit(data.of_used_rows(data.table))
    warn_of_left_out(encoder.left_out)
    return encoder


def warn_of_left_out(left_out: dict[str, str]) -> None:
    """Name the columns that are not used."""
    if left_out:
        warn(f"These columns are left out: {with_reasons(left_out)}.")


def read_new_rows(classifier: Any, X: Any, may_be_sharded: bool = False) -> Any:
    """Return float32 rows that have the columns of a classifier's fit."""
    refuse_lazy(X, "X")
    if spans_processes(X):
        return _new_shards(classifier, X, may_be_sharded)
    features, numbers = features_and_numbers(classifier, X)
    if profile := vars(classifier).get("_profile"):

        def names() -> list[str]:
            return [column.name for column in encoder_of(vars(classifier)).used]

        ColumnProfile(**profile).warn_of_breaks(numbers, names)
    return features


def features_and_numbers(
    classifier: Any, X: Any, quiet: bool = False
) -> tuple[Any, Any]:
    """Return the features of new rows, and their numbers for a ``ColumnProfile``."""
    noted = vars(classifier)
    if encoder := noted.get("_encoder"):
        features, numbers = encoder.read(X, quiet)
        check_size(features, encoder.features)
        return features.astype(np.float32), numbers
    names, is_chosen = noted.get("feature_names_in_"), noted.get("_is_chosen")
    if is_chosen is None:
        rows = _plain_numbers(classifier, X, reset=False)
    elif names is not None and hasattr(X, "columns"):
        rows = _chosen_by_name(encoder_of(noted), X)
    else:
        rows = np.ascontiguousarray(_plain_numbers(classifier, X, False)[:, is_chosen])
    check_size(rows, names if names is None or is_chosen is None else names[is_chosen])
    return rows, rows


def encoder_of(noted: Mapping[str, Any], scaler: Any = None) -> Encoder:
    """Return a fit's encoder; or else the one that its plain columns amount to.

    Args:
        noted: The classifier's attributes that describe the columns.
        scaler: The one that stands in front of the classifier, if any does.
    """
    if encoder := noted.get("_encoder"):
        return encoder
    count = noted["n_features_in_"]
    names = getattr(scaler, "feature_names_in_", noted.get("feature_names_in_"))
    steps = () if scaler is None else steps_of(scaler, count)
    encoder = Encoder.of_numbers(names_or_default(names, count), *steps)
    if (is_chosen := noted.get("_is_chosen")) is None:
        return encoder
    named = (column._replace(has_name=names is not None) for column in encoder.columns)
    return Encoder(tuple(named)).only(is_chosen)


def profile_of(data: RowData) -> ColumnProfile:
    """Note what the used columns of the training rows are like."""
    if not (encoder := data.encoder):
        return ColumnProfile.of(
            lambda rows: data.X[rows], data.y, [NUMBER] * data.X.shape[1]
        )
    positions = np.flatnonzero(data.used)
    return ColumnProfile.of(
        lambda rows: encoder.read(take(data.table, positions[rows]), quiet=True)[1],
        data.y,
        [column.kind for column in encoder.used],
    )


def _chosen_by_name(encoder: Encoder, X: Any) -> NDArray[np.float32]:
    numbers = encoder.read(X, quiet=True)[1]
    has_gaps = np.isnan(numbers).any(axis=0)
    if names := [c.name for c, has in zip(encoder.used, has_gaps, strict=True) if has]:
        raise ValueError(
            f"X must hold numbers, but has blanks or text in the columns "
            f"{listed(names)}. {_USE_ENCODE}"
        )
    return check_array(numbers, dtype=np.float32, order="C", input_name="X")


def with_validation(data: RowData, blank: Any, pair: Any, name: str) -> RowData:
    """Add held-out rows ``(X, y)``, which the user calls ``name``."""
    if isinstance(data.X, ShardedRows):
        return replace(data, validation=_sharded_validation(data, blank, pair, name))
    refuse_sharded({name: pair}, "X is not")
    return replace(data, validation=_validation(data, blank, pair, name))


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
    is_chosen = data.columns.get("_is_chosen")
    if is_chosen is not None and prototypes.shape[1:] == is_chosen.shape:
        prototypes = prototypes[:, is_chosen]
    if labels is not None and len(labels) != len(prototypes):
        raise ValueError(
            f"There are {len(labels)} initial_labels for {len(prototypes)} "
            "initial_prototypes."
        )
    codes = None if labels is None else encode(labels, data.classes, "initial_labels")
    return replace(data, prototypes=prototypes, prototype_labels=codes)


def _validation(data: RowData, blank: Any, pair: Any, name: str) -> Any:
    if pair is None:
        return None
    X, labels = read_pair(pair, name)
    try:
        rows = read_new_rows(blank, X)
    except ValueError as error:
        raise ValueError(f"In {name}: {error}") from error
    return rows, encode(labels, data.classes, name)


def _sharded_validation(data: RowData, blank: Any, pair: Any, name: str) -> Any:
    """Raise any error in all processes."""
    parts = list(pair) if isinstance(pair, tuple | list) else [pair]
    is_sharded = list(map(spans_processes, parts))
    require_equal({"which tables are sharded": is_sharded})
    if len(parts) == 2:
        pair = parts[0], whole(parts[1])
    if not is_sharded[0] or len(parts) != 2:
        with together():
            return _validation(data, blank, pair, name)
    rows = read_new_rows(blank, pair[0], may_be_sharded=True)
    with together():
        if rows.devices != data.X.devices:
            raise ValueError(
                "The validation rows must be sharded over the same devices as X."
            )
        return rows, encode(read_pair(pair, name)[1], data.classes, name)


def _new_shards(classifier: Any, X: Any, may_be_sharded: bool) -> ShardedRows:
    is_narrowed = vars(classifier).get("_is_chosen") is not None
    if not may_be_sharded or is_narrowed or vars(classifier).get("_encoder"):
        raise ValueError(
            "This cannot take rows that are sharded over processes. Let each process "
            "give it its own rows, as a NumPy array."
        )
    rows = ShardedRows(X)
    if X.shape[1] != classifier.n_features_in_:
        raise ValueError(
            f"X has {X.shape[1]} columns, but the fit has {classifier.n_features_in_}."
        )
    return checked_shards(rows, "X")


def _note_encoded_columns(blank: Any, X: Any, encoder: Encoder) -> None:
    blank.n_features_in_ = len(encoder.columns)
    # As in scikit-learn, only text counts as a name.
    is_pandas = hasattr(X, "iloc")
    if list(X.columns) == encoder.names if is_pandas else hasattr(X, "columns"):
        blank.feature_names_in_ = np.array(encoder.names, object)


def _plain_numbers(classifier: Any, X: Any, reset: bool) -> NDArray[np.float32]:
    if blanks := columns_with_hidden_blanks(X):
        raise ValueError(
            f"X must hold numbers, but has blanks (nulls) in the columns "
            f"{listed(blanks)}. {_USE_ENCODE}"
        )
    try:
        return validate_data(classifier, X, reset=reset, dtype=np.float32, order="C")
    except ValueError as error:
        _name_raw_columns(X, error)
        raise


def _name_raw_columns(X: Any, error: Exception) -> None:
    """If text, dates or blanks are what scikit-learn refused, name their columns."""
    try:
        names, table = cells.read_columns(X)
    except (TypeError, ValueError):
        return
    faults: dict[str, list[str]] = {}
    for name, column in zip(names, table, strict=True):
        numbers, words = cells.as_numbers(column)
        if len(words):
            faults.setdefault("text or dates", []).append(name)
        elif np.isnan(numbers).any():
            faults.setdefault("blanks (NaN)", []).append(name)
    if faults:
        found = " and ".join(
            f"{k} in the columns {listed(v)}" for k, v in faults.items()
        )
        raise ValueError(
            f"X must hold numbers, but has {found}. {_USE_ENCODE} scikit-learn says: "
            f"{str(error).splitlines()[0]}"
        ) from None
