"""Tell what a column holds, and whether it can say anything about a class."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import cells as read

NUMBER, BOOLEAN, DURATION, CATEGORY = "number", "boolean", "duration", "category"
DATE, TIME = "date", "date and time"

EMPTY, CONSTANT = "empty", "constant"
ROW_NUMBER, ID, FREE_TEXT = "a row number", "an ID", "free text or an ID"
FORMATTED_NUMBER = "numbers written with commas or units; convert them first"
FORMATTED_DATE = "dates whose day and month may be swapped; convert them first"

DAY = 86_400
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid)|^(index|row|unnamed: \d+))$|[a-z]I[dD]$")
_NUMBER_NAME = re.compile(r"(?i)(^|[\W_])(number|no|nr)\.?$")
_LIKE_A_DATE = re.compile(r"\d{1,4}[./-]\d{1,2}[./-]\d{2,4}( .*)?")
_LIKE_A_NUMBER = re.compile(r"[-+$€£]? ?\d[\d.,' ]*( ?[%$€£]| [^\W\d]{1,5})?")
_CODE = re.compile(r"0\d+")

_FEW = 10
"""A column with no more distinct values than this is never taken for an ID."""

_MANY = 20
"""So many distinct whole numbers are not in order, or close together, by chance."""

_DENSE = 3
"""Distinct whole numbers count rows if they span less than so many times as much."""

_MOSTLY, _OFTEN_DISTINCT, _MOSTLY_DISTINCT = 0.9, 0.3, 0.5
_FEW_WORDS = 3
"""Numbers may have so many kinds of word among them, and a category so many words."""


def kind_of(name: str, cells: read.Cells) -> str:
    """Return one of the kinds, or else why the column is left out."""
    if cells.dtype.kind in "iuf":
        return _of_numbers(name, np.asarray(cells, float))
    texts = read.as_text(cells)
    counts = pd.Series(texts[texts != ""]).value_counts()
    if counts.empty:
        return EMPTY
    if counts.iloc[0] == len(texts):
        return CONSTANT
    if read.is_boolean(counts.index):
        return BOOLEAN
    if isinstance(cells, pd.Categorical):
        is_id = len(counts) > _MANY and counts.iloc[0] == 1
        return ID if is_id else CATEGORY
    if pd.api.types.infer_dtype(cells).startswith("timedelta"):
        return DURATION

    numbers, words = read.as_numbers(cells)
    is_code = any(map(_CODE.fullmatch, counts.index))
    has_few_words = len(words) <= (1 - _MOSTLY) * counts.sum() or (
        len(set(words)) <= _FEW_WORDS
    )
    is_measured = len(counts) - len(set(words)) > _FEW
    has_commas = any("," in word and _LIKE_A_NUMBER.fullmatch(word) for word in words)
    is_numeric = not len(words) or (has_few_words and is_measured)
    if is_numeric and not (is_code or has_commas):
        return _of_numbers(name, numbers)
    seconds, others = read.as_seconds(cells)
    if len(others) <= (1 - _MOSTLY) * counts.sum():
        return TIME if np.any(seconds % DAY > 0) else DATE
    return _of_text(name, counts, is_code)


def _of_numbers(name: str, numbers: NDArray[Any]) -> str:
    present = numbers[~np.isnan(numbers)]
    if not len(present):
        return EMPTY
    if len(present) == len(numbers) and present.min() == present.max():
        return CONSTANT
    return identifies(name, present) or NUMBER


def identifies(name: str, numbers: NDArray[Any]) -> str | None:
    """Return ``ROW_NUMBER`` or ``ID`` if some numbers only name their rows."""
    if not np.all(numbers == np.round(numbers)):
        return None
    distinct = len(np.unique(numbers))
    if _is_named_id(name, distinct, len(numbers)):
        return ID
    if distinct < max(len(numbers), _MANY):
        return None
    in_order = abs(np.sign(np.diff(numbers)).sum()) == len(numbers) - 1
    return ROW_NUMBER if in_order or np.ptp(numbers) < _DENSE * distinct else None


def _is_named_id(name: str, distinct: int, count: int) -> bool:
    if distinct > _FEW and _ID_NAME.search(name):
        return True
    is_varied = distinct > max(_MANY, _OFTEN_DISTINCT * count)
    return is_varied and bool(_NUMBER_NAME.search(name))


def _of_text(name: str, counts: Any, is_code: bool) -> str:
    distinct, texts = len(counts), counts.index

    def mostly(pattern: re.Pattern[str]) -> bool:
        return sum(map(bool, map(pattern.fullmatch, texts))) >= _MOSTLY * distinct

    if _is_named_id(name, distinct, counts.sum()):
        return ID
    if distinct > _FEW and mostly(_LIKE_A_DATE):
        return FORMATTED_DATE
    if distinct > _FEW and not is_code and mostly(_LIKE_A_NUMBER):
        return FORMATTED_NUMBER
    is_prose = np.mean([len(text.split()) for text in texts]) > _FEW_WORDS
    if is_prose and distinct > _FEW / 2 and counts.median() < 2:
        return FREE_TEXT
    is_varied = distinct > max(_FEW, _MOSTLY_DISTINCT * counts.sum())
    return FREE_TEXT if is_varied else CATEGORY
