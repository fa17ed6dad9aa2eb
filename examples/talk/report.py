"""The tables, in Markdown, and the picture."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import sem

from .findings import Right, contrast, interval, points, verdict
from .protocol import CHECKS, CLAIMS, CONDITIONS, RAMP, VANILLA, Condition
from .study import best

_COLOURS = {
    "vanilla": "black",
    "transfer": "#0072B2",
    "bootstrap": "#009E73",
    "hard": "#CC79A7",
    "random": "#E69F00",
    "anti": "#D55E00",
}


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def _baseline(condition: Condition) -> str:
    """Return the name of vanilla on the same problem."""
    plain = Condition(VANILLA, budget=condition.budget, noise=condition.noise)
    return next(name for name, other in CONDITIONS.items() if other == plain)


def claims(right: Right) -> str:
    found = [(claim, contrast(right, claim)) for claim in CLAIMS]
    rows = [(c.text, str(span), verdict(c.kind, span)) for c, span in found]
    return table(("Claim", "Difference", "Verdict"), rows)


def conditions(right: Right, tuned: Mapping[str, Mapping[float, float]]) -> str:
    """A star marks a rate at an end of those tried."""
    rows = []
    for name, condition in CONDITIONS.items():
        rate, plain = best(tuned[name]), _baseline(condition)
        early, final = (points(right[name], when) for when in ("early", "final"))
        gain = "" if name == plain else interval(final - points(right[plain], "final"))
        star = "*" if rate in (min(tuned[name]), max(tuned[name])) else ""
        means = f"{early.mean():.1f}", f"{final.mean():.1f}"
        rows.append((name, f"{rate:g}{star}", *means, str(gain)))
    head = "Condition", "Rate", "Early", "Final", "Final, against vanilla"
    return table(head, rows)


def curves(right: Right, steps: int) -> Figure:
    problems = list(dict.fromkeys(map(_baseline, CONDITIONS.values())))
    figure = Figure(figsize=(11, 4), layout="constrained")
    axes = figure.subplots(1, len(problems), sharey=True, width_ratios=(2, 1, 1))
    for ax, plain in zip(axes, problems, strict=True):
        budget, noise = CONDITIONS[plain].budget, CONDITIONS[plain].noise
        length = max(CHECKS, round(steps * budget))
        at = np.arange(1, CHECKS + 1) * length / CHECKS
        ax.axvspan(0, RAMP * length, color="0.93", label="the ramp")
        for name, condition in CONDITIONS.items():
            if _baseline(condition) == plain:
                runs = 100 * right[name].mean(axis=2)
                mean, error = runs.mean(axis=0), sem(runs)
                colour = _COLOURS[condition.strategy]
                style = "--" if condition.one_step else "-"
                ax.plot(at, mean, style, color=colour, label=name)
                ax.fill_between(at, mean - error, mean + error, fc=colour, alpha=0.15)
        labels = f"{noise:.0%} wrong labels" if noise else "clean labels"
        ax.set(title=f"{length:,} steps, {labels}", xlabel="Step", xlim=(0, length))
    axes[0].set_ylabel("Test accuracy (%), ± standard error over seeds")
    axes[0].legend(loc="lower right")
    return figure
