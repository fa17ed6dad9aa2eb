"""A comparison as one HTML page that needs no other file and no network."""

from functools import partial
from html import escape
from os import PathLike

from ..comparing.bases import BASELINE
from ..comparing.figures import ComparisonFigures, reference_of
from ..comparing.pipelines import fitted_end, last_step
from .markup import figure, html_table, write_page
from .plots.comparison import plot_learning_curves, plot_recall, plot_reliability
from .plots.training import draw_prototypes, plot_difficulty, plot_entry, plot_pacing


def write_comparison_page(
    path: str | PathLike[str], comparison: ComparisonFigures
) -> None:
    """Write the verdicts, the plots, and what the first strategy does on all rows."""
    classifier, rows = last_step(comparison.classifier), comparison.report_rows
    fitted = fitted_end(classifier)
    # A pipeline's transform need not give again what its fit_transform gave.
    labels = None if fitted.was_trained_on(rows.features) else rows.labels
    several = comparison.parts_of(comparison.example[0])[0]
    subject = "these models" if several else type(classifier.estimator).__name__
    parts = [["Part", "What it did"], *map(list, fitted.notes.items())]
    curves = figure(
        partial(plot_learning_curves, comparison),
        "Any anti and random controls differ from their strategy only in the order.",
    )
    if comparison.recalls:
        caption = "A score can rise while a rare class is found less often."
        curves += figure(partial(plot_recall, comparison), caption)
        curves += html_table(comparison.recall_rows())
    if comparison.risks:
        caption = "Risks are right where they lie on the grey line, or on a dotted one."
        curves += figure(partial(plot_reliability, comparison), caption)
    drawings = {
        "The focus lowers the weight of rows far from a boundary.": plot_pacing,
        "Wrong labels tend to gather on the right.": plot_difficulty,
        "A curriculum admits the easy rows first.": plot_entry,
    }
    figures = [figure(partial(plot, classifier), k) for k, plot in drawings.items()]
    view = partial(draw_prototypes, fitted, rows.features, labels)
    figures.append(figure(view, "Colour shows the label that a row was given."))
    first, n_rows = escape(comparison.example[0]), len(rows.labels)
    body = f"""{_verdicts(comparison)}
{html_table(comparison.rows(), comparison.method)}
{curves}
<h2>What {first} does, fitted on all {n_rows:,} rows</h2>
{html_table(parts)}
{"".join(figures)}
<h2>Suspect labels</h2>
{_suspects(len(classifier.label_issues()["row"]), rows.suspects)}"""
    write_page(path, f"Does a curriculum help {subject}?", body)


def _verdicts(comparison: ComparisonFigures) -> str:
    said = []
    unit = "points of" if comparison.in_percent else "in"
    for name, gain in comparison.intervals.items():
        if comparison.is_control(name):
            continue
        mean, verdict = comparison.number(gain.mean, "+"), comparison.verdicts[name]
        is_baseline = name in comparison.baselines
        against = reference_of(comparison, name)
        if comparison.parts_of(against)[1] == BASELINE:
            against = "plain training"
        elif not is_baseline:
            against += ", on which it is built"
        text = f"{mean} {unit} test {comparison.score_name} against {against}"
        text += f" (interval: {comparison.limits(name)})."
        if shuffled := comparison.against_random(name):
            text += f" Against itself in a random order: {shuffled}."
        if cost := comparison.recall_cost(name):
            text += f" But the {cost}."
        kind = "" if is_baseline else "costly" if cost else verdict
        said.append(
            f'<p class="verdict {kind}"><strong>{escape(name)}: {escape(verdict)}.'
            f"</strong> {escape(text)}</p>"
        )
    return "".join(said)


def _suspects(count: int, table: list[list[str]]) -> str:
    if not count:
        return "<p>No label is in serious doubt.</p>"
    return (
        f"<p>{count:,} labels are in doubt; these are the worst {len(table) - 1}. "
        f"<code>label_issues()</code> gives them all.</p>{html_table(table)}"
    )
