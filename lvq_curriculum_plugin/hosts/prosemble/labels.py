"""Translate between the user's labels and the codes that the host needs."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.tables import encode
from .families import Family
from .prediction import with_our_metric

_REJECTED = -1
_TAKES_LABELS = "accuracy_coverage_curve", "optimal_threshold", "prototype_win_ratios"
_MAY_REJECT = "predict_with_reject", "predict_with_rejection"
_DOUBTS = *_TAKES_LABELS, *_MAY_REJECT, "confidence", "rejection_rate"
_EXPORTS = "export_onnx", "export_predict"


def encode_options(
    model: Any, family: Family, classes: NDArray[Any], y: NDArray[Any]
) -> None:
    """Rewrite the options that name labels, and check those that count them."""
    model.classes_ = np.arange(len(classes), dtype=np.int32)
    model.n_classes_ = len(classes)
    counts = model.n_prototypes_per_class
    if isinstance(counts, Mapping):
        if missing := [label for label in classes.tolist() if label not in counts]:
            raise ValueError(f"n_prototypes_per_class has no entry for {missing}.")
        model.n_prototypes_per_class = [int(counts[k]) for k in classes.tolist()]
    elif isinstance(counts, list | tuple) and len(counts) != len(classes):
        raise ValueError(
            f"n_prototypes_per_class has {len(counts)} entries for {len(classes)} "
            "classes."
        )
    if isinstance(weights := model.class_weight, Mapping):
        codes = encode(list(weights), classes, "class_weight").tolist()
        model.class_weight = dict(zip(codes, weights.values(), strict=True))
    if family.by_components and model._n_classes != len(classes):
        raise ValueError(
            f"{type(model).__name__} has n_classes={model._n_classes}, but y has "
            f"{len(classes)} classes."
        )
    if family.one_class:
        target = model.target_label
        model.target_label = int(
            np.bincount(y).argmax()
            if target is None
            else encode([target], classes, "target_label")[0]
        )


def attribute(model: Any, family: Family, name: str, classes: NDArray[Any]) -> Any:
    """Return a public attribute of a fitted model, in the user's labels."""
    if name == "partial_fit":
        raise AttributeError("A curriculum has no partial_fit: use stop_at and resume.")
    value = getattr(with_our_metric(model, family) if name in _DOUBTS else model, name)
    if name in ("prototype_labels_", "target_label"):
        return classes[np.asarray(value)]
    if name == "class_weight" and isinstance(value, Mapping):
        return {classes.tolist()[code]: weight for code, weight in value.items()}
    if name == "n_prototypes_per_class" and isinstance(value, list):
        return dict(zip(classes.tolist(), value, strict=True))
    if name in _TAKES_LABELS:
        return wraps(value)(
            lambda X, y, *more, **named: value(
                X, encode(y, classes, "y"), *more, **named
            )
        )
    if name in _MAY_REJECT:
        return _rejecting(value, classes)
    if name in _EXPORTS and classes.tolist() != list(range(len(classes))):
        raise AttributeError(
            f"An export predicts positions in classes_, not labels. Call "
            f"estimator_.{name}, and look its output up in classes_."
        )
    return value


def _rejecting(method: Callable[..., Any], classes: NDArray[Any]) -> Callable[..., Any]:
    """Mark rejected rows with −1, or with None where −1 is a label or no number."""
    is_numeric = classes.dtype.kind in "iuf" and _REJECTED not in classes

    @wraps(method)
    def predict(*arguments: Any, **named: Any) -> NDArray[Any]:
        given = signature(method).bind(*arguments, **named).arguments
        mark = given.pop("reject_label", _REJECTED if is_numeric else None)
        if mark in classes.tolist():
            raise ValueError(f"reject_label={mark!r} is one of the classes.")
        same_kind = is_numeric and isinstance(mark, int)
        table = np.array([*classes.tolist(), mark], None if same_kind else object)
        return table[np.asarray(method(**given))]

    return predict
