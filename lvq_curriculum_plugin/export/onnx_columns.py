"""An encoder as ONNX operations, from one input for each column.

A cell that the graph cannot read as ``predict`` does becomes NaN, so that its row
gets no class.
"""

import numpy as np

from ..encoding.columns import BEYOND_LIMIT, RADIANS_A_SECOND, Column
from ..encoding.encoder import Encoder
from ..encoding.kinds import CATEGORY, CLOCK, DATE, NUMBER, TIME
from ..encoding.times import DAY
from . import onnx_text
from .onnx_graph import Graph, Value
from .onnx_text import Text

_READS_TEXT = 20
"""The first version of ONNX's operators that can take text apart."""

_END_OF_9999 = 253_402_300_800.0
"""A larger count since 1970 is not of seconds."""

_LAST_AXIS = [1]


def least_opset(encoder: Encoder) -> int:
    """Return the version of ONNX's operators that the columns need."""
    return _READS_TEXT if any(map(_takes_text, encoder.columns)) else 0


def _takes_text(column: Column) -> bool:
    return column.kind in (CATEGORY, DATE) or column.is_formatted


def add_columns(graph: Graph, encoder: Encoder) -> None:
    """Make the graph's rows from the columns that are used."""
    do, parts = graph.node, []
    for column in encoder.columns:
        if column.is_used:
            features, is_read = _features(graph, column)
            is_read = do("Unsqueeze", is_read, _LAST_AXIS)
            parts.append(do("Where", is_read, features, np.nan))
    graph.rows = graph.cast(graph.node("Concat", *parts, axis=1), "float32")


def _features(graph: Graph, column: Column) -> tuple[Value, Value]:
    """Return a column's features, and which of its cells were read."""
    do, sides = graph.node, None
    if not _takes_text(column):
        numbers = graph.input(column.name, float)
        is_blank = do("IsNaN", numbers)
        largest = _END_OF_9999 if column.kind == TIME else np.inf
        is_read = do("Less", do("Abs", numbers), largest)
    else:
        text = Text(graph, graph.input(column.name, object)).stripped()
        if column.kind == CATEGORY:
            lines, is_read = onnx_text.read_category(text, column)
            return do("Gather", column.table, lines), is_read
        is_blank = onnx_text.is_blank(text)
        if column.kind == NUMBER:
            numbers, sides, is_read = onnx_text.read_number(text, column)
        elif column.kind == CLOCK:
            numbers, is_read = onnx_text.read_clock(text)
        else:
            numbers, is_read = onnx_text.read_date(text, column)
    filled = do("Where", is_blank, column.fill, numbers)
    features = _scaled(graph, column, filled, sides)
    if column.marks_blanks:
        features.append(graph.cast(is_blank, float))
    side_by_side = (do("Unsqueeze", feature, _LAST_AXIS) for feature in features)
    return graph.node("Concat", *side_by_side, axis=1), do("Or", is_read, is_blank)


def _scaled(graph: Graph, column: Column, filled: Value, sides: Value) -> list[Value]:
    """Repeat ``Column.encode``."""
    do, (low, high) = graph.node, column.limits
    bounded = do("Min", do("Max", filled, low), high)
    if sides is not None:
        is_zero, half = do("Equal", filled, 0.0), do("Div", do("Abs", filled), 2.0)
        step = do(
            "Min", BEYOND_LIMIT * column.scale, do("Where", is_zero, np.inf, half)
        )
        bounded = do("Add", bounded, do("Mul", sides, step))
    features = [do("Div", do("Sub", bounded, column.centre), column.scale)]
    if column.has_time_of_day:
        seconds = graph.node("Mod", filled, np.array(float(DAY)), fmod=1)
        angle = graph.cast(do("Mul", seconds, RADIANS_A_SECOND), "float32")
        features += [graph.cast(do(kind, angle), float) for kind in ("Sin", "Cos")]
    return features
