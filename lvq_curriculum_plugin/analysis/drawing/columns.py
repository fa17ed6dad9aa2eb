"""A fitted model under the user's column names. Each takes ``ax``, and returns it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils import check_scalar

from ...common.canvas import BLUE, axes, class_colours, legend_beside, literal
from ...plugins.registry import adapt
from ..pipelines import fitted_classifier

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 28


def plot_importances(model: Any, ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
    """Draw ``feature_importances_``, largest first.

    Args:
        model: A fitted classifier, or a pipeline that ends in one.
        ax: Where to draw.
        top: How many columns to show at most.
    """
    weights, columns = _ranked(model, top)
    ax = axes(ax)
    ax.barh(range(len(columns)), 100 * weights[columns], color=BLUE)
    ax.set(xlabel="Importance (% of all columns')")
    return _name_columns(ax, model, columns, len(weights), "What the model goes by")


def plot_profiles(model: Any, ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
    """Draw each prototype's values, the most important column first.

    The values are those that the classifier sees: in a pipeline, the scaled ones.
    The arguments are those of ``plot_importances``.
    """
    classifier = fitted_classifier(model)
    if (found := adapt(classifier.estimator_).prototypes()) is None:
        name = type(classifier.estimator_).__name__
        raise ValueError(f"The prototypes of {name} do not have the table's columns.")
    (weights, columns), (prototypes, codes) = _ranked(model, top), found
    ax, classes = axes(ax), classifier.classes_
    colours, named = class_colours(len(classes)), set()
    for i, prototype in enumerate(prototypes):
        name = "component" if codes is None else literal(classes[codes[i]])
        look: Any = {
            "color": BLUE if codes is None else colours[codes[i]],
            "lw": 1,
            "ms": 4,
        }
        label = None if name in named else name
        ax.plot(prototype[columns], range(len(columns)), "o-", label=label, **look)
        named.add(name)
    if len(named) <= _MOST_NAMED:
        legend_beside(ax, ncols=1 + (len(named) > 15), fontsize="small")
    ax.set(xlabel="Value, as the classifier sees it")
    ax.grid(axis="y", color="0.92")
    return _name_columns(ax, model, columns, len(weights), "The prototypes")


def _ranked(model: Any, top: int) -> tuple[NDArray[Any], NDArray[Any]]:
    check_scalar(top, "top", int, min_val=1)
    weights = np.asarray(fitted_classifier(model).feature_importances_)
    return weights, np.argsort(-weights, kind="stable")[:top]


def _name_columns(ax: "Axes", model: Any, shown: Any, count: int, title: str) -> "Axes":
    names = _names(model)
    names = [literal(f"x{i}" if names is None else names[i], 32) for i in shown]
    ax.set_yticks(range(len(shown)), names, fontsize=min(10, 220 / len(shown)))
    part = f": the top {len(shown)} of {count} columns" * (len(shown) < count)
    ax.set(title=title + part, ylim=(len(shown) - 0.5, -0.5))
    return ax


def _names(model: Any, names: Any = None) -> Any:
    """Follow the columns' names through a pipeline, as far as its steps give them."""
    if not isinstance(model, Pipeline):
        return getattr(model, "feature_names_in_", names)
    for _, step in model.steps[:-1]:
        if step not in (None, "passthrough"):
            follow = getattr(step, "get_feature_names_out", None)
            names = follow and follow(getattr(step, "feature_names_in_", names))
    return _names(model[-1], names)
