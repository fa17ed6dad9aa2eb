"""How a workbook spells the characters that XML cannot hold (ECMA-376, ST_Xstring)."""

import re

from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape

_NOT_IN_XML = r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]"
_TO_ESCAPE = re.compile(rf"{_NOT_IN_XML}|_(?=x[0-9A-Fa-f]{{4}}(_|{_NOT_IN_XML}))")
_WITHIN_SHORT_ESCAPE = re.compile(r"(?<=_)(?=x[0-9A-Fa-f]{1,3}_)")


def escaped(text: str) -> str:
    """Return what a file must hold for a spreadsheet to show ``text``.

    Excel reads _x0007_ as the character 7. So text that only looks like such an escape
    has its first underscore escaped.
    """
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def cell_text(text: str) -> str | CellRichText:
    """Return escaped text for a cell.

    LibreOffice also decodes short forms, as in 'tile_x12_y3'. The standard has no such
    escapes, so those are split into runs of text, which every reader joins again.
    """
    runs = _WITHIN_SHORT_ESCAPE.split(escaped(text))
    return CellRichText(runs) if len(runs) > 1 else runs[0]


def without_controls(text: str) -> str:
    """Return text with a visible mark in place of each control character."""
    return str(ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", text))


def spellings(text: str, others: set[str]) -> set[str]:
    """Return the forms in which openpyxl may hand back a text that was written.

    Sheets of format 3 have no escapes, so Excel may have garbled their text. Such a
    form counts unless it is one of the ``others``.
    """
    as_written = escaped(text)
    if as_written == text:
        return {text}
    saved_by_excel = as_written.replace("x005F_", "")
    format_3 = {without_controls(text), unescape(without_controls(text))}
    return {text, as_written, saved_by_excel} | (format_3 - others)
