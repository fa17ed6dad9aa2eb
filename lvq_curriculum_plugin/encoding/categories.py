"""Which values of a column are its categories, and which category a cell has."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import kinds
from .cells import BLANKS, PRINTED_BLANKS, TRUTH_VALUES

NUMERIC_CODE = r"[-+]?0{0,30}[0-9]{1,15}(?:\.[0-9]{0,30})?(?:e[-+][0-9]{2})?"
"""A code that a CSV reader may turn into a number without losing its digits."""

_NUMERIC_CODE = re.compile(NUMERIC_CODE)
_PERSONAL = re.compile(
    r".*(\d\D?){3}.*|.+@.+|[^\W\d_a-z][^\s\d]*( [^\W\d_a-z][^\s\d]*)+"
)
"""Text such as a patient's code, an email address or a full name."""

_MOST_CATEGORIES = 99
_LEAST_ROWS = 2
_LEAST_AMONG_MANY = 5
_LEAST_IF_PERSONAL = 11
_USUAL_VISITS = 3
"""Many values that mostly repeat no more often than this may name people."""

_TOO_SHORT_TO_TELL = 3
"""Among a few values, one of so few characters, such as "yes", gives nobody away."""

_MOSTLY = 0.9
_HALF = 0.5
_FEW_WORDS = 3
"""Text of more words than this is prose."""


def code_of(text: str) -> float | str:
    """Return what stays of a code however it is typed: "003" and "3.0" are both 3."""
    if _NUMERIC_CODE.fullmatch(text):
        return float(text)
    return text.lower() if text.lower() in TRUTH_VALUES else text


def merge_spellings(counts: pd.Series) -> pd.Series:
    """Count the spellings of a whole number, or of True, under the commonest one."""
    spellings: dict[float | str, str] = {}
    merged: Counter[str] = Counter()
    for text, rows in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])):
        code = code_of(text)
        # The sections 1.1 and 1.10 are not the same.
        is_decimal = isinstance(code, float) and not code.is_integer()
        merged[spellings.setdefault(text if is_decimal else code, text)] += rows
    return pd.Series(merged)


def why_unusable(name: str, counts: pd.Series, is_declared: bool) -> str | None:
    """Return why some texts, with their numbers of rows, are not categories at all."""
    distinct, n_rows = len(counts), counts.sum()
    is_varied = distinct > max(kinds.FEW, _HALF * n_rows)
    if is_declared:
        is_id = is_varied or kinds.names_people(name)
        return kinds.ID if is_id and distinct > kinds.MANY else None
    if kinds.is_named_id(name, distinct, n_rows, is_text=True):
        return kinds.ID
    if is_varied:
        return kinds.FREE_TEXT
    if _is_prose(counts) and distinct > kinds.FEW / 2 and counts.median() < 2:
        return kinds.FREE_TEXT
    in_common_values = counts[counts >= _LEAST_IF_PERSONAL].sum()
    if _is_personal(counts) and in_common_values < _HALF * n_rows:
        return kinds.FREE_TEXT
    return None


def _is_prose(counts: pd.Series) -> bool:
    return fmean(len(text.split()) for text in counts.index) > _FEW_WORDS


def _is_personal(counts: pd.Series) -> bool:
    """Tell whether many values look like codes, addresses or names."""
    if len(counts) <= kinds.MANY:
        return False
    return fmean(bool(_PERSONAL.fullmatch(text)) for text in counts.index) >= _MOSTLY


def common_values(counts: pd.Series, is_declared: bool) -> pd.Series:
    """Keep the values that are common enough to learn from, and to be stored.

    A value of a few rows teaches a model little, and may be a name or a note.
    """
    least: Any = _LEAST_ROWS
    if len(counts) <= kinds.FEW:
        is_harmless = is_declared | (counts.index.map(len) <= _TOO_SHORT_TO_TELL)
        least = np.where(is_harmless, 1, _LEAST_ROWS)
    elif len(counts) > kinds.MANY and not is_declared:
        if _is_personal(counts):
            least = _LEAST_IF_PERSONAL
        elif counts.median() <= _USUAL_VISITS:
            least = _LEAST_AMONG_MANY
    common = counts[counts >= least].sort_index()
    return common.sort_values(ascending=False, kind="stable")[:_MOST_CATEGORIES]


def spellings_of(known: Sequence[str], is_literal: bool) -> dict[str, int]:
    """Return the position of each known text. Blanks that are not known get −1."""
    positions = {text: i for i, text in enumerate(known)}
    blanks = BLANKS if is_literal else BLANKS + PRINTED_BLANKS
    # An accent may be part of its letter or, as macOS writes it, a character after it.
    alike = {
        form: i
        for text, i in positions.items()
        for form in (normalize("NFC", text), normalize("NFD", text))
        if not is_literal
    }
    return dict.fromkeys(blanks, positions.get("", -1)) | alike | positions


def codes_of(known: Sequence[str]) -> dict[float | str, int]:
    """Return the position of each known text, by its ``code_of``."""
    return {code_of(known[i]): i for i in reversed(range(len(known)))}


def look_up(
    texts: NDArray[Any], known: Sequence[str], is_literal: bool
) -> NDArray[Any]:
    """Return each text's position in ``known``, or −1."""
    spellings = spellings_of(known, is_literal)
    codes = {} if is_literal else codes_of(known)
    return np.array(
        [spellings[t] if t in spellings else codes.get(code_of(t), -1) for t in texts]
    )
