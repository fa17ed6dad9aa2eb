"""A fitted classifier as a program that runs without it: ONNX, or JAX's own."""

import json
from collections.abc import Callable
from numbers import Integral
from os import PathLike
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, export
from numpy.typing import NDArray
from sklearn import preprocessing
from sklearn.utils import check_scalar

from ..adapter import Adapter
from ..fitting.sharpness import logits
from ..storage.drafts import replace_file

_SCALERS = "StandardScaler", "RobustScaler", "MinMaxScaler", "MaxAbsScaler"


class Export(NamedTuple):
    """What an export is made of. ``sharpness`` gives the calibration's, if any."""

    adapter: Adapter
    sharpness: Callable[[], NDArray[Any] | None]
    classes: NDArray[Any]
    n_features: int
    names: NDArray[Any] | None
    scaler: Any

    def function(self) -> Callable[[Array], tuple[Array, Array]]:
        """Return ``X -> (scores, plain logits)``, with the scaler in front."""
        traced = self.adapter.traceable()
        if self.scaler is None:
            return traced
        centre, width = _steps_of(self.scaler, self.n_features)
        return lambda X: traced((X - centre) / width)


def _steps_of(scaler: Any, n_features: int) -> NDArray[np.float32]:
    """Return what a scaler subtracts, and what it then divides by."""
    is_known = any(type(scaler) is getattr(preprocessing, name) for name in _SCALERS)
    if not is_known or getattr(scaler, "clip", False):
        raise TypeError(
            f"scaler must be a {', '.join(_SCALERS[:-1])} or {_SCALERS[-1]} that does "
            f"not clip, got {scaler!r}."
        )
    if (seen := getattr(scaler, "n_features_in_", 0)) != n_features:
        raise ValueError(f"scaler was fitted on {seen} columns, not on {n_features}.")
    zero, one = np.asarray(scaler.inverse_transform(np.outer([0, 1], [1.0] * seen)))
    return np.array([[zero], [one - zero]], np.float32)


def _rows(batch_size: int | None) -> int | None:
    """As in prosemble, a size below 1 means any."""
    if batch_size is None:
        return None
    check_scalar(batch_size, "batch_size", Integral)
    return int(batch_size) if batch_size > 0 else None


def to_jax(parts: Export, batch_size: int | None, positions: bool) -> Any:
    """Return ``predict`` as a ``jax.export.Exported``."""
    function = parts.function()
    labels = np.arange(len(parts.classes)) if positions else parts.classes
    held = np.asarray(jnp.asarray(labels)) if labels.dtype.kind in "biuf" else None
    if held is None or held.tolist() != labels.tolist():
        raise ValueError(
            f"JAX cannot hold the labels {labels.tolist()[:5]}. Use export_onnx; or "
            "pass positions=True, and look the output up in classes_."
        )
    rows = _rows(batch_size) or export.symbolic_shape("batch")[0]
    predict = jax.jit(lambda X: jnp.asarray(held)[function(X)[0].argmax(axis=1)])
    shape = jax.ShapeDtypeStruct((rows, parts.n_features), np.float32)
    return export.export(predict)(shape)


def to_onnx(
    parts: Export,
    batch_size: int | None,
    opset_version: int,
    path: str | PathLike[str] | None,
) -> Any:
    """Return an ONNX model of the codes, the labels and the probabilities."""
    from .onnx_graph import Graph

    function, sharpness, classes = parts.function(), parts.sharpness(), parts.classes

    def answers(X: Array) -> tuple[Array, Array]:
        scores, plain = function(X)
        found = plain if sharpness is None else logits(scores, jnp.asarray(sharpness))
        return scores.argmax(axis=1), jax.nn.softmax(found, axis=1)

    name = type(parts.adapter.model).__name__
    graph = Graph(name, _rows(batch_size), parts.n_features)
    codes, shares = graph.trace(answers)
    labels = _as_tensor(classes)
    code_dtype = parts.adapter.code_dtype
    graph.output("predictions", graph.cast(codes, code_dtype), code_dtype)
    graph.output("label", graph.node("Gather", labels, codes), labels.dtype)
    graph.output("probabilities", graph.cast(shares, "f4"), "f4", len(classes))
    names = getattr(parts.scaler, "feature_names_in_", parts.names)
    names = [f"x{i}" for i in range(parts.n_features)] if names is None else list(names)
    metadata = {"feature_names": names, "classes": labels.tolist()}
    model = graph.model(opset_version, {k: json.dumps(v) for k, v in metadata.items()})
    if path is not None:
        replace_file(path, model.SerializeToString())
    return model


def _as_tensor(classes: NDArray[Any]) -> NDArray[Any]:
    """Return the labels as numbers or booleans if they are such, and else as text."""
    if classes.dtype.kind in "biuf":
        return classes.astype({"b": bool, "f": float}.get(classes.dtype.kind, np.int64))
    return np.array(list(map(str, classes)), object)
