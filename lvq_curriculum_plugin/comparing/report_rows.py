"""What a comparison's report shows of the rows. A pickle keeps this, not the table."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..auditing.private_cells import shareable_cells
from ..fitting.fitted import Fitted
from ..reports.markup import shown, suspect_table
from .pipelines import fitted_end, transformed

_MOST_SUSPECTS = 50
_TELLING_COLUMNS = 3


class ReportRows(NamedTuple):
    """All that a report needs of the table. It has nothing from an unused column.

    Attributes:
        features: The rows as the model sees them.
        labels: Their labels.
        suspects: A table of the worst suspects as text, headings first.
    """

    features: NDArray[np.float32]
    labels: NDArray[Any]
    suspects: list[list[str]]

    @classmethod
    def of(cls, model: Any, X: Any, labels: NDArray[Any]) -> Self:
        """Read the table on which a classifier or a pipeline was fitted."""
        fitted, table = fitted_end(model), transformed(model, X)
        features = fitted.features(table)
        return cls(features, labels, _suspects(fitted, table, features))


def _suspects(fitted: Fitted, table: Any, X: NDArray[Any]) -> list[list[str]]:
    rows, *columns = (column[:_MOST_SUSPECTS] for column in fitted.issues().values())
    names = rows if fitted.audit is None else map(fitted.audit.row_name, rows)
    lines = suspect_table(names, *columns)
    notes = ["Least like its label in", *_odd_cells(fitted, table, X, rows)]
    return [[*line, note] for line, note in zip(lines, notes, strict=True)]


def _odd_cells(
    fitted: Fitted, table: Any, X: NDArray[Any], rows: NDArray[Any]
) -> Iterator[str]:
    """For each of some rows, name the cells farthest from its class's mean."""
    if not len(rows):
        return
    encoder, codes = fitted.columns.as_encoder(), fitted.labels
    all_columns, all_rows = list(range(len(encoder.columns))), np.arange(len(codes))
    cells = shareable_cells(table, rows, all_columns, codes, all_rows)
    means = [X[codes == code].mean(axis=0) for code in range(len(fitted.classes))]
    spread = X.std(axis=0) + 1e-12
    for own, row in zip(cells, rows, strict=True):
        odd = np.argsort(-np.abs(X[row] - means[codes[row]]) / spread)
        columns = list(dict.fromkeys(encoder.owners[odd]))[:_TELLING_COLUMNS]
        yield ", ".join(f"{encoder.columns[j].name} = {shown(own[j])}" for j in columns)
