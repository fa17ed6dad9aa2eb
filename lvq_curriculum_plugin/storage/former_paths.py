"""Import paths of earlier releases, which users' pickles name."""

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_ROOT = "lvq_curriculum_plugin."
_MODULES = {
    "analysis": "comparing",
    "analysis.comparison": "comparing.comparison",
    "analysis.diagnostics": "comparing.diagnostics",
    "analysis.drawing": "reports.plots",
    "analysis.drawing.column_plots": "reports.plots.columns",
    "analysis.drawing.explanations": "reports.plots.columns",
    "analysis.drawing.plots": "reports.plots.training reports.plots.comparison",
    "analysis.drawing.prototypes": "reports.plots.training",
    "analysis.drawing.reliability": "reports.plots.comparison",
    "analysis.drawing.theory": "reports.plots.theory",
    "analysis.plots": "reports.plots.training reports.plots.comparison",
    "analysis.report_rows": "comparing.report_rows",
    "analysis.risks": "reports.risks",
    "analysis.theory_plots": "reports.plots.theory",
    "analysis.trials": "comparing.comparison",
    "analysis.verdicts": "comparing.verdicts",
    "analysis.view": "reports.plots.training",
    "attachment": "plugins.attaching",
    "auditing.exhibit": "auditing.neighbours",
    "auditing.report": "reports.audit_page",
    "auditing.report.plot": "reports.plots.noise",
    "auditing.teacher": "auditing.teachers.teacher",
    "fitting.answers": "inputs.answers",
    "fitting.centres": "likelihood.centres",
    "fitting.inputs": "storage.former_records",
    "planning": "fitting",
    "planning.centres": "likelihood.centres",
    "planning.remeasuring": "fitting.scorers",
    "planning.scorers": "fitting.scorers",
    "registry": "plugins.registry",
    "scoring": "auditing",
    "scoring.centres": "likelihood.centres",
    "scoring.suspects": "storage.former_records",
    "scoring.teacher": "auditing.teachers.teacher",
    "serving": "predicting",
    "serving.explanation": "predicting.explanation",
}
"""Where each module went. One that was split has several paths."""


class FormerPaths:
    """Imports a former path as a module that reads from today's."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name.startswith(_ROOT) and name.removeprefix(_ROOT) in _MODULES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for path in _MODULES[module.__name__.removeprefix(_ROOT)].split():
            today = vars(import_module(_ROOT + path))
            vars(module).update({k: v for k, v in today.items() if k[0] != "_"})
