"""Put a value in a cell so that a spreadsheet shows it as it is, and know it again."""

import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape

TEXT_FORMAT = "@"
MOST_CHARACTERS = 32_767

_MOST_DIGITS = 15
_LEAST_ROUNDED = 10**_MOST_DIGITS
"""A spreadsheet may round a whole number as large as this."""

_GENERAL_WIDTH = 11
"""Without a format of its own, a number is rounded to so many characters."""

_FIRST_DAY = (1900, 3, 1)
"""Excel has no days before 1900, and counts a 29 February in that year."""

_NOT_IN_XML = r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]"
_TO_ESCAPE = re.compile(rf"{_NOT_IN_XML}|_(?=x[0-9A-Fa-f]{{4}}(_|{_NOT_IN_XML}))")
_WITHIN_SHORT_ESCAPE = re.compile(r"(?<=_)(?=x[0-9A-Fa-f]{1,3}_)")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?")


def put(cell: Cell, value: Any) -> None:
    """Store as text whatever a spreadsheet would change, or take for a formula."""
    if value is None or isinstance(value, bool) or _is_excel_time(value):
        cell.value = value
    elif _is_excel_number(value):
        # openpyxl would round a float to 16 digits, and some need 17.
        cell.value, cell.data_type = repr(value), "n"
        cell.number_format = _format_of(repr(value))
    else:
        cell.value = _cell_text(str(value))
        cell.data_type, cell.number_format = "s", TEXT_FORMAT


def is_too_long(value: Any) -> bool:
    """Tell whether a cell would cut a value short. Excel counts UTF-16 units."""
    return len(_escaped(str(value)).encode("utf-16-le")) > 2 * MOST_CHARACTERS


def _is_excel_number(value: Any) -> bool:
    if type(value) not in (int, float):
        return False
    return value == 0 or sys.float_info.min <= abs(value) < _LEAST_ROUNDED


def _is_excel_time(value: Any) -> bool:
    """Excel has no time zones, and shows whole seconds."""
    if isinstance(value, datetime | time):
        fraction = value.microsecond or getattr(value, "nanosecond", 0)
        if value.tzinfo or fraction:
            return False
    if isinstance(value, date):
        day = value.year, value.month, value.day
        return day >= _FIRST_DAY and value.year <= date.max.year
    return isinstance(value, time)


def _format_of(number: str) -> str:
    if len(number) <= _GENERAL_WIDTH or "e" in number:
        return "General"
    whole, _, fraction = number.removesuffix(".0").lstrip("-").partition(".")
    digits = len((whole + fraction).lstrip("0"))
    decimals = len(fraction) - max(digits - _MOST_DIGITS, 0)
    return f"{0:.{decimals}f}"


def _escaped(text: str) -> str:
    """Return what a file must hold for a spreadsheet to show ``text``.

    Excel reads _x0007_ as the character 7 (ECMA-376, ST_Xstring). So text that only
    looks like such an escape has its first underscore escaped.
    """
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _cell_text(text: str) -> str | CellRichText:
    """Return escaped text for a cell.

    LibreOffice also decodes short forms, as in 'tile_x12_y3'. The standard has no such
    escapes, so those are split into runs of text, which every reader joins again.
    """
    runs = _WITHIN_SHORT_ESCAPE.split(_escaped(text))
    return CellRichText(runs) if len(runs) > 1 else runs[0]


def without_controls(text: str) -> str:
    """Return text with a visible mark in place of each control character."""
    return str(ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", text))


def _spellings(text: str, others: set[str]) -> set[str]:
    """Return the forms in which openpyxl may hand back a text that was written.

    Sheets of format 3 have no escapes, so Excel may have garbled their text. Such a
    form counts unless it is one of the ``others``.
    """
    as_written = _escaped(text)
    if as_written == text:
        return {text}
    saved_by_excel = as_written.replace("x005F_", "")
    format_3 = {without_controls(text), unescape(without_controls(text))}
    return {text, as_written, saved_by_excel} | (format_3 - others)


def loosely(value: Any) -> str:
    """Return text without its case, its stray spaces and its invisible characters."""
    text = unicodedata.normalize("NFKC", "" if value is None else str(value))
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return " ".join(visible.casefold().split())


class Names:
    """Finds a name exactly; or loosely, if only one name fits."""

    def __init__(self, names: list[str]) -> None:
        self._positions: dict[tuple[str, Any], set[int]] = defaultdict(set)
        distinct = set(names)
        for position, name in enumerate(names):
            for spelling in _spellings(name, distinct):
                for key in _keys(spelling):
                    self._positions[key].add(position)

    def find(self, value: Any) -> int | None:
        """Return the name's position, or None if no name or several could be meant."""
        keys = [] if value is None else list(_keys(str(value)))
        if type(value) in (int, float):
            # Names are written as text, so this 7 may have been '7' or '007'.
            keys = keys[-1:] if abs(value) < _LEAST_ROUNDED else []
        fitting = (self._positions.get(key, ()) for key in keys)
        return next((min(found) for found in fitting if len(found) == 1), None)


def _keys(text: str) -> Iterator[tuple[str, Any]]:
    """Yield ever looser readings. A spreadsheet may have made a time of a date."""
    yield "as it is", text
    loose = loosely(text).removesuffix(" 00:00:00")
    yield "loosely", loose
    if _NUMBER.fullmatch(loose):
        yield "as a number", Decimal(loose)
