"""Load the installed plugins, and look up what they name."""

from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from threading import RLock
from typing import Any

from ..common.keywords import closest
from ..errors import PluginWarning, warn
from ..hookspecs import PROJECT
from .contract import NAMING_HOOKS, PluginFault, check_contract, new_manager

OWN = "lvq-curriculum-plugin"
_CHANGING = RLock()


@dataclass
class Plugin:
    """One plugin that was found, with what it supplies or why it was left out."""

    name: str
    package: str
    origin: str
    parts: dict[str, dict[str, Any]] = field(default_factory=dict)
    hooks: list[str] = field(default_factory=list)
    failure: str | None = None

    @property
    def key(self) -> str:
        return f"{self.package}/{self.name}"


class Registry:
    """The plugins of this process, and the entry points that have yet to load."""

    def __init__(self) -> None:
        self.manager = new_manager()
        self.plugins: list[Plugin] = []
        self.pending = sorted(
            entry_points(group=PROJECT),
            key=lambda point: (not point.dist or point.dist.name != OWN, point.value),
        )

    def load(self, point: EntryPoint) -> None:
        """Register an installed plugin, or record why it is left out, and warn."""
        assert point.dist is not None  # Only one that is made by hand has none.
        origin = f"{point.dist.name} {point.dist.version}, {point.value}"
        plugin = Plugin(point.name, point.dist.name, origin)
        self.plugins.append(plugin)
        try:
            self.add(plugin, point.load())
        except (Exception, SystemExit) as error:
            is_worded = isinstance(error, PluginFault)
            plugin.failure = str(error) if is_worded else repr(error)
            warn(
                f"The plugin {plugin.name!r} ({origin}) was left out: {plugin.failure}",
                PluginWarning,
            )

    def add(self, plugin: Plugin, module: object) -> None:
        """Register a plugin whole, or raise and register none of it."""
        parts = check_contract(module)
        self.manager.register(module, plugin.key)
        plugin.parts = parts
        plugin.hooks = [
            hook.name for hook in self.manager.get_hookcallers(module) or ()
        ]

    def claims(self, kind: str, name: str) -> list[Plugin]:
        """Return the plugins that supply ``name`` or ``source:name``."""
        source, _, name = name.rpartition(":")
        return [
            plugin
            for plugin in self.plugins
            if name in plugin.parts.get(kind, ())
            and _normal(source) in ("", *map(_normal, _sources(plugin)))
        ]

    def unique_name(self, kind: str, name: str, plugin: Plugin) -> str:
        """Return the shortest spelling that selects this plugin's part alone."""
        spellings = [name, *(f"{source}:{name}" for source in _sources(plugin))]
        return next(s for s in spellings if self.claims(kind, s) == [plugin])

    def names(self, kind: str) -> dict[str, Any]:
        """Return every part of one kind under its shortest unique name."""
        return {
            self.unique_name(kind, name, plugin): part
            for plugin in self.plugins
            for name, part in plugin.parts.get(kind, {}).items()
        }


def _sources(plugin: Plugin) -> tuple[str, ...]:
    return plugin.package, plugin.name, plugin.key


def _normal(source: str) -> str:
    return source.lower().replace("_", "-")


@cache
def _registry() -> Registry:
    return Registry()


def registry() -> Registry:
    """Return the registry, loading the entry points one by one on first use.

    Ours come first, and each leaves the queue before it loads, so a plugin may
    use the package while it is being imported. Other threads wait until all have.
    """
    with _CHANGING:
        found = _registry()
        while found.pending:
            found.load(found.pending.pop(0))
        return found


def register(plugin: object, name: str) -> None:
    """Add a plugin that is not installed, for this process only.

    Args:
        plugin: A module or object with ``@hookimpl`` functions.
        name: What to list it as.

    Raises:
        ValueError: If the plugin is faulty, or the name is taken.
    """
    record = Plugin(name, name, "registered in this process")
    with _CHANGING:
        try:
            registry().add(record, plugin)
        except Exception as error:
            raise ValueError(f"The plugin {name!r} was refused: {error}") from error
        registry().plugins.append(record)


def unregister(name: str) -> None:
    """Remove a plugin that ``register`` added."""
    key = f"{name}/{name}"
    with _CHANGING:
        found = registry()
        if not found.manager.has_plugin(key):
            raise ValueError(f"No plugin was registered as {name!r}.")
        found.manager.unregister(name=key)
        found.plugins = [plugin for plugin in found.plugins if plugin.key != key]


def lookup(kind: str, choice: Any) -> Any:
    """Return the part that a name stands for; anything else is the part itself."""
    if not isinstance(choice, str):
        return choice
    found = registry()
    claims = found.claims(kind, choice)
    name = choice.rpartition(":")[2]
    if len(claims) == 1:
        return claims[0].parts[kind][name]
    if claims:
        spellings = [repr(found.unique_name(kind, name, plugin)) for plugin in claims]
        raise ValueError(
            f"{len(claims)} plugins supply the {kind} {name!r}. Choose one by "
            f"writing {' or '.join(spellings)}."
        )
    valid = sorted(found.names(kind))
    failed = "".join(
        f" The plugin {plugin.name!r} failed to load: {plugin.failure}."
        for plugin in found.plugins
        if plugin.failure
    )
    raise ValueError(
        f"Unknown {kind} {choice!r}.{closest(choice, valid)} "
        f"Valid names: {', '.join(valid)}. Others need their plugin installed.{failed}"
    )


def registered_name(part: object) -> str | None:
    """Return the name under which some plugin supplies this very object."""
    names = (item for kind in NAMING_HOOKS for item in registry().names(kind).items())
    return next((name for name, known in names if known is part), None)


def label(choice: object) -> str:
    """Return what to call a part, given by name or as an object, in a message."""
    if isinstance(choice, str):
        return choice.removeprefix(f"{OWN}:")
    return getattr(choice, "__name__", None) or repr(choice)


def find_adapter(model: Any) -> Any:
    """Return the adapter for a model, or None if no plugin knows it."""
    return registry().manager.hook.lvq_curriculum_adapt(model=model)


def adapt(model: Any) -> Any:
    """Return the adapter for a model, or raise if no plugin knows it."""
    adapter = find_adapter(model)
    if adapter is None:
        what = f"the class {model.__name__}" if isinstance(model, type) else repr(model)
        raise TypeError(
            f"No installed plugin can train {what}. Pass an instance of a supervised "
            "prosemble model, or install an adapter for its toolkit."
        )
    return adapter
