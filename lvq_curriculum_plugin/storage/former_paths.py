"""Import paths of earlier releases, which users' pickles name."""

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_ROOT = "lvq_curriculum_plugin."
_MODULES = {
    "analysis.plots": "analysis.drawing.plots",
    "analysis.theory_plots": "analysis.drawing.theory",
    "analysis.trials": "analysis.comparison",
    "analysis.view": "analysis.drawing.prototypes",
    "attachment": "plugins.attaching",
    "auditing.exhibit": "auditing.neighbours",
    "auditing.teacher": "auditing.teachers.teacher",
    "fitting": "planning",
    "fitting.answers": "inputs.answers",
    "fitting.centres": "planning.centres",
    "fitting.inputs": "storage.former_records",
    "registry": "plugins.registry",
    "scoring": "auditing",
    "scoring.centres": "planning.centres",
    "scoring.suspects": "storage.former_records",
    "scoring.teacher": "auditing.teachers.teacher",
}


class FormerPaths:
    """Imports a former path as a module that reads from today's."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name.startswith(_ROOT) and name.removeprefix(_ROOT) in _MODULES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        today = import_module(_ROOT + _MODULES[module.__name__.removeprefix(_ROOT)])
        vars(module).update({k: v for k, v in vars(today).items() if k[0] != "_"})
