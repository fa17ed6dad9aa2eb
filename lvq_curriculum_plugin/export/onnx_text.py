"""Read text in an ONNX graph: categories, written numbers, dates and times of day.

Each reader takes only the spellings that it reads exactly as ``predict`` does. It also
returns which cells those are, so that a row with any other gets no class.
"""

import re
from collections.abc import Iterable, Mapping
from functools import partial, reduce
from itertools import product

import numpy as np

from ..encoding import categories, numerals, times
from ..encoding.cells import BLANKS, PRINTED_BLANKS, TRUTH_VALUES
from ..encoding.columns import Column
from .onnx_graph import Graph, Value

_ODD_SPACE = r"[\s\pZ\x0b\x1c-\x1f\x85]"
"""What Python strips from a text. ONNX strips only plain spaces."""

_MOST_GROUPS = 5
_DAYS_BEFORE_1970 = 719_469
_MONTH_LENGTHS = np.array([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_HALVES = "AM", "PM", "am", "pm"
_MINUTES = r":[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,9})?)?"
_CLOCK = (
    f"(?:(?:[01]?[0-9]|2[0-3]){_MINUTES}"
    f"|(?:0?[1-9]|1[0-2]){_MINUTES} ?(?:{'|'.join(_HALVES)}))"
)
_FIELD_VALUES = {f"{n:0{width}}": n for n in range(100) for width in (1, 2)} | {
    spell(name): number
    for name, number in times.MONTHS.items()
    for spell in (str.lower, str.upper, str.title)
}


class Text:
    """A tensor of text in a graph, with one entry for each row."""

    def __init__(self, graph: Graph, value: Value) -> None:
        self.graph, self.value = graph, value

    def matches(self, pattern: str) -> Value:
        """Return which entries match in full."""
        return self.graph.node("RegexFullMatch", self.value, pattern=pattern)

    def look_up(self, codes: Mapping[str, int], default: int) -> Value:
        """Return a whole number for each entry."""
        return self.graph.node(
            "LabelEncoder",
            self.value,
            domain="ai.onnx.ml",
            keys_strings=list(codes),
            values_int64s=list(codes.values()),
            default_int64=default,
        )

    def is_in(self, texts: Iterable[str]) -> Value:
        """Return which entries are among some texts."""
        return self.graph.cast(self.look_up(dict.fromkeys(texts, 1), 0), bool)

    def where(self, condition: Value, otherwise: "Text | str") -> "Text":
        """Keep the entries for which a condition holds, and replace the others."""
        chosen = self.graph.node("Where", condition, self.value, _tensor(otherwise))
        return Text(self.graph, chosen)

    def __add__(self, other: "Text | str") -> "Text":
        joined = self.graph.node("StringConcat", self.value, _tensor(other))
        return Text(self.graph, joined)

    def split(self, count: int, delimiter: str = "") -> list["Text"]:
        """Return so many parts, "" for those that lack. By default, split at spaces."""
        graph = self.graph
        # With a spare entry, even an empty batch splits into that many parts.
        spare = _tensor((delimiter or " ").join("0" * count))
        texts = graph.node("Concat", self.value, spare, axis=0)
        options = {"delimiter": delimiter} if delimiter else {}
        cut = graph.node("StringSplit", texts, outputs=2, maxsplit=count - 1, **options)
        parts = graph.all_but_last(cut)
        return [
            Text(graph, graph.node("Gather", parts, np.array(i), axis=1))
            for i in range(count)
        ]

    def stripped(self) -> "Text":
        """Remove the spaces at either end."""
        return self.split(1)[0]

    def without(self, old: str, most: int = 1, spaced: bool = False) -> "Text":
        """Remove the first few ``old``; if ``spaced``, put a space in their place."""
        parts = self.split(most + 1, old)
        return reduce(lambda a, b: (a + " " if spaced else a) + b, parts)

    def as_float(self) -> Value:
        """Return numbers such as 2.50 or 1e-05. The run fails for any other entry.

        A runtime may cast text by its process's locale, whose decimal mark may be a
        comma. So 2.50 is cast as 250e-2, which has none.
        """
        graph, do = self.graph, self.graph.node
        mantissa, exponent = self.split(2, "e")
        whole, fraction = mantissa.split(2, ".")
        # ONNX cannot measure a text, but the logarithm of 150 shows two decimals.
        after_one = graph.cast((Text(graph, _tensor("1")) + fraction).value, "float32")
        logarithm = do("Div", do("Log", after_one), np.float32(np.log(10)))
        decimals = graph.cast(do("Round", logarithm), np.int64)
        given = graph.cast(exponent.where(exponent.matches(".+"), "0").value, np.int64)
        power = Text(graph, graph.cast(do("Sub", given, decimals), object))
        return graph.cast((whole + fraction + "e" + power).value, float)


def _tensor(text: Text | str) -> Value:
    return text.value if isinstance(text, Text) else np.array([text], object)


def is_blank(text: Text) -> Value:
    """Return which entries of a column of numbers or dates are missing."""
    return text.is_in(BLANKS + PRINTED_BLANKS)


def read_category(text: Text, column: Column) -> tuple[Value, Value]:
    """Return each cell's line in ``column.table``, and whether that is sure."""
    graph, do = text.graph, text.graph.node
    spellings = categories.spellings_of(column.known, column.is_literal)
    codes = {} if column.is_literal else categories.codes_of(column.known)
    for word in TRUTH_VALUES.keys() & codes.keys():
        cases = map("".join, product(*zip(word, word.upper(), strict=True)))
        spellings = dict.fromkeys(cases, codes[word]) | spellings
    lines = text.look_up(dict(sorted(spellings.items())), -1)
    if numeric := {code: i for code, i in codes.items() if isinstance(code, float)}:
        is_numeric = text.matches(categories.NUMERIC_CODE)
        values = do("Unsqueeze", text.where(is_numeric, "0").as_float(), [1])
        is_same = graph.cast(do("Equal", values, list(numeric)), np.int64)
        from_one = do(
            "Squeeze", do("MatMul", is_same, [[i + 1] for i in numeric.values()]), [1]
        )
        by_value = do("And", is_numeric, do("Less", lines, 0))
        lines = do("Where", by_value, do("Sub", from_one, 1), lines)
    is_unsure = text.matches(f"(?s){_ODD_SPACE}.*|.*{_ODD_SPACE}")
    if column.is_literal and "" in column.known:  # The text "None", or a printed None?
        printed = [word for word in PRINTED_BLANKS if word not in column.known]
        is_unsure = do("Or", is_unsure, text.is_in(printed)) if printed else is_unsure
    return lines, do("Not", is_unsure)


def read_number(text: Text, column: Column) -> tuple[Value, Value, Value]:
    """Return the numbers, their sides as in ``Parsed``, and which were read."""
    graph, do = text.graph, text.graph.node
    is_accountants = text.matches(numerals.ACCOUNTANTS_NEGATIVE)
    size = reduce(Text.without, numerals.NEGATIVE_MARKS, text)
    text = (Text(graph, _tensor("-")) + size).where(is_accountants, text)
    is_read = text.matches(_numeral_pattern(column))
    if not column.decimal:
        is_read = do("And", is_read, do("Not", text.matches(".*,.*")))
    is_below = text.matches(f"[{numerals.BELOW}].*")
    is_above = text.matches(rf"[{numerals.ABOVE}].*|.*[0-9]\+.*")
    sides = do("Sub", graph.cast(is_above, float), graph.cast(is_below, float))
    is_negative = text.matches("[^0-9]*[-\u2212].*")

    text = text.where(is_read, "0")
    signs = numerals.BELOW + numerals.ABOVE + "=+-\u2212"
    for part in *column.unit.split(), "s", *signs:
        text = text.without(part)
    for mark in numerals.GROUP_MARKS + ("." if column.decimal == "," else ","):
        text = text.without(mark, _MOST_GROUPS + 3)
    if column.decimal == ",":
        whole, fraction = text.split(2, ",")
        text = whole + "." + fraction
    sizes = text.as_float()
    return do("Where", is_negative, do("Neg", sizes), sizes), sides, is_read


def _numeral_pattern(column: Column) -> str:
    gap, (first, _, rest) = "[ \u00a0\u202f]?", column.unit.partition(" ")
    digits, sign = f"(?:{numerals.DIGITS[column.decimal or '.']})", "[-+\u2212]?"
    is_currency = bool(re.fullmatch(numerals.CURRENCY, first))
    before, after = sign, ""
    if is_currency and rest:  # As in "$5 million".
        before, after = f"{sign}{_escaped(first)}{gap}", f"{gap}{_escaped(rest)}"
    elif is_currency:
        currency = f"{_escaped(first)}{gap}"
        before = f"(?:{sign}|{sign}{currency}|{currency}[-\u2212])"
    if column.unit and not after:
        plural = "s?" if numerals.singular(f"{column.unit}s") == column.unit else ""
        after = f"{gap}{_escaped(column.unit)}{plural}"
    side = f"(?:[<>]=?|[≤≥]){gap}"
    forms = [(before, after)] if is_currency and rest else [(before, ""), (sign, after)]
    return "|".join(
        rf"(?:{side})?{start}{digits}{end}|{start}{digits}\+{end}"
        for start, end in forms
    )


def _escaped(text: str) -> str:
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)


def read_clock(text: Text) -> tuple[Value, Value]:
    """Return the seconds since midnight, and which cells were read."""
    is_read = text.matches(_CLOCK)
    text = text.where(is_read, "0:00")
    return _time_of_day(text, text.split(2, ":")[0]), is_read


def _time_of_day(text: Text, hour: Text) -> Value:
    """Return the seconds of the time with which a text ends, or 0 if it has none."""
    graph, do = text.graph, text.graph.node
    hours = hour.look_up(_FIELD_VALUES, 0)
    afternoon = do("Mul", graph.cast(text.matches("(?i).*pm"), np.int64), 12)
    of_twelve = do("Add", do("Mod", hours, 12), afternoon)
    hours = do("Where", text.matches("(?i).*[ap]m"), of_twelve, hours)
    seconds = graph.cast(do("Mul", hours, times.HOUR), float)
    _, *parts = reduce(Text.without, _HALVES, text).split(3, ":")
    for part, length in zip(parts, (times.MINUTE, 1), strict=True):
        count = part.stripped().where(part.matches("[0-9].*"), "0").as_float()
        seconds = do("Add", seconds, do("Mul", count, float(length)))
    return seconds


def read_date(text: Text, column: Column) -> tuple[Value, Value]:
    """Return the seconds since 1970, and which cells were read."""
    graph, do = text.graph, text.graph.node
    iso, layouts = "[0-9]{4}-[0-9]{2}-[0-9]{2}", times.layouts(column.date_order)
    time = f"(?:,? {_CLOCK})?"
    if column.is_literal:
        layouts, time = {times.YEAR_FIRST: iso}, f"(?: (?:[01][0-9]|2[0-3]){_MINUTES})?"
    has_t = text.matches(f"{iso}T(?:[01][0-9]|2[0-3]){_MINUTES}")
    text = text.without("T", spaced=True).where(has_t, text)
    has_order = {
        order: text.matches(f"(?:{pattern}){time if 'd' in order else ''}")
        for order, pattern in layouts.items()
    }
    is_read = reduce(partial(do, "Or"), has_order.values())
    text = text.where(is_read, "1970-01-01")

    head = text.split(2, ":")[0]
    for name in times.MONTHS if column.is_formatted else ():  # As in 01MAR2024.
        if len(name) == 3:
            head = _set_apart(head, name)
    for separator in "-/.,":
        head = head.without(separator, 3, spaced=True)
    *fields, hour = head.split(4)

    def field(letter: str) -> Text:
        chosen = Text(graph, _tensor("1"))
        for order, is_so in has_order.items():
            if letter in order:
                chosen = fields[order.index(letter)].where(is_so, chosen)
        return chosen

    year, has_year = _year(field("y"))
    month, day = (field(letter).look_up(_FIELD_VALUES, 0) for letter in "md")
    is_read = reduce(
        partial(do, "And"), [is_read, has_year, _exists(graph, year, month, day)]
    )
    midnight = do("Mul", _days_since_1970(graph, year, month, day), times.DAY)
    return do("Add", graph.cast(midnight, float), _time_of_day(text, hour)), is_read


def _set_apart(text: Text, month: str) -> Text:
    """Put spaces round a month that stands between digits, in capitals or as a name."""
    for name in month.upper(), month.title():
        before, after = text.split(2, name)
        text = (before + f" {name} " + after).where(
            text.matches(f"[0-9]+{name}[0-9].*"), text
        )
    return text


def _year(text: Text) -> tuple[Value, Value]:
    graph, do = text.graph, text.graph.node
    in_2000s = range(times.LAST_YEAR_OF_2000S + 1)
    in_1900s = range(times.FIRST_YEAR_OF_1900S, 100)
    short = {f"{n:02}": 2000 + n for n in in_2000s}
    short |= {f"{n}": 1900 + n for n in in_1900s}
    is_long = text.matches("[1-9][0-9]{3}")
    long = graph.cast(text.where(is_long, "0").value, np.int64)
    year = do("Where", is_long, long, text.look_up(short, 0))
    return year, do("Greater", year, 0)


def _exists(graph: Graph, year: Value, month: Value, day: Value) -> Value:
    """Tell whether the calendar has such a day."""
    do = graph.node
    by_4, by_100, by_400 = (do("Equal", do("Mod", year, n), 0) for n in (4, 100, 400))
    is_leap = do("Or", do("And", by_4, do("Not", by_100)), by_400)
    leap_day = graph.cast(do("And", is_leap, do("Equal", month, 2)), np.int64)
    month = do("Where", do("Greater", month, 12), 0, month)
    length = do("Add", do("Gather", _MONTH_LENGTHS, month), leap_day)
    return do("And", do("Greater", day, 0), do("LessOrEqual", day, length))


def _days_since_1970(graph: Graph, year: Value, month: Value, day: Value) -> Value:
    """Counted from March, the leap day comes last, and five months have 153 days."""
    do = graph.node
    year = do("Sub", year, graph.cast(do("Less", month, 3), np.int64))
    month = do("Mod", do("Add", month, 9), 12)
    days = do("Add", day, do("Div", do("Add", do("Mul", month, 153), 2), 5))
    days = do("Add", days, do("Mul", year, 365))
    for kind, every in ("Add", 4), ("Sub", 100), ("Add", 400):
        days = do(kind, days, do("Div", year, every))
    return do("Sub", days, _DAYS_BEFORE_1970)
