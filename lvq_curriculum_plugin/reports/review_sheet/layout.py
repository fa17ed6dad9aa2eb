"""What the writer and the reader of a review sheet agree on."""

import unicodedata
from typing import Any

from ...auditing.figures import AuditFigures
from .escapes import without_controls

ROW, LABEL, ANSWER = "row", "label", "true label"
OF_THE_TABLE = " (table)"
"""It follows the name of a user's column that could be taken for one of ours."""

LEAST_ROUNDED = 10**15
"""A spreadsheet keeps 15 digits, so it may round a whole number as large as this."""


def row_ids(audit: AuditFigures) -> list[str]:
    """Return each row's name; or its position, unless the names tell all rows apart."""
    positions = range(len(audit.labels))
    names = [audit.row_name(row) for row in positions]
    visible = set(map(without_controls, names))
    are_distinct = len(visible) == len(names) and all(map(str.strip, visible))
    return names if are_distinct else list(map(str, positions))


def loosely(value: Any) -> str:
    """Return text without its case, its stray spaces and its invisible characters."""
    text = unicodedata.normalize("NFKC", "" if value is None else str(value))
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return " ".join(visible.casefold().split())


def letters(heading: Any) -> str:
    """Return what 'True label', 'true_label' and 'TrueLabel' have in common."""
    return "".join(filter(str.isalnum, loosely(heading)))


def suggests_answers(heading: Any) -> bool:
    """Tell whether a heading is like that of the answers, as 'true label 2' is."""
    return letters(ANSWER) in letters(heading)
