"""A 2-D plot of prototypes and rows in the learned metric."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted

from ...estimator import CurriculumClassifier
from ...fitting.inputs import check_rows
from ...plugins.registry import adapt
from .canvas import axes, legend_beside, literal
from .plots import shown_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEGEND_ROWS, _MOST_NAMED = 15, 28


def plot_prototypes(
    classifier: CurriculumClassifier, X: Any, ax: "Axes | None" = None
) -> "Axes":
    """Draw prototypes and training rows along the learned metric's two main axes.

    A row's colour is its label and its size its last weight. Suspect labels are
    crosses. Where each prototype has its own metric, their mean is used.

    Args:
        classifier: A fitted classifier.
        X: The rows that it was fitted on.
        ax: Where to draw.
    """
    from matplotlib import colormaps

    check_is_fitted(classifier)
    X = check_rows(classifier, X)
    if len(X) != len(classifier.entry_step_):
        raise ValueError(
            f"X must be the {len(classifier.entry_step_)} training rows, got {len(X)}."
        )
    rows, n_classes = shown_rows(classifier), len(classifier.classes_)
    embedded = adapt(classifier.estimator_).embed(X[rows])
    points, prototypes, owners = embedded or (X[rows], X[:0], None)
    points, prototypes, shares = _flatten(points, prototypes)
    ax, codes = axes(ax), classifier._labels[rows]
    palette = colormaps["tab10" if n_classes <= 10 else "turbo"]
    colours = palette(
        np.arange(n_classes) if n_classes <= 10 else np.linspace(0, 1, n_classes)
    )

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
    ax.set(xlabel=first, ylabel=second, title=f"Rows {space}, sized by weight")
    crowded = _LEGEND_ROWS < n_classes + 2 <= _MOST_NAMED + 2
    legend_beside(ax, ncols=1 + crowded, fontsize="small")
    return ax


def _flatten(points: NDArray[Any], prototypes: NDArray[Any]) -> tuple[Any, Any, Any]:
    """Return both on the rows' two principal axes, and those axes' variance shares."""
    both = np.pad(np.concatenate([points, prototypes]), ((0, 0), (0, 1))).astype(float)
    with np.errstate(invalid="ignore"):
        axes = PCA(2, random_state=0).fit(both[: len(points)])
    flat, shares = axes.transform(both), np.nan_to_num(axes.explained_variance_ratio_)
    return flat[: len(points)], flat[len(points) :], shares
