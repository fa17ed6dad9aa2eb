"""Parameters, cloning and pickling for an estimator round a model that has none."""

from typing import Any, Self

from sklearn.base import BaseEstimator, clone

from .devices import find_devices, name_devices
from .registry import adapt, find_adapter, registry
from .vetting import closest

_PREFIX = "estimator__"
_MODELS = "estimator", "estimator_"


class ModelWrapper(BaseEstimator):
    """Reaches the model in ``estimator`` through its adapter, never directly."""

    estimator: Any
    devices: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the options; if ``deep``, the model's too, as ``estimator__name``."""
        params = super().get_params(deep=False)
        if not deep:
            return params
        for name, value in list(params.items()):
            if name == "estimator" and (adapter := find_adapter(value)):
                inner = adapter.get_params()
            elif isinstance(value, BaseEstimator):
                inner = value.get_params()
            else:
                continue
            params |= {f"{name}__{key}": item for key, item in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set options. ``estimator__name`` swaps in a changed copy of the model."""
        own = {k: v for k, v in params.items() if not k.startswith(_PREFIX)}
        changes = {
            k.removeprefix(_PREFIX): v for k, v in params.items() if k not in own
        }
        if changes:
            adapter = adapt(own.get("estimator", self.estimator))
            current = adapter.get_params()
            for name in changes.keys() - current.keys():
                raise ValueError(
                    f"Invalid parameter {name!r} for {type(adapter.model).__name__}."
                    f"{closest(name, current)}"
                )
            if any(value is not current[name] for name, value in changes.items()):
                own["estimator"] = adapter.with_params(changes)
        return super().set_params(**own)

    def __sklearn_clone__(self) -> Self:
        params = self.get_params(deep=False)
        special = {"devices": params["devices"]}
        if adapter := find_adapter(self.estimator):
            special["estimator"] = adapter.copy().model
        rest = {k: clone(v, safe=False) for k, v in params.items() if k not in special}
        twin = type(self)(**rest, **special)
        if "_metadata_request" in vars(self):
            # What set_fit_request asked for must outlive cross-validation's clones.
            twin._metadata_request = clone(self._metadata_request, safe=False)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return self._stored_state(to_file=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore_state(state)

    def _stored_state(self, to_file: bool) -> dict[str, Any]:
        attributes = vars(self) | {"devices": name_devices(self.devices)}
        models = {}
        for name in attributes.keys() & _MODELS:
            adapter = find_adapter(attributes[name])
            if dumped := adapter and adapter.dump(to_file):
                models[name] = dumped
                del attributes[name]
        if to_file:
            attributes.pop("_metadata_request", None)
        return {"attributes": attributes, "models": models}

    def _restore_state(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state["attributes"])
        self.devices = find_devices(self.devices)
        for name, (toolkit, dumped) in state["models"].items():
            hook = registry().manager.hook.lvq_curriculum_restore
            if (model := hook(toolkit=toolkit, state=dumped)) is None:
                raise ValueError(f"No installed plugin restores models of {toolkit!r}.")
            setattr(self, name, model)
