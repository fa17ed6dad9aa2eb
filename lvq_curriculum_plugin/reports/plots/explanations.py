"""One row's explanation as a plot."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_scalar

from ...predicting.explanation import Explanation
from ..markup import shown
from .canvas import BLUE, ORANGE, axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_explanation(
    explanation: Explanation, row: Any = 0, ax: "Axes | None" = None, *, top: int = 10
) -> "Axes":
    """Draw how far each column speaks for a row's class, or for its rival.

    Args:
        explanation: What ``explain`` returned.
        row: The row's name in the index, or else its position.
        ax: Where to draw.
        top: How many columns get a bar of their own. The others share one.
    """
    if not isinstance(explanation, Explanation):
        kind = type(explanation).__name__
        raise TypeError(f"plot_explanation takes what explain returns, got {kind}.")
    if explanation.contributions is None:
        raise ValueError("This model's distance cannot be split by column.")
    check_scalar(top, "top", int, min_val=1)
    i, values = explanation.position(row), explanation.values
    parts = explanation.contributions.iloc[i].to_numpy()
    order = np.argsort(-np.abs(parts), kind="stable")[: np.count_nonzero(parts)]
    top += len(order) == top + 1  # One other column may as well have its name.
    names = [
        f"{literal(values.columns[j])} = {literal(shown(values.iat[i, j]))}"
        for j in order[:top]
    ]
    widths = parts[order[:top]]
    if len(order) > top:
        names.append(f"{len(order) - top} other columns")
        widths = np.append(widths, parts[order[top:]].sum())

    ax, label, rival = (
        axes(ax),
        literal(explanation.label[i]),
        literal(explanation.rival_label[i]),
    )
    ax.barh(range(len(widths)), widths, color=np.where(widths > 0, BLUE, ORANGE))
    ax.axvline(0, color="0.2", lw=0.8)
    ax.set_yticks(range(len(widths)), names)
    ax.invert_yaxis()
    is_unusual = explanation.unusual is not None and explanation.unusual[i]
    ax.set(
        title=f"Why row {literal(values.index[i])} is {label}"
        + " (an unusual row)" * bool(is_unusual),
        xlabel=f"← for {rival}     part in the lead     for {label} →",
    )
    return ax
