"""Write a JAX function of rows as an ONNX graph, operation by operation.

The graph is made from the very code that ``predict`` runs, so the two cannot drift
apart. What does not depend on the rows is worked out once, and stored.
"""

from collections.abc import Callable
from functools import cache, cached_property, partial
from numbers import Integral
from typing import Any

import jax
import numpy as np
import onnx
from jax import export
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper, version_converter
from sklearn.utils import check_scalar

from .onnx_rules import RULES

_OPSETS = range(13, 18)  # Those in which the rules hold as they are.
_CALLS = "jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call"

Value = Any
"""The name of a tensor in the graph, or a NumPy array that is known already."""


class Graph:
    """Nodes from some rows, of which there may be any number if ``n_rows`` is None.

    Runtimes fail on empty arrays in many operations. So where the number of rows is
    free, one spare row goes through the graph, and is left out of the results.

    Attributes:
        rows: The input ``X``, unless other inputs were declared to make the rows from.
    """

    def __init__(self, name: str, n_rows: int | None, n_features: int) -> None:
        self._name, self._rows = name, n_rows or "batch"
        self._shape = export.symbolic_shape("batch")[0], n_features
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._has_spare_row = n_rows is None
        self.rows = "X"

    def input(self, name: str, dtype: DTypeLike) -> str:
        """Declare an input with one entry for each row."""
        self._inputs.append(
            helper.make_tensor_value_info(name, _type(dtype), [self._rows])
        )
        return name

    def node(
        self, kind: str, *inputs: Value, outputs: int = 1, **attributes: Any
    ) -> str:
        """Add an operation, and return its first result."""
        names = [v if isinstance(v, str) else self._constant(v) for v in inputs]
        results = [f"/{kind}_{len(self._nodes)}_{i}" for i in range(outputs)]
        self._nodes.append(helper.make_node(kind, names, results, **attributes))
        return results[0]

    def _constant(self, value: Any) -> str:
        name = f"/constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def cast(self, value: Value, dtype: DTypeLike) -> str:
        return self.node("Cast", value, to=_type(dtype))

    def all_but_last(self, value: Value) -> str:
        """Leave out a spare row."""
        return self.node("Slice", value, np.array([0], "i8"), np.array([-1], "i8"))

    @cached_property
    def _traced_rows(self) -> str:
        if not self._has_spare_row:
            return self.rows
        spare = np.ones((1, self._shape[1]), "float32")
        return self.node("Concat", self.rows, spare, axis=0)

    def sizes(self, shape: Any) -> Value:
        """Return a shape whose sizes may be multiples of the number of rows."""
        fixed = np.array([0 if export.is_symbolic_dim(n) else n for n in shape], "i8")
        if not any(map(export.is_symbolic_dim, shape)):
            return fixed
        each = [n // self._shape[0] * export.is_symbolic_dim(n) for n in shape]
        if any(map(export.is_symbolic_dim, each)):
            raise self.refusal("an array that pairs the rows")
        whole = self.node("Shape", self._traced_rows)
        rows = self.node("Gather", whole, np.zeros(1, "i8"))
        return self.node("Add", self.node("Mul", rows, np.array(each, "i8")), fixed)

    def refusal(self, what: str) -> ValueError:
        return ValueError(
            f"{self._name} cannot be exported to ONNX: its prediction needs {what}, "
            "for which there is no ONNX form here. export_predict can hold it."
        )

    def trace(self, function: Callable[..., Any]) -> list[Value]:
        """Add a function of ``X``; return its results, which have an entry a row."""
        traced = jax.make_jaxpr(function)(jax.ShapeDtypeStruct(self._shape, "float32"))
        found = [made() for made in self._results(traced, [lambda: self._traced_rows])]
        return list(map(self.all_but_last, found)) if self._has_spare_row else found

    def _results(self, closed: Any, arguments: list[Any]) -> list[Callable[[], Value]]:
        """Each value is made when first asked for, so unused ones need no rule."""
        program = closed.jaxpr
        known = dict(zip(program.invars, arguments, strict=True))
        for variable, value in zip(program.constvars, closed.consts, strict=True):
            known[variable] = partial(np.asarray, value)

        def read(atom: Any) -> Any:
            if hasattr(atom, "val"):  # A literal.
                return partial(np.asarray, atom.val, atom.aval.dtype)
            return known[atom]

        for step in program.eqns:
            inputs = list(map(read, step.invars))
            if step.primitive.name in _CALLS:
                inner = step.params.get("jaxpr") or step.params["call_jaxpr"]
                results = self._results(inner, inputs)
            else:
                both = cache(partial(self._apply, step, inputs))
                results = [partial(_pick, both, i) for i in range(len(step.outvars))]
            known.update(zip(step.outvars, results, strict=True))
        return list(map(read, program.outvars))

    def _apply(self, step: Any, inputs: list[Any]) -> list[Value]:
        values, name = [value() for value in inputs], step.primitive.name
        sizes = (n for variable in step.outvars for n in variable.aval.shape)
        by_rows = any(isinstance(value, str) for value in values)
        if not (by_rows or any(map(export.is_symbolic_dim, sizes))):
            found = step.primitive.bind(*map(jax.device_put, values), **step.params)
            return list(map(np.asarray, jax.tree.leaves(found)))
        if name not in RULES:
            raise self.refusal(f"the operation {name!r}")
        made = RULES[name](self, step, *values)
        return made if step.primitive.multiple_results else [made]

    def output(self, name: str, value: Value, dtype: DTypeLike, *sizes: int) -> None:
        """Declare a result, with one entry of the given sizes for each row."""
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        shape = self._rows, *sizes
        self._outputs.append(helper.make_tensor_value_info(name, _type(dtype), shape))

    def model(
        self, opset_version: int, metadata: dict[str, str], least: int = 0
    ) -> onnx.ModelProto:
        """Return the checked ``ModelProto``. Its inputs need the opset ``least``."""
        check_scalar(opset_version, "opset_version", Integral, min_val=_OPSETS[0])
        opset_version = max(opset_version, least)
        shape = self._rows, self._shape[1]
        rows = helper.make_tensor_value_info(self.rows, _type("float32"), shape)

        # The nodes that make the rows hold in every version, and need no converting.
        makes_rows = [self.rows in node.output for node in self._nodes]
        first = makes_rows.index(True) + 1 if self._inputs else 0
        parts = self._nodes[first:], self._name, [rows], self._outputs, self._constants
        model = helper.make_model_gen_version(
            helper.make_graph(*parts),
            producer_name="lvq-curriculum-plugin",
            opset_imports=[helper.make_opsetid("", min(opset_version, _OPSETS[-1]))],
        )
        if opset_version not in _OPSETS:
            model = version_converter.convert_version(model, opset_version)
            model.ir_version = helper.find_min_ir_version_for(model.opset_import)
        if self._inputs:
            nodes = [*self._nodes[:first], *model.graph.node]
            constants = list(model.graph.initializer)
            parts = nodes, self._name, self._inputs, self._outputs, constants
            model.graph.CopyFrom(helper.make_graph(*parts))
            model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 2))
        helper.set_model_props(model, metadata)
        onnx.checker.check_model(model, full_check=True)
        return model


def _pick(results: Callable[[], list[Value]], position: int) -> Value:
    return results()[position]


def _type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
