"""The columns of a review sheet: their headings, and how they are found again."""

from typing import Any, NamedTuple

from ...auditing.figures import AuditFigures
from .cell_values import loosely, without_controls

ROW, LABEL, ANSWER = "row", "label", "true label"
_OF_THE_TABLE = " (table)"
"""It follows the name of a user's column that could be taken for one of ours."""


def row_ids(audit: AuditFigures) -> list[str]:
    """Return each row's name; or its position, unless the names tell all rows apart."""
    positions = range(len(audit.labels))
    names = [audit.row_name(row) for row in positions]
    visible = set(map(without_controls, names))
    are_distinct = len(visible) == len(names) and all(map(str.strip, visible))
    return names if are_distinct else list(map(str, positions))


def heading_of(name: str) -> str:
    """Return the heading for a column of the user's table."""
    is_like_ours = _letters(name) in (ROW, LABEL) or _suggests_answers(name)
    return name + _OF_THE_TABLE if is_like_ours else name


class Headings(NamedTuple):
    """The numbers of our columns.

    Attributes:
        label: None if that column is gone.
        answers: Several checkers may each have a column.
        unread: The headings of other columns that seem to hold answers, by column.
    """

    row: int
    label: int | None
    answers: list[int]
    unread: dict[int, str]


def headings_in(line: dict[int, Any], respelt: bool) -> Headings | None:
    """Return the columns if a line has our headings, and else None.

    Args:
        line: The values by column.
        respelt: Whether the answers may stand under 'true_label' or the like, as after
            a pass through pandas or R. A table can have such a column of its own, so
            it counts only in our place for the answers, next to the labels.
    """
    texts = {column: text for column, text in line.items() if isinstance(text, str)}
    rows = _exactly(ROW, texts) or _like(ROW, texts)
    labels = _exactly(LABEL, texts) or _like(LABEL, texts)
    if not rows:
        return None
    answers = _exactly(ANSWER, texts)
    if respelt and not answers:
        answers = [column for column in _like(ANSWER, texts) if column - 1 in labels]
    unread = {
        column: text
        for column, text in texts.items()
        if _suggests_answers(text)
        and column not in answers
        and not _letters(text).endswith(_letters(_OF_THE_TABLE))
    }
    if not (answers or unread):
        return None
    return Headings(rows[0], labels[0] if labels else None, answers, unread)


def _exactly(name: str, texts: dict[int, str]) -> list[int]:
    """No sheet that we write gives such a heading to a column of the user's table."""
    return [c for c, text in texts.items() if text.strip().casefold() == name]


def _like(name: str, texts: dict[int, str]) -> list[int]:
    return [c for c, text in texts.items() if _letters(text) == _letters(name)]


def _letters(heading: str) -> str:
    """Return what 'True label', 'true_label' and 'TrueLabel' have in common."""
    return "".join(filter(str.isalnum, loosely(heading)))


def _suggests_answers(heading: str) -> bool:
    """Tell whether a heading is like that of the answers, as 'true label 2' is."""
    return _letters(ANSWER) in _letters(heading)
