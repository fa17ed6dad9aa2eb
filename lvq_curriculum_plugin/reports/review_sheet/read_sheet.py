"""Read a review sheet as people return it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from openpyxl.utils import get_column_letter

from ...auditing.figures import AuditFigures
from ...common.tables import listed
from ...errors import warn
from .cell_values import Names
from .layout import ANSWER, ROW, Headings, headings_in, row_ids
from .workbook import Sheet, read_sheets

_MOST_FAULTS = 10


class _Cell(NamedTuple):
    value: Any
    place: str


class _Line(NamedTuple):
    """One line of a sheet, with the headings that it stands under."""

    sheet: Sheet
    number: int
    headings: Headings

    def cell(self, column: int) -> _Cell:
        place = f"Cell {get_column_letter(column)}{self.number} of {self.sheet.name}"
        return _Cell(self.sheet.lines[self.number].get(column), place)

    @property
    def row(self) -> _Cell:
        return self.cell(self.headings.row)

    @property
    def answers(self) -> list[_Cell]:
        cells = map(self.cell, self.headings.answers)
        return [cell for cell in cells if cell.value is not None]


class _Collector:
    """Gathers the answers line by line, and all that is wrong with them."""

    def __init__(self, audit: AuditFigures) -> None:
        classes, self.codes = np.unique(audit.labels, return_inverse=True)
        self.classes = classes.tolist()
        self.rows, self.labels = Names(row_ids(audit)), Names(list(map(str, classes)))
        self.by_row: dict[int, tuple[int, _Cell]] = {}
        self.faults: list[str] = []

    def read(self, line: _Line) -> None:
        row = self.rows.find(line.row.value)
        if row is None:
            if line.answers:
                self.faults.append(_unknown_id(line.row))
            return
        if line.headings.label is not None:
            self._check_label(row, line.cell(line.headings.label))
        for answer in line.answers:
            self._add(row, answer, line.row.value)

    def is_answered(self, line: _Line) -> bool:
        """Tell whether a line has a known row and, where answers go, a class."""
        return self.rows.find(line.row.value) is not None and any(
            self.labels.find(answer.value) is not None for answer in line.answers
        )

    def _check_label(self, row: int, cell: _Cell) -> None:
        if cell.value is not None and self.labels.find(cell.value) != self.codes[row]:
            label = str(self.classes[self.codes[row]])
            self.faults.append(
                f"{cell.place} holds {cell.value!r}, but that row's label is "
                f"{label!r}. Answers belong under '{ANSWER}'. Was one column sorted "
                "alone, or is the sheet from another table?"
            )

    def _add(self, row: int, answer: _Cell, row_name: object) -> None:
        code = self.labels.find(answer.value)
        if code is None:
            self.faults.append(
                f"{answer.place} holds {answer.value!r}, which is none of the classes "
                f"{listed(self.classes)}. Choose one, or empty the cell."
            )
            return
        earlier_code, earlier = self.by_row.setdefault(row, (code, answer))
        if earlier_code != code:
            self.faults.append(
                f"{earlier.place} and {answer.place} conflict: they answer "
                f"{earlier.value!r} and {answer.value!r} for row {row_name}."
            )


def read_reviews(audit: AuditFigures, paths: Sequence[Path]) -> pd.Series:
    """Return a pandas Series of the answers, with None for each row that has none."""
    answers = _Collector(audit)
    for path in paths:
        lines = _lines_of_workbook(path, answers)
        _warn_of_unread_columns(lines)
        for line in lines:
            answers.read(line)
    faults = answers.faults
    if len(faults) > _MOST_FAULTS:
        faults[_MOST_FAULTS:] = [f"And {len(faults) - _MOST_FAULTS} more."]
    if faults:
        raise ValueError("\n".join(faults))
    if not answers.by_row:
        warn(f"No cell under '{ANSWER}' is filled in, so no row is checked.")
    labels = np.full(len(audit.labels), None, object)
    for row, (code, _) in answers.by_row.items():
        labels[row] = answers.classes[code]
    return pd.Series(labels, audit.index, object, ANSWER)


def _lines_of_workbook(path: Path, answers: _Collector) -> list[_Line]:
    """Return the lines under our headings, wherever on whichever sheet those stand."""
    sheets = read_sheets(path)
    for respelt in False, True:
        found = [_heading_lines(sheet, answers.rows, respelt) for sheet in sheets]
        usable = [h for of_sheet in found for h in of_sheet.values() if h.answers]
        if usable:
            break
    else:
        raise ValueError(
            f"No sheet of {path.name} has a line with the headings '{ROW}' and "
            f"'{ANSWER}'. Put them back."
        )
    lines: list[_Line] = []
    for sheet, headings in zip(sheets, found, strict=True):
        if headings:
            lines += _lines_of_sheet(sheet, headings, answers)
        elif any(answers.is_answered(_Line(sheet, n, usable[0])) for n in sheet.lines):
            warn(
                f"The sheet {sheet.name} seems to hold answers, but is not read. If "
                f"they count, give it the headings '{ROW}' and '{ANSWER}'."
            )
    return lines


def _heading_lines(sheet: Sheet, rows: Names, respelt: bool) -> dict[int, Headings]:
    """Return the headings by line. A row's own values are never taken for them."""
    found: dict[int, Headings] = {}
    row_column = 0
    for number, values in sheet.lines.items():
        if rows.find(values.get(row_column)) is not None:
            continue
        if headings := headings_in(values, respelt):
            found[number], row_column = headings, headings.row
    return found


def _lines_of_sheet(
    sheet: Sheet, found: dict[int, Headings], answers: _Collector
) -> Iterator[_Line]:
    """Above the headings stand titles; or rows, if the headings were sorted too."""
    first = min(found)
    headings = found[first]
    for number in sheet.lines:
        line = _Line(sheet, number, headings)
        if number in found:
            headings = found[number]
        elif number > first or answers.is_answered(line):
            yield line


def _warn_of_unread_columns(lines: list[_Line]) -> None:
    unread = dict.fromkeys(
        f"{heading!r} of {line.sheet.name}"
        for line in lines
        for column, heading in line.headings.unread.items()
        if line.cell(column).value is not None
    )
    for column in unread:
        warn(
            f"The column {column} is not read. If it holds a checker's answers, call "
            f"it just '{ANSWER}'."
        )


def _unknown_id(cell: _Cell) -> str:
    if cell.value is None:
        return f"{cell.place} is empty, so the answer beside it belongs to no row."
    fault = f"{cell.place} holds {cell.value!r}, which is no row of the audited table"
    if isinstance(cell.value, str):
        return f"{fault}."
    return (
        f"{fault}, or could be several. IDs must stay text, to keep all their digits."
    )
