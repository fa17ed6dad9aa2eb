"""Write rows as an Excel sheet, on which a person gives their true labels."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from openpyxl import Workbook
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.worksheet import Worksheet

from ...auditing.figures import AuditFigures
from ...common.tables import names_of
from ...encoding.cells import values_at
from ...inputs.audited_rows import find_rows
from .cell_values import MOST_CHARACTERS, TEXT_FORMAT, is_too_long, put
from .layout import ANSWER, LABEL, ROW, heading_of, row_ids
from .workbook import save_sealed

_OURS = ROW, LABEL, ANSWER
_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_576, 16_384
_LEAST_WIDTH, _MOST_WIDTH = 12, 50
_TO_FILL_IN = PatternFill("solid", fgColor="FFF2CC")
_INSTRUCTIONS = (
    "How to fill this in",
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
    lines = _lines(audit, X, np.random.default_rng(0).permutation(rows))
    audited = audit.labels[~np.isnan(audit.probability)]
    classes = list(map(str, np.unique(audited)))

    book = Workbook()
    sheet = book.active
    sheet.title = "Review"
    _fill(sheet, lines)
    sheet.freeze_panes = "D2"
    sheet.auto_filter.ref = sheet.dimensions
    _fill(book.create_sheet("Instructions"), list(zip(_INSTRUCTIONS)))
    _fill(book.create_sheet("Classes"), [["The classes"], *zip(classes)])
    _offer_classes(sheet, classes)
    save_sealed(book, path)


def _lines(audit: AuditFigures, X: Any, rows: NDArray[Any]) -> list[Any]:
    """Return the headings, and then a line for each row."""
    positions = find_rows(audit, X)[rows]
    names = names_of(X)
    _check_size(len(rows), len(names))
    values = values_at(X, positions, list(range(len(names))))
    ids = row_ids(audit)
    return [[*_OURS, *map(heading_of, names)]] + [
        [ids[row], str(audit.labels[row]), None, *cells]
        for row, cells in zip(rows, values, strict=True)
    ]


def _check_size(n_rows: int, n_columns: int) -> None:
    if n_columns > _EXCEL_COLUMNS - len(_OURS):
        raise ValueError(
            f"X has {n_columns:,} columns, and an Excel sheet has room for "
            f"{_EXCEL_COLUMNS - len(_OURS):,} beside its own. Pass only the columns "
            "that the checker needs."
        )
    if n_rows >= _EXCEL_ROWS:
        raise ValueError(
            f"An Excel sheet has room for {_EXCEL_ROWS - 1:,} rows, not {n_rows:,}. "
            "Choose a smaller n."
        )


def _fill(sheet: Worksheet, lines: list[Any]) -> None:
    for column, values in enumerate(zip(*lines, strict=True), 1):
        if any(map(is_too_long, values)):
            raise ValueError(
                f"The column {values[0][:_MOST_WIDTH]!r} has a text of more than the "
                f"{MOST_CHARACTERS:,} characters that an Excel cell holds. Shorten it, "
                "or leave the column out."
            )
        for line, value in enumerate(values, 1):
            put(sheet.cell(line, column), value)
        sheet.cell(1, column).font = Font(bold=True)
        longest = max(len(str(value)) for value in values)
        width = np.clip(longest + 4, _LEAST_WIDTH, _MOST_WIDTH)
        sheet.column_dimensions[get_column_letter(column)].width = int(width)


def _offer_classes(sheet: Worksheet, classes: list[str]) -> None:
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
        cell.number_format, cell.fill = TEXT_FORMAT, _TO_FILL_IN
    longest = max(map(len, classes))
    sheet.column_dimensions["C"].width = min(max(longest, len(ANSWER)) + 6, _MOST_WIDTH)
