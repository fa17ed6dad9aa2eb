"""``RowData``: all that is known of the user's rows, lined up once."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length

from ..common.shards import ShardedRows
from ..common.tables import take
from ..encoding.encoder import Encoder
from .answers import Answers, checked_classes, voted_classes
from .labels import check_two_classes
from .model_columns import ModelColumns

_PER_ROW = (
    "sample_weight",
    "difficulty",
    "teacher_features",
    "groups",
    "verified",
    "checked",
    "votes",
    "X",
)
"""The optional fields that have one entry a row, and so go where the rows go."""

_NO_COLUMNS = ModelColumns(0)


@dataclass(frozen=True, kw_only=True)
class RowData:
    """The rows of a fit, an audit or a comparison. Everything goes by position.

    ``table``, ``labels``, ``index`` and ``used`` describe all the user's rows, so that
    results can be reported under them. The other arrays describe the used rows.

    Attributes:
        table: ``X``, as the user gave it.
        labels: The user's labels, and ``index`` the rows' pandas index, if any.
        y: The labels as codes, which are positions in ``classes``.
        groups: A code for each row's group, which is a position in ``group_names``.
        checked: Each row's true class, and ``votes`` each rater's; −1 where not given.
        raters: The names of the columns of ``votes``.
        X: The model's float32 features, as an array or as ``ShardedRows``. Like all
            fields after it, it is set only for a fit, by ``with_features``.
        columns: The way from the user's columns to ``X``.
        validation: Features and codes. ``steer`` is False if they are only watched.
        prototypes: Where the prototypes start, and ``prototype_labels`` their codes.
        selection_optimism: After ``max_columns``, the share of the columns' seeming
            skill that comes from having been chosen on these very rows.
    """

    table: Any
    labels: NDArray[Any]
    index: Any
    used: NDArray[np.bool_]
    classes: NDArray[Any]
    y: NDArray[np.int32]
    sample_weight: NDArray[Any] | None = None
    difficulty: NDArray[Any] | None = None
    teacher_features: Any = None
    groups: NDArray[Any] | None = None
    verified: NDArray[np.bool_] | None = None
    checked: NDArray[np.int32] | None = None
    votes: NDArray[np.int32] | None = None
    group_names: NDArray[Any] | None = None
    raters: list[Any] | None = None
    X: Any = None
    columns: ModelColumns = _NO_COLUMNS
    validation: tuple[Any, NDArray[np.int32]] | None = None
    steer: bool = True
    prototypes: NDArray[np.float32] | None = None
    prototype_labels: NDArray[np.int32] | None = None
    selection_optimism: float = 0.0

    @property
    def encoder(self) -> Encoder | None:
        """The encoder that made ``X``, if any did."""
        return self.columns.encoder

    @property
    def feature_names(self) -> NDArray[Any] | None:
        """The names of the columns of ``X``, if they have any."""
        return self.columns.feature_names

    @property
    def weights(self) -> NDArray[Any]:
        """Each row's ``sample_weight``, which is 1 if none was given."""
        return (
            np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight
        )

    @property
    def has_weight(self) -> NDArray[np.bool_]:
        """Which rows have a ``sample_weight`` above zero."""
        return self.weights > 0

    def take(self, rows: NDArray[Any]) -> Self:
        """Return some rows as a table of their own, as if the user had given those."""
        in_table = np.flatnonzero(self.used)[rows]
        return replace(
            self._select(rows),
            table=_rows_of(self.table, in_table),
            labels=self.labels[in_table],
            index=None if self.index is None else self.index[in_table],
            used=np.ones(len(rows), bool),
        )

    def with_table(self, table: Any) -> Self:
        """Return the same rows with other columns, such as a pipeline has made."""
        check_consistent_length(table, self.labels)
        return replace(self, table=table)

    def without_weightless_rows(self) -> Self:
        """Return the rows that have any weight, as the used rows of this table."""
        if self.has_weight.all():
            return self
        selected = self._select(np.flatnonzero(self.has_weight))
        return replace(selected, used=self.spread(self.has_weight, False))

    def of_used_rows(self, table: Any) -> Any:
        """Select the used rows from something that has all the user's rows."""
        return table if self.used.all() else _rows_of(table, np.flatnonzero(self.used))

    def spread(self, values: NDArray[Any], fill: Any) -> NDArray[Any]:
        """Return one value for each of the user's rows, given one for each used row."""
        full = np.full(len(self.used), fill, values.dtype)
        full[self.used] = values
        return full

    def renumber(self, codes: Any, like: NDArray[Any]) -> Any:
        """Number some classes as ``like`` numbers the rows' labels. −1 stays −1."""
        numbers = np.full(len(self.classes) + 1, -1)
        numbers[self.y] = like
        return None if codes is None else numbers[codes]

    def _select(self, rows: NDArray[Any]) -> Self:
        """The classes are numbered anew, since some may have no row left."""
        selected = {name: _rows_of(getattr(self, name), rows) for name in _PER_ROW}
        present, y = np.unique(self.y[rows], return_inverse=True)
        classes, former = self.classes[present], self.classes.tolist()
        check_two_classes(classes)
        if self.checked is not None:
            checks = Answers(selected["checked"][:, None], former, ["checked"])
            selected["checked"] = checked_classes(checks, classes, y, verified=None)
        if self.votes is not None:
            votes = Answers(selected["votes"], former, self.raters or [])
            selected["votes"] = voted_classes(votes, classes)
        return replace(self, classes=classes, y=y.astype(np.int32), **selected)


def _rows_of(values: Any, rows: NDArray[Any]) -> Any:
    """Sharded rows stay where they are."""
    if isinstance(values, ShardedRows):
        return values.take(rows)
    return None if values is None else take(values, rows)
