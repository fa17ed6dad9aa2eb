"""An ``Audit`` as the plain values that the schema lists, and back."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..auditing.audit import Audit
from ..auditing.neighbours import SuspectNeighbours


def flatten(audit: Audit) -> dict[str, Any]:
    """Leave out the suspects' values: a model that is passed on must not carry rows."""
    index, exhibit = audit.index, audit.exhibit and audit.exhibit._asdict()
    if index is not None:
        levels = [_flat_level(index.get_level_values(i)) for i in range(index.nlevels)]
        values, dtypes = map(list, zip(*levels, strict=True))
        index = {
            "levels": values,
            "dtypes": dtypes,
            "names": list(map(_plain, index.names)),
        }
    exhibit = exhibit and {k: v for k, v in exhibit.items() if k != "values"}
    return vars(audit) | {"index": index, "exhibit": exhibit}


def rebuild(stored: dict[str, Any]) -> Audit:
    """Undo ``flatten``."""
    index, exhibit = stored["index"], stored["exhibit"]
    if index is not None:
        import pandas as pd

        levels = list(map(_level, index["levels"], index["dtypes"], index["names"]))
        index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    parts = {"index": index, "exhibit": exhibit and SuspectNeighbours(**exhibit)}
    return Audit(**stored | parts)


def _flat_level(level: Any) -> tuple[Any, str]:
    """Return plain values, and the dtype that makes the level of them, if any does."""
    values = np.array(level)
    if not values.dtype.hasobject:
        return values, str(level.dtype)
    values = np.frompyfunc(_plain, 1, 1)(values)
    values[level.isna()] = None
    dtype = "date" if level.inferred_type == "date" else str(level.dtype)
    with suppress(TypeError, ValueError):
        _level(values, dtype, None)
        return values, dtype
    return values, "object"


def _level(values: Any, dtype: str, name: Any) -> Any:
    import pandas as pd

    if dtype == "date":
        return pd.Index(pd.to_datetime(values).date, name=name)
    return pd.Index(values, name=name, tupleize_cols=False).astype(dtype)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    value = value.item() if isinstance(value, np.generic) else value
    return (
        value if value is None or type(value) in (str, int, float, bool) else str(value)
    )
