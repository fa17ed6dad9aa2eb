"""The noise matrix as a plot."""

from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from ...auditing.figures import AuditFigures
from .canvas import axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_WRITTEN = 12
_MOST_NAMED = 60
_LEAST_SCALE = 5


def plot_noise(audit: AuditFigures, ax: "Axes | None" = None) -> "Axes":
    """Draw which classes are mistaken for which: ``noise_matrix``, in percent.

    The diagonal, the labels that seem right, is grey. The colours span at least five
    points, so that slight noise looks slight. Without checked rows, the plot shows only
    the mistakes that the audit can see.
    """
    from matplotlib import colormaps

    if not isinstance(audit, AuditFigures):
        kind = type(audit).__name__
        raise TypeError(f"plot_noise takes an Audit, such as clf.audit_, got {kind}.")
    ax, size, percent = axes(ax), len(audit.classes), 100 * audit.noise_matrix
    shown = np.ma.masked_array(percent, np.eye(size, dtype=bool))
    top = max(shown.max(), _LEAST_SCALE)
    colours = colormaps["Oranges"].with_extremes(bad="0.88")
    image = ax.imshow(shown, colours, vmin=0, vmax=top, interpolation="none")
    ax.figure.colorbar(image, ax=ax, label="Share of the true class (%)")
    ticks = range(0, size, ceil(size / _MOST_NAMED))
    names = [literal(audit.classes[k], 18) for k in ticks]
    font = min(10, 240 / len(ticks))
    ax.set_xticks(ticks, names, fontsize=font)
    if max(map(len, names)) * len(names) > 36:
        angle = 90 if size > _MOST_WRITTEN else 35
        for label in ax.get_xticklabels():
            label.set(rotation=angle, ha="right", rotation_mode="anchor")
    ax.set_yticks(ticks, names, fontsize=font)
    for k, j in np.argwhere((percent >= 0.05) & (size <= _MOST_WRITTEN)):
        ink = "white" if k != j and percent[k, j] > 0.6 * top else "black"
        text = f"{percent[k, j]:.{int(percent[k, j] < 9.95)}f}"
        ax.text(
            j, k, text, ha="center", va="center", color=ink, size=min(11, 80 / size)
        )
    ax.set(xlabel="Label given", ylabel="True class", title=_title(audit))
    return ax


def _title(audit: AuditFigures) -> str:
    if audit.checked.any():
        return "Which classes are mistaken for which"
    if audit.skilled:
        return "The mistakes that the audit can see"
    return "No label could be judged"
