"""Dates, times of day and durations, as seconds.

Each way to write a date is put in ISO's order, and pandas then parses that.
"""

import datetime
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .cells import Distinct

DAY, HOUR, MINUTE = 86_400, 3600, 60
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dmy", "mdy", "ymd"

_MONTH_NAMES = (
    "january february march april may june july august september october november "
    "december"
)
MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, None)
} | {"sept": 9}

LAST_YEAR_OF_2000S, FIRST_YEAR_OF_1900S = 44, 69
"""A year of two digits that lies between these could be of either century."""

CLOCK_TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,9})?)?(?: ?(?:[AP]M|[ap]m))?"

_PART, _YEAR, _NAME = "[0-9]{1,2}", "[12][0-9]{3}", "[A-Za-z]{3,9}"
_ANY_YEAR = "(?:[0-9]{4}|[0-9]{2})"
_SHORT = rf"{_PART}[-/]{_PART}[-/][0-9]{{2}}|[0-9]{{2}}\.[0-9]{{2}}\.[0-9]{{2}}"
_IN_DIGITS = f"{_PART}[-/.]{_PART}[-/.][0-9]{{4}}|{_SHORT}"
_CLEAR_LAYOUTS = {
    YEAR_FIRST: f"[0-9]{{4}}[-/.](?:{_PART}|{_NAME})[-/.]{_PART}",
    DAY_FIRST: rf"{_PART}(?:[-/.]|\.? )?{_NAME}(?:[-/.]|[.,]? )?{_ANY_YEAR}",
    MONTH_FIRST: rf"{_NAME}(?:[-/]|\.? ){_PART}(?:[-/]|,? ){_ANY_YEAR}",
    "ym": f"{_YEAR}[-/][0-9]{{2}}",
    "my": f"(?:{_PART}[-/]|{_NAME}[-/ ]){_YEAR}",
}

_ISO_DATE = re.compile(r"\d{4}-\d{2}-\d{2}(?:[ T].*)?")
_DATE_AND_TIME = re.compile(
    rf"(.{{6,20}}?)(?:,? ({CLOCK_TIME}) ?(Z|UTC|[-+][0-9]{{2}}:?[0-9]{{2}})?)?"
)
_FIELDS = re.compile("[0-9]+|[a-z]+")
_STARTS_LIKE_A_DATE = re.compile(
    rf"[0-9]{{1,4}}[-/.][0-9]|[0-9]{{0,4}}[-/. ]{{0,2}}(?i:{'|'.join(MONTHS)})"
)
_CLOCK = re.compile(CLOCK_TIME)
_HOURS_AND_MINUTES = re.compile(r"-?[0-9]+:[0-5][0-9]")
_AMOUNT = "[0-9]+(?:[.,][0-9]+)?"
_ISO_DURATION = re.compile(
    f"-?P(?=T?[0-9])(?:{_AMOUNT}W)?(?:{_AMOUNT}D)?(?:T(?:{_AMOUNT}[HMS])+)?"
)
_ISO_UNITS = {"W": 7 * DAY, "D": DAY, "H": HOUR, "M": MINUTE, "S": 1}
_DURATION = re.compile(
    r"-?(?:[0-9]+ days?,? \+?)?[0-9]+:[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?"
    r"|-?(?:[0-9]+(?:\.[0-9]+)? ?(?:days?|hours?|hr|h|minutes?|min|m|seconds?|sec|s|ms)"
    rf",? ?)+|{_ISO_DURATION.pattern}"
)
_BELOW_A_MICROSECOND = re.compile(r"(?<=\.[0-9]{6})[0-9]+")
"""One such digit makes pandas count all dates in nanoseconds, which end in 2262."""

_EPOCH = pd.Timestamp(0, tz="UTC", unit="s")
_SECOND = np.timedelta64(1, "s")


@cache
def layouts(order: str) -> dict[str, str]:
    """Return a pattern for each order of day, month and year that a column can read.

    ``order`` is that of dates such as 03/04/2024. If it is "", they are not read.
    """
    if not order:
        return _CLEAR_LAYOUTS
    in_digits = _SHORT if order == YEAR_FIRST else _IN_DIGITS
    return _CLEAR_LAYOUTS | {order: f"{_CLEAR_LAYOUTS[order]}|{in_digits}"}


def is_iso(text: str) -> bool:
    """Tell whether a text begins as 2024-03-01 does."""
    return bool(_ISO_DATE.fullmatch(text))


def may_be_date(text: str) -> bool:
    """A quick test, which every date passes."""
    return bool(_STARTS_LIKE_A_DATE.match(text))


def needs_order(text: str) -> bool:
    """Tell whether a text begins with a date such as 03/04/2024."""
    return bool(re.match(f"(?:{_IN_DIGITS})(?:$|,? )", text))


