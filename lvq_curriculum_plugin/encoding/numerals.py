"""Numbers as people write them: ``1.234,5``, ``$12``, ``70 kg``, ``(1.15)``, ``<5``."""

import re
from collections import Counter
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cells import Distinct, plain_numbers

BELOW, ABOVE = "<≤", ">≥"
GROUP_MARKS = " '\u2019\u00a0\u202f"
"""These stand between thousands, whatever the decimal mark is."""

DIGITS = {
    ".": rf"(?:[0-9]{{1,30}}|[1-9][0-9]{{0,2}}(?:(?:,[0-9]{{2,3}}){{0,4}},[0-9]{{3}}"
    rf"|(?:[{GROUP_MARKS}][0-9]{{3}}){{1,5}}))(?:\.[0-9]{{1,30}})?|\.[0-9]{{1,30}}",
    ",": rf"(?:[0-9]{{1,30}}|[1-9][0-9]{{0,2}}(?:[.{GROUP_MARKS}][0-9]{{3}}){{1,5}})"
    r"(?:,[0-9]{1,30})?|,[0-9]{1,30}",
}
"""For each decimal mark, the pattern of a number that has no sign and no unit."""

CURRENCY = "[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|JPY|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN"
"""The units that may stand before a number."""

_UNSIGNED = "[^-+\u2212<>≤≥()]"
_MONEY_OR_PERCENT = f"(?:[ \u00a0\u202f]?(?:{CURRENCY}|%))?"
ACCOUNTANTS_NEGATIVE = (
    rf"(?:(?:{CURRENCY}) ?)?\({_UNSIGNED}+\){_MONEY_OR_PERCENT}"
    rf"|{_UNSIGNED}*[0-9](?:-{_MONEY_OR_PERCENT}|{_MONEY_OR_PERCENT}-)"
)
"""The shape of ``(1.15)`` and ``1.15-``, whose sign is in ``NEGATIVE_MARKS``."""

NEGATIVE_MARKS = "()-"

_ACCOUNTANTS_NEGATIVE = re.compile(ACCOUNTANTS_NEGATIVE)
_WITHOUT_NEGATIVE_MARKS = str.maketrans("", "", NEGATIVE_MARKS)
_UNIT = (
    r"(?!\w*\d\d|/\d)"  # 12A345 is a code, but 5 g/100g has a unit.
    r"(?:[^\W\d_]|[%‰°$€£¥₹/])[\w%°$€£/^.]{0,15}(?: [^\W\d_]{1,7})?"
)
_NUMERAL = re.compile(
    rf"(?P<side>[<>]=?|[≤≥])?\s?(?P<sign>[-+\u2212])?(?:(?P<currency>{CURRENCY})\s?)?"
    rf"(?P<late_sign>[-\u2212])?(?P<digits>[0-9.,{GROUP_MARKS}]*[0-9])"
    rf"(?P<exponent>[eE][-+]?[0-9]{{1,2}})?(?P<or_more>\+)?(?P<gap>\s)?(?P<unit>{_UNIT})?"
)
_PATTERNS = {mark: re.compile(pattern) for mark, pattern in DIGITS.items()}
_TWO_WAYS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_TO_PLAIN = {
    ".": str.maketrans("", "", GROUP_MARKS + ","),
    ",": str.maketrans(",", ".", GROUP_MARKS + "."),
}
_CODE_SUFFIX = re.compile(r"(?i)[a-z]\.?|st|nd|rd|th")
_WRITTEN_WITH_A_POINT = "$", "£"
_MOSTLY = 0.9
_LONGEST_SYMBOL = 3
"""A longer unit is a word, whose plural is the same unit."""


class Numeral(NamedTuple):
    """The parts of a written number.

    Attributes:
        side: −1 for ``<5``, 1 for ``>100`` or ``100+``, and else 0.
        marks: The decimal marks with which its digits can be read.
        may_be_code: Whether its unit may as well be part of a code, as in ``12B``.
        is_accountants: Whether it is a negative such as ``(1.15)`` or ``1.15-``.
    """

    side: int
    sign: str
    digits: str
    exponent: str
    marks: str
    unit: str
    may_be_code: bool
    is_accountants: bool

    @property
    def is_ambiguous(self) -> bool:
        """Whether its value depends on the decimal mark, as that of 1,234 does."""
        return len(self.marks) > 1 and bool(_TWO_WAYS.fullmatch(self.digits))

    def plain(self, decimal: str) -> str:
        """Return it as Python writes numbers, or "" if ``decimal`` does not tell."""
        mark = self.marks[0]
        if self.is_ambiguous:
            if not decimal and "," in self.digits:
                return ""
            mark = decimal or "."
        return self.sign + self.digits.translate(_TO_PLAIN[mark]) + self.exponent


