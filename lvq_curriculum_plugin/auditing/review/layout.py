"""What the writer and the reader of a review sheet agree on."""

from typing import Any

from ..figures import AuditFigures

ROW, LABEL, ANSWER = "row", "label", "true label"


def as_text(value: Any) -> str:
    """Return text that a workbook can hold, which excludes control characters."""
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    return ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", str(value))


def row_ids(audit: AuditFigures) -> list[str]:
    """Return each row's name; or its position, unless the names tell all rows apart."""
    positions = range(len(audit.labels))
    names = [as_text(audit.row_name(row)) for row in positions]
    are_distinct = len(set(names)) == len(names) and all(map(str.strip, names))
    return names if are_distinct else list(map(str, positions))
