"""Find the row or the class that a cell stands for."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from .escapes import spellings
from .layout import LEAST_ROUNDED, loosely

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?")


class Names:
    """Finds a name exactly; or loosely, if only one name fits."""

    def __init__(self, names: list[str]) -> None:
        self._positions: dict[tuple[str, Any], set[int]] = defaultdict(set)
        distinct = set(names)
        for position, name in enumerate(names):
            for spelling in spellings(name, distinct):
                for key in _keys(spelling):
                    self._positions[key].add(position)

    def find(self, value: Any) -> int | None:
        """Return the name's position, or None if no name or several could be meant."""
        keys = [] if value is None else list(_keys(str(value)))
        if type(value) in (int, float):
            # Names are written as text, so this 7 may have been '7' or '007'.
            keys = keys[-1:] if abs(value) < LEAST_ROUNDED else []
        fitting = (self._positions.get(key, ()) for key in keys)
        return next((min(found) for found in fitting if len(found) == 1), None)


def _keys(text: str) -> Iterator[tuple[str, Any]]:
    """Yield ever looser readings. A spreadsheet may have made a time of a date."""
    yield "as it is", text
    loose = loosely(text).removesuffix(" 00:00:00")
    yield "loosely", loose
    if _NUMBER.fullmatch(loose):
        yield "as a number", Decimal(loose)
