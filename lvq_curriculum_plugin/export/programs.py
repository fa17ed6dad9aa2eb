"""A fitted classifier as a program that runs without it: ONNX, or JAX's own."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count
from numbers import Integral
from os import PathLike
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, export
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from ..common.tables import names_or_default
from ..encoding.encoder import Encoder
from ..encoding.scalers import steps_of
from ..predicting.decision_rule import DecisionRule
from ..predicting.predictor import Predictor
from ..storage.drafts import replace_file

_OUTPUTS = "predictions", "label", "probabilities"


class Export(NamedTuple):
    """What an export is made of. ``scaler`` is the one to put in front, if any."""

    predictor: Predictor
    rule: DecisionRule
    scaler: Any

    @property
    def encoder(self) -> Encoder | None:
        return self.predictor.columns.encoder

    @property
    def inputs(self) -> NDArray[Any]:
        """The plain columns that it takes. Those without names go by their position."""
        columns = self.predictor.columns
        if columns.is_chosen is None or self._names is None:
            return np.arange(columns.count)
        return np.flatnonzero(columns.is_chosen)

    @property
    def input_names(self) -> list[str]:
        names = names_or_default(self._names, self.predictor.columns.count)
        return [names[j] for j in self.inputs]

    @property
    def _names(self) -> Any:
        return getattr(self.scaler, "feature_names_in_", self.predictor.columns.names)

    def function(self) -> Callable[[Array], tuple[Array, Array]]:
        """Return ``X -> (codes, logits)``. A row that is not finite gets −1."""
        traced, inputs = self.predictor.model.traceable(), self.inputs
        calibration = self.predictor.calibration()
        is_chosen = self.predictor.columns.is_chosen
        if self.scaler is not None:
            steps = np.array(
                steps_of(self.scaler, self.predictor.columns.count), np.float32
            )

        def answer(X: Array) -> tuple[Array, Array]:
            if self.scaler is not None:
                X = (X - steps[:1, inputs]) / steps[1:, inputs]
            if is_chosen is not None and not is_chosen[inputs].all():
                chosen = np.flatnonzero(is_chosen).tolist()
                X = jnp.concatenate([X[:, j : j + 1] for j in chosen], axis=1)
            scores, logits = traced(X)
            if calibration:
                logits = calibration.logits(scores)
            codes = scores.argmax(axis=1)
            if self.rule.costs is not None:
                codes = self.rule.cheapest(logits)
            size = jnp.abs(X).sum(axis=1) + jnp.abs(scores).sum(axis=1)
            return jnp.where(size < jnp.inf, codes, -1), logits

        return answer


def _rows(batch_size: int | None) -> int | None:
    """As in prosemble, a size below 1 means any."""
    if batch_size is None:
        return None
    check_scalar(batch_size, "batch_size", Integral)
    return int(batch_size) if batch_size > 0 else None


def to_jax(
    parts: Export, batch_size: int | None, positions: bool, platforms: Sequence[str]
) -> export.Exported:
    """Return ``predict`` as a ``jax.export.Exported``."""
    if parts.encoder:
        raise ValueError(
            "A JAX program cannot take the text of a raw table, as encode=True needs. "
            "Use export_onnx."
        )
    function, classes = parts.function(), parts.predictor.classes
    labels = np.arange(len(classes)) if positions else classes
    held = np.asarray(jnp.asarray(labels)) if labels.dtype.kind in "biuf" else None
    if held is None or held.tolist() != labels.tolist():
        raise ValueError(
            f"JAX cannot hold the labels {labels.tolist()[:5]}. Use export_onnx; or "
            "pass positions=True, and look the output up in classes_."
        )
    rows = _rows(batch_size) or export.symbolic_shape("batch")[0]
    held = held.astype(np.int8) if held.dtype == bool else held  # Room for no class.
    outputs = np.append(held, np.array(_no_label(held), held.dtype))
    predict = jax.jit(lambda X: jnp.asarray(outputs)[function(X)[0]])
    shape = jax.ShapeDtypeStruct((rows, len(parts.inputs)), np.float32)
    return export.export(predict, platforms=platforms)(shape)


def to_onnx(
    parts: Export,
    batch_size: int | None,
    opset_version: int,
    path: str | PathLike[str] | None,
) -> Any:
    """Return an ONNX model of the codes, the labels and the probabilities."""
    from .onnx_columns import add_columns, least_opset
    from .onnx_graph import Graph

    function, rule, classes = parts.function(), parts.rule, parts.predictor.classes
    has_referral = rule.least_odds is not None

    def answers(X: Array) -> list[Array]:
        codes, logits = function(X)
        shares = jnp.where(codes[:, None] >= 0, jax.nn.softmax(logits, axis=1), jnp.nan)
        if not has_referral:
            return [codes, shares]
        return [codes, shares, (codes < 0) | rule.refers(logits, codes)]

    name = parts.predictor.model.name
    width = len(parts.encoder.features) if parts.encoder else len(parts.inputs)
    graph = Graph(name, _rows(batch_size), width)
    if parts.encoder:
        outputs = [*_OUTPUTS, "referred"] if has_referral else list(_OUTPUTS)
        _check_input_names(parts.encoder, outputs)
        add_columns(graph, parts.encoder)
    codes, shares, *referred = graph.trace(answers)
    labels = _as_tensor(classes)
    code_dtype = parts.predictor.model.adapter.code_dtype
    graph.output("predictions", graph.cast(codes, code_dtype), code_dtype)
    graph.output("label", _labels_of(graph, labels, codes), labels.dtype)
    graph.output("probabilities", graph.cast(shares, "f4"), "f4", len(classes))
    if has_referral:
        graph.output("referred", referred[0], bool)
    metadata = {"feature_names": parts.input_names, "classes": labels.tolist()}
    texts = {key: json.dumps(value) for key, value in metadata.items()}
    model = graph.model(
        opset_version, texts, least_opset(parts.encoder) if parts.encoder else 0
    )
    if path is not None:
        replace_file(path, model.SerializeToString())
    return model


def _check_input_names(encoder: Encoder, outputs: list[str]) -> None:
    names = [column.name for column in encoder.columns if column.is_used]
    uses = Counter([*names, *outputs, ""])
    if taken := [name for name in dict.fromkeys(names) if uses[name] > 1]:
        raise ValueError(
            f"An ONNX input cannot be called {taken}: each needs a name of its own, "
            f"other than those of the outputs, {outputs}. Rename the column, "
            "and fit again."
        )


def _labels_of(graph: Any, labels: NDArray[Any], codes: Any) -> Any:
    """Look the labels up. The code −1 gets a value that is no label."""
    if labels.dtype == bool:  # There is no such value, so the run is made to fail.
        codes = graph.cast(codes, np.int32)
        is_refused = graph.node("Less", codes, np.int32(0))
        codes = graph.node("Where", is_refused, np.int32(len(labels)), codes)
        return graph.node("Gather", labels, codes)
    no_label = np.array(_no_label(labels), labels.dtype)
    return graph.node("Gather", np.append(labels, no_label), codes)


def _no_label(labels: NDArray[Any]) -> Any:
    if labels.dtype.kind in "Of":
        return "" if labels.dtype.kind == "O" else np.nan
    limits, taken = np.iinfo(labels.dtype), set(labels.tolist())
    if (below := min(*taken, 0) - 1) >= limits.min:
        return below
    return next(value for value in count(limits.max, -1) if value not in taken)


def _as_tensor(classes: NDArray[Any]) -> NDArray[Any]:
    """Return the labels as numbers or booleans if they are such, and else as text."""
    if classes.dtype.kind == "u" and classes.max() > np.iinfo(np.int64).max:
        return classes
    if classes.dtype.kind in "biuf":
        return classes.astype({"b": bool, "f": float}.get(classes.dtype.kind, np.int64))
    return np.array(list(map(str, classes)), object)
