"""A comparison as one HTML page that needs no other file and no network."""

from functools import partial
from html import escape
from typing import Any

import numpy as np

from ...common.frames import cells_of
from ...common.markup import document, figure, html_table, shown
from ...estimator import CurriculumClassifier
from ...inputs.row_data import check_rows
from ...planning.resuming import is_training_data
from ..contenders import BASELINE, CONTROL_ORDERS
from ..evidence import Evidence
from ..pipelines import last_step, transformed
from . import plots
from .prototypes import plot_prototypes
from .reliability import plot_reliability

_MOST_SUSPECTS, _TELLING_FEATURES = 50, 3


def page(comparison: Evidence) -> str:
    """Return the report's HTML."""
    model, (X, y, _) = comparison.classifier, comparison.data
    classifier, rows = last_step(model), transformed(model, X)
    used = check_rows(classifier, rows)[classifier._labels >= 0]
    # A pipeline's transform need not give again what its fit_transform gave.
    labels = None if is_training_data(classifier._identity, used) else y
    several = comparison.parts_of(comparison.example[0])[0]
    subject = "these models" if several else type(classifier.estimator).__name__
    parts = [["Part", "What it did"], *map(list, classifier.recipe_.items())]
    curves = figure(
        partial(plots.plot_learning_curves, comparison),
        "If the order itself matters, the anti and random controls fall behind.",
    )
    if comparison.recalls:
        caption = "A score can rise while a rare class is found less often."
        curves += figure(partial(plots.plot_recall, comparison), caption)
        curves += html_table(comparison.recall_rows())
    if comparison.risks:
        caption = "Risks are right where they lie on the grey line, or on a dotted one."
        curves += figure(partial(plot_reliability, comparison), caption)
    figures = (
        figure(partial(plot, classifier), caption)
        for plot, caption in (
            (
                plots.plot_pacing,
                "The focus lowers the weight of rows far from a boundary.",
            ),
            (plots.plot_difficulty, "Wrong labels tend to gather on the right."),
            (plots.plot_entry, "A curriculum admits the easy rows first."),
            (
                partial(plot_prototypes, X=rows, y=labels),
                "Colour shows the label that a row was given.",
            ),
        )
    )
    body = f"""{_verdicts(comparison)}
{html_table(comparison.rows(), comparison.method)}
{curves}
<h2>What {escape(comparison.example[0])} does, fitted on all {len(y):,} rows</h2>
{html_table(parts)}
{"".join(figures)}
<h2>Suspect labels</h2>
{_suspects(classifier, rows)}"""
    return document(f"Does a curriculum help {subject}?", body)


def _verdicts(comparison: Evidence) -> str:
    said, unit = [], "points of" if comparison.in_percent else "in"
    for name, gain in comparison.intervals.items():
        if comparison.parts_of(name)[1] in (BASELINE, *CONTROL_ORDERS):
            continue
        mean, verdict = comparison.number(gain.mean, "+"), comparison.verdicts[name]
        is_baseline = name in comparison.baselines
        against = comparison.example[0] if is_baseline else "plain training"
        text = f"{mean} {unit} test {comparison.score_name} against {against}"
        text += f" (interval: {comparison.limits(name)})."
        if comparison.over_random and not is_baseline:
            text += f" Against the random control: {comparison.against_random(name)}."
        if cost := comparison.recall_cost(name):
            text += f" But the {cost}."
        kind = "" if is_baseline else "costly" if cost else verdict
        said.append(
            f'<p class="verdict {kind}"><strong>{escape(name)}: {escape(verdict)}.'
            f"</strong> {escape(text)}</p>"
        )
    return "".join(said)


def _suspects(classifier: CurriculumClassifier, X: Any) -> str:
    issues, encoder = classifier.label_issues(), classifier._reader().encoder
    if not len(issues["row"]):
        return "<p>No label is in serious doubt.</p>"
    _, cells = cells_of(X, issues["row"][:_MOST_SUSPECTS])
    X = check_rows(classifier, X)
    spread, codes = X.std(axis=0) + 1e-12, classifier._labels
    means = [X[codes == code].mean(axis=0) for code in range(len(classifier.classes_))]
    audit = getattr(classifier, "audit_", None)
    table = [["Row", "Label", "Suggested", "Probability", "Least like its label in"]]
    worst = (column[:_MOST_SUSPECTS] for column in issues.values())
    for own, row, label, suggested, score in zip(cells, *worst, strict=True):
        odd = np.argsort(-np.abs(X[row] - means[codes[row]]) / spread)
        columns = list(dict.fromkeys(encoder.owners[odd]))[:_TELLING_FEATURES]
        line = (
            row if audit is None else audit.row_name(row),
            label,
            suggested,
            f"{score:.2f}",
            ", ".join(f"{encoder.columns[j].name} = {shown(own[j])}" for j in columns),
        )
        table.append([str(cell) for cell in line])
    return (
        f"<p>{len(issues['row']):,} labels are in doubt; these are the worst "
        f"{len(table) - 1}. <code>label_issues()</code> gives "
        f"them all.</p>{html_table(table)}"
    )
