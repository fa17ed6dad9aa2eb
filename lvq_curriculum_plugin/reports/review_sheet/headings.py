"""Find the columns of a returned sheet by their headings."""

from typing import Any, NamedTuple

from .layout import ANSWER, LABEL, OF_THE_TABLE, ROW, letters, suggests_answers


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
    rows, labels = (
        _exactly(name, texts) or _like(name, texts) for name in (ROW, LABEL)
    )
    if not rows:
        return None
    answers = _exactly(ANSWER, texts)
    if respelt and not answers:
        answers = [column for column in _like(ANSWER, texts) if column - 1 in labels]
    unread = {
        column: text
        for column, text in texts.items()
        if suggests_answers(text)
        and column not in answers
        and not letters(text).endswith(letters(OF_THE_TABLE))
    }
    if not (answers or unread):
        return None
    return Headings(rows[0], labels[0] if labels else None, answers, unread)


def _exactly(name: str, texts: dict[int, str]) -> list[int]:
    """No sheet that we write gives such a heading to a column of the user's table."""
    return [c for c, text in texts.items() if text.strip().casefold() == name]


def _like(name: str, texts: dict[int, str]) -> list[int]:
    return [c for c, text in texts.items() if letters(text) == letters(name)]
