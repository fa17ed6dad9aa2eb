"""Values as JSON plus a table of arrays, and back.

JSON's own scalars and lists stand for themselves. Anything else is an object with
one key, which says what it is. Reading builds only the classes that are named here
and scikit-learn's estimators, whose constructors merely keep their arguments.
"""

from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from inspect import signature
from typing import Any
from uuid import UUID

import jax
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.discovery import all_estimators

from ..auditing.teachers.teacher import Teacher, chosen_params
from ..errors import warn
from ..plugins.registry import label, registered_name
from ..strategies.presets import Strategy
from ..strategies.schedules import Staircase
from ..strategies.weightings import Forgetting, Hardness, Mastery
from .routing_requests import ATTRIBUTE as _REQUESTS
from .routing_requests import Requests, flatten_requests, rebuild_requests

_RECORDS = {
    cls.__name__: cls
    for cls in (Staircase, Strategy, Teacher, Hardness, Forgetting, Mastery)
}
_FROM_TEXT: dict[str, Any] = {"UUID": UUID, "Decimal": Decimal} | {
    cls.__name__: cls.fromisoformat for cls in (date, datetime, time)
}


class NotInstalled(ValueError):
    """The file is sound, but names a class that is missing here."""


@cache
def _estimators() -> dict[str, Any]:
    # A frozen estimator is its fitted state, which its parameters do not hold.
    return {name: cls for name, cls in all_estimators() if name != "FrozenEstimator"}


def encode(value: Any, arrays: dict[str, NDArray[Any]], where: str = "") -> Any:
    """Return JSON for a value, and add its arrays to ``arrays``."""

    def inner(item: Any, name: Any = None) -> Any:
        return encode(item, arrays, str(name) if isinstance(name, str) else where)

    def stored(array: Any) -> str:
        arrays[key := f"array_{len(arrays)}"] = np.asarray(array)
        return key

    if isinstance(value, np.generic):
        return {"scalar": stored(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, list):
        return [inner(item) for item in value]
    if type(value) is tuple:
        return {"tuple": inner(list(value))}
    if isinstance(value, Mapping):
        return {"dict": [[inner(key), inner(item, key)] for key, item in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return {"objects": inner(value.tolist())}
    if isinstance(value, jax.Array) and value.dtype == "bfloat16":
        return {"bfloat16": stored(value.astype("float32"))}  # NumPy has no such type.
    if isinstance(value, np.ndarray | jax.Array):
        return {"jax" if isinstance(value, jax.Array) else "array": stored(value)}
    if isinstance(value, pd.DataFrame | pd.Series):
        return {type(value).__name__: inner(value.to_dict())}
    if isinstance(value, np.random.RandomState):
        return {"random_state": inner(value.get_state())}
    if isinstance(value, type) and issubclass(value, np.number):
        return {"dtype": np.dtype(value).name}
    name = type(value).__name__
    if type(value) in (UUID, Decimal, date, datetime, time):
        return {"text": [name, str(value)]}
    if type(value) is bytes:
        return {"bytes": value.hex()}
    if _RECORDS.get(name) is type(value):
        return {"record": [name, inner(vars(value))]}
    if hasattr(value, "get_params") and type(value) in _estimators().values():
        parts = [name, chosen_params(value)]
        if _REQUESTS in vars(value):
            parts.append(flatten_requests(getattr(value, _REQUESTS)))
        return {"estimator": inner(parts)}
    if (registered := registered_name(value)) is not None:
        return registered
    raise TypeError(
        f"Cannot save {where}={label(value)}: a saved file holds no code. Register a "
        "schedule, weight mode, order, weighting or scorer through a plugin hook and "
        "give its name, or use pickle."
    )


def decode(value: Any, arrays: Mapping[str, NDArray[Any]]) -> Any:
    """Undo ``encode``."""
    if isinstance(value, list):
        return [decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    content = decode(content, arrays)
    match kind:
        case "tuple":
            return tuple(content)
        case "dict":
            return dict(content)
        case "objects":
            if content and isinstance(content[0], tuple):
                return np.fromiter(content, object)
            return np.array(content, object)
        case "DataFrame" | "Series":
            return getattr(pd, kind)(content)
        case "text":
            return _FROM_TEXT[content[0]](content[1])
        case "bytes":
            return bytes.fromhex(content)
        case "array":
            return arrays[content]
        case "scalar":
            return arrays[content][()]
        case "jax":
            return jax.device_put(arrays[content])
        case "bfloat16":
            return jax.device_put(arrays[content]).astype("bfloat16")
        case "dtype":
            return np.dtype(content).type
        case "random_state":
            (generator := np.random.RandomState()).set_state(content)
            return generator
        case "record":
            return _RECORDS[content[0]](**content[1])
        case "estimator":
            return _estimator(*content)
    raise ValueError(f"it holds a value of the unknown kind {kind!r}")


def _estimator(
    name: str, params: dict[str, Any], requests: Requests | None = None
) -> Any:
    """A parameter that scikit-learn has since dropped must not lock the model away."""
    if name not in _estimators():
        raise NotInstalled(f"this scikit-learn has no {name}.")
    known = signature(cls := _estimators()[name]).parameters
    if gone := {key: value for key, value in params.items() if key not in known}:
        warn(f"This scikit-learn's {name} does not take {gone}, so that is left out.")
    try:
        estimator = cls(**{k: v for k, v in params.items() if k not in gone})
    except TypeError as error:
        raise NotInstalled(f"this scikit-learn's {error}.") from error
    if requests is not None:
        setattr(estimator, _REQUESTS, rebuild_requests(requests, name))
    return estimator
