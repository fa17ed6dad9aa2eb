"""Decide what a column holds, and how its cells are to be read.

Each decision rests on the distinct values and their counts. So it depends neither on
the order of the rows, nor on the library that holds them.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import categories, kinds, times
from .cells import (
    BLANKS,
    PRINTED_BLANKS,
    TRUTH_VALUES,
    Cells,
    Distinct,
    plain_numbers,
    refuse_infinite,
    text_of,
)
from .columns import Column
from .numerals import Numeral, common_unit, decimal_mark, split_numeral

_PADDED_CODE = re.compile(r"0\d+")
_EXACT_FLOATS = 2**53
"""A float holds every whole number up to this one."""

_MOSTLY = 0.9
_GLANCE = 0.125  # The share of the values that the shortcut for free text reads.
_FEW_WORDS = 3
"""Numbers may have so many kinds of word among them, however common those are."""


def infer_column(name: str, cells: Cells) -> tuple[Column, NDArray[Any] | None]:
    """Return a column that lacks only its scale; and its numbers, if it has any."""
    native = {"i": kinds.NUMBER, "u": kinds.NUMBER, "f": kinds.NUMBER}
    native |= {"b": kinds.BOOLEAN, "M": kinds.DATE, "m": kinds.DURATION}
    has_long_integers = cells.dtype.kind in "iu" and np.any(abs(cells) > _EXACT_FLOATS)
    if (kind := native.get(cells.dtype.kind)) and not has_long_integers:
        column = Column(name, kind)
        return _checked(column, column.parse(cells).numbers)

    distinct, is_declared = Distinct.of(cells), isinstance(cells, pd.Categorical)
    counts = distinct.counts(() if is_declared else BLANKS + PRINTED_BLANKS)
    if len(counts) and all(text.lower() in TRUTH_VALUES for text in counts.index):
        column = Column(name, kinds.BOOLEAN)
    elif is_declared or counts.empty:
        return _as_category(name, cells, distinct), None
    elif pd.api.types.infer_dtype(distinct.values).startswith("timedelta"):
        column = Column(name, kinds.DURATION)
    else:
        found = _as_quantity(name, counts)
        # Where they cannot be read as a quantity, a few values make good categories.
        if found is None or (not found.is_used and len(counts) <= kinds.FEW):
            return _as_category(name, cells, distinct), None
        column = found
    if not column.is_used:
        return column, None
    numbers, sides, _ = column.parse_distinct(distinct)
    return _checked(column, numbers, is_measured=bool(column.unit or np.any(sides)))


def _checked(
    column: Column, numbers: NDArray[Any], is_measured: bool = False
) -> tuple[Column, NDArray[Any] | None]:
    """Leave out numbers that say nothing of a class, and find a date's time of day."""
    name, present = column.name, numbers[~np.isnan(numbers)]
    reason = None
    if not len(present):
        reason = kinds.EMPTY
    elif len(present) == len(numbers) and present.min() == present.max():
        reason = kinds.CONSTANT
    elif column.kind == kinds.NUMBER and not is_measured:
        reason = kinds.identifies(name, present)
    if reason:
        return Column(name, reason), None
    refuse_infinite(numbers, name)
    if column.kind == kinds.DATE and np.any(present % times.DAY > 0):
        column = column._replace(kind=kinds.TIME)
    return column, numbers


def _as_quantity(name: str, counts: pd.Series) -> Column | None:
    """``counts`` has the number of rows of each text, here and below."""
    if _has_too_many_words(counts):
        return None
    as_number = _as_number(name, counts)
    if as_number and as_number.is_used:
        return as_number
    return _as_date(name, counts) or _as_time(name, counts) or as_number


def _has_too_many_words(counts: pd.Series) -> bool:
    """A shortcut for free text: its first values alone rule out every quantity."""
    first = counts[: int(_GLANCE * len(counts))]
    words = first[np.isnan(plain_numbers(first.index))]
    for test in split_numeral, times.may_be_date, times.may_be_clock:
        words = words[~_each(test, words)]
    words = words[~_each(times.may_be_duration, words)]
    return len(words) > _FEW_WORDS and words.sum() > (1 - _MOSTLY) * counts.sum()


def _mostly(counts: pd.Series, holds: NDArray[np.bool_]) -> bool:
    """Tell whether something holds for nearly all rows, or for all but a few words."""
    has_few_words = np.sum(~holds) <= _FEW_WORDS and holds.sum() > kinds.FEW
    return bool(has_few_words) or counts[holds].sum() >= _MOSTLY * counts.sum()