def read_iso_dates(texts: Iterable[str | None]) -> NDArray[Any]:
    """Return the seconds since 1970 in UTC, and NaN for what is no ISO date."""
    iso = [
        _BELOW_A_MICROSECOND.sub("", text) if text and is_iso(text) else None
        for text in texts
    ]
    times = pd.to_datetime(
        pd.Series(iso, dtype=object), format="ISO8601", utc=True, errors="coerce"
    )
    return np.array(((times - _EPOCH) / _SECOND).to_numpy(float, na_value=np.nan))


def read_dates(texts: NDArray[Any], order: str) -> NDArray[Any]:
    """The same, for dates in any of the ``layouts``, with or without a time."""
    seconds = read_iso_dates(texts)
    iso_date, iso_time = cache(_iso_date), cache(_iso_time)

    def as_iso(text: str) -> str | None:
        found = _DATE_AND_TIME.fullmatch(text)
        if not found:
            return None
        date, time, zone = found.groups("")
        day, clock = iso_date(date, order), iso_time(time or "0:00")
        return f"{day} {clock}{zone.replace('UTC', 'Z')}" if day and clock else None

    unread = np.isnan(seconds)
    seconds[unread] = read_iso_dates(map(as_iso, texts[unread]))
    return seconds


def _iso_date(text: str, order: str) -> str | None:
    patterns = layouts(order)
    own_order = next((o for o in patterns if re.fullmatch(patterns[o], text)), None)
    if not own_order:
        return None
    fields = dict(zip(own_order, _FIELDS.findall(text.lower()), strict=True))
    year, month, day = fields["y"], fields["m"], fields.get("d", "1")
    if len(year) <= 2:
        if LAST_YEAR_OF_2000S < int(year) < FIRST_YEAR_OF_1900S:
            return None
        year = f"{19 if int(year) >= FIRST_YEAR_OF_1900S else 20}{year:0>2}"
    return f"{year}-{MONTHS.get(month, month):0>2}-{day:0>2}"


def _iso_time(text: str) -> str | None:
    if not may_be_clock(text):
        return None
    hours, rest = text.lower().rstrip("apm ").split(":", 1)
    hour, half = int(hours), text[-2:].lower()
    if half in ("am", "pm"):
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + 12 * (half == "pm")
    return f"{hour:02}:{rest}"


def may_be_clock(text: str) -> bool:
    """Tell whether a text is such as 14:30 or 2:30 pm."""
    return bool(_CLOCK.fullmatch(text))


def read_clock(texts: NDArray[Any]) -> NDArray[Any]:
    """Return the seconds since midnight, and NaN for what is no time of day."""
    clocks = map(_iso_time, texts)
    return read_iso_dates(f"1970-01-01 {clock}" if clock else None for clock in clocks)


def lacks_seconds(text: str) -> bool:
    """Tell whether a text is such as 45:10, which is read as hours and minutes."""
    return bool(_HOURS_AND_MINUTES.fullmatch(text))


def may_be_duration(text: str) -> bool:
    """Tell whether a text is such as 45:10, 1 day 02:00:00, 2h 30min or PT2H."""
    return lacks_seconds(text) or bool(_DURATION.fullmatch(text))


def for_pandas(distinct: Distinct) -> NDArray[Any]:
    """Return durations as pandas reads them; None for text that it might misread."""

    def respelt(value: Any, text: str) -> Any:
        if not isinstance(value, str):
            return text if isinstance(value, datetime.time) else value
        if not may_be_duration(text):
            return None
        if lacks_seconds(text):
            return f"{text}:00"
        if _ISO_DURATION.fullmatch(text):  # pandas cannot read PT120M or PT1.5H.
            return f"{_seconds_of_iso_duration(text):f}s"
        # Python's "-1 day, 23:00:00" is pandas's "-1 day +23:00:00".
        return re.sub(r"^(-\d+ days?), (?=\d+:)", r"\1 +", text)

    return np.fromiter(map(respelt, distinct.values, distinct.texts), object)


def _seconds_of_iso_duration(text: str) -> float:
    parts = re.findall(f"({_AMOUNT})([A-Z])", text.replace(",", "."))
    seconds = sum(float(amount) * _ISO_UNITS[unit] for amount, unit in parts)
    return -seconds if text.startswith("-") else seconds


def read_durations(values: NDArray[Any]) -> NDArray[Any]:
    """Return the seconds of some durations, and NaN for other values."""
    return np.array(pd.to_timedelta(values, errors="coerce") / _SECOND, float)


def seconds_of(cells: NDArray[Any]) -> NDArray[Any]:
    """Return the seconds of an array of NumPy's dates or durations."""
    spans = cells - np.datetime64(0, "s") if cells.dtype.kind == "M" else cells
    return spans / _SECOND
