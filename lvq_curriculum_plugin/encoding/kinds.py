"""The kinds of column, and how to tell one that only names its rows."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import pdtr

NUMBER, BOOLEAN, DURATION, CATEGORY = "number", "boolean", "duration", "category"
DATE, TIME, CLOCK = "date", "date and time", "time of day"
SCALED = NUMBER, BOOLEAN, DURATION, DATE, TIME, CLOCK
"""The kinds that become a number."""

NOT_CHOSEN = "not among the max_columns"
EMPTY, CONSTANT = "empty", "constant"
SELDOM_REPEATED = "too few of its values repeat"
ROW_NUMBER, ID, FREE_TEXT = "a row number", "an ID", "free text or an ID"
AMBIGUOUS_NUMBER = (
    "numbers such as 1,234, whose decimal mark is unclear; convert them first"
)
MIXED_UNITS = "numbers in different units; convert them first"
AMBIGUOUS_DATE = "dates whose day, month or century is unclear; convert them first"

FEW = 10
"""A column with no more distinct values than this is never taken for an ID."""

MANY = 20
"""With fewer distinct values than this, only its name can make a column an ID."""

_PEOPLE = "patient|participant|person|employee|student|respondent"
_NUMBERED = (
    f"{_PEOPLE}|subject|customer|client|member|user|sample|specimen|case|record|row|"
    "line|serial|sequence|seq|s|sl|sr|job|order|invoice|account|ticket|policy|claim|"
    "contract|loan|application|transaction|receipt|booking|reference|ref|registration|"
    "file|document|card|passport|security|insurance|hospital|nhs|chart|admission|"
    "encounter|accession|study|animal|tag|item|part|lot|batch|id|identification"
)
# These are matched with a name's words, in lower case and parted by spaces.
_ID_NAME = re.compile(r"(.* )?(id|uuid|guid)|unnamed \d+")
_PERSON_NAME = re.compile(
    rf"(.* )?({_PEOPLE}|subject|customer|client|user) ?(id|code|key|ref|name)|{_PEOPLE}"
    r"|((first|last|full|family|given) ?)?name|surname|mrn|ssn|e ?mail( address)?"
    r"|(tele)?phone( number)?"
)
_COUNTER_NAME = re.compile(rf"((.* )?({_NUMBERED}) )(number|no|nr)|index|row")
_NUMBER_NAME = re.compile(r"(.* )?(number|no|nr)")
_MEASURE_NAME = re.compile(
    r"(?i).*([(\[][^\d#].{0,9}[)\]]|(\b|_)(age|income|salary|price|amount|weight|height|length|"
    r"dose|score|temperature|pressure))"
)

_OFTEN_DISTINCT = 0.3
_WIDEST_STEP = 10
"""Row numbers lie closer together than this, even in a sample of the table."""

_MOST_REPEATS = 0.2  # The share of row numbers that may repeat.
_FAR_FEWER = 0.25  # Row numbers repeat under this share as often as measurements.
_BY_CHANCE = 1e-4


def identifies(name: str, numbers: NDArray[Any]) -> str | None:
    """Return ``ROW_NUMBER`` or ``ID`` if some numbers only name their rows."""
    if not np.all(numbers == np.round(numbers)):
        return None
    distinct = np.unique(numbers)
    if is_named_id(name, len(distinct), len(numbers)):
        return ID
    if _counts_rows(distinct, len(numbers)) and not _MEASURE_NAME.fullmatch(name):
        return ROW_NUMBER
    return ID if len(distinct) > FEW and names_people(name) else None


def _counts_rows(distinct: NDArray[Any], n_rows: int) -> bool:
    """Measurements that lay so close together would repeat far more often.

    Of n values drawn from a span of s whole numbers, at least n(n − 1) / 2s pairs are
    expected to be equal. A few jumps, as from 1200 to 5001, do not widen the span.
    """
    repeats = n_rows - len(distinct)
    if len(distinct) < MANY or repeats > _MOST_REPEATS * n_rows:
        return False
    steps = np.diff(distinct.astype(float))
    step = np.minimum(steps, np.quantile(steps, 0.9, method="lower")).mean()
    expected = n_rows * (n_rows - 1) / (2 * step * len(distinct))
    is_rare = repeats < _FAR_FEWER * expected and pdtr(repeats, expected) < _BY_CHANCE
    return bool(step < _WIDEST_STEP and is_rare)


def is_named_id(name: str, distinct: int, n_rows: int, is_text: bool = False) -> bool:
    """Tell an ID by its name. "copy number" is one only if it holds text."""
    if distinct <= FEW:
        return False
    words = _words(name)
    if _ID_NAME.fullmatch(words) or (is_text and names_people(name)):
        return True
    is_varied = distinct > max(MANY, _OFTEN_DISTINCT * n_rows)
    return is_varied and bool(
        _COUNTER_NAME.fullmatch(words) or (is_text and _NUMBER_NAME.fullmatch(words))
    )


def names_people(name: str) -> bool:
    """Tell whether a name is such as "patient_id", "surname" or "email"."""
    return bool(_PERSON_NAME.fullmatch(_words(name)))


def _words(name: str) -> str:
    parted = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", parted.lower()))
