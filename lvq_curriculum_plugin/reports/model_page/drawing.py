"""Draw a column's effects as SVG.

A page may have hundreds of these drawings, and matplotlib would take a minute for them.
"""

from collections.abc import Iterable
from datetime import datetime
from html import escape
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..markup import shown
from ..plots.canvas import BLUE, GREEN, ORANGE, PINK, RED, SKY

COLOURS = BLUE, ORANGE, GREEN, PINK, SKY, RED, "#000000", "#999999"

# Lengths are in pixels.
_WIDTH, _MARGIN = 400, 14
_CURVE_HEIGHT, _CURVE_LEFT, _CURVE_RIGHT = 150, 62, 366
_LINE_HEIGHT, _NAME_WIDTH = 19, 160

_N_TICKS, _N_LONG_TICKS = 5, 3
_SHORT_TICK, _LONGEST_TICK, _LONGEST_NAME = 7, 10, 22  # In characters.
_GREY, _LIGHT_GREY = "#999", "#e6e6e6"


class Panel(NamedTuple):
    """What is drawn of one column.

    Attributes:
        effects: Shape (curves, values).
        n_numbers: How many of the first values are quantities, and lie on a curve.
        note: What is not drawn, if anything.
    """

    title: str
    values: list[Any]
    effects: NDArray[Any]
    n_numbers: int = 0
    note: str = ""


def legend(labels: Iterable[Any]) -> str:
    """Return the classes' names, each beside its colour."""
    entries = (
        f'<span style="color: {colour}">●</span>&nbsp;{escape(str(label))}'
        for label, colour in zip(labels, COLOURS, strict=False)
    )
    return f'<p class="legend">{"&emsp; ".join(entries)}</p>'


def drawing(panel: Panel, reach: float) -> str:
    """Return a figure. All share the ``reach`` of the axis, so as to be compared."""
    html = f"<figcaption>{escape(panel.title)}</figcaption>"
    if panel.values:
        shapes, height = (_curves if panel.n_numbers else _dots)(panel, reach or 1.0)
        html += (
            f'<svg viewBox="0 0 {_WIDTH} {height}" font-size="12" role="img" '
            f'aria-label="The effects of {escape(panel.title)}">{"".join(shapes)}</svg>'
        )
    if panel.note:
        html += f"<small>{escape(panel.note)}</small>"
    return f"<figure>{html}</figure>"


def _curves(panel: Panel, reach: float) -> tuple[list[str], int]:
    """The numbers are quantiles, spaced evenly so that a long tail hides nothing."""
    count, bottom = panel.n_numbers, _MARGIN + _CURVE_HEIGHT
    places = np.arange(len(panel.values), dtype=float)
    places[count:] = max(1.25 * (count - 1), 1)  # A blank stands apart.
    across = np.interp(places, [0, places[-1] or 1], [_CURVE_LEFT, _CURVE_RIGHT])

    def down(effects: Any) -> Any:
        return np.interp(effects, [-reach, reach], [bottom, _MARGIN])

    shapes = []
    for tick, colour in _ticks(reach):
        y = down(tick)
        shapes.append(_line([_CURVE_LEFT - _MARGIN, _WIDTH], [y, y], colour))
        shapes.append(_text(_CURVE_LEFT - 1.5 * _MARGIN, y, f"{tick:g}", "end"))
    texts = [
        str(value.date()) if isinstance(value, datetime) else shown(value)
        for value in panel.values
    ]
    n_named = _N_TICKS if max(map(len, texts)) <= _SHORT_TICK else _N_LONG_TICKS
    named = np.unique(np.linspace(0, count - 1, n_named).round().astype(int))
    for i in (*named, *range(count, len(places))):
        x, text = across[i], _cut(texts[i], _LONGEST_TICK)
        shapes.append(_line([x, x], [_MARGIN, bottom + _MARGIN / 2], _LIGHT_GREY))
        shapes.append(_text(x, bottom + _MARGIN, text, "middle"))
    for effects, colour in zip(panel.effects, COLOURS, strict=False):
        shapes.append(_line(across[:count], down(effects[:count]), colour, width=1.5))
        shapes.append(_points(across, down(effects), colour, radius=2.5))
    return shapes, bottom + 2 * _MARGIN


def _dots(panel: Panel, reach: float) -> tuple[list[str], int]:
    down = _MARGIN + _LINE_HEIGHT * np.arange(len(panel.values))
    bottom, ends = down[-1] + _LINE_HEIGHT, [_NAME_WIDTH + _MARGIN, _WIDTH - _MARGIN]
    shapes = []
    for value, y in zip(panel.values, down, strict=True):
        shapes.append(_line(ends, [y, y], _LIGHT_GREY))
        shapes.append(_text(_NAME_WIDTH, y, _cut(str(value), _LONGEST_NAME), "end"))
    for tick, colour in _ticks(reach):
        x = np.interp(tick, [-reach, reach], ends)
        shapes.append(_line([x, x], [0, bottom - _MARGIN / 2], colour))
        shapes.append(_text(x, bottom, f"{tick:g}", "middle"))
    for effects, colour in zip(panel.effects, COLOURS, strict=False):
        across = np.interp(effects, [-reach, reach], ends)
        shapes.append(_points(across, down, colour, radius=4))
    return shapes, bottom + _MARGIN


def _ticks(reach: float) -> list[tuple[float, str]]:
    """Return round effects within the reach, each with the colour of its line."""
    steps = np.array([0.5, 1, 2, 5]) * 10 ** np.floor(np.log10(reach / 2))
    step = steps[steps <= reach / 1.5].max()
    count = int(reach / step)
    return [(i * step, _LIGHT_GREY if i else _GREY) for i in range(-count, count + 1)]


def _line(xs: Iterable[Any], ys: Iterable[Any], colour: str, width: float = 1) -> str:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    look = f'fill="none" stroke="{colour}" stroke-width="{width}"'
    return f'<polyline points="{points}" {look}/>'


def _points(xs: NDArray[Any], ys: NDArray[Any], colour: str, radius: float) -> str:
    circles = (
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}"/>'
        for x, y in zip(xs, ys, strict=True)
    )
    return f'<g fill="{colour}">{"".join(circles)}</g>'


def _text(x: Any, y: Any, text: str, anchor: str) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" dy=".35em" text-anchor="{anchor}"'
    return f"<text {place}>{escape(text)}</text>"


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
