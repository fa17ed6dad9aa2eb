"""A fitted model under the user's column names. Each takes ``ax``, and returns it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline
from sklearn.utils import check_scalar

from ...common.tables import names_or_default
from ...comparing.figures import ComparisonFigures
from ...comparing.pipelines import final_names, fitted_end, last_step
from ...encoding.columns import Column
from ...encoding.kinds import CATEGORY
from ...encoding.scalers import is_plain_scaler
from ...predicting.disclosure import FEWEST_ROWS, TOO_FEW, with_rounded_cases
from ...predicting.explanation import Explanation
from ..markup import shown
from .canvas import (
    BLUE,
    MOST_NAMED,
    ORANGE,
    SKY,
    axes,
    class_colours,
    legend_beside,
    literal,
    name_lines,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_importances(model: Any, ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
    """Draw ``feature_importances_``, largest first.

    Args:
        model: A fitted classifier, or a pipeline that ends in one. Or the result of
            ``compare``: each run of its first strategy is then a dot, and the bar is
            their mean.
        ax: Where to draw.
        top: How many columns to show at most.
    """
    if isinstance(model, ComparisonFigures):
        frame = (model.importances or {}).get(model.example[0])
        if frame is None:
            raise ValueError("This comparison holds no importances.")
        names, runs = frame.columns, frame.to_numpy()
    else:
        runs = np.asarray(last_step(model).feature_importances_)[None]
        names = names_or_default(final_names(model), runs.shape[1])
    weights = runs.mean(axis=0)
    ax, columns = axes(ax), _ranked(weights, top)
    colour = BLUE if len(runs) == 1 else SKY
    ax.barh(range(len(columns)), 100 * weights[columns], color=colour)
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
    drawn by the value in which the prototypes differ most. A prototype of fewer than
    five rows is not drawn. The arguments are those of ``plot_importances``.
    """
    fitted, scaler = fitted_end(model), _only_scaler(model)
    is_encoded = fitted.columns.encoder is not None
    reader = with_rounded_cases(fitted.explainer(None if is_encoded else scaler))
    if (found := reader.model.prototypes()) is None:
        name = type(fitted.model.estimator).__name__
        raise ValueError(f"The prototypes of {name} do not have the table's columns.")
    (prototypes, codes), encoder = found, reader.encoder
    weights = np.asarray(last_step(model).feature_importances_)
    names = names_or_default(final_names(model), len(encoder.columns))
    ranked = [j for j in _ranked(weights, top) if encoder.columns[j].is_used]
    is_shown = fitted.prototype_sizes() >= FEWEST_ROWS
    inner, columns, titles = reader.summary.inner_range, [], []
    for j in ranked:
        (features,) = np.nonzero(encoder.owners == j)
        is_category = encoder.columns[j].kind == CATEGORY
        flags = features[: len(encoder.columns[j].categories) or 1]
        is_rare = np.zeros(len(flags), bool)
        if is_category and inner is not None:
            is_rare = inner[1, flags] != 1
        spreads = np.ptp(prototypes[:, flags], axis=0)
        columns.append(flags[np.where(is_rare, -1, spreads).argmax()])
        is_named = is_category and not is_rare.all()
        titles.append(encoder.features[columns[-1]] if is_named else names[j])
    values = reader.prototype_values(prototypes)
    places = np.searchsorted(np.unique(encoder.owners), ranked)
    drawn = np.where(is_shown[:, None], prototypes[:, columns].astype(float), np.nan)
    for line, (j, place) in enumerate(zip(ranked, places, strict=True)):
        if encoder.columns[j].kind != CATEGORY:  # A blank is not drawn as the median.
            drawn[values.iloc[:, place].isna(), line] = np.nan
    ax, classes = axes(ax), fitted.classes
    colours, named = class_colours(len(classes)), set()
    for i, prototype in enumerate(drawn):
        name = "component" if codes is None else literal(classes[codes[i]])
        colour = BLUE if codes is None else colours[codes[i]]
        look: dict[str, Any] = {"color": colour, "lw": 1, "ms": 4}
        if not is_shown[i]:
            name, look["alpha"] = f"{name}: {TOO_FEW}", 0
        label = None if name in named else name
        ax.plot(prototype, range(len(columns)), "o-", label=label, **look)
        named.add(name)
    if len(named) <= MOST_NAMED:
        legend_beside(ax, fontsize="small")
    if is_encoded or scaler is not None:
        for line, (j, place) in enumerate(zip(ranked, places, strict=True)):
            _write_ends(
                ax, line, encoder.columns[j], drawn[:, line], values.iloc[:, place]
            )
        ax.margins(x=0.18)
    ax.set(xlabel="Scaled value, as the model sees it")
    ax.grid(axis="y", color="0.92")
    return _name_columns(ax, titles, len(weights), "The prototypes")


