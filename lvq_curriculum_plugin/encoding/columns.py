"""One column's way to numbers, and back. It is plain data, which a file can hold."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..common.tables import listed
from . import times
from .categories import look_up
from .cells import BLANKS, Cells, Distinct, plain_numbers, refuse_infinite
from .kinds import BOOLEAN, CATEGORY, CLOCK, DATE, DURATION, NUMBER, SCALED, TIME
from .numerals import read_numerals

RADIANS_A_SECOND = 2 * np.pi / times.DAY

BEYOND_LIMIT = 0.25
"""``<5`` lies so many of the column's scales below 5, but at most halfway to 0."""

_UNBOUNDED = (-np.inf, np.inf)
_ROUNDING = 1e-5  # What float32 may leave of a zero, as a share of the centre.
_DEVIATIONS = 3
"""Unknown categories are reported once they exceed their usual count by so many."""


class Parsed(NamedTuple):
    """A column's cells as numbers.

    Attributes:
        numbers: One for each row, and NaN where there is none.
        sides: −1 for a row such as ``<5``, 1 for one such as ``>100``, and else 0.
            None if the cells were not text.
        unread: The texts that are neither blank nor of the column's kind.
    """

    numbers: NDArray[Any]
    sides: Any = None
    unread: Collection[str] = ()


class Encoded(NamedTuple):
    """What a column makes of some cells, beside their features.

    Attributes:
        numbers: One for each row, before any limit; for a category, its position. NaN
            stands for a blank, and for what is unknown.
        notes: What is worth telling of these cells.
    """

    numbers: NDArray[Any]
    notes: list[str]


