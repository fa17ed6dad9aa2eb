"""Check the arguments of ``fit``, and turn them into clean arrays."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import (
    check_array,
    check_consistent_length,
    check_scalar,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from ..auditing.evidence import Evidence
from ..common.shards import ShardedRows, spans_processes
from ..common.tables import count_rows, encode, plain_labels, take
from ..encoding.encoder import Encoder
from .answers import checked_classes, labels_or_majority, read_answers, voted_classes
from .magnitudes import check_size, checked_shards, warn_of_lost_digits
from .marks import check_groups, check_indexes, check_lengths, check_verified, one_a_row
from .raw_tables import refuse_raw, warn_of_similar_labels

_COLUMNS = "n_features_in_", "feature_names_in_"
PER_ROW = "sample_weight", "difficulty", "teacher_features", "groups", "verified"


class FitArguments(NamedTuple):
    """The data that ``fit`` takes besides ``X`` and ``y``, as the user passed it."""

    sample_weight: Any = None
    difficulty: Any = None
    teacher_features: Any = None
    validation_data: Any = None
    initial_prototypes: Any = None
    initial_labels: Any = None
    groups: Any = None
    verified: Any = None
    checked: Any = None
    votes: Any = None


Given = FitArguments  # The name in pickles of format 1.


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The rows that have any weight, and what else ``fit`` was given.

    Attributes:
        X: Float32 rows, as an array or as ``ShardedRows``.
        y: Labels as codes, as in ``validation`` and ``prototype_labels``.
        labels: The user's labels for all rows, and ``index`` their pandas index.
        used: Which of the user's rows these are.
        as_given: All rows, as the user gave them.
        table: ``X`` as a data frame with names, if it was one or was encoded.
        columns: The classifier's attributes that describe the columns.
        steer: False if the validation data is only watched.
        checked: Each row's true class, and ``votes`` each rater's; −1 where not given.
        raters: The names of the columns of ``votes``.
    """

    X: Any
    y: NDArray[np.int32]
    classes: NDArray[Any]
    labels: NDArray[Any]
    index: Any
    used: NDArray[np.bool_]
    columns: dict[str, Any]
    as_given: Any
    steer: bool = True
    table: Any = None
    weight: NDArray[Any] | None = None
    difficulty: NDArray[Any] | None = None
    teacher_features: Any = None
    groups: NDArray[Any] | None = None
    verified: NDArray[np.bool_] | None = None
    checked: NDArray[np.int32] | None = None
    votes: NDArray[np.int32] | None = None
    raters: list[Any] | None = None
    validation: tuple[NDArray[np.float32], NDArray[np.int32]] | None = None
    prototypes: NDArray[np.float32] | None = None
    prototype_labels: NDArray[np.int32] | None = None

    @property
    def encoder(self) -> Encoder | None:
        """The encoder that made ``X``, if any did."""
        return self.columns["_encoder"]

    @property
    def feature_names(self) -> NDArray[Any] | None:
        """The names of the columns of ``X``, if they have any."""
        if self.encoder:
            return np.array(self.encoder.features, object)
        return self.columns.get("feature_names_in_")

    def evidence(self, rows: NDArray[Any], y: NDArray[Any]) -> Evidence:
        """Return what is known of the labels, with the classes merged as in ``y``."""
        codes = np.unique(y, return_inverse=True)[1]
        checked, votes = (
            self.as_in(codes, said) for said in (self.checked, self.votes)
        )
        return Evidence.of(rows, codes, self.groups, self.verified, checked, votes)

    def as_in(self, y: NDArray[Any], classes: Any) -> Any:
        """Number some classes as ``y`` numbers those of the labels. −1 stays −1."""
        numbers = np.full(len(self.classes) + 1, -1)
        numbers[self.y] = y
        return None if classes is None else numbers[classes]

    def spread(self, values: NDArray[Any], fill: Any) -> NDArray[Any]:
        """Return one value for each of the user's rows."""
        full = np.full(len(self.used), fill, values.dtype)
        full[self.used] = values
        return full


def check_rows(estimator: Any, X: Any, may_be_sharded: bool = False) -> Any:
    """Return float32 rows that have the columns of the fit."""
    names = vars(estimator).get("feature_names_in_")
    if spans_processes(X):
        return _check_shards(estimator, X, may_be_sharded)
    if encoder := vars(estimator).get("_encoder"):
        X, names = encoder.transform(X), encoder.features
        check_size(X, names)
        return X.astype(np.float32)
    X = _validated(estimator, X, reset=False)
    check_size(X, names)
    return X


def _check_shards(estimator: Any, X: Any, may_be_sharded: bool) -> ShardedRows:
    if not may_be_sharded or vars(estimator).get("_encoder"):
        raise ValueError(
            "This cannot take rows that are sharded over processes. Let each process "
            "give it its own rows, as a NumPy array."
        )
    rows = ShardedRows(X)
    if X.shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"X has {X.shape[1]} columns, but the fit has {estimator.n_features_in_}."
        )
    return checked_shards(rows, "X")


