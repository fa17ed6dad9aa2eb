"""Give prosemble's models ``with_curriculum`` at the moment they are imported.

Python runs this at every start, so it imports nothing that is not loaded yet:
hence the quoted annotations and the finder without a base class.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_HOST = "prosemble.models"


def start() -> None:
    """Arm the hook at interpreter start, unless the user has turned it off."""
    if os.environ.get("LVQ_CURRICULUM_AUTOLOAD") != "0":
        arm()


def arm() -> None:
    """Attach to prosemble now if it is loaded, and otherwise when it loads."""
    if _HOST in sys.modules:
        _attach(sys.modules[_HOST])
    elif _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def _attach(models: "ModuleType") -> None:
    try:
        from lvq_curriculum_plugin.plugins.attaching import attach_to_prosemble

        attach_to_prosemble(models)
    except Exception as error:  # Our trouble must never break `import prosemble`.
        import warnings

        message = f"lvq_curriculum_plugin could not attach to prosemble: {error!r}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)


class _Loader:
    """The real loader, followed by the attachment."""

    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _attach(module)


class _Finder:
    """Lets the other finders locate prosemble's models, and wraps their loader."""

    def find_spec(
        self,
        name: str,
        path: "Sequence[str] | None" = None,
        target: "ModuleType | None" = None,
    ) -> "ModuleSpec | None":
        if name != _HOST:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            # Python itself passes over a finder that has only the older methods.
            if not hasattr(finder, "find_spec"):
                continue
            spec: Any = finder.find_spec(name, path, target)
            if spec is not None:
                spec.loader = _Loader(spec.loader)
                return spec
        return None


_FINDER = _Finder()
