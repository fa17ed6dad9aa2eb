"""The encoder: a table's columns to scaled numbers, and back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..common.tables import listed, with_reasons
from ..errors import warn
from .cells import Cells, read_columns
from .column_inference import infer_column
from .column_scales import with_scales
from .columns import Column
from .kinds import CATEGORY, NOT_CHOSEN, NUMBER, SCALED

_MOST_NAMED = 10


@dataclass(frozen=True)
class Encoder:
    """One ``Column`` for each of the user's. What they become are the *features*."""

    columns: tuple[Column, ...]

    @classmethod
    def fit(cls, X: Any) -> Self:
        """Learn each column's kind, its scale and its categories."""
        names, table = read_columns(X)
        inferred = list(map(infer_column, names, table))
        has_names = hasattr(X, "columns")
        columns = [column._replace(has_name=has_names) for column, _ in inferred]
        if scaled := [i for i, column in enumerate(columns) if column.kind in SCALED]:
            numbers = [inferred[i][1] for i in scaled]
            measured = with_scales([columns[i] for i in scaled], numbers)
            for i, column in zip(scaled, measured, strict=True):
                columns[i] = column
        encoder = cls(tuple(columns))
        if not encoder.features:
            raise ValueError(
                f"No column of X can be used: {with_reasons(encoder.left_out)}."
            )
        return encoder

    @classmethod
    def of_numbers(
        cls, names: Sequence[str], centre: ArrayLike = 0.0, scale: ArrayLike = 1.0
    ) -> Self:
        """Return the encoder that a scaler amounts to, or that changes nothing."""
        centres = np.broadcast_to(centre, len(names)).tolist()
        scales = np.broadcast_to(scale, len(names)).tolist()
        parts = zip(names, centres, scales, strict=True)
        return cls(tuple(Column(name, NUMBER, c, c, s) for name, c, s in parts))

    @classmethod
    def from_plain(cls, stored: Iterable[dict[str, Any]]) -> Self:
        """Undo ``to_plain``."""
        return cls(tuple(Column(**fields) for fields in stored))

    def to_plain(self) -> list[dict[str, Any]]:
        """Return the columns as dicts of plain values."""
        return [column._asdict() for column in self.columns]

    @property
    def names(self) -> list[str]:
        """The user's names for the columns."""
        return [column.name for column in self.columns]

    @cached_property
    def used(self) -> list[Column]:
        """The columns that are encoded."""
        return [column for column in self.columns if column.is_used]

    def weighted(self, X: Any, weight: NDArray[Any]) -> Self:
        """Return the encoder whose categories are as common as their rows' weights."""
        columns = []
        for column, cells in zip(self.columns, read_columns(X)[1], strict=True):
            if column.kind == CATEGORY:
                features = np.empty((len(column.features), len(cells)))
                column.encode(cells, features)
                flags = np.ascontiguousarray(features[: len(column.categories)].T)
                is_known = flags.max(axis=1) == 1
                shares = np.average(flags[is_known], axis=0, weights=weight[is_known])
                rare_share = float(np.average(~is_known, weights=weight))
                column = column._replace(
                    shares=tuple(shares.tolist()), rare_share=rare_share
                )
            columns.append(column)
        return type(self)(tuple(columns))

    def only(self, is_chosen: NDArray[np.bool_]) -> Self:
        """Return an encoder that uses, and knows of, only some of the columns."""
        columns = (
            Column(column.name, NOT_CHOSEN, has_name=column.has_name)
            if column.is_used and not is_kept
            else column
            for column, is_kept in zip(self.columns, is_chosen, strict=True)
        )
        return type(self)(tuple(columns))

    @cached_property
    def features(self) -> list[str]:
        """The names of the features."""
        return [name for column in self.columns for name in column.features]

    @cached_property
    def owners(self) -> NDArray[Any]:
        """For each feature, the position of its column."""
        widths = [len(column.features) for column in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def cuts(self) -> NDArray[np.intp]:
        """Where the features of one used column end, and those of the next begin."""
        return np.flatnonzero(np.diff(self.owners)) + 1

    @cached_property
    def is_numeric(self) -> NDArray[np.bool_]:
        """For each feature, whether it is a column's own number, or its rank."""
        names = [self.columns[owner].name for owner in self.owners]
        pairs = zip(self.features, names, strict=True)
        return np.array(
            [feature in (name, f"{name} (rank)") for feature, name in pairs]
        )

    @property
    def left_out(self) -> dict[str, str]:
        """Why each column that is left out is left out."""
        return {
            column.name: column.kind for column in self.columns if not column.is_used
        }

    @property
    def has_limits(self) -> bool:
        """Whether it limits the extreme values of any column."""
        return any(np.isfinite(column.limits).any() for column in self.columns)

    def transform(
        self, X: Any, quiet: bool = False, *, limited: bool = True
    ) -> NDArray[Any]:
        """Return the features. Unless ``quiet``, warn of unexpected cells.

        Unless ``limited``, values far outside those of training stay as they are.
        """
        return self.read(X, quiet, limited=limited)[0]

    def read(
        self, X: Any, quiet: bool = False, *, limited: bool = True, dtype: type = float
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the features, and the ``Encoded.numbers`` of each used column.

        Both lie in memory column by column, as they are made.
        """
        table, notes = self.cells_of(X), []
        n_rows = len(table[0][1])
        features: NDArray[Any] = np.empty((len(self.features), n_rows), dtype)
        numbers, parts = np.empty((len(table), n_rows)), np.split(features, self.cuts)
        for place, (column, cells) in enumerate(table):
            numbers[place], said = column.encode(cells, parts[place], limited)
            notes += [f"The column {column.name!r} {note}." for note in said]
        if len(notes) > _MOST_NAMED:
            notes[_MOST_NAMED:] = [f"And {len(notes) - _MOST_NAMED} more."]
        if notes and not quiet:
            warn(" ".join(notes))
        return features.T, numbers.T

    def goes_by_name(self, X: Any) -> bool:
        """Tell whether both ``X`` and the table of the fit name their columns."""
        return self.columns[0].has_name and hasattr(X, "columns")

    def cells_of(self, X: Any) -> list[tuple[Column, Cells]]:
        """Find the used columns: by name, or by position if one side has no names."""
        names, table = read_columns(X)
        if names == self.names or not self.goes_by_name(X):
            if len(names) != len(self.columns):
                raise ValueError(
                    f"X has {len(names)} columns, but the classifier was fitted on "
                    f"{len(self.columns)}."
                )
            pairs = zip(self.columns, table, strict=True)
            return [(column, cells) for column, cells in pairs if column.is_used]
        used, count = self.used, Counter(names)
        if absent := [column.name for column in used if not count[column.name]]:
            wanted = {name.strip().casefold() for name in absent}
            alike = [name for name in names if name.strip().casefold() in wanted]
            hint = f" Its {listed(alike)} differ in case or spaces." if alike else ""
            raise ValueError(f"X lacks the columns {listed(absent)}.{hint}")
        count.update(self.names)
        if repeated := [column.name for column in used if count[column.name] > 2]:
            raise ValueError(f"Several columns are called {listed(repeated)}.")
        by_name = dict(zip(names, table, strict=True))
        return [(column, by_name[column.name]) for column in used]

    def by_column(self, values: NDArray[Any]) -> NDArray[Any]:
        """Add up, along the last axis, the values of each column's features."""
        sums, firsts = (
            np.zeros((*values.shape[:-1], len(self.columns))),
            [0, *self.cuts],
        )
        sums[..., self.owners[firsts]] = np.add.reduceat(values, firsts, -1, float)
        return sums

    def decode(self, points: NDArray[Any]) -> pd.DataFrame:
        """Return points as a pandas frame of the used columns, in the user's units."""
        used = self.used
        parts = np.split(np.asarray(points, float), self.cuts, axis=1)
        values = dict(enumerate(map(Column.decode, used, parts)))
        return pd.DataFrame(values).set_axis([column.name for column in used], axis=1)
