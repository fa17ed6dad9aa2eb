"""Translate between the user's labels and the codes that the host needs."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ...common.tables import encode
from .families import Family


def encode_options(
    model: Any, family: Family, classes: NDArray[Any], y: NDArray[Any]
) -> None:
    """Rewrite the options that name labels, and check those that count them."""
    model.classes_ = np.arange(len(classes), dtype=np.int32)
    model.n_classes_ = len(classes)
    counts = model.n_prototypes_per_class
    if isinstance(counts, Mapping):
        missing = [label for label in classes.tolist() if label not in counts]
        if missing:
            raise ValueError(f"n_prototypes_per_class has no entry for {missing}.")
        model.n_prototypes_per_class = [int(counts[k]) for k in classes.tolist()]
    elif isinstance(counts, list | tuple) and len(counts) != len(classes):
        raise ValueError(
            f"n_prototypes_per_class has {len(counts)} entries for {len(classes)} "
            "classes."
        )
    weights = model.class_weight
    if isinstance(weights, Mapping):
        # As in scikit-learn: a fold may lack a class, if all its own have a weight.
        if all(label in weights for label in classes.tolist()):
            weights = {label: weights[label] for label in classes.tolist()}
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


def in_either_labels(
    initialize: Callable[..., Any], classes: NDArray[Any]
) -> Callable[..., Any]:
    """Wrap a user's initializer, which may be written for codes or for their labels."""

    def placed(X: Any, y: Any, counts: Any, key: Any, known: Any) -> Any:
        prototypes, labels = initialize(X, y, counts, key)
        codes = encode(labels, known, "The result of the prototypes' initializer")
        is_whole = len(set(codes)) == len(classes) and len(codes) == len(prototypes)
        if not (is_whole and np.isfinite(prototypes).all()):
            raise ValueError(
                "The prototypes' initializer must give every class a finite prototype. "
                f"It gave {len(prototypes)}, for the labels {classes[codes].tolist()}."
            )
        return jax.device_put((np.asarray(prototypes, "float32"), codes))

    def in_codes(X: Any, y: Any, counts: Any, key: Any) -> Any:
        try:
            return placed(X, y, counts, key, np.arange(len(classes)))
        except Exception:  # Looking up a label that is not there fails in any way.
            if classes.tolist() == list(range(len(classes))):
                raise
            if isinstance(counts, list):
                counts = dict(zip(classes.tolist(), counts, strict=True))
            return placed(X, classes[np.asarray(y)], counts, key, classes)

    return in_codes


def merged(model: Any, family: Family, y: NDArray[Any]) -> NDArray[Any]:
    """Give all classes but a one-class model's target the same code."""
    if not family.one_class:
        return y
    target = model.target_label
    return np.where(y == target, target, int(target == 0)).astype(y.dtype)
