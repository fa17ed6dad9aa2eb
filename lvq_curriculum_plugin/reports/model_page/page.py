"""The page: what the model is, what it learned from, and how it decides."""

from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...encoding.encoder import Encoder
from ...encoding.kinds import NOT_CHOSEN
from ...fitting.fitted import Fitted
from ...predicting.explaining import Explainer
from ...predicting.scorecard import EXACT, TIME_OF_DAY
from ..markup import figure, html_table, paragraphs, shown, write_page
from ..risks import rarer_of_two
from . import results
from .curves import draw_effects, height_of

_MOST_CLASSES = 8
_MOST_CURVES = 8
_MOST_COLUMNS = 12
_MOST_LEFT_OUT = 12
_MOST_PROTOTYPES = 16
_PROTOTYPES_ACROSS = 4
_ADDS_UP = "The effects of all columns add up. The model has no other rule."


def write_model_page(
    path: str | PathLike[str],
    fitted: Fitted,
    test: results.TestResults,
    card: pd.DataFrame,
    scaler: Any,
) -> None:
    """Write the page. ``card`` is the scorecard, in the units before ``scaler``."""
    encoder, weights = fitted.columns.as_encoder(scaler), fitted.importances()
    if weights is None:
        weights = np.ones(len(encoder.columns))
    order = np.argsort(-weights, kind="stable")
    ranked = {
        encoder.names[j]: weights[j] / np.sum(weights)
        for j in order
        if encoder.columns[j].is_used
    }
    decisions = results.by_costs(test) + results.by_referral(fitted.referral, test)
    sections = {
        "What it learned from": _training(fitted, encoder),
        "Its typical cases": _prototypes(fitted, list(ranked), scaler),
        "What each column does": _effects(fitted, card, ranked),
        "How well it does": results.performance(test),
        "Whether its risks come true": results.reliability(test, fitted.class_factors),
        "How a decision is made": decisions,
    }
    body = results.summary(test, len(ranked))
    for title, html in sections.items():
        if html:
            body += f"<h2>{title}</h2>{html}"
    write_page(path, "A model for review", body)


def _class_counts(fitted: Fitted) -> NDArray[Any]:
    return np.bincount(fitted.labels[fitted.is_used], minlength=len(fitted.classes))


def _training(fitted: Fitted, encoder: Encoder) -> str:
    counts = _class_counts(fitted)
    said = [f"It learned from {counts.sum():,} rows, whose classes were given."]
    if fitted.stop_reason == "paused":
        said.append("Its training was paused, and is not finished.")
    said += _label_changes(fitted)
    left_out = {k: v for k, v in encoder.left_out.items() if v != NOT_CHOSEN}
    if n_unchosen := len(encoder.left_out) - len(left_out):
        said.append(
            f"To keep it simple, the {n_unchosen:,} columns that added least were left "
            "out."
        )
    table = [["Class", "Rows", "Share"]] + [
        [str(label), f"{count:,}", f"{count / counts.sum():.1%}"]
        for label, count in zip(fitted.classes, counts, strict=True)
    ]
    html = paragraphs(said) + html_table(table)
    if left_out:
        lines = [["Column that could not be used", "Why"], *map(list, left_out.items())]
        more = len(left_out) - _MOST_LEFT_OUT
        caption = f"And {more:,} more." if more > 0 else ""
        html += html_table(lines[: 1 + _MOST_LEFT_OUT], caption)
    return html


def _label_changes(fitted: Fitted) -> list[str]:
    used, audit = fitted.is_used, fitted.audit
    n_unused = int(np.sum(used & (fitted.entry_step < 0)))
    said = []
    if audit is not None and audit.checked.any():
        n_wrong = np.sum(audit.checked & ~audit.verified)
        said.append(
            f"People checked the class of {audit.checked.sum():,} of them, and "
            f"corrected {n_wrong:,}."
        )
    if audit is not None and not audit.verified[used].all():
        said.append(
            "An automatic check looked for rows whose given class is more likely wrong "
            f"than right, and found {len(audit.suspects) or 'none'}. It cannot see "
            "mistakes that follow a pattern."
        )
    if n_unused:
        changed = "Rows that were left out, or counted for a class that seemed likelier"
        return [*said, f"{changed}: {n_unused:,}."]
    return [*said, "No row was left out, and no row's class was changed."]


