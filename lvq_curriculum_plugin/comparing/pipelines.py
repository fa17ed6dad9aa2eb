"""A classifier that may stand at the end of a scikit-learn pipeline."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted

from ..classifier.predictions import fitted_state
from ..common.tables import names_or_default
from ..fitting.fitted import Fitted


def last_step(model: Any) -> Any:
    """Return the model itself, or the end of its pipeline."""
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def fitted_end(model: Any) -> Fitted:
    """Return what a classifier has learned, be it alone or the end of a pipeline."""
    check_is_fitted(last_step(model))
    return fitted_state(last_step(model))


def final_names(model: Any, names: Any = None) -> Any:
    """Follow the columns' names through a pipeline, as far as its steps give them."""
    if not isinstance(model, Pipeline):
        return getattr(model, "feature_names_in_", names)
    for _, step in model.steps[:-1]:
        if step not in (None, "passthrough"):
            follow = getattr(step, "get_feature_names_out", None)
            names = getattr(step, "feature_names_in_", names)
            names = None if follow is None else follow(names)
    return final_names(model[-1], names)


def named_importances(model: Any) -> dict[str, float] | None:
    """Return a fitted model's importances by column name, if it has any."""
    weights = getattr(last_step(model), "feature_importances_", None)
    if weights is None:
        return None
    names = names_or_default(final_names(model), len(weights))
    return dict(zip(names, np.asarray(weights).tolist(), strict=True))


def ending_in(model: Any, classifier: Any) -> Any:
    """Return an unfitted copy of a pipeline with another end; else just that end."""
    if not isinstance(model, Pipeline):
        return classifier
    *first, (name, last) = model.steps
    if any(hasattr(step, "fit_resample") for _, step in first):
        raise TypeError(
            "compare cannot follow rows through a sampler. Use class_weight."
        )
    steps = [(key, clone(step, safe=False)) for key, step in first]
    return Pipeline([*steps, (name, ending_in(last, classifier))], memory=model.memory)


def transformed(model: Any, X: Any, y: Any = None, metadata: Any = None) -> Any:
    """Return the rows as the last step sees them. With ``y``, fit the steps first.

    Under scikit-learn's routing, they get those of ``metadata`` that they ask for.
    """
    if not isinstance(model, Pipeline):
        return X
    if len(model) > 1 and y is None:
        X = model[:-1].transform(X)
    elif len(model) > 1:
        first = model[:-1]
        X = first.fit_transform(X, y, **requested(first, "fit_transform", metadata))
        model.steps[:-1] = first.steps  # With a memory, it has fitted clones.
    return transformed(model[-1], X, y, metadata)


def requested(model: Any, method: str, metadata: Any) -> dict[str, Any]:
    """Return the metadata that scikit-learn's routing would hand to a method."""
    if not (metadata and get_config()["enable_metadata_routing"]):
        return {}
    wanted = get_routing_for_object(model).consumes(method, metadata)
    return {name: metadata[name] for name in wanted}