def split_numeral(text: str) -> Numeral | None:
    """Return the parts of a text, or None if it is no number."""
    is_accountants = bool(_ACCOUNTANTS_NEGATIVE.fullmatch(text))
    if is_accountants:
        text = "-" + text.translate(_WITHOUT_NEGATIVE_MARKS)
    found = _NUMERAL.fullmatch(text)
    if not found:
        return None
    side, sign, currency, late_sign, digits, exponent, or_more, gap, unit = (
        found.groups("")
    )
    marks = "".join(m for m, pattern in _PATTERNS.items() if pattern.fullmatch(digits))
    if not marks or (sign and late_sign) or (side and or_more):
        return None
    may_be_code = not gap and bool(_CODE_SUFFIX.fullmatch(unit))
    return Numeral(
        (-1 if side[0] in BELOW else 1) if side else len(or_more),
        "" if sign + late_sign in ("", "+") else "-",
        digits,
        exponent,
        marks,
        f"{currency} {singular(unit)}".strip(),
        may_be_code,
        is_accountants,
    )


def singular(unit: str) -> str:
    """Return "year" for "years", but not "m" for "ms"."""
    is_word = len(unit) > _LONGEST_SYMBOL and unit.isalpha()
    return unit.removesuffix("s") if is_word else unit


def read_numerals(
    distinct: Distinct, decimal: str, unit: str
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a number and a side for each distinct value; NaN in another unit."""
    numbers, sides = plain_numbers(distinct.texts), np.zeros(len(distinct.texts))
    # With decimal commas, the text "1.234" is not what it seems. The float 1.234 is.
    (doubtful,) = np.nonzero(np.isnan(numbers) | (decimal == ","))
    units, rewritten = ("", unit.casefold()), {}
    for i in doubtful:
        is_typed = isinstance(distinct.values[i], float | np.floating | Decimal)
        numeral = None if is_typed else split_numeral(distinct.texts[i])
        if numeral and numeral.unit.casefold() in units:
            rewritten[i], sides[i] = numeral.plain(decimal), numeral.side
    numbers[list(rewritten)] = plain_numbers(rewritten.values())
    return numbers, sides


def decimal_mark(numerals: list[Numeral], unit: str) -> str | None:
    """Return a column's decimal mark: "" if it has no comma, and None if in doubt."""
    shown = Counter(n.marks for n in numerals if len(n.marks) == 1)
    ambiguous = [n.digits for n in numerals if n.is_ambiguous]
    has_commas = shown[","] or any("," in n.digits for n in numerals)
    if not shown and unit in _WRITTEN_WITH_A_POINT:
        return "."
    if not has_commas:
        # Beside "950 €", "1.234 €" may well be the larger.
        is_mixed = unit and not shown and 0 < len(ambiguous) < len(numerals)
        return None if is_mixed else ""
    mark = "," if shown[","] > shown["."] else "."
    is_clear = shown[mark] > _MOSTLY * shown.total()
    # One stray "7,2" does not turn a column of "7.123" into thousands.
    with_points = sum("." in digits for digits in ambiguous)
    is_stray = mark == "," and shown[","] < (1 - _MOSTLY) * with_points
    return None if ambiguous and (is_stray or not is_clear) else mark


def common_unit(numerals: list[Numeral], rows: NDArray[Any]) -> str:
    """Return the unit that most rows have, in its commonest spelling; "" for none."""
    spellings: Counter[str] = Counter()
    for numeral, count in zip(numerals, rows.tolist(), strict=True):
        if numeral.unit:
            spellings[numeral.unit] += count
    units: Counter[str] = Counter()
    for spelling, count in spellings.items():
        units[spelling.casefold()] += count

    def popularity(spelling: str) -> tuple[Any, ...]:
        return units[spelling.casefold()], spellings[spelling], spelling

    return max(spellings, key=popularity, default="")