def _prototypes(fitted: Fitted, ranked: list[str], scaler: Any) -> str:
    if (found := fitted.model.prototypes()) is None:
        return ""
    explainer = fitted.explainer(scaler)
    frame = explainer.prototype_frame()
    names = [column.name for column in explainer.encoder.used]
    values = pd.DataFrame(_with_shares(explainer, found[0])).set_axis(names, axis=1)
    values = values.loc[:, ~values.columns.duplicated()][ranked[:_MOST_COLUMNS]]
    wins = frame["wins"].to_numpy() if "wins" in frame else np.ones(len(frame))
    chosen = np.sort(np.argsort(-wins, kind="stable")[:_MOST_PROTOTYPES])
    chosen = chosen[wins[chosen] > 0]
    said = [
        f"The model holds {len(frame):,} typical cases, called prototypes, and "
        "compares a new row with each. A prototype is a summary of many rows, and no "
        "real case."
    ]
    if len(chosen) < len(frame):
        said.append(f"Only the {len(chosen)} that are nearest to most rows are shown.")
    if len(ranked) > _MOST_COLUMNS:
        said.append(f"Only the {_MOST_COLUMNS} columns that matter most are shown.")
    html = paragraphs(said)
    for first in range(0, len(chosen), _PROTOTYPES_ACROSS):
        some = chosen[first : first + _PROTOTYPES_ACROSS]
        lines = [["Class", *map(shown, frame["label"].iloc[some])]]
        if "wins" in frame:
            lines.append(
                ["Training rows nearest to it", *(f"{n:,}" for n in wins[some])]
            )
        lines += [[name, *values[name].iloc[some]] for name in values]
        html += f"<section>{html_table(lines)}</section>"
    return html


def _with_shares(explainer: Explainer, points: NDArray[Any]) -> dict[int, list[str]]:
    """Return each used column's values as text, and a category's with its share."""
    values, cells = explainer.prototype_values(points), {}
    for place, shares in enumerate(explainer.shares(points)):
        cells[place] = list(map(shown, values.iloc[:, place]))
        if "share" in shares:
            pairs = zip(cells[place], shares["share"], strict=True)
            cells[place] = [f"{text} ({share:.0%})" for text, share in pairs]
    return cells


def _effects(fitted: Fitted, card: pd.DataFrame, ranked: dict[str, float]) -> str:
    classes, counts = fitted.classes, _class_counts(fitted)
    effects = card.iloc[:, 2:].to_numpy()
    if len(classes) == 2:
        rarer = rarer_of_two(counts)
        curves = {classes[rarer]: effects[:, rarer] - effects[:, 1 - rarer]}
        said = [
            f"Above zero, a value speaks for '{classes[rarer]}'. Below zero, it speaks "
            f"for '{classes[1 - rarer]}'."
        ]
        if fitted.scores_are_log_odds:
            said[0] += " A rise of 0.7 doubles the odds."
    else:
        commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CLASSES])
        curves = {classes[k]: effects[:, k] for k in commonest}
        said = ["Above zero, a value speaks for a class. Below zero, against it."]
        if len(commonest) < len(classes):
            said.append(f"Only the {len(commonest)} commonest classes are drawn.")
    said += [
        _ADDS_UP if card.attrs["note"] == EXACT else card.attrs["note"],
        card.attrs["ends"],
        "Numbers are spaced by how common they are, and not by their size.",
        "These show what the model goes by, and not what causes what.",
    ]
    names = list(ranked)[:_MOST_CURVES]
    if len(ranked) > len(names):
        share = sum(ranked[name] for name in names)
        said.append(
            f"These {len(names)} of its {len(ranked):,} columns carry {share:.0%} of "
            "the weight in its decisions."
        )
    panels = [n + part for n in names for part in ("", TIME_OF_DAY)]
    rows_of = {name: np.flatnonzero(card["column"] == name) for name in panels}
    rows_of = {name: rows for name, rows in rows_of.items() if len(rows)}
    drawn = card["column"].isin(panels).to_numpy()
    reach = max(np.abs(curve[drawn]).max(initial=0) for curve in curves.values())
    html = paragraphs(said) + '<div class="pairs">'
    for name, rows in rows_of.items():
        values = card["value"].iloc[rows].tolist()
        own = {label: curve[rows] for label, curve in curves.items()}
        weight = f": {ranked[name]:.0%} of the weight" if name in ranked else ""
        draw = partial(draw_effects, values, own, reach)
        html += figure(draw, name + weight, *height_of(values, len(own)))
    return html + "</div>"
