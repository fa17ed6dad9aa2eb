"""A fitted model under the user's column names. Each takes ``ax``, and returns it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils import check_scalar

from ...classifier.predictions import fitted_state
from ...common.tables import names_or_default
from ...comparing.evidence import Evidence
from ...comparing.pipelines import final_names, fitted_classifier
from ...encoding.kinds import CATEGORY
from ...encoding.scalers import is_plain_scaler
from ..markup import shown
from .canvas import BLUE, SKY, axes, class_colours, legend_beside, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 28


def plot_importances(model: Any, ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
    """Draw ``feature_importances_``, largest first.

    Args:
        model: A fitted classifier, or a pipeline that ends in one. Or the result of
            ``compare``: each run of its first strategy is then a dot, and the bar is
            their mean.
        ax: Where to draw.
        top: How many columns to show at most.
    """
    if isinstance(model, Evidence):
        runs = model.importances and model.importances[model.example[0]]
        if runs is None:
            raise ValueError("This comparison holds no importances.")
        names, runs = runs.columns, runs.to_numpy()
    else:
        runs = np.asarray(fitted_classifier(model).feature_importances_)[None]
        names = names_or_default(final_names(model), runs.shape[1])
    weights = runs.mean(axis=0)
    ax, columns = axes(ax), _ranked(weights, top)
    ax.barh(
        range(len(columns)),
        100 * weights[columns],
        color=BLUE if len(runs) == 1 else SKY,
    )
    spread = ""
    if len(runs) > 1:
        heights = np.tile(np.arange(len(columns)), len(runs))
        ax.scatter(100 * runs[:, columns].ravel(), heights, s=12, c="0.15", zorder=3)
        spread = f"; a dot for each of {len(runs)} runs"
    ax.set(xlabel=f"Importance (% of all columns'){spread}")
    return _name_columns(
        ax, [names[j] for j in columns], len(weights), "What the model goes by"
    )


def plot_profiles(model: Any, ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
    """Draw each prototype's values, the most important column first.

    The axis has the scaled values that the model sees. With ``encode=True``, or behind
    a plain scaler, each line's ends are also written in your own units. A category is
    drawn by the value in which the prototypes differ most. The arguments are those of
    ``plot_importances``.
    """
    classifier, scaler = fitted_classifier(model), _only_scaler(model)
    reader = fitted_state(classifier).explainer(None if classifier.encode else scaler)
    if (found := reader.model.prototypes()) is None:
        name = type(classifier.estimator_).__name__
        raise ValueError(f"The prototypes of {name} do not have the table's columns.")
    (prototypes, codes), encoder = found, reader.encoder
    weights = np.asarray(classifier.feature_importances_)
    names = names_or_default(final_names(model), len(encoder.columns))
    ranked = [j for j in _ranked(weights, top) if encoder.columns[j].is_used]
    columns, titles = [], []
    for j in ranked:
        (features,) = np.nonzero(encoder.owners == j)
        is_category = encoder.columns[j].kind == CATEGORY
        flags = features[: len(encoder.columns[j].categories) or 1]
        columns.append(flags[np.ptp(prototypes[:, flags], axis=0).argmax()])
        titles.append(encoder.features[columns[-1]] if is_category else names[j])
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
    if classifier.encode or scaler is not None:
        for line, (j, feature) in enumerate(zip(ranked, columns, strict=True)):
            _write_ends(ax, line, encoder.columns[j], prototypes[:, feature])
        ax.margins(x=0.18)
    ax.set(xlabel="Scaled value, as the model sees it")
    ax.grid(axis="y", color="0.92")
    return _name_columns(ax, titles, len(weights), "The prototypes")


def _write_ends(ax: "Axes", line: int, column: Any, values: NDArray[Any]) -> None:
    """Write the lowest and the highest value in the user's units, or as a share."""
    ends = np.array([values.min(), values.max()], float)
    if column.kind == CATEGORY:
        texts = [f"{share:.0%}" for share in ends.clip(0, 1)]
    else:
        texts = list(map(shown, column.in_own_units(column.unscaled(ends))))
    for text, end, side, shift in zip(
        texts, ends, ("right", "left"), (-6, 6), strict=True
    ):
        place = {"textcoords": "offset points", "ha": side, "va": "center"}
        ax.annotate(text, (end, line), (shift, 0), fontsize=8, color="0.3", **place)  # type: ignore[arg-type]


def _only_scaler(model: Any) -> Any:
    """Return a pipeline's scaler, if no other step stands before the classifier."""
    is_pair = isinstance(model, Pipeline) and len(model) == 2
    is_scaled = (
        is_pair and is_plain_scaler(model[0]) and not isinstance(model[1], Pipeline)
    )
    return model[0] if is_scaled else None


def _ranked(weights: NDArray[Any], top: int) -> NDArray[Any]:
    check_scalar(top, "top", int, min_val=1)
    return np.argsort(-weights, kind="stable")[:top]


def _name_columns(ax: "Axes", names: list[Any], count: int, title: str) -> "Axes":
    texts = [literal(name, 32) for name in names]
    ax.set_yticks(range(len(names)), texts, fontsize=min(10, 220 / len(names)))
    part = f": the top {len(names)} of {count} columns" * (len(names) < count)
    ax.set(title=title + part, ylim=(len(names) - 0.5, -0.5))
    return ax
