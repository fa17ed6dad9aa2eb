"""A 2-D plot of prototypes and rows in the learned metric."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from ...classifier.predictions import fitted_state
from ...common.samples import subsample
from ...common.tables import encode
from ...comparing.pipelines import fitted_classifier, transformed
from ...estimator import CurriculumClassifier
from ...inputs.labels import read_pair
from .canvas import axes, class_colours, legend_beside, literal
from .training import shown_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEGEND_ROWS, _MOST_NAMED = 15, 28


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
    model, classifier = classifier, fitted_classifier(classifier)
    features = fitted_state(classifier).features(transformed(model, X))
    labels = None if y is None else read_pair((X, y), "plot_prototypes")[1]
    return draw_prototypes(classifier, features, labels, ax)


def draw_prototypes(
    classifier: CurriculumClassifier, X: NDArray[Any], y: Any, ax: "Axes | None"
) -> "Axes":
    """Do the same for rows and labels that have been read."""
    n_classes = len(classifier.classes_)
    rows, codes, trained = _rows_and_labels(classifier, X, y)
    embedded = fitted_state(classifier).model.embed(X[rows])
    points, prototypes, owners = embedded or (X[rows], X[:0], None)
    points, prototypes, shares = _flatten(points, prototypes)
    ax, colours = axes(ax), class_colours(n_classes)

    sizes, doubted = np.full(len(rows), 20), np.zeros(len(rows), bool)
    if trained:
        weight = classifier.sample_weights_[rows]
        sizes = 8 + 36 * weight / max(weight.max(), 1e-30)
        doubted = np.isin(rows, classifier.label_issues()["row"])
    dots: dict[str, Any] = {"alpha": 0.65, "lw": 0, "rasterized": True}
    ax.scatter(points[:, 0], points[:, 1], s=sizes * ~doubted, c=colours[codes], **dots)
    for name, colour in zip(classifier.classes_, colours, strict=True):
        if n_classes <= _MOST_NAMED:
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
    space = "in the learned metric" if embedded else "as given"
    ax.set(
        xlabel=first,
        ylabel=second,
        title=f"Rows {space}" + ", sized by weight" * trained,
    )
    crowded = _LEGEND_ROWS < n_classes + 2 <= _MOST_NAMED + 2
    legend_beside(ax, ncols=1 + crowded, fontsize="small")
    return ax


def _rows_and_labels(
    classifier: CurriculumClassifier, X: NDArray[Any], y: Any
) -> tuple[Any, Any, bool]:
    """Return the rows to draw, their codes, and whether they are the training rows."""
    fitted = fitted_state(classifier)
    known, trained = fitted.labels, fitted.was_trained_on(X)
    if y is not None:
        trained = trained and np.array_equal(
            y[known >= 0], classifier.classes_[known[known >= 0]]
        )
    if trained:
        return (rows := shown_rows(classifier)), known[rows], True
    if y is None:
        raise ValueError(
            f"X must be the {len(known)} training rows, in their order and with their "
            "values. To draw any other rows, give their labels as y."
        )
    rows = subsample(np.arange(len(X)))
    return rows, encode(y[rows], classifier.classes_, "y"), False


def _flatten(points: NDArray[Any], prototypes: NDArray[Any]) -> tuple[Any, Any, Any]:
    """Return both on the rows' two principal axes, and those axes' variance shares."""
    both = np.pad(np.concatenate([points, prototypes]), ((0, 0), (0, 1))).astype(float)
    with np.errstate(invalid="ignore"):
        axes = PCA(2, random_state=0).fit(both[: len(points)])
    flat, shares = axes.transform(both), np.nan_to_num(axes.explained_variance_ratio_)
    return flat[: len(points)], flat[len(points) :], shares
