"""Any scikit-learn classifiers, on the splits of a comparison."""

from collections.abc import Collection, Mapping
from inspect import getfullargspec, unwrap
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ..common.tables import take
from ..errors import warn
from ..inputs.costs import cost_matrix
from ..plugins.registry import adapt
from .bases import BASELINE
from .contenders import CONTROL_ORDERS
from .paired_fits import TestedFit, Trial, as_seen_by, tested
from .pipelines import last_step, requested
from .splits import Split


def check_baselines(
    baselines: Any, taken: Collection[str], trial: Trial
) -> dict[str, Any]:
    """Return the baselines by name. ``taken`` has the names of the strategies."""
    if baselines is None:
        return {}
    if not isinstance(baselines, Mapping):
        raise TypeError(
            "baselines must be a dict from a name of your choice to a scikit-learn "
            "classifier, such as {'logistic': LogisticRegression()}."
        )
    if len(set(map(str, baselines))) < len(baselines):
        raise ValueError(f"Two baselines have names that read alike: {[*baselines]}.")
    for name, model in baselines.items():
        is_instance = not isinstance(model, type) and hasattr(model, "__sklearn_tags__")
        if not (is_instance and is_classifier(model)):
            raise TypeError(
                f"The baseline {name!r} must be a scikit-learn classifier, got "
                f"{model!r}."
            )
        if str(name) in (*taken, BASELINE, *CONTROL_ORDERS):
            raise ValueError(f"{name!r} is the name of a strategy. Choose another.")
        _fit_arguments(name, model, trial.metadata_of(np.flatnonzero(trial.rows.used)))
    return {str(name): model for name, model in baselines.items()}


def fit_and_test_baseline(
    name: str, model: Any, first: Any, trial: Trial, run: Split
) -> TestedFit:
    """Train on the labels that ``vanilla`` gets, and test as the ``first`` strategy."""
    train, (X_test, y_test) = trial.train_rows(run), trial.test_set(run)
    model = clone(model)
    unseeded = [
        key
        for key, value in model.get_params().items()
        if key.split("__")[-1] == "random_state" and value is None
    ]
    model.set_params(**dict.fromkeys(unseeded, run.seed))
    classes, codes = np.unique(trial.y[train], return_inverse=True)
    adapter = adapt(last_step(first).estimator).fresh(classes, codes)
    y = as_seen_by(adapter, classes, trial.rows.labels[train])
    y_test = as_seen_by(adapter, classes, y_test)
    arguments = _fit_arguments(name, model, trial.metadata_of(train))
    try:
        begun = perf_counter()
        model.fit(take(trial.X, train), y, **arguments)
        seconds = perf_counter() - begun
        if (costs := last_step(first).costs) is not None:
            model = _by_costs(name, model, costs)
        found = tested(model, trial, run, X_test, y_test)
    except Exception as error:
        error.add_note(
            f"This is the baseline {name!r}. It gets X as you gave it, with no "
            "encoding or scaling."
        )
        raise
    return found._replace(seconds=seconds)


class _ByCosts(FrozenEstimator):
    """A fitted classifier that takes the class of least expected cost."""

    matrix: Any

    def predict(self, X: Any) -> Any:
        expected = self.estimator.predict_proba(X) @ self.matrix
        return self.estimator.classes_[expected.argmin(axis=1)]


def _by_costs(name: str, model: Any, costs: Any) -> Any:
    if not hasattr(model, "predict_proba"):
        warn(
            f"The baseline {name!r} states no risks, so it cannot decide by the costs."
        )
        return model
    deciding = _ByCosts(model)
    deciding.matrix = cost_matrix(costs, np.asarray(model.classes_))
    return deciding


def _fit_arguments(name: str, model: Any, metadata: dict[str, Any]) -> dict[str, Any]:
    """A baseline gets the sample weights, and the groups if it has use for them."""
    arguments, path = requested(model, "fit", metadata), ""
    is_routed = get_config()["enable_metadata_routing"]
    while isinstance(model, Pipeline) and not is_routed:
        step, model = model.steps[-1]
        path += f"{step}__"
    if "groups" in metadata and not is_routed and _takes_groups(model):
        arguments[f"{path}groups"] = metadata["groups"]
    weight = metadata.get("sample_weight")
    if weight is None or not np.ptp(weight) or "sample_weight" in arguments:
        return arguments
    # A search or an ensemble takes any keywords, and hands them on to its classifiers.
    hands_on = getfullargspec(unwrap(model.fit)).varkw and not is_routed
    if not (hands_on or has_fit_parameter(model, "sample_weight")):
        raise ValueError(
            f"The baseline {name!r} takes no sample_weight, so it would not be trained "
            "as the strategies are. Choose another; or, under metadata routing, have "
            "it ask with set_fit_request."
        )
    return arguments | {f"{path}sample_weight": weight}


def _takes_groups(model: Any) -> bool:
    """Tell whether ``fit`` names the groups, or the model's ``cv`` splits by them."""
    splitter = get_routing_for_object(getattr(model, "cv", None))
    splits_by_them = splitter.consumes("split", ["groups"])
    return bool(splits_by_them) or has_fit_parameter(model, "groups")
