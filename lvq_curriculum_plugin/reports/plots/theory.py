"""Plots of ``Diagnostics``. Each takes ``ax``, and returns it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...comparing.diagnostics import Diagnostics, Profile
from .canvas import BLUE, ORANGE, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GROUPINGS = {
    "ideal": (BLUE, "by final loss Ψ"),
    "current": (ORANGE, "by current loss Υ, at equal Ψ"),
}


def plot_expected_step(
    diagnostics: Diagnostics, lr: float, ax: "Axes | None" = None, **options: Any
) -> "Axes":
    """Draw ``expected_step``, which takes the options, by Ψ and by Υ."""
    profiles = [diagnostics.expected_step(lr, by, **options) for by in _GROUPINGS]
    return _draw(axes(ax), profiles, 0, "Expected step", "Progress to the solution")


def plot_gradient_angles(
    diagnostics: Diagnostics, ax: "Axes | None" = None, **options: Any
) -> "Axes":
    """Draw ``gradient_angles``, which takes the options, by Ψ and by Υ."""
    profiles = [diagnostics.gradient_angles(by, **options) for by in _GROUPINGS]
    label = "Angle to the optimal direction (°)"
    return _draw(axes(ax), profiles, 90, "Where the gradients point", label)


def plot_landscape(
    diagnostics: Diagnostics, ax: "Axes | None" = None, **options: Any
) -> "Axes":
    """Draw ``landscape``, which takes the options, relative to the solution."""
    ax, land = axes(ax), diagnostics.landscape(**options)
    ax.axvline(0, color="0.8", lw=1)
    top = diagnostics.landscape(**options | {"positions": [0]})
    for values, peak, style, colour, name in (
        (land.curriculum, top.curriculum[0], "-", BLUE, "with the curriculum, V"),
        (land.plain, top.plain[0], "--", "black", "without, U"),
    ):
        label = f"{name} ({peak:.3g} at the solution)"
        ax.plot(land.position, values - peak, style, color=colour, label=label)
    ax.set(xlabel="0 is the solution, 1 the current model", title="Utility landscape")
    ax.set(ylabel="Mean of exp(−loss), less that at the solution")
    ax.legend(frameon=False)
    return ax


def _draw(
    ax: "Axes", profiles: list[Profile], neutral: float, title: str, label: str
) -> "Axes":
    groups = np.arange(1, len(profiles[0].mean) + 1)
    ax.axhline(neutral, color="0.8", lw=1)
    for profile, (colour, name) in zip(profiles, _GROUPINGS.values(), strict=True):
        ax.errorbar(groups, profile.mean, profile.error, fmt="o-", c=colour, label=name)
    ax.set(xlabel="Group of rows, easiest first", xticks=groups)
    ax.set(ylabel=label, title=title)
    ax.legend(frameon=False)
    return ax