def _validated(estimator: Any, X: Any, *y: Any, **options: Any) -> Any:
    try:
        return validate_data(estimator, X, *y, dtype=np.float32, order="C", **options)
    except ValueError as error:
        refuse_raw(X, error)
        raise


def index_of(*tables: Any) -> Any:
    """Return the index of the first pandas object, if there is one."""
    return next((table.index for table in tables if hasattr(table, "iloc")), None)


def seed_of(random_state: Any, default: int) -> int:
    """Return the one integer from which all of a run's random choices follow."""
    if random_state is None:
        return int(default) % 2**32
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    check_scalar(random_state, "random_state", Integral, min_val=0, max_val=2**32 - 1)
    return int(random_state)


def check_inputs(estimator: Any, X: Any, y: Any, given: FitArguments) -> Inputs:
    """Check everything, using ``estimator`` as a blank on which to note the columns."""
    per_row = {name: getattr(given, name) for name in PER_ROW}
    check_indexes({"X": X, "y": y, **per_row})
    table, index = X if nw.dependencies.is_into_dataframe(X) else None, index_of(X, y)
    as_given, n_rows = X, count_rows(X)
    votes = read_answers(given.votes, index, n_rows, "votes")
    checked = read_answers(given.checked, index, n_rows, "checked")
    y = labels_or_majority(y, votes)
    X, y = _validated(estimator, X, plain_labels(y))
    warn_of_lost_digits(as_given, X, vars(estimator).get("feature_names_in_"))
    check_classification_targets(y)
    per_row["sample_weight"] = one_a_row(given.sample_weight, len(y))
    per_row["verified"] = one_a_row(given.verified, len(y))
    check_lengths(X, per_row)
    weight = check_column(per_row["sample_weight"], "sample_weight")
    if weight is not None and (weight.min() < 0 or not weight.any()):
        raise ValueError(
            "sample_weight must not be negative, nor zero on all rows; it ranges from "
            f"{weight.min()} to {weight.max()}."
        )
    used = np.ones(len(y), bool) if weight is None else weight > 0
    rows = {
        "X": X,
        "table": table,
        "weight": weight,
        "difficulty": check_column(given.difficulty, "difficulty"),
        "teacher_features": given.teacher_features,
        "groups": check_groups(given.groups),
        "verified": check_verified(per_row["verified"]),
    }
    if not used.all():
        kept = np.flatnonzero(used)
        rows = {k: v if v is None else take(v, kept) for k, v in rows.items()}
    check_size(
        X if used.all() else X * used[:, None], vars(estimator).get("feature_names_in_")
    )
    classes, codes = np.unique(y[used], return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}, among the rows with any "
            "weight. Training needs at least two; a one-class model needs outliers."
        )
    warn_of_similar_labels(classes)
    prototypes, labels = _check_start(
        given.initial_prototypes, given.initial_labels, classes
    )
    columns = {k: v for k, v in vars(estimator).items() if k in _COLUMNS}
    return Inputs(
        checked=checked_classes(
            checked and checked.take(used), classes, codes, rows["verified"]
        ),
        votes=voted_classes(votes and votes.take(used), classes),
        raters=votes and votes.columns,
        y=codes.astype(np.int32),
        classes=classes,
        labels=y,
        index=index,
        used=used,
        columns=columns | {"_encoder": None},
        as_given=as_given,
        validation=check_validation(estimator, given.validation_data, classes),
        prototypes=prototypes,
        prototype_labels=labels,
        **rows,
    )


def check_column(values: Any, name: str) -> Any:
    """Return float64 values, which the loop's float32 can hold too."""
    if values is None:
        return None
    column = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    check_array(column, ensure_2d=False, dtype=np.float32, input_name=name)
    if column.ndim != 1:
        raise ValueError(f"{name} must have shape (n,), got {column.shape}.")
    return column


def check_validation(estimator: Any, pair: Any, classes: NDArray[Any]) -> Any:
    """Return ``validation_data`` as rows and codes."""
    if pair is None:
        return None
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError("validation_data must be a pair (X, y).")
    check_indexes({"validation X": pair[0], "validation y": pair[1]})
    try:
        check_consistent_length(*pair)
        X, y = check_rows(estimator, pair[0]), column_or_1d(plain_labels(pair[1]))
    except ValueError as error:
        raise ValueError(f"In validation_data: {error}") from error
    return X, encode(y, classes, "validation_data")


def _check_start(
    prototypes: Any, labels: Any, classes: NDArray[Any]
) -> tuple[Any, Any]:
    if prototypes is None:
        if labels is not None:
            raise ValueError("initial_labels needs initial_prototypes.")
        return None, None
    prototypes = check_array(
        prototypes, dtype=np.float32, allow_nd=True, input_name="initial_prototypes"
    )
    if labels is not None and len(labels) != len(prototypes):
        raise ValueError(
            f"There are {len(labels)} initial_labels for {len(prototypes)} "
            "initial_prototypes."
        )
    codes = None if labels is None else encode(labels, classes, "initial_labels")
    return prototypes, codes
