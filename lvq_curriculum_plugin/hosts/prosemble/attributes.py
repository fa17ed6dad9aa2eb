"""A fitted model's public attributes, in the learned metric and the user's labels."""

import copy
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.tables import encode, finite
from ...errors import warn
from . import inspection, measures
from .copies import in_floats
from .families import Family, overrides
from .labels import merged
from .metrics import gaps_to_rivals
from .prediction import Predictor

_REJECTED = -1
_MOST_SHIFT = 0.1  # Of a prototype's way to its rival, by quantising.
_TAKES_LABELS = "accuracy_coverage_curve", "optimal_threshold", "prototype_win_ratios"
_MAY_REJECT = "predict_with_reject", "predict_with_rejection"
_DOUBTS = *_TAKES_LABELS, *_MAY_REJECT, "confidence", "rejection_rate"
_READINGS = "omega_matrix", "omega_hat_matrix", "lambda_hat_matrix", "relevance_profile"


def attribute(model: Any, family: Family, name: str, classes: NDArray[Any]) -> Any:
    """Return what ``clf.name`` stands for."""
    if name == "partial_fit":
        raise AttributeError("A curriculum has no partial_fit: use stop_at and resume.")
    value = _corrected(model, family, name)
    if name in ("prototype_labels_", "target_label"):
        return classes[np.asarray(value)]
    if name == "class_weight" and isinstance(value, Mapping):
        return {classes.tolist()[code]: weight for code, weight in value.items()}
    if name == "n_prototypes_per_class" and isinstance(value, list):
        return dict(zip(classes.tolist(), value, strict=True))
    if name in _TAKES_LABELS:

        @wraps(value)
        def with_codes(X: Any, y: Any, *more: Any, **named: Any) -> Any:
            codes = merged(model, family, encode(y, classes, "y"))
            return value(X, codes, *more, **named)

        return with_codes
    return _rejecting(value, classes) if name in _MAY_REJECT else value


def _corrected(model: Any, family: Family, name: str) -> Any:
    fit = Predictor(model, family)
    if name == "decision_function" and family.one_class:
        return lambda X: _decide(fit, X)
    if name in _DOUBTS:
        return getattr(_twin(fit), name)
    if name in _READINGS:
        return getattr(fit.model, name)
    if name == "lambda_matrix" and not overrides(model, name):
        return inspection.lambda_matrix(fit)
    if name == "relevance_matrix" and not overrides(model, name):
        return wraps(model.relevance_matrix)(lambda: inspection.lambda_matrix(fit))
    if name == "quantize" and not overrides(model, name):
        return lambda dtype="float16": _quantize(model, dtype)
    if name == "transform" and not overrides(model, name):
        if not inspection.has_one_space(fit):
            raise AttributeError(
                f"{type(model).__name__} has no transform: there is no one space in "
                "which its distances are Euclidean."
            )
        return lambda X: inspection.transform(fit, X)
    return getattr(model, name)


def _decide(fit: Predictor, X: NDArray[Any]) -> NDArray[Any]:
    """Score as scikit-learn expects: with two classes, above 0 for the second."""
    shares = fit.plain_proba(X)
    return shares[:, 1] - 0.5 if shares.shape[1] == 2 else shares


def _twin(fit: Predictor) -> Any:
    """Return a copy whose reject option measures and predicts as we do."""
    ours: dict[str, Any] = {
        "predict": lambda X: fit.predict(np.asarray(X)),
        "predict_proba": lambda X: fit.plain_proba(np.asarray(X)),
        "prototype_win_ratios": lambda X, y: _win_ratios(fit, X, y),
        "_compute_distances_for_rejection": lambda X: finite(
            fit.measure(measures.distances, X)
        ),
    }
    if fit.family.one_class:
        ours["decision_function"] = lambda X: fit.acceptance(np.asarray(X))
    if fit.family.decides_by_shares:
        ours["confidence"] = lambda X: _lead(fit.plain_proba(np.asarray(X)))
    twin = copy.copy(fit.model)
    vars(twin).update({k: v for k, v in ours.items() if not overrides(fit.model, k)})
    return twin


def _lead(shares: NDArray[Any]) -> NDArray[Any]:
    second, best = np.partition(shares, -2)[:, -2:].T
    return (best - second) / (best + second)


def _win_ratios(fit: Predictor, X: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """Return the share of all rows that each prototype wins, and that are right."""
    if len(X) != len(y):
        raise ValueError(f"X has {len(X)} rows, but y has {len(y)}.")
    distances, right = fit.measure(measures.raw_distances, X), fit.predict(X) == y
    if fit.family.one_class:
        right &= y == fit.model.target_label
    wins = np.bincount(distances.argmin(axis=1), right, distances.shape[1])
    return (wins / len(y)).astype(np.float32)


def _quantize(model: Any, dtype: str) -> Any:
    """Round from the floats, not from an earlier rounding, and say if that harms."""
    before = in_floats(model)
    twin = copy.copy(before).quantize(dtype)
    old, new = (
        np.asarray(m.prototypes_, float).reshape(len(model.prototypes_), -1)
        for m in (before, in_floats(twin))
    )
    nearest = gaps_to_rivals(old, np.asarray(model.prototype_labels_))
    shifts = np.linalg.norm(new - old, axis=1)
    if not np.all(np.isfinite(shifts) & (shifts <= _MOST_SHIFT * nearest)):
        warn(
            f"{dtype} moves a prototype by over a tenth of the way to its rival, so "
            "predictions will change. Scale the columns before the fit."
        )
    vars(model).update(vars(twin))
    return model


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
