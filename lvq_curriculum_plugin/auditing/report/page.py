"""An audit as one HTML page, from which a person checks the suspects."""

from functools import partial
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.markup import document, figure, html_table, paragraphs
from ...common.tables import column_names
from ..figures import AuditFigures
from ..neighbours import MOST_SUSPECTS, NEIGHBOURS, SuspectNeighbours
from .plot import plot_noise
from .summary import chance, sentences, suspect_table

_MOST_LISTED = 1000
_HOW_TO_READ = (
    "Each suspect stands above its nearest rows of the class that it was given, and of "
    "the class that is suggested. The columns are those that best tell the two apart. "
    "A distance is in standard deviations, over all columns."
)
_NO_VALUES = "A saved classifier holds no rows. To see their values, pass X to to_html."


def page(audit: AuditFigures, X: Any) -> str:
    """Return the HTML. ``X`` replaces the values that the audit has kept."""
    exhibit = audit.exhibit
    if X is not None:
        exhibit = _filled(exhibit, X, len(audit.labels))
    body = paragraphs(sentences(audit))
    if audit.skilled:
        caption = "Each line is a true class. Grey cells are the labels that are right."
        height = 4.2 if len(audit.classes) < 8 else 6.2
        body += figure(partial(plot_noise, audit), caption, height)
    if count := len(audit.suspects):
        body += "<h2>Labels to check, worst first</h2>"
    if exhibit is not None:
        body += paragraphs([_HOW_TO_READ] + [_NO_VALUES] * (exhibit.values is None))
        body += "".join(_case(audit, exhibit, i) for i in range(len(exhibit.rows)))
    if count > (shown := 0 if exhibit is None else MOST_SUSPECTS):
        head, *rest = suspect_table(audit, _MOST_LISTED)
        note = (
            f"Suspects {shown + 1} to {len(rest):,} of {count:,}; to_frame() has all."
        )
        body += "<h2>The other suspects</h2>" * bool(shown)
        body += html_table([head, *rest[shown:]], note)
    return document("Label audit", body)


def _filled(
    exhibit: SuspectNeighbours | None, X: Any, n_rows: int
) -> SuspectNeighbours | None:
    table: NDArray[Any] = np.asarray(X)
    wanted = (n_rows, len(exhibit.names)) if exhibit else (n_rows, *table.shape[1:])
    if table.shape != wanted:
        raise ValueError(
            f"X must be the audited table, of shape {wanted}, not {table.shape}."
        )
    if exhibit and hasattr(X, "columns"):
        exhibit = exhibit._replace(names=column_names(X, 0))
    return exhibit and exhibit.filled(table)


def _case(audit: AuditFigures, exhibit: SuspectNeighbours, i: int) -> str:
    suspect, values = exhibit.rows[i, 0], exhibit.values
    columns = [] if values is None else [exhibit.names[c] for c in exhibit.columns[i]]
    table, kinds = [["Row", "Label", "Distance", *columns]], []
    for place, row in enumerate(exhibit.rows[i]):
        if row >= 0:
            distance = f"{exhibit.distances[i, place]:.2f}" if place else "suspect"
            cells = [] if values is None else map(_cell, values[i, place])
            table.append(
                [audit.row_name(row), str(audit.labels[row]), distance, *cells]
            )
            kinds.append(("suspect", "given", "suggested")[-(-place // NEIGHBOURS)])
    title = (
        f"{i + 1}. Row {audit.row_name(suspect)}: labelled {audit.labels[suspect]}, "
        f"but may be {audit.suggested[suspect]}"
    )
    odds = f"Chance that the label is wrong: {chance(audit.probability[suspect])}"
    return (
        f"<section><h3>{escape(title)}</h3>{html_table(table, odds, kinds)}</section>"
    )


def _cell(value: Any) -> str:
    if not isinstance(value, float | np.floating):
        return str(value)
    return f"{value:.0f}" if 1e3 <= abs(float(value)) < 1e12 else f"{value:.4g}"
