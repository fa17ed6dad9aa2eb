"""A classifier's attributes as the state that the schema describes, and back."""

import pickle
from copy import deepcopy
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import cloudpickle

from ..common.devices import find_devices, name_devices
from ..plugins.registry import find_adapter, registry
from . import fitted_state, schema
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
    extras = dict(attributes)
    fitted = extras.pop("_fitted", None)
    names = sorted(extras.keys() & schema.attributes(schema.OPTIONS))
    options = {name: extras.pop(name) for name in names}
    options["devices"] = name_devices(options["devices"])
    result = None if fitted is None else fitted_state.flatten(fitted, to_file)

    dumped = []
    for name, holder in _models(options, result).items():
        adapter = find_adapter(holder[name])
        plain = None if adapter is None else adapter.dump(to_file)
        if plain is not None:
            holder[name] = plain
            dumped.append(name)
    if _REQUESTS in extras:
        extras[_REQUESTS] = flatten_requests(extras[_REQUESTS])
    if to_file:
        extras = {
            k: v for k, v in extras.items() if k[0] != "_" or k in _SKLEARN_SETTINGS
        }
    else:
        options = {name: _Portable(value) for name, value in options.items()}
        if result is not None:
            result["estimator_"] = _Portable(result["estimator_"])
    state = {
        "version": schema.VERSION,
        "options": options,
        "result": result,
        "dumped": dumped,
        "extras": extras,
    }
    return schema.convert(schema.STATE, state, to_keys=True)


def restore(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes that a state of any version stands for."""
    state = schema.convert(schema.STATE, upgrade(state), to_keys=False)
    options, result = _unwrapped(state["options"]), _unwrapped(state["result"] or {})
    options["devices"] = find_devices(options["devices"])
    for name in state["dumped"]:
        holder = _models(options, result)[name]
        toolkit, dumped = holder[name]
        hook = registry().manager.hook.lvq_curriculum_restore
        holder[name] = hook(toolkit=toolkit, state=dumped)
        if holder[name] is None:
            raise ValueError(f"No installed plugin restores models of {toolkit!r}.")
    attributes = state["extras"] | options
    # Pickles of formats 1 to 3 hold scikit-learn's own object.
    if isinstance(requests := attributes.get(_REQUESTS), dict):
        attributes[_REQUESTS] = rebuild_requests(requests, "CurriculumClassifier")
    if result:
        attributes["_fitted"] = fitted_state.rebuild(result)
    return attributes


def _models(
    options: dict[str, Any], result: dict[str, Any] | None
) -> dict[str, dict[str, Any]]:
    """Return the keys of the user's model and the fitted one, each with its dict."""
    return {"estimator": options} | ({"estimator_": result} if result else {})


def _unwrapped(values: dict[str, Any]) -> dict[str, Any]:
    """A shallow copy hands over the state as it is, without a pickle between."""
    return {k: v.value if type(v) is _Portable else v for k, v in values.items()}
