"""Find what is wrong with a plugin before any of it is put to use."""

import inspect
from collections.abc import Mapping
from typing import Any

import pluggy

from .. import hookspecs
from ..common.keywords import closest
from ..hookspecs import API_VERSION, PROJECT

NAMING_HOOKS = {
    "strategy": "lvq_curriculum_strategies",
    "schedule": "lvq_curriculum_schedules",
    "weight mode": "lvq_curriculum_weight_modes",
    "difficulty": "lvq_curriculum_scorers",
    "order": "lvq_curriculum_orders",
    "weighting": "lvq_curriculum_weightings",
}
_HOOKS = [name for name in dir(hookspecs) if name.startswith(f"{PROJECT}_")]
_VERSION_FIELD = f"{PROJECT}_api"


class PluginFault(Exception):
    """A plugin breaks the contract."""


def is_weighting(part: object) -> bool:
    """Tell whether this is an object, and no class, with the two functions."""
    has_both = all(callable(getattr(part, name, None)) for name in ("init", "update"))
    return has_both and not isinstance(part, type)


def new_manager() -> pluggy.PluginManager:
    """Return a plugin manager that knows our hooks and has no plugins."""
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(hookspecs)
    return manager


def check_contract(plugin: object) -> dict[str, dict[str, Any]]:
    """Try a plugin on its own, and return the parts it names, by kind."""
    _check_version(plugin)
    manager = new_manager()
    _check_hooks(plugin, manager)
    manager.register(plugin)
    return {kind: _parts(manager, kind) for kind in NAMING_HOOKS}


def _check_version(plugin: object) -> None:
    # A plugin that states no version was written before there was a choice.
    version = getattr(plugin, _VERSION_FIELD, 1)
    if version not in range(1, API_VERSION + 1):
        raise PluginFault(
            f"it was written for hook API {version!r}, and this release of "
            f"lvq_curriculum_plugin has hook API {API_VERSION} and the earlier ones"
        )


def _check_hooks(plugin: object, manager: pluggy.PluginManager) -> None:
    found = False
    for name in dir(plugin):
        options = manager.parse_hookimpl_opts(plugin, name)
        if options is None:
            if name in _HOOKS:
                raise PluginFault(f"{name} lacks the @hookimpl decorator")
            continue
        found = True
        hook = options.get("specname") or name
        if hook not in _HOOKS and not options.get("optionalhook"):
            raise PluginFault(f"there is no hook {hook!r}.{closest(hook, _HOOKS)}")
        for argument in inspect.signature(getattr(plugin, name)).parameters.values():
            if (
                argument.default is not argument.empty
                or argument.kind is argument.KEYWORD_ONLY
            ):
                raise PluginFault(
                    f"the argument {argument.name!r} of {name} has a default or is "
                    "keyword-only, so pluggy would never pass it"
                )
    if not found:
        raise PluginFault("it has no function marked with @hookimpl")


def _parts(manager: pluggy.PluginManager, kind: str) -> dict[str, Any]:
    hook = NAMING_HOOKS[kind]
    parts: dict[str, Any] = {}
    try:
        results = getattr(manager.hook, hook)()
    except Exception as error:
        raise PluginFault(f"{hook} raised {error!r}") from error
    for result in results:
        if not isinstance(result, Mapping):
            raise PluginFault(f"{hook} returned {type(result).__name__}, not a dict")
        for name, part in result.items():
            if not isinstance(name, str) or ":" in name:
                raise PluginFault(f"{hook}: {name!r} is not a string free of ':'")
            if kind == "weighting" and not is_weighting(part):
                raise PluginFault(f"{hook}: {name!r} is no object with init and update")
            if kind not in ("strategy", "weighting") and not callable(part):
                raise PluginFault(f"{hook}: the {kind} {name!r} is not callable")
            parts[name] = part
    return parts
