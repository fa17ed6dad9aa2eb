"""Plots of a comparison or of a fit. Each takes ``ax``, and returns it."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...classifier.predictions import fitted_state
from ...comparing.evidence import Evidence
from ...comparing.pipelines import fitted_classifier
from ...estimator import CurriculumClassifier
from .canvas import BLUE, GREEN, ORANGE, PINK, RED, SKY, axes, legend_beside, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CONTROLS = {
    "vanilla": ("black", "-", "s"),
    "anti": (RED, ":", "x"),
    "random": (ORANGE, "--", "+"),
}
_MAX_POINTS = 4000


def plot_learning_curves(comparison: Evidence, ax: "Axes | None" = None) -> "Axes":
    """Draw the test score of each strategy and control, ± one deviation.

    Any score but accuracy is measured at nine steps, which are joined by lines. An
    axis in percent stops 15 points below the worst final score. A baseline is a level
    line at its mean score.
    """
    ax, unit = axes(ax), 100 if comparison.in_percent else 1
    for name, (colour, style, _) in line_styles(comparison).items():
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
    score = literal(comparison.score_name, 40) + " (%)" * comparison.in_percent
    ax.set(xlabel="Step", ylabel=f"Test {score}, mean ± SD", title="Learning curves")
    legend_beside(ax)
    return ax


def plot_recall(comparison: Evidence, ax: "Axes | None" = None) -> "Axes":
    """Draw the share of each class's test rows that each strategy found."""
    if not comparison.recalls:
        raise ValueError("This comparison is from a release that kept no recalls.")
    ax, styles = axes(ax), line_styles(comparison)
    labels = list(
        dict.fromkeys(k for found in comparison.recalls.values() for k in found)
    )
    offsets = np.linspace(-0.2, 0.2, len(styles))
    for (name, (colour, _, mark)), offset in zip(styles.items(), offsets, strict=True):
        recall = [100 * comparison.recalls[name].get(k, np.nan) for k in labels]
        heights = np.arange(len(labels)) + offset
        ax.plot(
            recall,
            heights,
            mark,
            color=colour,
            ms=5,
            label=literal(name),
            clip_on=False,
        )
    ax.set_yticks(
        range(len(labels)), map(literal, labels), fontsize=min(10, 220 / len(labels))
    )
    ax.set(
        xlabel="Test recall (%)",
        xlim=(0, 100),
        ylabel="Class",
        ylim=(len(labels) - 0.5, -0.5),
    )
    score = literal(comparison.score_name, 40)
    ax.set(title=f"Recall by class; the verdicts go by {score}")
    ax.grid(axis="y", color="0.92")
    legend_beside(ax)
    return ax


def line_styles(comparison: Evidence) -> dict[str, tuple[str, str, str]]:
    """Return each name's colour, line and mark. Several models differ in colour."""
    colours = cycle((BLUE, GREEN, PINK, SKY, "#7B3294", "#8C6D31"))
    styles, colour = {}, BLUE
    for name in comparison.scores:
        prefix, strategy = comparison.parts_of(name)
        if name in comparison.baselines:
            styles[name] = next(colours), "-.", "D"
        elif strategy not in _CONTROLS:
            styles[name] = (colour := next(colours)), "-", "o"
        elif prefix:
            styles[name] = (
                colour,
                "-." if strategy == "vanilla" else _CONTROLS[strategy][1],
                _CONTROLS[strategy][2],
            )
        else:
            styles[name] = _CONTROLS[strategy]
    return styles


def plot_pacing(classifier: CurriculumClassifier, ax: "Axes | None" = None) -> "Axes":
    """Draw the scheduled share, the rows admitted so far and their mean weight."""
    classifier = fitted_classifier(classifier)
    ax, history, entry = axes(ax), classifier.history_, classifier.entry_step_
    steps, entry = (
        np.arange(len(history["loss"])),
        entry[(fitted_state(classifier).is_used)],
    )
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
    classifier = fitted_classifier(classifier)
    ax, rows = axes(ax), shown_rows(classifier)
    codes, difficulty = (
        fitted_state(classifier).labels[rows],
        classifier.difficulty_[rows],
    )
    heights = codes + 0.3 * _jitter(len(rows))
    kept = classifier.sample_weights_ > 0
    fates = {"kept": kept, "left out": ~kept & (fitted_state(classifier).is_used)}
    _scatter_by_fate(ax, fates, rows, difficulty, heights)
    cut = np.unique(fitted_state(classifier).labels[fates["left out"]])
    hardest = [
        classifier.difficulty_[kept & (fitted_state(classifier).labels == code)].max(
            initial=-np.inf
        )
        for code in cut
    ]
    if len(cut):
        ax.vlines(hardest, cut - 0.45, cut + 0.45, "black", label="hardest kept")
    names = [literal(name) for name in classifier.classes_]
    ax.set_yticks(range(len(names)), names, fontsize=min(10, 220 / len(names)))
    ax.set(xlabel="Difficulty (larger is harder)", ylabel="Label")
    ax.set(title="Difficulty by class", ylim=(len(names) - 0.5, -0.5))
    legend_beside(ax, markerscale=1.5)
    return ax


def plot_entry(classifier: CurriculumClassifier, ax: "Axes | None" = None) -> "Axes":
    """Draw the step at which each row entered against its difficulty."""
    classifier = fitted_classifier(classifier)
    ax, rows = axes(ax), shown_rows(classifier)
    entry, total = classifier.entry_step_[rows], len(classifier.history_["loss"])
    never = 1.12 * total
    band = never + 0.03 * total * _jitter(len(rows))
    heights = np.where(entry < 0, band, entry)
    came = classifier.entry_step_ >= 0
    fates = {
        "admitted": came,
        "never admitted": ~came & (fitted_state(classifier).is_used),
    }
    _scatter_by_fate(ax, fates, rows, classifier.difficulty_[rows], heights)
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
    classifier = fitted_classifier(classifier)
    history, rows = classifier.row_history_, shown_rows(classifier)
    is_suspect = np.zeros(len(fitted_state(classifier).labels), bool)
    is_suspect[classifier.label_issues()["row"]] = True
    fates = {
        "trusted": ~is_suspect & (fitted_state(classifier).is_used),
        "suspect": is_suspect,
    }
    ax = axes(ax)
    ax.axhline(0, color="0.6", lw=1)
    _scatter_by_fate(
        ax, fates, rows, history["variability"][rows], history["mean_margin"][rows]
    )
    ax.set(xlabel="Standard deviation of the margin", title="Each row's history")
    ax.set(ylabel="Mean margin (above 0 is misclassified)")
    legend_beside(ax, markerscale=1.5)
    return ax


def shown_rows(classifier: CurriculumClassifier) -> NDArray[Any]:
    """Return the rows to draw: all that were used, or a sample of very many."""
    rows = np.flatnonzero(fitted_state(classifier).is_used)
    return np.sort(np.random.default_rng(0).permutation(rows)[:_MAX_POINTS])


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
