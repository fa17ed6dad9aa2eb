"""What a comparison's report shows of the rows. A pickle keeps this, not the table."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..auditing.private_cells import shareable_cells
from ..classifier.predictions import fitted_state
from ..estimator import CurriculumClassifier
from ..reports.markup import shown
from .pipelines import last_step, transformed

_MOST_SUSPECTS, _TELLING_COLUMNS = 50, 3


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
        classifier, table = last_step(model), transformed(model, X)
        features = fitted_state(classifier).features(table)
        return cls(features, labels, _suspects(classifier, table, features))


def _suspects(
    classifier: CurriculumClassifier, table: Any, X: NDArray[Any]
) -> list[list[str]]:
    lines = [["Row", "Label", "Suggested", "Probability", "Least like its label in"]]
    issues, encoder = (
        classifier.label_issues(),
        fitted_state(classifier).columns.as_encoder(),
    )
    if not len(issues["row"]):
        return lines
    spread, codes = X.std(axis=0) + 1e-12, fitted_state(classifier).labels
    all_columns, all_rows = list(range(len(encoder.columns))), np.arange(len(codes))
    shown_rows = issues["row"][:_MOST_SUSPECTS]
    cells = shareable_cells(table, shown_rows, all_columns, codes, all_rows)
    means = [X[codes == code].mean(axis=0) for code in range(len(classifier.classes_))]
    audit = getattr(classifier, "audit_", None)
    worst = (column[:_MOST_SUSPECTS] for column in issues.values())
    for own, row, label, suggested, score in zip(cells, *worst, strict=True):
        odd = np.argsort(-np.abs(X[row] - means[codes[row]]) / spread)
        columns = list(dict.fromkeys(encoder.owners[odd]))[:_TELLING_COLUMNS]
        line = (
            row if audit is None else audit.row_name(row),
            label,
            suggested,
            f"{score:.2f}",
            ", ".join(f"{encoder.columns[j].name} = {shown(own[j])}" for j in columns),
        )
        lines.append([str(cell) for cell in line])
    return lines
