"""Write rows as an Excel sheet, on which a person gives their true labels."""

from datetime import date, time
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from openpyxl import Workbook
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from ...common.frames import values_of
from ..figures import AuditFigures
from .layout import ANSWER, LABEL, ROW, as_text, row_ids
from .reading import has_answers

_TEXT_FORMAT, _LARGEST_EXACT = "@", 10**15
_LEAST_WIDTH, _MOST_WIDTH = 12, 50
_TO_FILL_IN = PatternFill("solid", fgColor="FFF2CC")
_INSTRUCTIONS = (
    f"For each row of the first sheet, choose its class under '{ANSWER}'.",
    f"Do that also where '{LABEL}' is right already: those answers count just as much.",
    "Leave the cell empty if you cannot tell.",
    "The rows are in random order, and some of them were picked at random.",
    f"You may sort them and add columns. Do not change '{ROW}' or '{LABEL}'.",
)


def write_review(audit: AuditFigures, path: Path, X: Any, rows: NDArray[Any]) -> None:
    """Write the rows in random order, so that their place does not lead the checker."""
    if path.suffix.lower() != ".xlsx":
        raise ValueError(
            f"A review is an Excel file, so {path.name} must end in .xlsx."
        )
    if not len(rows):
        raise ValueError("Every row is checked or verified, so none is left to review.")
    if has_answers(path):
        raise FileExistsError(
            f"{path} holds someone's answers, which would be lost. Choose another name."
        )
    rows = np.random.default_rng(0).permutation(rows)
    names, values = values_of(X, rows, audit.index, len(audit.labels))
    ours, ids = (ROW, LABEL, ANSWER), row_ids(audit)
    head = [f"{n} (table)" if n.strip().casefold() in ours else n for n in names]
    lines = [[*ours, *head]] + [
        [ids[row], str(audit.labels[row]), None, *cells]
        for row, cells in zip(rows, values, strict=True)
    ]

    book = Workbook()
    sheet = book.active
    sheet.title = "Review"
    _fill(sheet, lines)
    sheet.freeze_panes, sheet.auto_filter.ref = "D2", sheet.dimensions
    _fill(
        book.create_sheet("Instructions"),
        [["How to fill this in"], *zip(_INSTRUCTIONS)],
    )
    classes = [
        str(label) for label in np.unique(audit.labels[~np.isnan(audit.probability)])
    ]
    _fill(book.create_sheet("Classes"), [["The classes"], *zip(classes)])
    _offer_classes(sheet, classes)
    book.save(path)


def _fill(sheet: Any, lines: list[Any]) -> None:
    for column, values in enumerate(zip(*lines, strict=True), 1):
        for line, value in enumerate(values, 1):
            _put(sheet.cell(line, column), value)
        sheet.cell(1, column).font = Font(bold=True)
        longest = max(len(str(value)) for value in values)
        width = np.clip(longest + 4, _LEAST_WIDTH, _MOST_WIDTH)
        sheet.column_dimensions[get_column_letter(column)].width = int(width)


def _put(cell: Any, value: Any) -> None:
    """Store as text whatever a spreadsheet would change, or take for a formula."""
    is_number = isinstance(value, int | float) and abs(value) < _LARGEST_EXACT
    is_time = isinstance(value, date | time) and not getattr(value, "tzinfo", None)
    if value is None or is_time or (is_number and isfinite(value)):
        cell.value = value
    else:
        cell.value = as_text(value)
        cell.data_type, cell.number_format = "s", _TEXT_FORMAT


def _offer_classes(sheet: Any, classes: list[str]) -> None:
    """Give the column of answers a drop-down list."""
    choice = DataValidation(
        type="list",
        formula1=f"Classes!$A$2:$A${len(classes) + 1}",
        allow_blank=True,
        showErrorMessage=True,
        error="Choose a class from the list, or leave the cell empty.",
    )
    choice.add(f"C2:C{sheet.max_row}")
    sheet.add_data_validation(choice)
    for cell in sheet["C"][1:]:
        cell.number_format, cell.fill = _TEXT_FORMAT, _TO_FILL_IN
    longest = max(map(len, classes))
    sheet.column_dimensions["C"].width = min(max(longest, len(ANSWER)) + 6, _MOST_WIDTH)
