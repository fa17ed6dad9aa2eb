"""Draw one column of the scorecard."""

from datetime import datetime, timedelta
from math import ceil
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..markup import shown
from ..plots.canvas import BLUE, class_colours, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CATEGORIES = 12
_WIDTH, _HEIGHT, _LINE = 4.6, 2.7, 0.22  # In inches.
_N_TICKS = 5


def height_of(values: list[Any], n_curves: int) -> tuple[float, float]:
    """Return the height and the width of the drawing."""
    lines = 0 if _is_quantity(values[0]) else min(len(values), _MOST_CATEGORIES)
    legend = _LINE * ceil(n_curves / 2) if n_curves > 1 else 0
    return max(_HEIGHT, 1 + _LINE * lines) + legend, _WIDTH


def draw_effects(
    values: list[Any], curves: dict[Any, NDArray[Any]], reach: float, ax: "Axes"
) -> None:
    """All columns share the ``reach`` of the axis, so that they can be compared."""
    colours = [BLUE] if len(curves) == 1 else class_colours(len(curves))
    limits = -1.08 * (reach or 1), 1.08 * (reach or 1)
    draw = _draw_quantity if _is_quantity(values[0]) else _draw_categories
    draw(values, curves, colours, limits, ax)
    ax.spines[["top", "right"]].set_visible(False)
    if len(curves) > 1:
        ax.figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8)


def _is_quantity(value: Any) -> bool:
    return isinstance(value, Real | datetime | timedelta) and type(value) is not bool


def _draw_quantity(
    values: list[Any], curves: Any, colours: Any, limits: Any, ax: "Axes"
) -> None:
    """The values are quantiles, spaced evenly so that a long tail hides nothing."""
    count = sum(map(_is_quantity, values))
    places = np.append(np.arange(count), np.full(len(values) - count, 1.2 * count))
    for (label, effects), colour in zip(curves.items(), colours, strict=True):
        ax.plot(places[:count], effects[:count], ".-", c=colour, label=literal(label))
        ax.plot(places[count:], effects[count:], "o", c=colour)
    ticks = np.unique(np.linspace(0, count - 1, _N_TICKS).round().astype(int)).tolist()
    ticks += range(count, len(values))
    texts = [
        str(values[i].date()) if isinstance(values[i], datetime) else shown(values[i])
        for i in ticks
    ]
    ax.set_xticks(places[ticks], [literal(text, 11) for text in texts], fontsize=8)
    ax.axhline(0, color="0.7", lw=1, zorder=0)
    ax.set(ylim=limits, ylabel="Effect")


def _draw_categories(
    values: list[Any], curves: Any, colours: Any, limits: Any, ax: "Axes"
) -> None:
    sizes = np.abs(list(curves.values())).max(axis=0)
    kept = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CATEGORIES])
    for (label, effects), colour in zip(curves.items(), colours, strict=True):
        ax.plot(effects[kept], range(len(kept)), "o", c=colour, label=literal(label))
    ax.set_yticks(range(len(kept)), [literal(values[i]) for i in kept], fontsize=8)
    ax.axvline(0, color="0.7", lw=1, zorder=0)
    ax.grid(axis="y", color="0.92")
    title = "Effect"
    if len(kept) < len(values):
        title += f" (the {len(kept)} largest of {len(values)})"
    ax.set(xlim=limits, xlabel=title, ylim=(len(kept) - 0.5, -0.5))
