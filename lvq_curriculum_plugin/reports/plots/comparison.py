"""Plots of a comparison. Each takes ``ax``, and returns it."""

from itertools import cycle
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import beta
from sklearn.utils import check_scalar

from ...comparing.contenders import CONTROL_ORDERS
from ...comparing.figures import ComparisonFigures, shown_names
from ..risks import Bins, rarer_of_two
from .canvas import (
    BLUE,
    GREEN,
    ORANGE,
    PINK,
    RED,
    SKY,
    axes,
    legend_beside,
    literal,
    name_lines,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CONTROLS = {
    "vanilla": ("black", "-", "s"),
    "anti": (RED, ":", "x"),
    "random": (ORANGE, "--", "+"),
}
_MOST_BINS = 10
_LEAST_BINS = 3
_ROWS_A_BIN = 20


def plot_learning_curves(
    comparison: ComparisonFigures, ax: "Axes | None" = None
) -> "Axes":
    """Draw the test score of each strategy and control, ± one deviation.

    Any score but accuracy is measured at nine steps, which are joined by lines. An
    axis in percent stops 15 points below the worst final score. A baseline is a level
    line at its mean score.
    """
    ax, unit = axes(ax), 100 if comparison.in_percent else 1
    for name, (colour, style, _) in _line_styles(comparison).items():
        if name in comparison.baselines:
            score = unit * comparison.scores[name].mean()
            ax.axhline(score, color=colour, ls=style, label=literal(name))
            continue
        curves = unit * comparison.curves[name]
        mean, spread = curves.mean(axis=0), curves.std(axis=0, ddof=1)
        steps = np.arange(1, len(mean) + 1)
        ax.plot(steps, mean, style, color=colour, label=literal(name))
        ax.fill_between(steps, mean - spread, mean + spread, fc=colour, alpha=0.15)
    if comparison.in_percent:
        finals = [100 * scores.mean() for scores in comparison.scores.values()]
        best = max(100 * curves.max() for curves in comparison.curves.values())
        ax.set_ylim(max(ax.get_ylim()[0], min(finals) - 15), max(best, *finals) + 1)
    score = literal(comparison.score_name, 40)
    if comparison.in_percent:
        score += " (%)"
    ax.set(xlabel="Step", ylabel=f"Test {score}, mean ± SD", title="Learning curves")
    legend_beside(ax)
    return ax


def plot_recall(comparison: ComparisonFigures, ax: "Axes | None" = None) -> "Axes":
    """Draw the share of each class's test rows that each strategy found."""
    if not comparison.recalls:
        raise ValueError("This comparison is from a release that kept no recalls.")
    ax, styles = axes(ax), _line_styles(comparison)
    labels = list(
        dict.fromkeys(k for found in comparison.recalls.values() for k in found)
    )
    offsets = np.linspace(-0.2, 0.2, len(styles))
    for (name, (colour, _, mark)), offset in zip(styles.items(), offsets, strict=True):
        recall = [100 * comparison.recalls[name].get(k, np.nan) for k in labels]
        heights = np.arange(len(labels)) + offset
        look: dict[str, Any] = {"color": colour, "ms": 5, "clip_on": False}
        ax.plot(recall, heights, mark, label=literal(name), **look)
    name_lines(ax, labels)
    ax.set(xlabel="Test recall (%)", xlim=(0, 100), ylabel="Class")
    score = literal(comparison.score_name, 40)
    ax.set(title=f"Recall by class; the verdicts go by {score}")
    ax.grid(axis="y", color="0.92")
    legend_beside(ax)
    return ax


def _line_styles(comparison: ComparisonFigures) -> dict[str, tuple[str, str, str]]:
    """Return each name's colour, line and mark. Several models differ in colour."""
    colours = cycle((BLUE, GREEN, PINK, SKY, "#7B3294", "#8C6D31"))
    styles, colour = {}, BLUE
    for name in shown_names(comparison):
        prefix, strategy = comparison.parts_of(name)
        if name in comparison.baselines:
            styles[name] = next(colours), "-.", "D"
        elif strategy not in _CONTROLS:
            colour = next(colours)
            styles[name] = colour, "-", "o"
        elif prefix:
            _, line, mark = _CONTROLS[strategy]
            styles[name] = colour, "-." if strategy == "vanilla" else line, mark
        else:
            styles[name] = _CONTROLS[strategy]
    return styles


def plot_reliability(
    comparison: ComparisonFigures,
    ax: "Axes | None" = None,
    *,
    label: Any = None,
    bins: int | None = None,
) -> "Axes":
    """Draw the stated risk against the share of the test rows in which it came true.

    Points on the diagonal are right. With ``class_weight`` the risks are for a weighted
    population, so a dotted line shows where the first strategy's points belong.
    The bars are that strategy's Jeffreys intervals, which take the rows as independent.

    Args:
        comparison: The result of ``compare``.
        ax: Where to draw.
        label: The class whose risk to draw. Default: the rarer of two classes; among
            more, each row's likeliest.
        bins: Into how many groups of equal size to cut the rows. Default: up to 10.
    """
    if not isinstance(comparison, ComparisonFigures):
        raise TypeError(
            "plot_reliability needs the result of compare, which has test rows; got "
            f"a {type(comparison).__name__}."
        )
    if not comparison.risks:
        raise ValueError("This comparison is from a release that kept no risks.")
    first = next(iter(comparison.risks))
    tested = np.concatenate([run.y for run in comparison.risks[first]])
    labels, counts = np.unique(tested, return_counts=True)
    if label is None and len(labels) == 2:
        label = labels.tolist()[rarer_of_two(counts)]
    elif label is not None and label not in labels.tolist():
        raise ValueError(f"{label!r} is none of the tested classes, {labels.tolist()}.")
    n_rows = min(comparison.n_tested, len(tested))  # Runs may test on the same rows.
    if bins is None:
        bins = int(np.clip(n_rows // _ROWS_A_BIN, _LEAST_BINS, _MOST_BINS))
    check_scalar(bins, "bins", Integral, min_val=1)

    ax, styles = axes(ax), _line_styles(comparison)
    ax.plot([0, 1], [0, 1], color="0.75", lw=1, label="as stated")
    for name, runs in comparison.risks.items():
        if comparison.parts_of(name)[1] in CONTROL_ORDERS:
            continue
        found, (colour, line, mark) = Bins.of(runs, label, bins), styles[name]
        look: dict[str, Any] = {"color": colour, "clip_on": False, "ms": 4}
        ax.plot(found.stated, found.observed, mark + line, label=literal(name), **look)
        if name != first:
            continue
        sizes = found.sizes * n_rows / len(tested)
        hits, misses = found.observed * sizes, (1 - found.observed) * sizes
        limits = beta.interval(comparison.confidence, hits + 0.5, misses + 0.5)
        ax.vlines(found.stated, *limits, color=colour, alpha=0.3, lw=3)
        if runs[0].unweighted is not None:
            words = "as stated, allowing\nfor class_weight"
            ax.plot(found.stated, found.unweighted, ":", color=colour, label=words)
    subject = "the likeliest class" if label is None else f"'{literal(label)}'"
    ax.set(xlabel=f"Stated risk of {subject}", ylabel="Observed share of the test rows")
    ax.set(title="Reliability", xlim=(0, 1), ylim=(0, 1))
    legend_beside(ax)
    return ax
