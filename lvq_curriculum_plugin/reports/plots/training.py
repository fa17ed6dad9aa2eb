"""Plots of what a fit did with its rows. Each takes ``ax``, and returns it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from ...common.samples import subsample
from ...common.tables import encode
from ...comparing.pipelines import fitted_end, last_step, transformed
from ...estimator import CurriculumClassifier
from ...fitting.fitted import Fitted
from ...inputs.labels import read_pair
from .canvas import (
    BLUE,
    MOST_NAMED,
    ORANGE,
    RED,
    axes,
    class_colours,
    legend_beside,
    literal,
    name_lines,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_pacing(classifier: CurriculumClassifier, ax: "Axes | None" = None) -> "Axes":
    """Draw the scheduled share, the rows admitted so far and their mean weight."""
    fitted, ax = fitted_end(classifier), axes(ax)
    history, entry = fitted.history, fitted.entry_step[fitted.is_used]
    steps = np.arange(len(history["loss"]))
    entered = np.cumsum(np.bincount(entry[entry >= 0], minlength=len(steps)))
    for values, colour, style, label in (
        (history["fraction"], "black", "--", "scheduled share\nof the kept rows"),
        (entered / len(entry), BLUE, "-", "share of all rows\nadmitted so far"),
        (history["mean_weight"], ORANGE, "-", "mean weight"),
    ):
        ax.plot(steps, values, style, color=colour, label=label)
    ax.set(xlabel="Step", ylabel="Share, or weight", title="Pacing", ylim=(0, None))
    legend_beside(ax)
    return ax


def plot_difficulty(
    classifier: CurriculumClassifier, ax: "Axes | None" = None
) -> "Axes":
    """Draw each row's difficulty by class, with the rows that had no weight last.

    A row that counts for another class is left out of its own.
    """
    fitted, ax = fitted_end(classifier), axes(ax)
    codes, difficulty, rows = fitted.labels, fitted.difficulty, _shown_rows(fitted)
    heights = codes[rows] + 0.3 * _jitter(len(rows))
    kept = fitted.sample_weights > 0
    fates = {"kept": kept, "left out": ~kept & fitted.is_used}
    _scatter_by_fate(ax, fates, rows, difficulty[rows], heights)
    cut = np.unique(codes[fates["left out"]])
    if len(cut):
        hardest = [difficulty[kept & (codes == k)].max(initial=-np.inf) for k in cut]
        ax.vlines(hardest, cut - 0.45, cut + 0.45, "black", label="hardest kept")
    name_lines(ax, list(fitted.classes))
    ax.set(xlabel="Difficulty (larger is harder)", ylabel="Label")
    ax.set(title="Difficulty by class")
    legend_beside(ax, markerscale=1.5)
    return ax


def plot_entry(classifier: CurriculumClassifier, ax: "Axes | None" = None) -> "Axes":
    """Draw the step at which each row entered against its difficulty."""
    fitted, ax = fitted_end(classifier), axes(ax)
    rows, total = _shown_rows(fitted), len(fitted.history["loss"])
    entry = fitted.entry_step[rows]
    never = 1.12 * total
    band = never + 0.03 * total * _jitter(len(rows))
    heights = np.where(entry < 0, band, entry)
    came = fitted.entry_step >= 0
    fates = {"admitted": came, "never admitted": ~came & fitted.is_used}
    _scatter_by_fate(ax, fates, rows, fitted.difficulty[rows], heights)
    ax.locator_params("y", integer=True)
    ticks = [int(tick) for tick in ax.get_yticks() if 0 <= tick <= total]
    ax.set_yticks([*ticks, never], [*map(str, ticks), "never"])
    ax.set(xlabel="Difficulty (larger is harder)", ylabel="First step admitted")
    ax.set(title="When each row entered", ylim=(-0.04 * total, 1.18 * total))
    legend_beside(ax, markerscale=1.5)
    return ax


def plot_data_map(classifier: CurriculumClassifier, ax: "Axes | None" = None) -> "Axes":
    """Draw each row's mean margin in training against how much that margin varied.

    This is the data map of Swayamdipta et al. (2020). Easy rows lie at the bottom left,
    ambiguous ones to the right, and wrong labels at the top left. The fit needs a
    ``weighting``; ``"even"`` changes nothing else.
    """
    fitted = fitted_end(classifier)
    history = last_step(classifier).row_history_  # If there is none, this says why.
    rows, is_suspect = _shown_rows(fitted), np.zeros(len(fitted.labels), bool)
    is_suspect[fitted.issues()["row"]] = True
    fates = {"trusted": ~is_suspect & fitted.is_used, "suspect": is_suspect}
    ax = axes(ax)
    ax.axhline(0, color="0.6", lw=1)
    _scatter_by_fate(
        ax, fates, rows, history["variability"][rows], history["mean_margin"][rows]
    )
    ax.set(xlabel="Standard deviation of the margin", title="Each row's history")
    ax.set(ylabel="Mean margin (above 0 is misclassified)")
    legend_beside(ax, markerscale=1.5)
    return ax


def _shown_rows(fitted: Fitted) -> NDArray[Any]:
    """Return the rows to draw: all that were used, or a sample of very many."""
    return np.sort(subsample(np.flatnonzero(fitted.is_used)))


def _jitter(count: int) -> NDArray[Any]:
    """Spread over [−1, 1]. Random numbers could repeat those that made the data."""
    return np.arange(count) * (5**0.5 - 1) % 2 - 1


def _scatter_by_fate(
    ax: "Axes", fates: dict[str, NDArray[Any]], rows: Any, x: Any, y: Any
) -> None:
    look: dict[str, Any] = {"s": 14, "alpha": 0.55, "lw": 0, "rasterized": True}
    for (name, fate), colour, mark in zip(
        fates.items(), (BLUE, RED), "oX", strict=True
    ):
        if fate.any():
            shown, label = fate[rows], f"{name} ({fate.sum():,})"
            ax.scatter(x[shown], y[shown], c=colour, marker=mark, label=label, **look)


def plot_prototypes(
    classifier: CurriculumClassifier, X: Any, ax: "Axes | None" = None, *, y: Any = None
) -> "Axes":
    """Draw prototypes and rows along the learned metric's two main axes.

    A row's colour is its label. A training row's size is its last weight, and suspect
    labels are crosses. Where each prototype has its own metric, their mean is used.

    Args:
        classifier: A fitted classifier, or a pipeline that ends in one.
        X: The rows that it was fitted on, in the same order; with ``y``, any rows.
        ax: Where to draw.
        y: The labels of ``X``.
    """
    if ax is not None and not hasattr(ax, "scatter"):
        raise TypeError("The third argument is the axes. Give the labels as y=.")
    fitted = fitted_end(classifier)
    features = fitted.features(transformed(classifier, X))
    labels = None if y is None else read_pair((X, y), "plot_prototypes")[1]
    return draw_prototypes(fitted, features, labels, ax)


def draw_prototypes(
    fitted: Fitted, X: NDArray[Any], y: NDArray[Any] | None, ax: "Axes | None"
) -> "Axes":
    """Do the same for rows and labels that have been read."""
    n_classes = len(fitted.classes)
    rows, codes, trained = _rows_and_labels(fitted, X, y)
    embedded = fitted.model.embed(X[rows])
    points, prototypes, owners = embedded or (X[rows], X[:0], None)
    points, prototypes, shares = _flatten(points, prototypes)
    cases = fitted.model.cases
    has_one_axis = cases is not None and len(cases) == 2
    if cases is not None and has_one_axis:
        both = np.vstack([X[rows], cases])
        heights = _largest_other_direction(
            both, np.append(points[:, 0], prototypes[:, 0])
        )
        points[:, 1], prototypes[:, 1] = np.split(heights, [len(rows)])
    ax, colours = axes(ax), class_colours(n_classes)

    sizes, doubted = np.full(len(rows), 20), np.zeros(len(rows), bool)
    if trained:
        weight = fitted.sample_weights[rows]
        sizes = 8 + 36 * weight / max(weight.max(), 1e-30)
        doubted = np.isin(rows, fitted.issues()["row"])
    dots: dict[str, Any] = {"alpha": 0.65, "lw": 0, "rasterized": True}
    ax.scatter(points[:, 0], points[:, 1], s=sizes * ~doubted, c=colours[codes], **dots)
    for name, colour in zip(fitted.classes, colours, strict=True):
        if n_classes <= MOST_NAMED:
            ax.scatter([], [], s=30, color=colour, label=literal(name))
    if doubted.any():
        cross: dict[str, Any] = {"marker": "x", "lw": 0.7, "s": 14, "rasterized": True}
        across, up = points[doubted].T
        ax.scatter(across, up, c=colours[codes[doubted]], **cross)
        ax.scatter([], [], c="0.3", **cross, label="suspect label")
    if len(prototypes):
        star: dict[str, Any] = {"marker": "*", "ec": "black", "lw": 0.9, "s": 220}
        fill = "white" if owners is None else colours[owners]
        ax.scatter(prototypes[:, 0], prototypes[:, 1], c=fill, **star)
        ax.scatter([], [], c="white", **star, label="prototype")
    first, second = (
        f"Axis {i} ({s:.0%} of the variance)" for i, s in enumerate(shares, 1)
    )
    if has_one_axis:
        second = "What varies most among all that the model ignores"
    space = "in the learned metric" if embedded else "as given"
    title = f"Rows {space}, sized by weight" if trained else f"Rows {space}"
    ax.set(xlabel=first, ylabel=second, title=title)
    legend_beside(ax, fontsize="small")
    return ax


def _rows_and_labels(
    fitted: Fitted, X: NDArray[Any], y: NDArray[Any] | None
) -> tuple[Any, Any, bool]:
    """Return the rows to draw, their codes, and whether they are the training rows."""
    known, trained = fitted.labels, fitted.was_trained_on(X)
    if trained and y is not None:
        used = fitted.is_used
        trained = np.array_equal(y[used], fitted.classes[known[used]])
    if trained:
        rows = _shown_rows(fitted)
        return rows, known[rows], True
    if y is None:
        raise ValueError(
            f"X must be the {len(known)} training rows, in their order and with their "
            "values. To draw any other rows, give their labels as y."
        )
    rows = subsample(np.arange(len(X)))
    return rows, encode(y[rows], fitted.classes, "y"), False


def _largest_other_direction(X: NDArray[Any], first: NDArray[Any]) -> NDArray[Any]:
    """Return the main axis of what is left of some rows, once one axis is known."""
    left = X - LinearRegression().fit(first[:, None], X).predict(first[:, None])
    with np.errstate(invalid="ignore"):
        return PCA(1, random_state=0).fit_transform(left)[:, 0]


def _flatten(points: NDArray[Any], prototypes: NDArray[Any]) -> tuple[Any, Any, Any]:
    """Return both on the rows' two principal axes, and those axes' variance shares."""
    both = np.pad(np.concatenate([points, prototypes]), ((0, 0), (0, 1))).astype(float)
    with np.errstate(invalid="ignore"):
        axes = PCA(2, random_state=0).fit(both[: len(points)])
    flat, shares = axes.transform(both), np.nan_to_num(axes.explained_variance_ratio_)
    return flat[: len(points)], flat[len(points) :], shares