def _each(test: Callable[[str], Any], counts: pd.Series) -> NDArray[np.bool_]:
    return np.array([bool(test(text)) for text in counts.index.to_numpy()], bool)


def _as_number(name: str, counts: pd.Series) -> Column | None:
    texts = counts.index.to_numpy()
    numbers = plain_numbers(texts)
    is_plain = ~np.isnan(numbers)
    if any(map(_PADDED_CODE.fullmatch, texts[is_plain])) or _are_long_codes(numbers):
        return None
    if is_plain.all():
        return Column(name, kinds.NUMBER)
    parts = np.full(len(texts), None)
    parts[~is_plain] = np.fromiter(map(split_numeral, texts[~is_plain]), object)
    is_formatted = parts.astype(bool)
    is_number = is_plain | is_formatted
    if not (is_number.all() or is_number.sum() > kinds.FEW):
        return None
    if not _mostly(counts, is_number):
        return None
    if not is_formatted.any():
        return Column(name, kinds.NUMBER)
    formatted = parts[is_formatted]
    has_no_choices = not any(part.unit or "," in part.digits for part in formatted)
    if has_no_choices and is_number.sum() > kinds.FEW:
        return Column(name, kinds.NUMBER, is_formatted=True)
    parts[is_plain] = np.fromiter(map(split_numeral, texts[is_plain]), object)
    is_split = parts.astype(bool)
    return _as_formatted_number(name, parts[is_split].tolist(), counts[is_split])


def _are_long_codes(numbers: NDArray[Any]) -> bool:
    """Tell whether most of some distinct values differ only in what a float drops."""
    long = numbers[np.isfinite(numbers) & (np.abs(numbers) > _EXACT_FLOATS)]
    return len(long) - len(np.unique(long)) >= len(numbers) / 2


def _as_formatted_number(
    name: str, parts: list[Numeral], counts: pd.Series
) -> Column | None:
    """Find the unit and the decimal mark of some numbers."""
    unit = common_unit(parts, counts.to_numpy())
    decimal = decimal_mark(parts, unit)
    if decimal is None:
        return Column(name, kinds.AMBIGUOUS_NUMBER)
    is_bare = np.array([not part.unit for part in parts])
    has_unit = np.array([part.unit.casefold() == unit.casefold() for part in parts])
    may_be_codes = bool(unit) and all(part.may_be_code for part in parts if part.unit)
    if len(parts) <= kinds.FEW:
        may_be_levels = any(part.side or part.is_accountants for part in parts)
        if may_be_levels or may_be_codes or not has_unit.all():
            return None
    if not has_unit.all():
        values = plain_numbers([part.plain(decimal) for part in parts])
        if may_be_codes or not _are_alike(values[is_bare], values[has_unit]):
            # The bare numbers are in some other unit: the more common of the two wins.
            if counts[is_bare].sum() > counts[has_unit].sum():
                unit, has_unit = "", is_bare
        else:
            has_unit = has_unit | is_bare
        if counts[has_unit].sum() < _MOSTLY * counts.sum():
            are_whole = all(part.digits.isdigit() for part in parts)
            are_codes = may_be_codes and are_whole
            return None if are_codes else Column(name, kinds.MIXED_UNITS)
    is_formatted = bool(decimal or unit) or any(
        part.side
        or part.is_accountants
        or part.digits != part.plain(decimal).lstrip("-")
        for part, is_read in zip(parts, has_unit, strict=True)
        if is_read and not part.exponent
    )
    return Column(
        name, kinds.NUMBER, decimal=decimal, unit=unit, is_formatted=is_formatted
    )


def _are_alike(some: NDArray[Any], others: NDArray[Any]) -> bool:
    """Tell whether the fewer of two sets of numbers lie amid the others, if not 0."""
    fewer, more = sorted((some[some != 0], others[others != 0]), key=len)
    return not len(fewer) or more.min() <= np.median(fewer) <= more.max()


def _as_date(name: str, counts: pd.Series) -> Column | None:
    if not _mostly(counts, _each(times.may_be_date, counts)):
        return None
    texts, is_iso = counts.index.to_numpy(), _each(times.is_iso, counts)
    in_digits = np.zeros(len(texts), bool)
    in_digits[~is_iso] = _each(times.needs_order, counts[~is_iso])
    order = _date_order(texts[in_digits]) if in_digits.any() else ""
    is_read = ~np.isnan(times.read_dates(texts, order))
    if _mostly(counts, is_read):
        is_formatted = bool(np.any(is_read & ~is_iso))
        return Column(name, kinds.DATE, date_order=order, is_formatted=is_formatted)
    is_ambiguous = _mostly(counts, is_read | in_digits)
    return Column(name, kinds.AMBIGUOUS_DATE) if is_ambiguous else None


