"""The parts of the page that rest on the test rows."""

from html import escape
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from ...classifier.predictions import fitted_state
from ...common.tables import encode
from ...errors import silenced
from ...inputs.costs import cost_matrix
from ...predicting.referral import Referral
from ..markup import html_table, paragraphs

_MOST_BINS, _ROWS_A_BIN, _MOST_ACROSS = 8, 30, 8


class Test(NamedTuple):
    """What the model made of the test rows. Labels are codes.

    Attributes:
        referred: Which rows it leaves to a person, if it has a rule for that.
        broken: The columns that are grossly unlike those of training.
        is_weighted: Whether ``class_weight`` has moved its risks.
    """

    classes: NDArray[Any]
    y: NDArray[Any]
    predicted: NDArray[Any]
    chances: NDArray[Any]
    referred: NDArray[np.bool_] | None
    broken: list[str]
    is_training: bool
    is_weighted: bool

    @classmethod
    def of(cls, classifier: Any, X: Any, y: NDArray[Any]) -> Self:
        classes, drift = classifier.classes_, classifier.drift(X)
        predicted = encode(classifier.predict(X), classes, "y")
        fitted = fitted_state(classifier)
        factors, refers = fitted.class_factors, fitted.referral is not None
        with silenced():
            return cls(
                classes,
                y,
                predicted,
                chances=classifier.predict_proba(X),
                referred=classifier.refers(X) if refers else None,
                broken=drift.index[drift["broken"] != ""].tolist(),
                is_training=fitted.was_trained_on(fitted.features(X)),
                is_weighted=factors is not None and bool(np.ptp(factors)),
            )


def summary(test: Test, n_columns: int, has_costs: bool) -> str:
    """Return the result in a few sentences, and any reason not to trust it."""
    counts = np.bincount(test.y)
    text = (
        f"This model puts each row of a table into one of {len(test.classes)} classes, "
        f"by reading {n_columns:,} of its columns. It got "
        f"{np.mean(test.predicted == test.y):.1%} of {len(test.y):,} test rows right. "
        f"Always saying '{test.classes[counts.argmax()]}' would get "
        f"{counts.max() / len(test.y):.1%}."
    )
    if has_costs:
        text += " It accepts more cheap mistakes, in order to make fewer costly ones."
    doubts = []
    if test.is_training:
        doubts.append(
            "The test rows are the very rows that it learned from. So all results on "
            "this page are too good. Ask for a test on other rows."
        )
    if test.broken:
        doubts.append(
            "In the test rows, these columns are very unlike what it learned from, and "
            f"may be broken: {', '.join(test.broken[:10])}."
        )
    boxes = (f'<p class="verdict hurts">{escape(doubt)}</p>' for doubt in doubts)
    return f'<p class="verdict">{escape(text)}</p>{"".join(boxes)}'


def performance(test: Test) -> str:
    """Return how often each class is found, and what it is taken for."""
    lines = [
        ["True class", "Test rows", "Found", "Likely range", "Most often taken for"]
    ]
    for k, label in enumerate(test.classes):
        said = test.predicted[test.y == k]
        if not len(said):
            lines.append([str(label), "0", "not tested", "", ""])
            continue
        wrong = np.bincount(said[said != k], minlength=1)
        taken_for = f"{test.classes[wrong.argmax()]} ({wrong.max():,})" * bool(
            wrong.any()
        )
        lines.append([str(label), f"{len(said):,}", *_share(said == k), taken_for])
    lines.append(["All", f"{len(test.y):,}", *_share(test.predicted == test.y), ""])
    intro = (
        "A model can be right on most rows and still miss a rare class. So this shows "
        "for each class the share of its rows that were found, which is called recall."
    )
    caption = "The likely range is a 95% confidence interval. Few rows make it wide."
    return paragraphs([intro]) + html_table(lines, caption)


