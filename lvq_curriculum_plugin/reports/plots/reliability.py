"""Whether the stated risks came true on a comparison's test rows."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import beta
from sklearn.utils import check_scalar

from ...comparing.contenders import CONTROL_ORDERS
from ...comparing.evidence import Evidence
from ...comparing.risks import Bins
from .canvas import axes, legend_beside, literal
from .training import line_styles

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BINS, _LEAST_BINS, _ROWS_A_BIN = 10, 3, 20


def plot_reliability(
    comparison: Evidence,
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
    if not isinstance(comparison, Evidence):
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
        label = labels.tolist()[int(counts[1] <= counts[0])]
    elif label is not None and label not in labels.tolist():
        raise ValueError(f"{label!r} is none of the tested classes, {labels.tolist()}.")
    n_rows = min(comparison.n_tested, len(tested))  # Runs may test on the same rows.
    if bins is None:
        bins = int(np.clip(n_rows // _ROWS_A_BIN, _LEAST_BINS, _MOST_BINS))
    check_scalar(bins, "bins", Integral, min_val=1)

    ax, styles = axes(ax), line_styles(comparison)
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
