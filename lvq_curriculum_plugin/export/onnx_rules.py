"""JAX's primitive operations in ONNX's terms.

A rule takes the graph, the traced step and its inputs, and returns the result; or a
list of them, if the operation has several.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from math import factorial
from string import ascii_lowercase
from typing import Any

import numpy as np

_SAME = {
    **{name: name.capitalize() for name in ("add", "sub", "mul", "div", "neg", "abs")},
    **{name: name.capitalize() for name in ("max", "min", "exp", "log", "pow", "erf")},
    **{name: name.capitalize() for name in ("sqrt", "sign", "and", "or", "not")},
    **{name: name.capitalize() for name in ("tanh", "atanh", "acosh", "acos")},
    **{name: name.capitalize() for name in ("sin", "cos")},
    "add_any": "Add",
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
    "eq": "Equal",
    "stop_gradient": "Identity",
    "copy": "Identity",
}

_NEAR_ZERO = 0.1
"""Below this, adding 1 would cost a digit, and a series' next term is under 1e-8."""

_EXPM1_SERIES = [1 / factorial(power) for power in range(1, 7)]
_LOG1P_SERIES = [-((-1) ** power) / power for power in range(1, 9)]


def _same(kind: str, graph: Any, step: Any, *values: Any) -> Any:
    return graph.node(kind, *values)


def _number(step: Any, value: float) -> Any:
    return np.asarray(value, step.outvars[0].aval.dtype)


def _logistic(graph: Any, step: Any, x: Any) -> Any:
    """onnxruntime's Sigmoid rounds small values to zero."""
    tail = graph.node("Exp", graph.node("Neg", x))
    return graph.node("Reciprocal", graph.node("Add", tail, _number(step, 1)))


def _expm1(graph: Any, step: Any, x: Any) -> Any:
    plain = graph.node("Sub", graph.node("Exp", x), _number(step, 1))
    return _series_near_zero(graph, step, x, _EXPM1_SERIES, plain)


def _log1p(graph: Any, step: Any, x: Any) -> Any:
    plain = graph.node("Log", graph.node("Add", x, _number(step, 1)))
    return _series_near_zero(graph, step, x, _LOG1P_SERIES, plain)


def _series_near_zero(
    graph: Any, step: Any, x: Any, factors: list[float], elsewhere: Any
) -> Any:
    """``factors`` are those of x, x², x³ and so on."""
    series = _number(step, 0)
    for factor in reversed(factors):
        series = graph.node("Mul", graph.node("Add", series, _number(step, factor)), x)
    is_near = graph.node("Less", graph.node("Abs", x), _number(step, _NEAR_ZERO))
    return graph.node("Where", is_near, series, elsewhere)


def _stack(graph: Any, step: Any, *parts: Any) -> Any:
    axis = step.params["axis"]
    slabs = (graph.node("Unsqueeze", part, np.array([axis], "i8")) for part in parts)
    return graph.node("Concat", *slabs, axis=axis)


def _unstack(graph: Any, step: Any, x: Any) -> list[Any]:
    positions = np.arange(len(step.outvars), dtype="i8")
    return [graph.node("Gather", x, i, axis=step.params["axis"]) for i in positions]


def _split(graph: Any, step: Any, x: Any) -> list[Any]:
    axis, ends = np.array([step.params["axis"]], "i8"), [0]
    for size in step.params["sizes"]:
        ends.append(ends[-1] + size)
    edges = [graph.sizes([end]) for end in ends]
    return [graph.node("Slice", x, *pair, axis) for pair in pairwise(edges)]


def _select(graph: Any, step: Any, which: Any, *cases: Any) -> Any:
    if len(cases) != 2 or step.invars[0].aval.dtype != bool:
        raise graph.refusal("a choice among several arrays")
    if step.outvars[0].aval.dtype != bool:
        return graph.node("Where", which, cases[1], cases[0])
    otherwise = graph.node("And", graph.node("Not", which), cases[0])
    return graph.node("Or", graph.node("And", which, cases[1]), otherwise)


def _reduce(kind: str, graph: Any, step: Any, x: Any) -> Any:
    axes = list(step.params["axes"])
    if not axes:
        return x
    if kind == "ReduceSum":
        return graph.node(kind, x, np.array(axes, "i8"), keepdims=0)
    return graph.node(kind, x, axes=axes, keepdims=0)


def _position(kind: str, graph: Any, step: Any, x: Any) -> Any:
    found = graph.node(kind, x, axis=step.params["axes"][0], keepdims=0)
    return graph.cast(found, step.outvars[0].aval.dtype)


def _reshape(graph: Any, step: Any, x: Any) -> Any:
    if "new_sizes" in step.params and step.params.get("dimensions"):
        x = graph.node("Transpose", x, perm=step.params["dimensions"])
    return graph.node("Reshape", x, graph.sizes(step.outvars[0].aval.shape))


def _broadcast(graph: Any, step: Any, x: Any) -> Any:
    wanted, placed = step.outvars[0].aval.shape, step.params["broadcast_dimensions"]
    sizes = dict(zip(placed, step.invars[0].aval.shape, strict=True))
    narrow = tuple(sizes.get(axis, 1) for axis in range(len(wanted)))
    x = graph.node("Reshape", x, graph.sizes(narrow))
    return x if narrow == wanted else graph.node("Expand", x, graph.sizes(wanted))


