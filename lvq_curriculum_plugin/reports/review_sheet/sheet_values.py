"""Put a value in a cell so that a spreadsheet shows it as it is."""

import sys
from datetime import date, datetime, time
from typing import Any

from .escapes import cell_text, escaped
from .layout import LEAST_ROUNDED

TEXT_FORMAT = "@"
MOST_CHARACTERS = 32_767

_FIRST_DAY = (1900, 3, 1)
"""Excel has no days before 1900, and counts a 29 February in that year."""

_GENERAL_WIDTH, _MOST_DIGITS = 11, 15
"""Without a format of its own, a number is rounded to eleven characters."""


def put(cell: Any, value: Any) -> None:
    """Store as text whatever a spreadsheet would change, or take for a formula."""
    if value is None or isinstance(value, bool) or _is_excel_time(value):
        cell.value = value
    elif _is_excel_number(value):
        # openpyxl would round a float to 16 digits, and some need 17.
        cell.value, cell.data_type = repr(value), "n"
        cell.number_format = _format_of(repr(value))
    else:
        cell.value = cell_text(str(value))
        cell.data_type, cell.number_format = "s", TEXT_FORMAT


def is_too_long(value: Any) -> bool:
    """Tell whether a cell would cut a value short. Excel counts UTF-16 units."""
    return len(escaped(str(value)).encode("utf-16-le")) > 2 * MOST_CHARACTERS


def _is_excel_number(value: Any) -> bool:
    if type(value) not in (int, float):
        return False
    return value == 0 or sys.float_info.min <= abs(value) < LEAST_ROUNDED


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
