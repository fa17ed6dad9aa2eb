"""Keep names, notes and codes out of an audit and its page.

Both are passed on to people who may not see the table. Measurements, dates and small
whole numbers are shown. Words and long whole numbers may name a person, so they are
shown only from a column that tells the classes apart, and words only if they are
common.
"""

import re
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import chi2_contingency, kruskal

from ..common.samples import subsample
from ..encoding.cells import values_at
from ..encoding.numerals import ABOVE, BELOW, split_numeral
from ..encoding.times import CLOCK_TIME

WITHHELD = "(not shown)"

_LEAST_CODE = 1000
"""A whole number as large as this may be a record number or a telephone number."""

_LEAST_ROWS = 5
"""A word is common if so many rows have it."""

_FEW_VALUES = 15
_COMMON_SHARE = 0.05
"""Among more values, a word also needs this share, which one patient's code has not."""

_BY_CHANCE = 0.001
"""So seldom does a column that is of no use seem to tell the classes apart."""

# The encoder's patterns are too wide here, as it has a whole column to judge by. They
# would pass "12 Baker Street" and "CAD123" as numbers, and "12 Baker 2020" as a date.
_WRITTEN_NUMBER = re.compile(
    rf"[{BELOW}{ABOVE}=]{{0,2}} ?[-+]?[$€£]? ?(?!0\d)(?P<digits>\d[\d.,]*)"
    r"(?:[eE][-+]?\d+)?"
    r"(?: ?[%$€£]| ?(?![A-Z][a-z]{2})[^\W\d_]{1,5}(?:/[^\W\d_]{1,3})?)?"
)
_CLOCK = rf"{CLOCK_TIME}(?:(?<=\d)(?:Z|[-+][\d:]{{4,5}}))?"
_DAY = r"\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./ -](?:\d\d?|[A-Za-z]{3})[./ -]\d\d(?:\d\d)?"
_WRITTEN_TIME = re.compile(rf"(?:{_DAY})(?:[ T]{_CLOCK})?|{_CLOCK}")


def shareable_cells(
    X: Any,
    rows: NDArray[Any],
    columns: list[int],
    labels: NDArray[Any],
    places: NDArray[np.intp],
) -> NDArray[Any]:
    """Return some cells, with ``WITHHELD`` in place of each that may name a person.

    Args:
        X: The user's table.
        rows: Positions in ``labels``.
        columns: Positions in ``X``.
        labels: The label of each audited row.
        places: The position in ``X`` of each audited row.
    """
    cells = values_at(X, places[rows], columns)
    is_word = np.vectorize(_is_word, [bool])(cells)
    is_code = np.vectorize(_may_be_code, [bool])(cells)
    (doubtful,) = np.nonzero(np.any(is_word | is_code, axis=0))
    if not len(doubtful):
        return cells
    sample = subsample(np.arange(len(labels)))
    sampled = values_at(X, places[sample], [columns[j] for j in doubtful])
    for j, column in zip(doubtful, sampled.T, strict=True):
        is_private = is_word[:, j].copy()
        if is_code[:, j].any() and not _are_quantities(column, labels[sample]):
            is_private |= is_code[:, j]
        if is_private.any():
            categories = _telling_categories(column, labels[sample])
            is_private &= [_text(cell) not in categories for cell in cells[:, j]]
        cells[is_private, j] = WITHHELD
    return cells


def _text(cell: Any) -> str:
    return str(cell).strip()


def _number_in(cell: Any) -> float | None:
    """Return roughly the number that a cell holds, as '<5' and '3,5 kg' do too."""
    if isinstance(cell, int | float | Decimal):
        return float(cell)
    written = _WRITTEN_NUMBER.fullmatch(cell.strip()) if isinstance(cell, str) else None
    numeral = split_numeral(written["digits"]) if written else None
    if numeral is None:
        return None
    return float(numeral.plain(decimal="," if "," in numeral.digits else "."))


def _is_word(cell: Any) -> bool:
    if cell is None or isinstance(cell, date | time | timedelta):
        return False
    return _number_in(cell) is None and not _WRITTEN_TIME.fullmatch(_text(cell))


def _may_be_code(cell: Any) -> bool:
    number = _number_in(cell)
    return number is not None and number >= _LEAST_CODE and number.is_integer()


def _are_quantities(column: NDArray[Any], labels: NDArray[Any]) -> bool:
    """Tell whether a column has fractions, or else rises or falls with the class."""
    numbers = np.array([_number_in(cell) for cell in column], float)
    # A patient's code counts once, however many rows she has.
    pairs = (
        pd.DataFrame({"number": numbers, "label": labels}).dropna().drop_duplicates()
    )
    if np.mean(pairs["number"] % 1 > 0) > _COMMON_SHARE:
        return True
    by_class = [part for _, part in pairs.groupby("label")["number"]]
    if len(by_class) < 2 or pairs["number"].nunique() < 2:
        return False
    return bool(kruskal(*by_class).pvalue < _BY_CHANCE)


def _telling_categories(column: NDArray[Any], labels: NDArray[Any]) -> set[str]:
    """Return a column's common values; none, unless they tell the classes apart."""
    texts = pd.Series(list(map(_text, column)), dtype=object)
    counts = texts.value_counts()
    common = counts[counts >= _LEAST_ROWS]
    if len(counts) > _FEW_VALUES:
        common = common[common > _COMMON_SHARE * len(texts)]
    categories = texts.where(texts.isin(common.index), WITHHELD)
    table = pd.crosstab(categories, labels)
    return set(common.index) if chi2_contingency(table).pvalue < _BY_CHANCE else set()
