"""The page: its sections in their order, and the table of prototypes."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...encoding.kinds import CATEGORY
from ...fitting.fitted import Fitted
from ...predicting.disclosure import (
    FEWEST_ROWS,
    TOO_FEW,
    inner_range,
    with_rounded_cases,
)
from ...predicting.explaining import Explainer
from ..markup import html_table, paragraphs, shown, write_page
from . import results
from .curves import effects_section
from .training import training_section

_MOST_COLUMNS = 12
_MOST_PROTOTYPES = 16
_PROTOTYPES_ACROSS = 4


def write_model_page(
    path: str | PathLike[str], fitted: Fitted, test: results.TestResults, scaler: Any
) -> None:
    """Write the page, in the units before ``scaler``."""
    explainer = with_rounded_cases(fitted.explainer(scaler))
    encoder, summary = explainer.encoder, explainer.summary
    if summary.inner_range is None:  # Files before format 5 did not keep it.
        inner = inner_range(test.features, fitted.columns.encoder)
        explainer = explainer._replace(summary=summary._replace(inner_range=inner))
    used, importances = np.unique(encoder.owners), fitted.importances()
    weights = np.ones(len(used)) if importances is None else importances[used]
    weights = weights / weights.sum()
    counts = np.bincount(
        fitted.model.adapter.merge_labels(fitted.labels[fitted.is_used]),
        minlength=len(fitted.classes),
    )
    at_risk = results.class_at_risk(test, counts)
    decisions = results.by_costs(test) + results.by_referral(fitted.referral, test)
    sections = {
        "What it learned from": training_section(fitted, encoder),
        "How well it does": results.scores(test, counts) + results.recalls(test),
        "Whether its risks come true": results.reliability(
            test, at_risk, fitted.class_factors
        ),
        "How a decision is made": decisions,
        "Its typical cases": _prototypes(fitted, explainer, weights),
        "What each column does": effects_section(fitted, explainer, weights, at_risk),
    }
    body = results.summary(test, len(used))
    for title, html in sections.items():
        if html:
            body += f"<h2>{title}</h2>{html}"
    write_page(path, "A model for review", body)


def _prototypes(fitted: Fitted, explainer: Explainer, weights: NDArray[Any]) -> str:
    if (found := fitted.model.prototypes()) is None:
        return ""
    (points, codes), wins = found, explainer.summary.wins
    sizes = fitted.prototype_sizes()
    labels = [None] * len(points) if codes is None else fitted.classes[codes]
    # Each class's largest comes first, so that a rare class is not crowded out.
    of_class = pd.Series(sizes).groupby(
        np.zeros(len(sizes)) if codes is None else codes
    )
    ranks = of_class.rank(method="first", ascending=False)
    chosen = np.sort(np.lexsort((-sizes, ranks))[:_MOST_PROTOTYPES])
    said = [
        f"The model holds {len(points):,} typical cases, called prototypes, and "
        "compares a new row with each. A prototype sums up, column by column, the rows "
        "of its class that are most like it. Copies of a row, and the rows of one "
        "subject, count once."
    ]
    if fitted.model.cases is not None:
        said[0] += (
            " It shows their middle number, rounded, or their commonest value with its "
            "share."
        )
    if sizes[chosen].min() < FEWEST_ROWS:
        said.append(
            f"One that stands for fewer than {FEWEST_ROWS} rows of its class could "
            "give a person away, and is not shown."
        )
    if len(chosen) < len(points):
        said.append(f"Only {len(chosen)} are shown: the largest of each class.")
    if len(weights) > _MOST_COLUMNS:
        said.append(f"Only the {_MOST_COLUMNS} columns that matter most are shown.")

    table = [["Class", *map(shown, labels)]]
    if explainer.summary.prototype_sizes is not None:
        table.append(["Rows that it sums up", *(f"{n:,}" for n in sizes)])
    if wins is not None:
        table.append(["Rows of any class nearest to it", *(f"{n:,}" for n in wins)])
    places = np.argsort(-weights, kind="stable")[:_MOST_COLUMNS]
    for name, *texts in _values(explainer, points, places):
        table.append([name, *np.where(sizes < FEWEST_ROWS, TOO_FEW, texts)])
    html = paragraphs(said)
    for first in range(0, len(chosen), _PROTOTYPES_ACROSS):
        some = 1 + chosen[first : first + _PROTOTYPES_ACROSS]
        lines = [[line[0], *(line[i] for i in some)] for line in table]
        html += f"<section>{html_table(lines)}</section>"
    return html


def _values(
    explainer: Explainer, points: NDArray[Any], places: NDArray[Any]
) -> list[list[str]]:
    """Return a line for some of the used columns: its name, and the points' values."""
    encoder, inner = explainer.encoder, explainer.summary.inner_range
    assert inner is not None
    values, shares = explainer.prototype_values(points), explainer.shares(points)
    _, firsts = np.unique(encoder.owners, return_index=True)
    lines = []
    for place in places:
        column, texts = encoder.used[place], list(map(shown, values.iloc[:, place]))
        if "share" in shares[place]:
            pairs = zip(texts, shares[place]["share"], strict=True)
            texts = [f"{text} ({share:.0%})" for text, share in pairs]
        if column.kind == CATEGORY:
            flags = firsts[place] + np.arange(len(column.categories))
            is_common = inner[1, flags[points[:, flags].argmax(axis=1)]] == 1
            texts = np.where(is_common, texts, TOO_FEW).tolist()
        lines.append([column.name, *texts])
    return lines
