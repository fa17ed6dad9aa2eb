"""A pandas index as plain arrays, which a file can hold and read without pandas."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class RowNames(NamedTuple):
    """The values, dtype and name of each level."""

    levels: list[NDArray[Any]]
    dtypes: list[str]
    names: list[Any]

    @classmethod
    def of(cls, index: Any) -> Self | None:
        if index is None or isinstance(index, cls):
            return index
        levels = [index.get_level_values(i) for i in range(index.nlevels)]
        dtypes = [str(level.dtype) for level in levels]
        return cls(list(map(_values, levels)), dtypes, list(map(_plain, index.names)))

    def to_pandas(self) -> Any:
        import pandas as pd

        levels = [
            pd.Index(values, tupleize_cols=False).astype(dtype).rename(name)
            for values, dtype, name in zip(*self, strict=True)
        ]
        return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)

    def text(self, row: int) -> str:
        """Return what the user calls a row."""
        return ", ".join(str(level[row]) for level in self.levels)


def _values(level: Any) -> NDArray[Any]:
    values = np.array(level)
    return np.frompyfunc(_plain, 1, 1)(values) if values.dtype.hasobject else values


def _plain(value: Any) -> Any:
    """Write dates, periods and other objects as text; the dtype brings most back."""
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    is_plain = type(value) in (str, int, float, bool) or isinstance(value, np.generic)
    if is_plain or value is None or type(value).__name__ in ("NAType", "NaTType"):
        return value if is_plain else None
    return str(value)