def _write_ends(
    ax: "Axes", line: int, column: Column, drawn: NDArray[Any], values: Any
) -> None:
    """Write the lowest and the highest value in the user's units, or as a share."""
    if np.isnan(drawn).all():
        return
    extremes = [np.nanargmin(drawn), np.nanargmax(drawn)]
    ends = drawn[extremes]
    if column.kind == CATEGORY:
        texts = [f"{share:.0%}" for share in ends.clip(0, 1)]
    else:
        texts = list(map(shown, values.iloc[extremes]))
    for text, end, side, shift in zip(
        texts, ends, ("right", "left"), (-6, 6), strict=True
    ):
        place = {"textcoords": "offset points", "ha": side, "va": "center"}
        ax.annotate(text, (end, line), (shift, 0), fontsize=8, color="0.3", **place)  # type: ignore[arg-type]


def _only_scaler(model: Any) -> Any:
    """Return a pipeline's scaler, if no other step stands before the classifier."""
    if not isinstance(model, Pipeline) or len(model) != 2:
        return None
    is_scaled = is_plain_scaler(model[0]) and not isinstance(model[1], Pipeline)
    return model[0] if is_scaled else None


def _ranked(weights: NDArray[Any], top: int) -> NDArray[Any]:
    check_scalar(top, "top", int, min_val=1)
    return np.argsort(-weights, kind="stable")[:top]


def _name_columns(ax: "Axes", names: list[Any], count: int, title: str) -> "Axes":
    name_lines(ax, names, longest=32)
    if len(names) < count:
        title += f": the top {len(names)} of {count} columns"
    ax.set(title=title)
    return ax


def plot_explanation(
    explanation: Explanation, row: Any = 0, ax: "Axes | None" = None, *, top: int = 10
) -> "Axes":
    """Draw how far each column speaks for a row's class, or for its rival.

    Args:
        explanation: What ``explain`` returned.
        row: The row's name in the index, or else its position.
        ax: Where to draw.
        top: How many columns get a bar of their own. The others share one.
    """
    if not isinstance(explanation, Explanation):
        kind = type(explanation).__name__
        raise TypeError(f"plot_explanation takes what explain returns, got {kind}.")
    if explanation.contributions is None:
        raise ValueError("This model's distance cannot be split by column.")
    check_scalar(top, "top", int, min_val=1)
    i, values = explanation.position(row), explanation.values
    parts = explanation.contributions.iloc[i].to_numpy()
    order = np.argsort(-np.abs(parts), kind="stable")[: np.count_nonzero(parts)]
    if len(order) == top + 1:  # One other column may as well have its name.
        top += 1
    names = [
        f"{literal(values.columns[j])} = {literal(shown(values.iat[i, j]))}"
        for j in order[:top]
    ]
    widths = parts[order[:top]]
    if len(order) > top:
        names.append(f"{len(order) - top} other columns")
        widths = np.append(widths, parts[order[top:]].sum())

    ax = axes(ax)
    label, rival = literal(explanation.label[i]), literal(explanation.rival_label[i])
    ax.barh(range(len(widths)), widths, color=np.where(widths > 0, BLUE, ORANGE))
    ax.axvline(0, color="0.2", lw=0.8)
    ax.set_yticks(range(len(widths)), names)
    ax.invert_yaxis()
    title = f"Why row {literal(values.index[i])} is {label}"
    if explanation.unusual is not None and explanation.unusual[i]:
        title += " (an unusual row)"
    ax.set(title=title, xlabel=f"← for {rival}     part in the lead     for {label} →")
    return ax
