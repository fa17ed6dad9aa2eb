"""Read the filled cells of a workbook; save one so that it replaces nobody's work."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from openpyxl import Workbook
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.worksheet._reader import FORMULA_TAG, MERGE_TAG, ROW_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import ARC_STYLE
from openpyxl.xml.functions import fromstring, iterparse

from .cell_values import loosely

_BAD_ARCHIVE = BadZipFile, EOFError, OSError, RuntimeError, zlib.error
_BAD_XML = LookupError, SyntaxError, TypeError, ValueError
_SEAL = b"lvq-curriculum review "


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
    content = BytesIO(path.read_bytes())
    try:
        return list(_sheets(ExcelReader(content, keep_links=False), path.name))
    except (*_BAD_ARCHIVE, *_BAD_XML) as error:
        raise ValueError(
            f"{path.name} is not an Excel workbook, or is damaged. Save it as .xlsx, "
            "without a password."
        ) from error


def _sheets(book: ExcelReader, file_name: str) -> Iterator[Sheet]:
    """Read only the cells: ``load_workbook`` warns of all that it could not save."""
    book.read_manifest()
    book.read_strings()
    book.read_workbook()
    styles = Stylesheet()
    if ARC_STYLE in book.valid_files:
        styles = Stylesheet.from_tree(fromstring(book.archive.read(ARC_STYLE)))
    for sheet, part in book.parser.find_sheets():
        if part.target in book.valid_files:
            parser = WorkSheetParser(
                None,
                book.shared_strings,
                data_only=True,
                epoch=book.wb.epoch,
                date_formats=styles.date_formats,
                timedelta_formats=styles.timedelta_formats,
            )
            with book.archive.open(part.target) as source:
                yield Sheet(f"'{sheet.name}' in {file_name}", _lines(source, parser))


def _lines(source: IO[bytes], parser: WorkSheetParser) -> dict[int, dict[int, Any]]:
    """Merged lines share a value, and a formula with no result is taken as text."""
    values = {}
    for _, element in iterparse(source):
        if element.tag == ROW_TAG:
            for node, cell in zip(element, parser.parse_row(element)[1], strict=True):
                value = cell["value"]
                if node.find(FORMULA_TAG) is not None:
                    formula = parser.parse_formula(node)
                    if value is None and cell["data_type"] == "n":
                        value = formula
                values[cell["row"], cell["column"]] = value
            element.clear()
        elif element.tag == MERGE_TAG:
            for area in (CellRange(node.get("ref")) for node in element):
                shared = values.get((area.min_row, area.min_col))
                for line, column in area.cells:
                    values[line, column] = shared if column == area.min_col else None
    lines: dict[int, dict[int, Any]] = defaultdict(dict)
    for line, column in sorted(values):
        if loosely(values[line, column]):
            lines[line][column] = values[line, column]
    return dict(lines)


def save_sealed(book: Workbook, path: Path) -> None:
    """Write a workbook, unless ``path`` holds anything but an untouched sheet.

    A sheet is sealed with a digest of its contents, kept as its zip archive's comment.
    Any program that changes the sheet breaks the seal, and other files never had one.
    """
    content = BytesIO()
    book.save(content)
    with ZipFile(content, "a") as archive:
        archive.comment = _seal_of(archive)
    if path.exists() and not _holds_no_work(path):
        raise FileExistsError(
            f"{path} is not a blank sheet as to_review wrote it. If it holds someone's "
            "answers or other work, that would be lost. Choose another name."
        )
    path.write_bytes(content.getvalue())


def _holds_no_work(path: Path) -> bool:
    if path.is_file() and not path.stat().st_size:
        return True
    try:
        with ZipFile(path) as archive:
            seal = archive.comment
            return seal.startswith(_SEAL) and seal == _seal_of(archive)
    except _BAD_ARCHIVE:
        return False


def _seal_of(archive: ZipFile) -> bytes:
    digest = sha256()
    for member in archive.infolist():
        digest.update(member.filename.encode() + sha256(archive.read(member)).digest())
    return _SEAL + digest.hexdigest().encode()
