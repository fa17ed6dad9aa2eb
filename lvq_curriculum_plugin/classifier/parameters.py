"""Parameters and cloning for an estimator round a model that has none."""

from typing import Any, Self

from sklearn.base import BaseEstimator, clone

from ..auditing.teachers.teacher import chosen_params
from ..common.keywords import closest
from ..plugins.registry import adapt, find_adapter

_PREFIX = "estimator__"


def _shown(value: Any) -> str:
    """A model's own ``repr`` may leave out what was set, so its adapter is asked."""
    if adapter := find_adapter(value):
        return _call(value, dict(sorted(adapter.chosen_params().items())))
    return getattr(value, "__name__", None) or repr(value)


def _call(value: Any, options: dict[str, Any]) -> str:
    listed = ", ".join(f"{name}={_shown(item)}" for name, item in options.items())
    return f"{type(value).__name__}({listed})"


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
        known = self.get_params(deep=False)
        for name in {key.partition("__")[0] for key in own} - known.keys():
            raise ValueError(
                f"Invalid parameter {name!r} for {type(self).__name__}."
                f"{closest(name, known)}"
            )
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

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return _call(self, chosen_params(self))

    def __sklearn_clone__(self) -> Self:
        params = self.get_params(deep=False)
        special = {"devices": params["devices"]}
        if adapter := find_adapter(self.estimator):
            special["estimator"] = adapter.copy().model
        rest = {k: clone(v, safe=False) for k, v in params.items() if k not in special}
        twin = type(self)(**rest, **special)
        # What set_fit_request and set_output asked for must outlive a search's clones.
        for name in vars(self).keys() & {"_metadata_request", "_sklearn_output_config"}:
            setattr(twin, name, clone(getattr(self, name), safe=False))
        return twin