class Column(NamedTuple):
    """How a column is read and encoded.

    A category becomes a 0 or 1 for each of ``categories``, and its rank if it is
    ordered. All else becomes one scaled number; then a sine and a cosine if it has a
    time of day; and a 0 or 1 for being blank if blanks were seen.

    Attributes:
        kind: What it holds, or else why it is left out.
        fill: The median, which stands in for a blank.
        categories: In these, "" stands for a blank.
        shares: How common each is. A rare or new category is encoded as these, which
            favours none of them.
        rare_share: The share of rows whose value was too rare to be a category. Such
            values are not kept, as they may be private.
        levels: All values of an ordered category, from the lowest.
        decimal: The decimal mark, or "" if no number had a comma to show it.
        unit: The unit or currency that a number may have.
        date_order: The order in dates such as 03/04/2024, or "" if there were none.
        is_formatted: Whether it held more than plain numbers or ISO dates.
        limits: A number beyond these counts as the nearer of them.
        expected: A number beyond these is reported.
        has_name: Whether the table named it. If not, it is found by its position.
        is_literal: Whether it is from a file of format 3. Such a column reads only
            plain numbers, ISO dates and exact categories, and has no time of day.
    """

    name: str
    kind: str
    fill: float = 0.0
    centre: float = 0.0
    scale: float = 1.0
    marks_blanks: bool = False
    categories: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    rare_share: float = 0.0
    levels: tuple[str, ...] = ()
    decimal: str = ""
    unit: str = ""
    date_order: str = ""
    is_formatted: bool = False
    limits: tuple[float, float] = _UNBOUNDED
    expected: tuple[float, float] = _UNBOUNDED
    has_name: bool = False
    is_literal: bool = False

    @property
    def is_used(self) -> bool:
        """Whether it is encoded at all."""
        return self.kind == CATEGORY or self.kind in SCALED

    @property
    def has_time_of_day(self) -> bool:
        """Whether it also becomes a point on the dial of a 24-hour clock."""
        return self.kind in (TIME, CLOCK) and not self.is_literal

    @property
    def features(self) -> list[str]:
        """The names of the numbers that it becomes."""
        name, blank = self.name, f"{self.name} is blank"
        if self.kind == CATEGORY:
            flags = [f"{name} = {text}" if text else blank for text in self.categories]
            return [*flags, f"{name} (rank)"] if self.levels else flags
        names = [name] if self.is_used else []
        if self.has_time_of_day:
            names += [f"{name} (time of day, {part})" for part in ("sine", "cosine")]
        return [*names, blank] if self.marks_blanks else names

    @property
    def known(self) -> tuple[str, ...]:
        """The categories, and then the levels of which only the rank is known."""
        return tuple(dict.fromkeys(self.categories + self.levels))

    @property
    def table(self) -> NDArray[Any]:
        """A line of features for each of ``known``, and a last one for all others."""
        flags = np.tile(self.shares, (len(self.known) + 1, 1))
        flags[: len(self.categories)] = np.eye(len(self.categories))
        if not self.levels:
            return flags
        rank_of = {text: rank for rank, text in enumerate(self.levels)}
        ranks = [rank_of.get(text, self.centre) for text in self.known] + [self.centre]
        return np.column_stack([flags, (np.array(ranks) - self.centre) / self.scale])

    def parse(self, cells: Cells) -> Parsed:
        """Read the cells of a column that is no category, in the way of the fit."""
        is_numeric = self.kind in (NUMBER, BOOLEAN)
        if is_numeric and cells.dtype.kind in "biuf":
            return Parsed(np.asarray(cells, float))
        if cells.dtype.kind == {DATE: "M", TIME: "M", DURATION: "m"}.get(self.kind):
            return Parsed(times.seconds_of(cells))
        return self.parse_distinct(Distinct.of(cells))

    def parse_distinct(self, distinct: Distinct) -> Parsed:
        """The same, once the distinct values have been found."""
        texts, sides = distinct.texts, np.zeros(len(distinct.texts))
        if self.kind == DURATION:
            self._refuse_bare_numbers(texts)
            spelt = distinct.values if self.is_literal else times.for_pandas(distinct)
            numbers = times.read_durations(spelt)
        elif self.kind == CLOCK:
            numbers = times.read_clock(texts)
        elif self.kind in (DATE, TIME) and self.is_literal:
            numbers = times.read_iso_dates(texts)
        elif self.kind in (DATE, TIME):
            numbers = times.read_dates(texts, self.date_order)
        elif self.is_literal:
            numbers = plain_numbers(texts)
        else:
            numbers, sides = read_numerals(distinct, self.decimal, self.unit)
        rows = distinct.codes
        return Parsed(numbers[rows], sides[rows], distinct.unread(numbers))

    def _refuse_bare_numbers(self, texts: NDArray[Any]) -> None:
        if bare := sorted(texts[np.abs(plain_numbers(texts)) > 0]):
            raise ValueError(
                f"The column {self.name!r} is of durations, but holds numbers that "
                f"have no unit: {listed(bare, 3)}. Convert them, as with "
                "pd.to_timedelta(values, unit='s')."
            )

    def encode(self, cells: Cells, out: NDArray[Any], limited: bool = True) -> Encoded:
        """Write the features of some cells to ``out``, of shape (features, rows)."""
        if self.kind == CATEGORY:
            return self._encode_categories(Distinct.of(cells), out)
        numbers, sides, unread = self.parse(cells)
        refuse_infinite(numbers, self.name)
        is_blank = np.isnan(numbers)
        filled = np.where(is_blank, self.fill, numbers) if is_blank.any() else numbers
        bounded = filled.clip(*self.limits)
        if not limited:  # A code that training has seen, such as −999, stays limited.
            bounded = np.where(self._is_far(filled), filled, bounded)
        if sides is not None and sides.any():
            halfway = np.where(filled == 0, np.inf, np.abs(filled) / 2)
            step = np.minimum(BEYOND_LIMIT * self.scale, halfway)
            bounded = bounded + np.where(is_blank, 0, sides) * step
        bounded -= self.centre
        bounded /= self.scale
        out[0] = bounded
        if self.has_time_of_day:
            angle = RADIANS_A_SECOND * (filled % times.DAY)
            out[1], out[2] = np.sin(angle), np.cos(angle)
        if self.marks_blanks:
            out[-1] = is_blank
        return Encoded(numbers, self._notes(numbers, unread))

    def _is_far(self, numbers: NDArray[Any]) -> NDArray[np.bool_]:
        return (numbers < self.expected[0]) | (numbers > self.expected[1])

    def _notes(self, numbers: NDArray[Any], unread: Collection[str]) -> list[str]:
        notes = []
        if len(unread):
            notes.append(f"holds {listed(sorted(set(unread)))}, which is read as blank")
        elif not self.marks_blanks and np.isnan(numbers).any():
            notes.append(
                "has blanks, as it never had in training; they count as its median"
            )
        is_far = self._is_far(numbers)
        if is_far.any():
            rows = np.flatnonzero(is_far).tolist()
            notes.append(
                f"has values far outside those of training at the positions "
                f"{listed(rows)}; they count as the nearest end of its usual range"
            )
        return notes

    def _encode_categories(self, distinct: Distinct, out: NDArray[Any]) -> Encoded:
        positions = look_up(distinct.texts, self.known, self.is_literal)[distinct.codes]
        self.table.T.astype(out.dtype).take(positions, axis=1, out=out, mode="wrap")
        unknown = distinct.codes[positions < 0]
        usual = self.rare_share * len(positions)
        numbers = [i if text else np.nan for i, text in enumerate((*self.known, ""))]
        found = np.array(numbers, float)[positions]
        if len(unknown) <= usual + _DEVIATIONS * usual**0.5:
            return Encoded(found, [])
        texts = sorted(
            {t or "(blank)" for t in distinct.texts_without(BLANKS)[unknown]}
        )
        which = "new or rare" if self.rare_share else "new"
        note = f"has the {which} categories {listed(texts)}, read as a mix of the known"
        return Encoded(found, [note])

    def decode(self, features: NDArray[Any]) -> Any:
        """Return the values that some points stand for; of categories, the heaviest."""
        if self.kind == CATEGORY:
            names = np.array([text or None for text in self.categories], object)
            heaviest = names[features[:, : len(names)].argmax(axis=1)]
            if self.levels:
                return pd.Categorical(heaviest, self.levels, ordered=True)
            return heaviest
        numbers = self.unscaled(features[:, 0])
        if self.has_time_of_day:  # Move to the nearest moment with the dial's time.
            on_dial = np.arctan2(features[:, 1], features[:, 2]) / RADIANS_A_SECOND
            numbers = on_dial + times.DAY * np.round((numbers - on_dial) / times.DAY)
        is_blank = self.marks_blanks & (features[:, -1] > 0.5)
        return self.in_own_units(np.where(is_blank, np.nan, numbers))

    def unscaled(self, scaled: NDArray[Any]) -> NDArray[Any]:
        """Undo the scaling. What float32 has left of a zero is zero again."""
        numbers = self.centre + self.scale * scaled
        return np.where(np.abs(numbers) < _ROUNDING * abs(self.centre), 0, numbers)

    def in_own_units(self, numbers: NDArray[Any]) -> Any:
        """Undo ``parse``: return numbers as dates, durations and so on."""
        if self.kind == BOOLEAN:
            return np.where(np.isnan(numbers), np.array(None), numbers > 0.5)
        if self.kind == DURATION:
            return pd.to_timedelta(numbers.round(), unit="s")
        if self.kind not in (DATE, TIME, CLOCK):
            return numbers
        moments = pd.to_datetime(numbers.round(), unit="s")
        if self.kind == CLOCK:
            return moments.time
        return moments.round("D") if self.kind == DATE else moments