def _iota(graph: Any, step: Any) -> Any:
    shape, axis = step.outvars[0].aval.shape, step.params["dimension"]
    if not isinstance(shape[axis], int):
        raise graph.refusal("the positions of the rows")
    line = np.arange(shape[axis], dtype=step.outvars[0].aval.dtype)
    line = line.reshape([-1 if i == axis else 1 for i in range(len(shape))])
    return graph.node("Expand", line, graph.sizes(shape))


def _product(graph: Any, step: Any, left: Any, right: Any) -> Any:
    summed, shared = step.params["dimension_numbers"]
    letters = iter(ascii_lowercase)
    ours, theirs = ([next(letters) for _ in v.aval.shape] for v in step.invars)
    for a, b in (*zip(*summed, strict=True), *zip(*shared, strict=True)):
        theirs[b] = ours[a]
    free = [k for k in ours + theirs if (k in ours) != (k in theirs)]
    result = [ours[axis] for axis in shared[0]] + free
    equation = "{},{}->{}".format(*map("".join, (ours, theirs, result)))
    return graph.node("Einsum", left, right, equation=equation)


def _gather(graph: Any, step: Any, x: Any, positions: Any) -> Any:
    """Only whole slices at known positions along one axis, as in ``x[:, 1::2]``."""
    numbers, shape = step.params["dimension_numbers"], step.invars[0].aval.shape
    sizes, result = step.params["slice_sizes"], step.outvars[0].aval.shape
    (axis, *more), count = numbers.start_index_map, len(step.invars[1].aval.shape) - 1
    others = [i for i in range(len(shape)) if i != axis]
    is_whole = not more and all(sizes[i] == shape[i] for i in others)
    if isinstance(positions, str) or not is_whole:
        raise graph.refusal("indexing by computed positions")
    if not count and not numbers.collapsed_slice_dims:
        return graph.node("Gather", x, positions + np.arange(result[axis]), axis=axis)
    in_place = tuple(i + (count - 1) * (i > axis) for i in others)
    if numbers.collapsed_slice_dims != (axis,) or numbers.offset_dims != in_place:
        raise graph.refusal("indexing that reorders the axes")
    return graph.node("Gather", x, positions[..., 0], axis=axis)


def _slice(graph: Any, step: Any, x: Any) -> Any:
    ends = [step.params[key] for key in ("start_indices", "limit_indices")]
    strides = step.params["strides"] or [1] * len(ends[0])
    return graph.node(
        "Slice", x, *map(graph.sizes, (*ends, range(len(strides)), strides))
    )


def _convolve(graph: Any, step: Any, x: Any, kernel: Any) -> Any:
    options, orders = step.params, step.params["dimension_numbers"]
    if set(options["lhs_dilation"]) != {1} or options["batch_group_count"] != 1:
        raise graph.refusal("a transposed convolution")
    found = graph.node(
        "Conv",
        graph.node("Transpose", x, perm=orders.lhs_spec),
        graph.node("Transpose", kernel, perm=orders.rhs_spec),
        pads=np.transpose(options["padding"]).ravel().tolist(),
        strides=options["window_strides"],
        dilations=options["rhs_dilation"],
        group=options["feature_group_count"],
    )
    return graph.node("Transpose", found, perm=np.argsort(orders.out_spec).tolist())


RULES: dict[str, Callable[..., Any]] = {
    **{name: partial(_same, kind) for name, kind in _SAME.items()},
    "ne": lambda g, step, a, b: g.node("Not", g.node("Equal", a, b)),
    "square": lambda g, step, x: g.node("Mul", x, x),
    "integer_pow": lambda g, step, x: g.node("Pow", x, _number(step, step.params["y"])),
    "rsqrt": lambda g, step, x: g.node("Reciprocal", g.node("Sqrt", x)),
    "expm1": _expm1,
    "log1p": _log1p,
    "logistic": _logistic,
    "select_n": _select,
    "convert_element_type": lambda g, step, x: g.cast(x, step.params["new_dtype"]),
    "reduce_sum": partial(_reduce, "ReduceSum"),
    "reduce_max": partial(_reduce, "ReduceMax"),
    "reduce_min": partial(_reduce, "ReduceMin"),
    "argmax": partial(_position, "ArgMax"),
    "argmin": partial(_position, "ArgMin"),
    "reshape": _reshape,
    "squeeze": _reshape,
    "transpose": lambda g, s, x: g.node("Transpose", x, perm=s.params["permutation"]),
    "concatenate": lambda g, s, *xs: g.node("Concat", *xs, axis=s.params["dimension"]),
    "stack": _stack,
    "unstack": _unstack,
    "split": _split,
    "tile": lambda g, step, x: g.node("Tile", x, g.sizes(step.params["reps"])),
    "broadcast_in_dim": _broadcast,
    "iota": _iota,
    "dot_general": _product,
    "gather": _gather,
    "slice": _slice,
    "conv_general_dilated": _convolve,
}
