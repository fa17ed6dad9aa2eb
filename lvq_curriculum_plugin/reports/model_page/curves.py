"""The page's section on each column's effects, without what only a few rows have."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.tables import listed
from ...encoding.columns import Column
from ...encoding.kinds import BOOLEAN, CATEGORY
from ...fitting.fitted import Fitted
from ...predicting.disclosure import FEWEST_ROWS, TOO_FEW
from ...predicting.explaining import Explainer
from ...predicting.scorecard import BLANK, EXACT, Lines, listed_lines, scorecard
from ..markup import paragraphs
from .drawing import COLOURS, Panel, drawing, legend

_MOST_CATEGORIES = 20
_MOST_DRAWINGS = 1000
_LEAST_WEIGHT = 0.01
_LEAST_VISIBLE = 0.02
"""A column counts if it has that weight, or an effect of this share of the largest."""

_ADDS_UP = "The effects of all columns add up. The model has no other rule."
_SPACING = (
    "Numbers are spaced by how common they are, and not by their size. A curve leaves "
    "off the very lowest and highest, as those belong to single rows."
)
_FLAT_ENDS = " A number beyond all those of training counts as the nearest of them."
_WEIGHT = (
    "A column's weight is its part in the decisions on the training rows. All this "
    "shows what the model goes by, and not what causes what."
)


def effects_section(
    fitted: Fitted, explainer: Explainer, weights: NDArray[Any], at_risk: int
) -> str:
    """``weights`` are those of the used columns, and ``at_risk`` a class's code."""
    is_encoded = fitted.columns.encoder is not None
    arguments = explainer, fitted.known_profile(), is_encoded
    card, classes, sizes = scorecard(*arguments), fitted.classes, fitted.class_sizes()
    effects, said = card.iloc[:, 2:].to_numpy().T, []
    # A class's effects point from the other classes to its own rows.
    if small := ", ".join(f"'{label}'" for label in classes[sizes < FEWEST_ROWS]):
        said.append(f"The effects on {small}: {TOO_FEW}.")
    (drawn,) = np.nonzero(sizes >= FEWEST_ROWS)
    if len(drawn) < 2:
        return paragraphs(said)
    if len(classes) == 2:
        effects, key = effects[[at_risk]] - effects[[1 - at_risk]], ""
        said.append(
            f"Above zero, a value speaks for '{classes[at_risk]}'. Below zero, it "
            f"speaks for '{classes[1 - at_risk]}'."
        )
        if fitted.scores_are_log_odds:
            said[-1] += " A rise of 0.7 doubles the odds."
    else:
        effects = effects - effects[drawn].mean(axis=0)
        said.append("Above zero, a value speaks for a class. Below zero, against it.")
        if len(drawn) > len(COLOURS):
            said.append(f"Only the {len(COLOURS)} commonest classes are drawn.")
        drawn = np.sort(drawn[np.argsort(-sizes[drawn], kind="stable")][: len(COLOURS)])
        effects, key = effects[drawn], legend(classes[drawn])
    note = _ADDS_UP if card.attrs["note"] == EXACT else card.attrs["note"]
    said += [note, _SPACING + _FLAT_ENDS if is_encoded else _SPACING, _WEIGHT]

    panels, places = zip(
        *_panels(explainer, listed_lines(*arguments), effects, weights), strict=True
    )
    largest = np.array([np.abs(panel.effects).max(initial=0) for panel in panels])
    weight, reach = weights[list(places)], largest.max()
    counts = (weight >= _LEAST_WEIGHT) | (largest >= _LEAST_VISIBLE * reach)
    order = np.argsort(-weight, kind="stable")
    order = order[counts[order]][:_MOST_DRAWINGS]
    if len(rest := np.setdiff1d(places, np.take(places, order))):
        names = listed([explainer.encoder.used[place].name for place in rest])
        said.append(
            f"The columns that are not drawn carry {weights[rest].sum():.1%} of the "
            f"weight: {names}."
        )
    figures = "".join(drawing(panels[i], reach) for i in order)
    return f'{paragraphs(said)}<div>{key}<div class="pairs">{figures}</div></div>'


def _panels(
    explainer: Explainer, lines: list[Lines], effects: NDArray[Any], weights: Any
) -> Iterator[tuple[Panel, int]]:
    """Yield each panel, with its column's place among the used ones."""
    encoder, inner = explainer.encoder, explainer.summary.inner_range
    assert inner is not None
    used, firsts = np.unique(encoder.owners, return_index=True)
    cuts = np.cumsum([len(some.values) for some in lines])[:-1]
    for some, own in zip(lines, np.split(effects, cuts, axis=1), strict=True):
        owner = encoder.owners[some.positions[0]]
        column, place = encoder.columns[owner], int(np.searchsorted(used, owner))
        title = f"{some.name}: {weights[place]:.1%} of the weight"
        panel, (low, high) = Panel(title, some.values, own), inner[:, some.positions]
        if some.positions[0] != firsts[place]:  # The hours of the day.
            yield panel._replace(title=some.name), place
        elif column.kind == CATEGORY:
            common = np.array(column.categories)[high[: len(column.categories)] == 1]
            rare = set(column.known) - {*common.tolist(), ""}
            yield _without(panel, rare), place
        elif column.kind == BOOLEAN:
            rare = {value for value in (False, True) if not low[0] <= value <= high[0]}
            yield _without(panel, rare), place
        else:
            yield _within(panel, column, some.features[:, 0], low[0], high[0]), place


def _without(panel: Panel, rare: set[Any]) -> Panel:
    """Leave out the rare categories, and of very many those of the least effect."""
    (common,) = np.nonzero([value not in rare for value in panel.values])
    sizes = np.abs(panel.effects[:, common]).max(axis=0)
    kept = np.sort(common[np.argsort(-sizes, kind="stable")[:_MOST_CATEGORIES]])
    notes = []
    if len(kept) < len(common):
        notes.append(f"These are the {len(kept)} largest effects of {len(common)}.")
    if rare:
        notes.append(f"Further values with {TOO_FEW}: {len(rare)}.")
    values = [panel.values[i] for i in kept]
    return Panel(panel.title, values, panel.effects[:, kept], note=" ".join(notes))


def _within(
    panel: Panel, column: Column, features: NDArray[Any], low: float, high: float
) -> Panel:
    """Cut a curve to a range of its feature. A blank, which comes last, is kept."""
    note = "" if low < high else f"Its lowest and highest values have {TOO_FEW}."
    if not low <= high:
        return Panel(panel.title, [], panel.effects[:, :0], note=note)
    count = len(panel.values) - (str(panel.values[-1]) == BLANK)
    knots = features[:count].astype(np.float32)
    points = np.unique(knots.clip(low, high))
    as_listed = dict(zip(knots, panel.values, strict=False))
    unscaled = column.in_own_units(column.unscaled(points.astype(float)))
    values = [as_listed.get(*pair) for pair in zip(points, unscaled, strict=True)]
    effects = [
        np.append(np.interp(points, knots, curve[:count]), curve[count:])
        for curve in panel.effects
    ]
    values += panel.values[count:]
    return Panel(panel.title, values, np.array(effects), len(points), note)