def _date_order(texts: NDArray[Any]) -> str:
    """Return the one order in which dates such as 25/03/2024 can be read; else ""."""
    dates = np.array(list({text.split()[0].rstrip(",") for text in texts}), object)
    orders = times.DAY_FIRST, times.MONTH_FIRST, times.YEAR_FIRST
    seconds = {order: times.read_dates(dates, order) for order in orders}
    by_day, by_month, by_year = (~np.isnan(seconds[order]) for order in orders)
    only_by_day, only_by_month = np.sum(by_day & ~by_month), np.sum(by_month & ~by_day)
    order = times.DAY_FIRST if only_by_day > only_by_month else times.MONTH_FIRST
    is_read = ~np.isnan(seconds[order])
    # Days that are taken for years spread the dates over three decades.
    if by_year.any() and by_year.sum() >= is_read.sum():
        span = np.ptp(seconds[times.YEAR_FIRST][by_year])
        if not is_read.any() or span < np.ptp(seconds[order][is_read]) / 2:
            return times.YEAR_FIRST
    is_clear = max(only_by_day, only_by_month) > _MOSTLY * (only_by_day + only_by_month)
    return order if is_clear else ""


def _as_time(name: str, counts: pd.Series) -> Column | None:
    """Find times of day, or else durations."""
    is_clock = _each(times.may_be_clock, counts)
    is_duration = _each(times.may_be_duration, counts)
    if not _mostly(counts, is_clock | is_duration):
        return None
    texts = counts.index.to_numpy()
    is_clock[is_clock] = ~np.isnan(times.read_clock(texts[is_clock]))
    beyond_a_day = is_duration & ~is_clock & (texts != "24:00")
    # Among a few values, 1:20 and 1:40 are more likely ratios.
    is_short = _each(re.compile(r"\d:\d+").fullmatch, counts)
    if len(counts) <= kinds.FEW and is_short.all():
        return None
    if _mostly(counts, is_clock) and not beyond_a_day.any():
        return Column(name, kinds.CLOCK, is_formatted=True)
    if not _mostly(counts, is_duration):
        return None
    lacks_seconds = _each(times.lacks_seconds, counts)[is_duration]
    if lacks_seconds.any() and not lacks_seconds.all():  # 59:10 beside 1:02:03.
        return Column(name, kinds.MIXED_UNITS)
    return Column(name, kinds.DURATION)


def _as_category(name: str, cells: Cells, distinct: Distinct) -> Column:
    is_declared, n_rows = isinstance(cells, pd.Categorical), len(distinct.codes)
    counts = distinct.counts(() if is_declared else BLANKS)
    if counts.empty:
        return Column(name, kinds.EMPTY)
    if reason := categories.why_unusable(name, counts, is_declared):
        return Column(name, reason)
    n_blanks = n_rows - counts.sum()
    counts = counts if is_declared else categories.merge_spellings(counts)
    common = categories.common_values(counts, is_declared).sort_index()
    is_ordered = is_declared and cells.ordered
    spelt = map(text_of, cells.categories) if is_ordered else ()
    levels = tuple(filter(None, dict.fromkeys(spelt)))
    kept = {"": n_blanks} if n_blanks else {}
    kept |= {text: common[text] for text in levels or common.index if text in common}
    if len(kept) < 2:
        is_constant = len(counts) == 1 and not n_blanks
        return Column(name, kinds.CONSTANT if is_constant else kinds.SELDOM_REPEATED)
    rows = np.array(list(kept.values()))
    column = Column(
        name,
        kinds.CATEGORY,
        categories=tuple(kept),
        shares=tuple((rows / rows.sum()).tolist()),
        rare_share=float(1 - rows.sum() / n_rows),
    )
    return _with_ranks(column, levels, counts) if levels else column


def _with_ranks(column: Column, levels: tuple[str, ...], counts: pd.Series) -> Column:
    rows, ranks = counts.reindex(levels, fill_value=0), np.arange(len(levels))
    centre = float(np.average(ranks, weights=rows))
    scale = float(np.average((ranks - centre) ** 2, weights=rows) ** 0.5)
    return column._replace(levels=levels, centre=centre, scale=scale or 1.0)
