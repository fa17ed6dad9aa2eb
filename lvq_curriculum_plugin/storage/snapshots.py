"""A classifier's attributes as the state that the schema describes, and back."""

import pickle
from copy import deepcopy
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import cloudpickle

from ..common.devices import find_devices, name_devices
from ..common.later import now
from ..encoding.encoder import Encoder
from ..plugins.registry import find_adapter, registry
from . import audits, schema
from .indexes import flatten_index, rebuild_index
from .migrations import upgrade
from .routing_requests import ATTRIBUTE as _REQUESTS
from .routing_requests import flatten_requests, rebuild_requests

_SKLEARN_SETTINGS = "_sklearn_output_config", _REQUESTS
"""The private extras that a file keeps: ``set_output``'s choice, and the requests."""


@dataclass
class _Portable:
    """An option that may hold a lambda or a closure, as optax's objects all do."""

    value: Any

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            pickle.dumps(self.value)
        except (pickle.PicklingError, AttributeError):
            return pickle.loads, (cloudpickle.dumps(self.value),)
        # Whatever has a name goes by that, and is the same object when it returns.
        return itemgetter(0), ([self.value],)

    def __deepcopy__(self, memo: Any) -> Any:
        return deepcopy(self.value, memo)


def take(attributes: dict[str, Any], to_file: bool) -> dict[str, Any]:
    """Return the state to store. Of other attributes, a file holds the public ones."""
    left = {name: now(value) for name, value in attributes.items()}
    left["devices"] = name_devices(attributes["devices"])
    dumped = []
    for name in "estimator", "estimator_":
        adapter = name in left and find_adapter(left[name])
        if plain := adapter and adapter.dump(to_file):
            left[name] = plain
            dumped.append(name)
    options, result = (
        {name: left.pop(name) for name in sorted(left.keys() & schema.attributes(part))}
        for part in (schema.OPTIONS, schema.RESULT)
    )
    if "audit_" in result:
        result["audit_"] = audits.flatten(result["audit_"], to_file)
    if encoder := result.get("_encoder"):
        result["_encoder"] = [
            schema.convert(schema.COLUMN, c, True) for c in encoder.to_plain()
        ]
    if (nearest := result.get("_reading", {}).get("nearest_index")) is not None:
        flat = flatten_index(nearest, to_file)
        result["_reading"] = result["_reading"] | {"nearest_index": flat}
    if _REQUESTS in left:
        left[_REQUESTS] = flatten_requests(left[_REQUESTS])
    if to_file:
        left = {k: v for k, v in left.items() if k[0] != "_" or k in _SKLEARN_SETTINGS}
    else:
        options = {name: _Portable(value) for name, value in options.items()}
        if result:
            result["estimator_"] = _Portable(result["estimator_"])
    state: dict[str, Any] = {
        "options": options,
        "result": result or None,
        "extras": left,
    }
    state |= {"version": schema.VERSION, "dumped": dumped}
    return schema.convert(schema.STATE, state, to_keys=True)


def restore(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes that a state of any version stands for."""
    state = schema.convert(schema.STATE, upgrade(state), to_keys=False)
    stored = state["extras"] | state["options"] | (state["result"] or {})
    # A shallow copy hands over the state as it is.
    attributes = {k: v.value if type(v) is _Portable else v for k, v in stored.items()}
    attributes["devices"] = find_devices(attributes["devices"])
    if "audit_" in attributes:
        attributes["audit_"] = audits.rebuild(attributes["audit_"])
    if columns := attributes.get("_encoder"):
        plain = (schema.convert(schema.COLUMN, column, False) for column in columns)
        attributes["_encoder"] = Encoder.from_plain(plain)
    if nearest := attributes.get("_reading", {}).get("nearest_index"):
        attributes["_reading"]["nearest_index"] = rebuild_index(nearest)
    # Pickles of formats 1 to 3 hold scikit-learn's own object.
    if isinstance(requests := attributes.get(_REQUESTS), dict):
        attributes[_REQUESTS] = rebuild_requests(requests, "CurriculumClassifier")
    for name in state["dumped"]:
        toolkit, dumped = attributes[name]
        hook = registry().manager.hook.lvq_curriculum_restore
        attributes[name] = hook(toolkit=toolkit, state=dumped)
        if attributes[name] is None:
            raise ValueError(f"No installed plugin restores models of {toolkit!r}.")
    return attributes
