"""The columns of a fit, and how any table is read by them as the model's features."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ..common.shards import ShardedRows, spans_processes
from ..common.tables import as_readable, listed, names_or_default
from ..encoding import cells
from ..encoding.encoder import Encoder
from ..encoding.scalers import steps_of
from .containers import columns_with_hidden_blanks, refuse_lazy
from .drift import ColumnProfile
from .magnitudes import check_size, checked_shards

_USE_ENCODE = "Fit with_curriculum(encode=True), which takes a table as it comes."

_StandIn = type("CurriculumClassifier", (BaseEstimator,), {})
"""scikit-learn checks columns against an estimator, whose name its messages give."""


@dataclass(frozen=True)
class ModelColumns:
    """The user's columns, and the way from them to the model's features.

    Attributes:
        count: How many the table has, and ``names`` their names if they are all text.
        encoder: With ``encode=True``, the one that has learned the columns.
        is_chosen: With ``max_columns`` and no encoder, those that the model reads.
    """

    count: int
    names: NDArray[Any] | None = None
    encoder: Encoder | None = None
    is_chosen: NDArray[np.bool_] | None = None

    @classmethod
    def of_numbers(cls, X: Any) -> tuple[Self, NDArray[np.float32]]:
        """Return the columns of a table of plain numbers, and its rows."""
        seen = _StandIn()
        rows = _plain_numbers(seen, X, reset=True)
        return cls(rows.shape[1], getattr(seen, "feature_names_in_", None)), rows

    @classmethod
    def of_encoder(cls, X: Any, encoder: Encoder) -> Self:
        """As in scikit-learn, only text counts as a name."""
        has_names = hasattr(X, "columns")
        if hasattr(X, "iloc"):
            has_names = list(X.columns) == encoder.names
        names = np.array(encoder.names, object) if has_names else None
        return cls(len(encoder.columns), names, encoder)

    @property
    def are_features(self) -> bool:
        """Whether the model's features are just these columns, one for one."""
        return self.encoder is None and self.is_chosen is None

    @property
    def feature_names(self) -> NDArray[Any] | None:
        """The names of the model's features, if they have any."""
        if self.encoder:
            return np.array(self.encoder.features, object)
        if self.names is None or self.is_chosen is None:
            return self.names
        return self.names[self.is_chosen]

    def only(self, is_chosen: NDArray[np.bool_]) -> Self:
        """Return the same columns, of which the model reads only some."""
        if self.encoder:
            return replace(self, encoder=self.encoder.only(is_chosen))
        return replace(self, is_chosen=is_chosen)

    def as_encoder(self, scaler: Any = None) -> Encoder:
        """Return the encoder; or else the one that plain columns amount to.

        ``scaler`` is the one that stands in front of the classifier, if any does.
        """
        self.check_scaler(scaler)
        if self.encoder:
            return self.encoder
        names = getattr(scaler, "feature_names_in_", self.names)
        steps = () if scaler is None else steps_of(scaler, self.count)
        encoder = Encoder.of_numbers(names_or_default(names, self.count), *steps)
        if self.is_chosen is None:
            return encoder
        named = (c._replace(has_name=names is not None) for c in encoder.columns)
        return Encoder(tuple(named)).only(self.is_chosen)

    def check_scaler(self, scaler: Any) -> None:
        """Refuse a scaler in front of the encoder."""
        if scaler is not None and self.encoder:
            raise ValueError(
                "With encode=True the classifier scales, so give no scaler."
            )

    def read(
        self, X: Any, profile: ColumnProfile | None = None, may_be_sharded: bool = False
    ) -> Any:
        """Return new rows as float32 features. Warn of any that break the profile."""
        refuse_lazy(X, "X")
        if spans_processes(X):
            return self._shards(X, may_be_sharded)
        features, numbers = self.features_and_numbers(X)
        if profile is not None:
            profile.warn_of_breaks(
                numbers, lambda: [column.name for column in self.as_encoder().used]
            )
        return features

    def features_and_numbers(
        self, X: Any, quiet: bool = False
    ) -> tuple[NDArray[np.float32], NDArray[Any]]:
        """Return the features of new rows, and their numbers for a profile."""
        if self.encoder:
            with np.errstate(over="ignore"):  # What overflows is refused next.
                features, numbers = self.encoder.read(X, quiet, dtype=np.float32)
            check_size(features, self.encoder.features)
            return features, numbers
        if self.is_chosen is None:
            rows = self._all_numbers(X)
        elif self.names is not None and hasattr(X, "columns"):
            rows = _chosen_by_name(self.as_encoder(), X)
        else:
            rows = np.ascontiguousarray(self._all_numbers(X)[:, self.is_chosen])
        check_size(rows, self.feature_names)
        return rows, rows

    def _all_numbers(self, X: Any) -> NDArray[np.float32]:
        seen = _StandIn()
        seen.n_features_in_ = self.count
        if self.names is not None:
            seen.feature_names_in_ = self.names
        return _plain_numbers(seen, X, reset=False)

    def _shards(self, X: Any, may_be_sharded: bool) -> ShardedRows:
        if not (may_be_sharded and self.are_features):
            raise ValueError(
                "This cannot take rows that are sharded over processes. Let each "
                "process give it its own rows, as a NumPy array."
            )
        rows = ShardedRows(X)
        if X.shape[1] != self.count:
            raise ValueError(
                f"X has {X.shape[1]} columns, but the fit has {self.count}."
            )
        return checked_shards(rows, "X")


def _chosen_by_name(encoder: Encoder, X: Any) -> NDArray[np.float32]:
    numbers = encoder.read(X, quiet=True)[1]
    has_gaps = np.isnan(numbers).any(axis=0)
    if names := [c.name for c, has in zip(encoder.used, has_gaps, strict=True) if has]:
        raise ValueError(
            f"X must hold numbers, but has blanks or text in the columns "
            f"{listed(names)}. {_USE_ENCODE}"
        )
    return check_array(numbers, dtype=np.float32, order="C", input_name="X")


def _plain_numbers(seen: BaseEstimator, X: Any, reset: bool) -> NDArray[np.float32]:
    if blanks := columns_with_hidden_blanks(X):
        raise ValueError(
            f"X must hold numbers, but has blanks (nulls) in the columns "
            f"{listed(blanks)}. {_USE_ENCODE}"
        )
    X = as_readable(X)
    try:
        return validate_data(seen, X, reset=reset, dtype=np.float32, order="C")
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
