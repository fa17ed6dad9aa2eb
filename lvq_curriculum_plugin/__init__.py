"""Curriculum learning for prosemble's LVQ classifiers, and for any JAX loss.

The public names load on first use, so importing the package does not import JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import _lvq_curriculum_autoload

if TYPE_CHECKING:
    from .adapter import Adapter, Objective, Rows, Settings, Start, Summary
    from .analysis.comparison import Comparison
    from .analysis.diagnostics import Diagnostics
    from .analysis.plots import (
        plot_difficulty,
        plot_entry,
        plot_learning_curves,
        plot_pacing,
    )
    from .analysis.theory_plots import (
        plot_expected_step,
        plot_gradient_angles,
        plot_landscape,
    )
    from .analysis.trials import compare
    from .analysis.view import plot_prototypes
    from .attachment import attach
    from .errors import CurriculumWarning, DivergenceError, PluginWarning
    from .estimator import CurriculumClassifier, with_curriculum
    from .hookspecs import API_VERSION, hookimpl
    from .registry import register, unregister
    from .scoring.centres import class_centres
    from .scoring.teacher import Teacher
    from .strategies.curriculum import Curriculum
    from .strategies.functions import (
        apply_curriculum_to_loss,
        curriculum_threshold,
        curriculum_weights,
    )
    from .strategies.presets import Strategy
    from .strategies.schedules import Staircase

__all__ = [
    "API_VERSION",
    "Adapter",
    "Comparison",
    "Curriculum",
    "CurriculumClassifier",
    "CurriculumWarning",
    "Diagnostics",
    "DivergenceError",
    "Objective",
    "PluginWarning",
    "Rows",
    "Settings",
    "Staircase",
    "Start",
    "Strategy",
    "Summary",
    "Teacher",
    "apply_curriculum_to_loss",
    "attach",
    "class_centres",
    "compare",
    "curriculum_threshold",
    "curriculum_weights",
    "hookimpl",
    "plot_difficulty",
    "plot_entry",
    "plot_expected_step",
    "plot_gradient_angles",
    "plot_landscape",
    "plot_learning_curves",
    "plot_pacing",
    "plot_prototypes",
    "register",
    "unregister",
    "with_curriculum",
]

_MODULES = {
    "adapter": "Adapter Objective Rows Settings Start Summary",
    "analysis.comparison": "Comparison",
    "analysis.diagnostics": "Diagnostics",
    "analysis.plots": "plot_difficulty plot_entry plot_learning_curves plot_pacing",
    "analysis.theory_plots": "plot_expected_step plot_gradient_angles plot_landscape",
    "analysis.trials": "compare",
    "analysis.view": "plot_prototypes",
    "attachment": "attach",
    "errors": "CurriculumWarning DivergenceError PluginWarning",
    "estimator": "CurriculumClassifier with_curriculum",
    "hookspecs": "API_VERSION hookimpl",
    "registry": "register unregister",
    "scoring.centres": "class_centres",
    "scoring.teacher": "Teacher",
    "strategies.curriculum": "Curriculum",
    "strategies.functions": (
        "apply_curriculum_to_loss curriculum_threshold curriculum_weights"
    ),
    "strategies.presets": "Strategy",
    "strategies.schedules": "Staircase",
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)


_lvq_curriculum_autoload.arm()