def reliability(test: Test) -> str:
    """Return the stated risks beside what came true, in groups of rows."""
    if len(test.classes) == 2:
        rarer = int(np.mean(test.y) <= 0.5)
        stated, came_true = test.chances[:, rarer], test.y == rarer
        what = f"the risk of '{test.classes[rarer]}' that it stated"
    else:
        stated, came_true = (
            test.chances.max(axis=1),
            test.chances.argmax(axis=1) == test.y,
        )
        what = "the chance that it stated for their likeliest class"
    count = int(np.clip(len(stated) // _ROWS_A_BIN, 1, _MOST_BINS))
    bins = np.searchsorted(np.quantile(stated, np.arange(1, count) / count), stated)
    lines = [["Test rows", "Stated on average", "Came true", "Likely range"]]
    for rows in (bins == b for b in np.unique(bins)):
        lines.append(
            [f"{rows.sum():,}", f"{stated[rows].mean():.1%}", *_share(came_true[rows])]
        )
    said = [
        f"The test rows are grouped by {what}. In a trustworthy model, what was stated "
        "lies within the likely range of what came true."
    ]
    if test.is_weighted:
        said.append(
            "This model was told to give some classes more weight. So it overstates "
            "their risks on purpose."
        )
    return paragraphs(said) + html_table(lines)


def decisions(classifier: Any, test: Test) -> str:
    """Return the costs and the rule for referral, with their effect on the test."""
    if classifier.costs is None:
        html = paragraphs(
            ["It takes the likeliest class. No costs of mistakes were set."]
        )
    else:
        html = _costs(cost_matrix(classifier.costs, test.classes), test)
    referral = fitted_state(classifier).referral
    if referral is None:
        return html + paragraphs(
            ["It decides every row itself, and leaves none to a person."]
        )
    return html + _referral(referral, test)


def _costs(costs: NDArray[Any], test: Test) -> str:
    likeliest = test.chances.argmax(axis=1)
    said = (
        "It takes the class for which the expected cost of mistakes is lowest. On the "
        f"test rows that costs {costs[test.y, test.predicted].mean():.3g} a row. "
        f"Taking the likeliest class would cost {costs[test.y, likeliest].mean():.3g}."
    )
    if len(costs) <= _MOST_ACROSS:
        lines = [["True class", *(f"Cost if taken for {k}" for k in test.classes)]]
        shown = costs
    else:
        lines = [["True class", "Least cost of a mistake", "Highest"]]
        mistakes = np.where(np.eye(len(costs), dtype=bool), np.nan, costs)
        shown = np.column_stack(
            [np.nanmin(mistakes, axis=1), np.nanmax(mistakes, axis=1)]
        )
    for label, line in zip(test.classes, shown, strict=True):
        lines.append([str(label), *(f"{cost:g}" for cost in line)])
    return paragraphs([said]) + html_table(lines)


def _referral(referral: Referral, test: Test) -> str:
    assert test.referred is not None
    said = [
        f"It leaves doubtful rows to a person: {test.referred.mean():.1%} of the test "
        f"rows. The rule was set on {referral.counts.sum():,} rows of known class. Of "
        f"each class's rows, on average at most {100 * referral.max_error:g}% are then "
        "decided wrongly without a person, as long as new rows are like those. One "
        "test may show a little more."
    ]
    if rare := test.classes[referral.lacking > 0].tolist():
        said.append(
            f"There were too few rows of {', '.join(map(str, rare))} ever to rule that "
            "out, so far more rows go to a person than would otherwise."
        )
    lines = [["True class", "Decided rightly", "Decided wrongly", "Left to a person"]]
    for k in np.unique(test.y):
        referred, is_right = (
            test.referred[test.y == k],
            test.predicted[test.y == k] == k,
        )
        fates = ~referred & is_right, ~referred & ~is_right, referred
        lines.append([str(test.classes[k]), *(f"{fate.mean():.1%}" for fate in fates)])
    return paragraphs(said) + html_table(lines)


def _share(hits: NDArray[np.bool_]) -> tuple[str, str]:
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return f"{hits.mean():.1%}", f"{low:.1%} to {high:.1%}"
