"""What all plots share: their axes, colours and literal text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart under colour blindness.
BLUE, GREEN, PINK, SKY = "#0072B2", "#009E73", "#CC79A7", "#56B4E9"
ORANGE, RED = "#E69F00", "#D55E00"
SIZE = 7.5, 4.2
MOST_NAMED = 28
_LEGEND_ROWS = 15


def axes(ax: "Axes | None") -> "Axes":
    """Return the given axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=SIZE, layout="constrained")[1]


def class_colours(count: int) -> Any:
    """Return a colour for each class."""
    from matplotlib import colormaps

    if count <= 10:
        return colormaps["tab10"](np.arange(count))
    return colormaps["turbo"](np.linspace(0, 1, count))


def literal(name: Any, longest: int = 24) -> str:
    """Return a user's name for something, which matplotlib will not interpret."""
    text = str(name)
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    if text.startswith("_"):  # A legend would hide it.
        text = " " + text
    return text.replace("$", r"\$")


def name_lines(ax: "Axes", names: Sequence[Any], longest: int = 24) -> None:
    """Name the heights 0, 1, 2 and so on, from the top down."""
    texts = [literal(name, longest) for name in names]
    ax.set_yticks(range(len(texts)), texts, fontsize=min(10, 220 / len(texts)))
    ax.set_ylim(len(texts) - 0.5, -0.5)


def legend_beside(ax: "Axes", **options: Any) -> None:
    """Put the legend where it covers no data."""
    options["ncols"] = 2 if len(ax.get_legend_handles_labels()[1]) > _LEGEND_ROWS else 1
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, **options)
