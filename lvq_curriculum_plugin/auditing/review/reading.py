"""Read a review sheet as people return it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from openpyxl import load_workbook

from ...common.tables import listed
from ...errors import warn
from ..figures import AuditFigures
from .layout import ANSWER, LABEL, ROW, as_text, row_ids

_MOST_FAULTS = 10


class _Cell(NamedTuple):
    value: Any
    place: str


class _Line(NamedTuple):
    """The cells of one line of a sheet. ``label`` is None if that column is gone."""

    row: _Cell
    label: _Cell | None
    answers: list[_Cell]


def read_reviews(audit: AuditFigures, paths: Sequence[Path]) -> Any:
    """Return a pandas Series of the answers, with None for each row that has none."""
    import pandas as pd

    classes = np.unique(audit.labels).tolist()
    rows, labels = _Names(row_ids(audit)), _Names(list(map(as_text, classes)))
    first: dict[int, tuple[int, _Cell]] = {}
    faults = []
    for line in (line for path in paths for line in _lines(path)):
        row = rows.find(line.row.value)
        if row is None:
            if line.answers:
                faults.append(_unknown_id(line.row))
            continue
        if line.label and line.label.value is not None:
            given = labels.find(line.label.value)
            if given is None or classes[given] != audit.labels[row]:
                faults.append(_changed_label(line.label, audit.labels[row]))
        for answer in line.answers:
            if (label := labels.find(answer.value)) is None:
                faults.append(
                    f"{answer.place} holds {answer.value!r}, which is none of the "
                    f"classes {listed(classes)}. Choose one, or empty the cell."
                )
                continue
            earlier_label, earlier = first.setdefault(row, (label, answer))
            if earlier_label != label:
                faults.append(
                    f"{earlier.place} and {answer.place} conflict: they answer "
                    f"{earlier.value!r} and {answer.value!r} for row {line.row.value}."
                )
    if faults:
        more = [f"And {len(faults) - _MOST_FAULTS} more."] * (
            len(faults) > _MOST_FAULTS
        )
        raise ValueError("\n".join(faults[:_MOST_FAULTS] + more))
    if not first:
        warn(f"No cell under '{ANSWER}' is filled in, so no row is checked.")
    answers = np.full(len(audit.labels), None, object)
    for row, (label, _) in first.items():
        answers[row] = classes[label]
    return pd.Series(answers, audit.index, object, ANSWER)


def has_answers(path: Path) -> bool:
    """Tell whether a file is a review that someone has begun to fill in."""
    try:
        return path.exists() and any(line.answers for line in _lines(path))
    except ValueError:
        return False


def _unknown_id(cell: _Cell) -> str:
    if cell.value is None:
        return f"{cell.place} is empty, so the answer beside it belongs to no row."
    return f"{cell.place} holds {cell.value!r}, which is no row of the audited table."


def _changed_label(cell: _Cell, label: Any) -> str:
    return (
        f"{cell.place} holds {cell.value!r}, but that row's label is {str(label)!r}. "
        f"Answers belong under '{ANSWER}'. Was one column sorted alone, or is the "
        "sheet from another table?"
    )


def _lines(path: Path) -> Iterator[_Line]:
    """Yield the lines under our headings, wherever on whichever sheet those stand."""
    with path.open("rb") as file:
        try:
            book, formulas = (load_workbook(file, data_only=on) for on in (True, False))
        except (BadZipFile, KeyError, OSError) as error:
            raise ValueError(
                f"{path.name} is not an Excel workbook. Save it as .xlsx, without a "
                "password."
            ) from error
    has_headings = False
    for sheet in book.worksheets:
        columns: dict[str, list[int]] = {}
        for cells in _cells(sheet, formulas[sheet.title], path):
            titles = defaultdict(list)
            for column, cell in enumerate(cells):
                titles[_loosely(cell.value).replace("_", " ")].append(column)
            if ROW in titles and ANSWER in titles:
                columns, has_headings = titles, True
            elif columns:
                answers = (cells[column] for column in columns[ANSWER])
                yield _Line(
                    cells[columns[ROW][0]],
                    cells[columns[LABEL][0]] if columns[LABEL] else None,
                    [cell for cell in answers if cell.value is not None],
                )
    if not has_headings:
        raise ValueError(
            f"No sheet of {path.name} has a line with the headings '{ROW}' and "
            f"'{ANSWER}'. Put them back."
        )


def _cells(sheet: Any, formulas: Any, path: Path) -> Iterator[list[_Cell]]:
    """Yield each line. Merged cells share a value; a formula with no result is text."""
    merged = {
        (line, column): area.start_cell.value
        for area in sheet.merged_cells.ranges
        for line, column in area.cells
        if column == area.min_col
    }

    def read(cell: Any) -> _Cell:
        value = merged.get((cell.row, cell.column), cell.value)
        if value is None and cell.data_type == "n":
            value = formulas[cell.coordinate].value
        place = f"Cell {cell.coordinate} of '{sheet.title}' in {path.name}"
        return _Cell(value if _loosely(value) else None, place)

    for line in sheet.iter_rows():
        yield list(map(read, line))


class _Names:
    """Finds the name that a cell stands for: exactly, or loosely if only one fits."""

    def __init__(self, names: list[str]) -> None:
        self._positions = defaultdict(list)
        for position, name in enumerate(names):
            for key in _keys(name):
                self._positions[key].append(position)

    def find(self, value: Any) -> int | None:
        fitting = (self._positions.get(key, ()) for key in _keys(value))
        return next((found[0] for found in fitting if len(found) == 1), None)


def _keys(value: Any) -> Iterator[tuple[str, Any]]:
    """Yield ever looser readings. A spreadsheet may have made the number 7 of '007'."""
    if value is None:
        return
    yield "as it is", str(value)
    yield "loosely", _loosely(value)
    try:
        number = Decimal(_loosely(value))
    except InvalidOperation:
        return
    if number.is_finite():
        yield "as a number", number


def _loosely(value: Any) -> str:
    """Return text without its case, its stray spaces and its invisible characters."""
    text = unicodedata.normalize("NFKC", "" if value is None else str(value))
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return " ".join(visible.casefold().split())
