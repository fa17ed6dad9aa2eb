"""Open a workbook, and list the cells that hold something."""

import warnings
import zlib
from collections import defaultdict
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

from openpyxl import load_workbook

from .layout import loosely

_UNREADABLE = (
    *(BadZipFile, EOFError, OSError, RuntimeError, zlib.error),  # From the archive.
    *(LookupError, SyntaxError, TypeError, ValueError),  # From its XML.
)


class Sheet(NamedTuple):
    """One sheet of a workbook.

    Attributes:
        name: What a message calls it.
        lines: The values by line and then by column, from the top left. Both count
            from 1, and blank cells are absent.
    """

    name: str
    lines: dict[int, dict[int, Any]]


def read_sheets(path: Path) -> list[Sheet]:
    """Return all sheets. The time follows their cells, and not the area they span."""
    content = path.read_bytes()
    try:
        # openpyxl warns of all that it would drop if the workbook were saved again.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            results = load_workbook(BytesIO(content), data_only=True)
            typed = load_workbook(BytesIO(content), read_only=True)
            return [
                Sheet(f"'{s.title}' in {path.name}", _lines(s, typed[s.title]))
                for s in results.worksheets
            ]
    except _UNREADABLE as error:
        raise ValueError(
            f"{path.name} is not an Excel workbook, or is damaged. Save it as .xlsx, "
            "without a password."
        ) from error


def _lines(results: Any, typed: Any) -> dict[int, dict[int, Any]]:
    """Merged lines share a value, and a formula with no result is taken as text."""
    values = {}
    typed.reset_dimensions()  # Or each line is padded to the width of the widest.
    for line, entries in enumerate(typed.iter_rows(values_only=True), 1):
        for column, entry in enumerate(entries, 1):
            if entry is not None:
                cell = results.cell(line, column)
                has_no_result = cell.value is None and cell.data_type == "n"
                values[line, column] = entry if has_no_result else cell.value
    for area in results.merged_cells.ranges:
        shared = values.get((area.min_row, area.min_col))
        for line, column in area.cells:
            values[line, column] = shared if column == area.min_col else None
    lines: dict[int, dict[int, Any]] = defaultdict(dict)
    for line, column in sorted(values):
        if loosely(values[line, column]):
            lines[line][column] = values[line, column]
    return dict(lines)
