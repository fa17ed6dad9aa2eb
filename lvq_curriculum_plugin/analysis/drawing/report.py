"""A comparison as one HTML page that needs no other file and no network."""

from collections.abc import Callable
from functools import partial
from html import escape
from io import StringIO
from typing import Any

import numpy as np

from ...estimator import CurriculumClassifier
from ...fitting.inputs import check_rows
from ..contenders import BASELINE, CONTROL_ORDERS
from ..evidence import Evidence
from . import plots
from .canvas import SIZE
from .markup import html_table
from .prototypes import plot_prototypes

_MOST_SUSPECTS, _TELLING_FEATURES = 50, 3
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 52rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .3rem .6rem; border-bottom: 1px solid #ddd }
th, td:first-child { overflow-wrap: normal }
caption, figcaption { caption-side: bottom; text-align: left; color: #555;
                      font-size: .9rem; padding: .4rem 0 }
figure { margin: 1.5rem 0 } svg { width: 100%; height: auto }
.verdict { padding: .6rem 1rem; border-left: 5px solid #888; background: #f4f4f4 }
.helps { border-color: #009E73; background: #e8f6f1 }
.hurts { border-color: #D55E00; background: #fcefe6 }
"""


def page(comparison: Evidence) -> str:
    """Return the report's HTML."""
    classifier, X = comparison.classifier, comparison.data[0]
    name = escape(comparison.example[0])
    title = escape(f"Does a curriculum help {type(classifier.estimator).__name__}?")
    parts = [["Part", "What it did"], *map(list, classifier.recipe_.items())]
    curves = _figure(
        partial(plots.plot_learning_curves, comparison),
        "If the order itself matters, the anti and random controls fall behind.",
    )
    figures = (
        _figure(partial(plot, classifier), caption)
        for plot, caption in (
            (
                plots.plot_pacing,
                "The focus lowers the weight of rows far from a boundary.",
            ),
            (plots.plot_difficulty, "Wrong labels tend to gather on the right."),
            (plots.plot_entry, "A curriculum admits the easy rows first."),
            (
                partial(plot_prototypes, X=X),
                "Colour shows the label that a row was given.",
            ),
        )
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><link rel="icon" href="data:,"><style>{_STYLE}</style></head>
<body><h1>{title}</h1>
{_verdicts(comparison)}
{html_table(comparison.rows(), comparison.method)}
{curves}
<h2>What {name} does, fitted on all {len(classifier.entry_step_):,} rows</h2>
{html_table(parts)}
{"".join(figures)}
<h2>Suspect labels</h2>
{_suspects(classifier, X)}
</body></html>
"""


def _verdicts(comparison: Evidence) -> str:
    return "".join(
        f'<p class="verdict {gain.verdict}"><strong>{escape(name)}: '
        f"{gain.verdict}.</strong> {100 * gain.mean:+.1f} points of test "
        f"accuracy against plain training ({100 * gain.low:+.1f} to "
        f"{100 * gain.high:+.1f}).</p>"
        for name, gain in comparison.intervals.items()
        if name not in (BASELINE, *CONTROL_ORDERS)
    )


def _figure(draw: Callable[..., Any], caption: str) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure, drawing = Figure(figsize=SIZE, layout="constrained"), StringIO()
    # Text stays text, so that it can be searched, and drawn in any script.
    with rc_context({"svg.fonttype": "none", "svg.image_inline": True}):
        draw(ax=figure.subplots())
        bare = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(drawing, format="svg", dpi=150, metadata=bare)
    svg = drawing.getvalue()
    return (
        f"<figure>{svg[svg.index('<svg') :]}<figcaption>{caption}</figcaption></figure>"
    )


def _suspects(classifier: CurriculumClassifier, X: Any) -> str:
    issues, X = classifier.label_issues(), check_rows(classifier, X)
    if not len(issues["row"]):
        return "<p>No label is in serious doubt.</p>"
    names = getattr(classifier, "feature_names_in_", None)
    names = [f"x{i}" for i in range(X.shape[1])] if names is None else names
    spread, codes = X.std(axis=0) + 1e-12, classifier._labels
    means = [X[codes == code].mean(axis=0) for code in range(len(classifier.classes_))]
    table = [["Row", "Label", "Suggested", "Score", "Least like its label in"]]
    worst = (column[:_MOST_SUSPECTS] for column in issues.values())
    for row, label, suggested, score in zip(*worst, strict=True):
        odd = np.argsort(-np.abs(X[row] - means[codes[row]]) / spread)
        values = (f"{names[i]} = {X[row, i]:.3g}" for i in odd[:_TELLING_FEATURES])
        cells = row, label, suggested, f"{score:.2f}", ", ".join(values)
        table.append([str(cell) for cell in cells])
    return (
        f"<p>{len(issues['row']):,} labels are in doubt; these are the worst "
        f"{len(table) - 1}. Rows count from 0, and <code>label_issues()</code> gives "
        f"them all.</p>{html_table(table)}"
    )
