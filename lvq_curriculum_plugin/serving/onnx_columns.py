"""An encoder as ONNX operations, from one input for each column."""

from typing import Any

import numpy as np

from ..encoding.cells import BLANKS
from ..encoding.columns import Column
from ..encoding.encoder import Encoder
from ..encoding.kinds import CATEGORY, DATE, DAY
from .onnx_graph import Graph, Value

_SPLITS_TEXT = 20
"""The first version of ONNX's operators that can take a date apart."""

_DAYS_BEFORE_1970 = 719_469
_LAST_AXIS = np.array([1])


def least_opset(encoder: Encoder) -> int:
    """Return the version of ONNX's operators that the columns need."""
    return _SPLITS_TEXT * any(column.kind == DATE for column in encoder.columns)


def add_columns(graph: Graph, encoder: Encoder) -> None:
    """Make the graph's rows from the columns that are used."""
    parts = []
    for column in encoder.columns:
        if column.kind == CATEGORY:
            parts.append(_category(graph, column, graph.input(column.name, object)))
        elif column.kind == DATE:
            parts += _scaled(
                graph, column, _seconds(graph, graph.input(column.name, object))
            )
        elif column.is_used:
            parts += _scaled(graph, column, graph.input(column.name, float))
    graph.rows = graph.cast(graph.node("Concat", *parts, axis=1), "float32")


def _look_up(graph: Graph, texts: Value, codes: dict[str, int], default: int) -> Value:
    return graph.node(
        "LabelEncoder",
        texts,
        domain="ai.onnx.ml",
        keys_strings=list(codes),
        values_int64s=list(codes.values()),
        default_int64=default,
    )


def _category(graph: Graph, column: Column, texts: Value) -> Value:
    other = len(column.categories)
    codes = {text: code for code, text in enumerate(column.categories)}
    codes |= dict.fromkeys(BLANKS, codes.get("", other))
    codes |= {text: codes.get(text.strip(), other) for text in column.padded}
    return graph.node("Gather", column.table, _look_up(graph, texts, codes, other))


def _scaled(graph: Graph, column: Column, numbers: Value) -> list[Value]:
    numbers = graph.node("Unsqueeze", numbers, _LAST_AXIS)
    is_blank = graph.node("IsNaN", numbers)
    filled = graph.node("Where", is_blank, np.array(column.fill), numbers)
    centred = graph.node("Sub", filled, np.array(column.centre))
    scaled = graph.node("Div", centred, np.array(column.scale))
    return [scaled, graph.cast(is_blank, float)] if column.marks_blanks else [scaled]


def _seconds(graph: Graph, texts: Value) -> Value:
    """Return the seconds from 1970 to dates such as "2024-03-01"; NaN for blanks."""
    is_blank = graph.cast(_look_up(graph, texts, dict.fromkeys(BLANKS, 1), 0), bool)
    any_date = np.array(["1970-01-01"], object)
    texts = graph.node("Where", is_blank, any_date, texts)
    # With a spare date, even an empty batch splits into three columns.
    texts = graph.node("Concat", texts, any_date, axis=0)
    split = graph.node("StringSplit", texts, delimiter="-", outputs=2)
    pieces = graph.all_but_last(graph.cast(split, int))
    year, month, day = (
        graph.node("Gather", pieces, np.array(i), axis=1) for i in range(3)
    )

    def apply(kind: str, left: Any, right: Any) -> Value:
        return graph.node(
            kind, left, right if isinstance(right, str) else np.array(right)
        )

    # Counted from March, the leap day comes last, and any five months have 153 days.
    year = apply("Sub", year, graph.cast(apply("Less", month, 3), int))
    month = apply("Mod", apply("Add", month, 9), 12)
    days = apply("Add", day, apply("Div", apply("Add", apply("Mul", month, 153), 2), 5))
    days = apply("Add", days, apply("Mul", year, 365))
    for kind, every in ("Add", 4), ("Sub", 100), ("Add", 400):
        days = apply(kind, days, apply("Div", year, every))
    seconds = apply("Mul", apply("Sub", days, _DAYS_BEFORE_1970), DAY)
    return graph.node("Where", is_blank, np.array(np.nan), graph.cast(seconds, float))
