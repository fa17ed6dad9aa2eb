"""An audit as one HTML page, from which a person checks the suspects."""

from functools import partial
from html import escape
from math import ceil
from os import PathLike
from typing import Any

import numpy as np

from ...auditing.figures import AuditFigures
from ...auditing.neighbours import MOST_SUSPECTS, NEIGHBOURS, SuspectNeighbours
from ...auditing.private_cells import WITHHELD
from ...common.tables import names_of
from ...inputs.audited_rows import find_rows
from ..markup import chance, figure, html_table, paragraphs, shown, write_page
from ..plots.noise import plot_noise
from .summary import mistakes, open_suspects, sentences, worst_suspects

_MOST_LISTED = 1000
_MOST_RATERS = 30
_WORDS = {
    "Label": "The class that the table gives a row. It may be wrong.",
    "Classifier": (
        "A program that learns from the other rows which class goes with which values. "
        "It is shown a row's values, but never that row's label. If many labels are "
        "wrong in the same way, it learns that mistake and agrees with it."
    ),
    "Disputed": (
        "The classifier would have chosen another class. That happens to many labels "
        "that are right, too."
    ),
    "Suspect": (
        "A row whose label looks more likely wrong than right. Only a person who knows "
        "the case can tell."
    ),
    "Suggested": "The class that the row most likely has, if its label is wrong.",
    "Checked": "A person has found the row's true class.",
    "Verified": "The label is known to be right.",
    "Rater": "A person or a rule that has given rows a class. Each answer is a vote.",
    "Distance": (
        "How unlike the suspect a row is, over all columns. 0 means equal, and two "
        "rows picked at random lie about 1.4 apart."
    ),
    WITHHELD: "The cell may hold a name, a note or a person's code.",
    "to_review, verified=True": (
        "Commands for whoever made this page. The first writes an Excel sheet of rows "
        "to check. The second says that labels need no check."
    ),
}
_HOW_TO_READ = (
    "Each suspect stands above the rows that are most like it: first those with the "
    "same label, and then, in blue, those of the suggested class. The columns are "
    "those that best tell the two classes apart."
)
_NOISE_CAPTION = (
    "Each line is a true class. Its cells estimate, in percent, which labels the rows "
    "of that class were given. Grey cells are the labels that seem right."
)
_ONLY_VISIBLE = (
    " It shows only the mistakes that this audit can see, so the grey cells may be far "
    "too high."
)
_RATERS_CAPTION = (
    "These are estimates, from how far each rater agrees with the others and with the "
    "columns. The mistake 'a' as 'b' means that a row of class a gets a vote for b."
)
_NO_VALUES = "A saved classifier holds no rows. To see their values, pass X to to_html."


def write_audit_page(path: str | PathLike[str], audit: AuditFigures, X: Any) -> None:
    """Write the page. ``X`` replaces the values that the audit has kept."""
    exhibit = audit.exhibit if X is None else _filled(audit, X)
    body = paragraphs(sentences(audit))
    body += "<h2>The words on this page</h2>" + html_table(
        [["Word", "Meaning"], *_WORDS.items()]
    )
    if audit.skilled or audit.checked.any():
        height = 4.2 if len(audit.classes) < 8 else 6.2
        caption = _NOISE_CAPTION + ("" if audit.checked.any() else _ONLY_VISIBLE)
        body += figure(partial(plot_noise, audit), caption, height)
    if audit.rater_figures is not None:
        body += "<h2>The raters, with the clearly weakest first</h2>" + _raters(audit)
    if count := len(open_suspects(audit)):
        body += "<h2>Labels to check, worst first</h2>"
    if exhibit is not None:
        body += paragraphs([_HOW_TO_READ])
        if exhibit.values is None:
            body += paragraphs([_NO_VALUES])
        body += "".join(_case(audit, exhibit, i) for i in range(len(exhibit.rows)))
    n_shown = 0 if exhibit is None else MOST_SUSPECTS
    if count > n_shown:
        head, *rest = worst_suspects(audit, _MOST_LISTED)
        note = f"Suspects {n_shown + 1} to {len(rest):,} of {count:,}."
        if n_shown:
            body += "<h2>The other suspects</h2>"
        body += html_table([head, *rest[n_shown:]], note)
    write_page(path, "Label audit", body)


def _filled(audit: AuditFigures, X: Any) -> SuspectNeighbours | None:
    exhibit, places, names = audit.exhibit, find_rows(audit, X), names_of(X)
    if exhibit is None:
        return None
    if len(names) != len(exhibit.names):
        raise ValueError(
            f"X must be the audited table, of {len(exhibit.names)} columns, not "
            f"{len(names)}."
        )
    if sorted(names) == sorted(exhibit.names) and len(set(names)) == len(names):
        in_x = np.array([names.index(name) for name in exhibit.names])
        exhibit = exhibit._replace(columns=in_x[exhibit.columns], names=names)
    elif hasattr(X, "columns"):
        exhibit = exhibit._replace(names=names)
    return exhibit.filled(X, audit.labels, places)


def _raters(audit: AuditFigures) -> str:
    figures, names, mistake = audit.rater_figures, audit.rater_names, mistakes(audit)
    assert figures is not None and names is not None
    table = [["Rater", "Votes", "Right", "Probably between", "Commonest mistake"]]
    count = int(np.count_nonzero(figures.votes))
    for i in np.argsort(figures.high)[: min(count, _MOST_RATERS)]:
        span = f"{figures.low[i]:.0%} and {figures.high[i]:.0%}"
        right = f"{figures.accuracy[i]:.0%}"
        table.append(
            [str(names[i]), f"{figures.votes[i]:,}", right, span, mistake[i] or ""]
        )
    caption = _RATERS_CAPTION
    if count > _MOST_RATERS:
        caption += f" These are {_MOST_RATERS} of {count:,} raters."
    return html_table(table, caption)


def _case(audit: AuditFigures, exhibit: SuspectNeighbours, i: int) -> str:
    suspect, values = exhibit.rows[i, 0], exhibit.values
    columns = {}  # By their place in ``values``. One that is all withheld is left out.
    if values is not None:
        for j, column in enumerate(exhibit.columns[i]):
            if set(map(shown, values[i, :, j])) != {WITHHELD}:
                columns[j] = exhibit.names[column]
    table, kinds = [["Row", "Label", "Distance", *columns.values()]], []
    for place, row in enumerate(exhibit.rows[i]):
        if row >= 0:
            distance = f"{exhibit.distances[i, place]:.2f}" if place else "suspect"
            line = [audit.row_name(row), str(audit.labels[row]), distance]
            if values is not None:
                line += [shown(values[i, place, j]) for j in columns]
            table.append(line)
            kinds.append(("suspect", "given", "suggested")[ceil(place / NEIGHBOURS)])
    title = (
        f"{i + 1}. Row {audit.row_name(suspect)}: labelled {audit.labels[suspect]}, "
        f"but may be {audit.suggested[suspect]}"
    )
    odds = f"Chance that the label is wrong: {chance(audit.probability[suspect])}"
    return (
        f"<section><h3>{escape(title)}</h3>{html_table(table, odds, kinds)}</section>"
    )
