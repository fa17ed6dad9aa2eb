"""One column's way to numbers, and back. It is plain data, which a file can hold."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.preprocessing import OneHotEncoder

from ..common.tables import listed
from . import cells as read
from .kinds import BOOLEAN, CATEGORY, DATE, DURATION, NUMBER, TIME

READERS = {
    NUMBER: read.as_numbers,
    BOOLEAN: read.as_numbers,
    DATE: read.as_seconds,
    TIME: read.as_seconds,
    DURATION: read.as_duration,
}
_MOST_CATEGORIES, _ALWAYS_KEPT = 100, 10


class Column(NamedTuple):
    """How a column is encoded.

    A category becomes a 0 or 1 for each of ``categories``. All else becomes one scaled
    number, and a 0 or 1 for being blank if blanks were seen.

    Attributes:
        kind: What it holds, or else why it is left out.
        fill: The median, which stands in for a blank.
        categories: In these, "" stands for a blank.
        shares: How common each is. A rare or new category is encoded as these, which
            favours none of them.
        rare: The categories that were seen too seldom.
        padded: The spellings that were seen with spaces round them, for an export.
    """

    name: str
    kind: str
    fill: float = 0.0
    centre: float = 0.0
    scale: float = 1.0
    marks_blanks: bool = False
    categories: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    rare: tuple[str, ...] = ()
    padded: tuple[str, ...] = ()

    @classmethod
    def of_categories(cls, name: str, cells: read.Cells) -> Self:
        """Learn the categories. Among many, those of a single row are rare."""
        texts = read.as_text(cells)
        least = 2 if len(set(texts)) > _ALWAYS_KEPT else 1
        found = OneHotEncoder(min_frequency=least, max_categories=_MOST_CATEGORIES)
        rare = found.fit(texts[:, None]).infrequent_categories_[0]
        rare = [] if rare is None else rare.tolist()
        counts = pd.Series(texts).value_counts().drop(rare).sort_index()
        return cls(
            name,
            CATEGORY,
            categories=tuple(counts.index),
            shares=tuple((counts / counts.sum()).tolist()),
            rare=tuple(rare),
            padded=tuple(read.padded_spellings(cells)),
        )

    @property
    def is_used(self) -> bool:
        """Whether it is encoded at all."""
        return self.kind == CATEGORY or self.kind in READERS

    @property
    def features(self) -> list[str]:
        """The names of the numbers that it becomes."""
        blank = f"{self.name} is blank"
        if self.kind == CATEGORY:
            return [
                f"{self.name} = {text}" if text else blank for text in self.categories
            ]
        return [self.name] * self.is_used + [blank] * self.marks_blanks

    @property
    def table(self) -> NDArray[Any]:
        """A line of numbers for each category, and a last one for all others."""
        return np.vstack([np.eye(len(self.categories)), self.shares])

    def encode(self, cells: read.Cells) -> tuple[NDArray[Any], str | None]:
        """Return shape (rows, features), and what is worth telling of these cells."""
        if self.kind == CATEGORY:
            texts = read.as_text(cells)
            codes = pd.Index(self.categories, object).get_indexer(texts)
            new = sorted(set(texts[codes < 0]) - set(self.rare))
            news = f"has the new categories {listed(new)}, read as a mix of the known"
            return self.table[codes], news if new else None
        numbers, words = READERS[self.kind](cells)
        read.refuse_infinite(numbers, self.name)
        is_blank, said = np.isnan(numbers), None
        if len(words):
            said = f"holds {listed(sorted(set(words)))}, which is read as blank"
        elif is_blank.any() and not self.marks_blanks:
            said = "has blanks, as it never had in training; they count as its median"
        scaled = (np.where(is_blank, self.fill, numbers) - self.centre) / self.scale
        return np.column_stack([scaled] + [is_blank] * self.marks_blanks), said

    def decode(self, features: NDArray[Any]) -> Any:
        """Return the values that some points stand for; of categories, the heaviest."""
        if self.kind == CATEGORY:
            names = np.array([text or None for text in self.categories], object)
            return names[features.argmax(axis=1)]
        numbers = self.centre + self.scale * features[:, 0]
        is_blank = self.marks_blanks & (features[:, -1] > 0.5)
        if self.kind == BOOLEAN:
            return np.where(is_blank, np.array(None), numbers > 0.5)
        numbers[is_blank] = np.nan
        if self.kind == DURATION:
            return pd.to_timedelta(numbers.round(), unit="s")
        if self.kind in (DATE, TIME):
            times = pd.to_datetime(numbers.round(), unit="s")
            return times.round("D") if self.kind == DATE else times
        return numbers
