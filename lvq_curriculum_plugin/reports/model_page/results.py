"""The parts of the page that rest on the test rows."""

from html import escape
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.metrics import log_loss, roc_auc_score

from ...inputs.costs import cost_matrix
from ...predicting.referral import Referral
from ..markup import html_table, paragraphs
from ..risks import Bins, Risks

_MOST_BINS = 8
_ROWS_A_BIN = 30
_MOST_ACROSS = 8


class TestResults(NamedTuple):
    """What the model made of the test rows. Labels are codes.

    Attributes:
        features: The rows, as the model read them.
        referred: Which rows it leaves to a person, if it has a rule for that.
        broken: The columns that are grossly unlike those of training.
        overlap: The share of them that are training rows.
        costs: The classifier's option, by which it decided.
    """

    classes: NDArray[Any]
    features: NDArray[np.float32]
    y: NDArray[Any]
    predicted: NDArray[Any]
    chances: NDArray[Any]
    referred: NDArray[np.bool_] | None
    broken: list[str]
    overlap: float
    costs: Any


def class_at_risk(test: TestResults, counts: NDArray[Any]) -> int:
    """Return the class that costs most to miss, or else the rarest in training.

    ``counts`` are the classes' in training. A tie goes to the last class.
    """
    of_a_miss = np.zeros(len(counts))
    if test.costs is not None:
        costs = cost_matrix(test.costs, test.classes)
        of_a_miss = costs.max(axis=1) - np.diag(costs)
    return int(np.lexsort((-counts, of_a_miss, counts > 0))[-1])


def summary(test: TestResults, n_columns: int) -> str:
    """Return the result in a few sentences, and any reason not to trust it."""
    counts = np.bincount(test.y)
    text = (
        f"This model puts each row of a table into one of {len(test.classes)} classes, "
        f"by reading {n_columns:,} of its columns. It got "
        f"{np.mean(test.predicted == test.y):.1%} of {len(test.y):,} test rows right. "
        f"Always saying '{test.classes[counts.argmax()]}' would get "
        f"{counts.max() / len(test.y):.1%}."
    )
    if test.costs is not None:
        text += " It accepts more cheap mistakes, in order to make fewer costly ones."
    doubts = []
    if test.overlap:
        share = "All" if test.overlap == 1 else f"About {test.overlap:.0%}"
        doubts.append(
            f"{share} of the test rows are rows that it learned from. So the results "
            "on this page are too good. Ask for a test on other rows."
        )
    if np.count_nonzero(counts) == 1:
        doubts.append(
            f"All test rows are of the class '{test.classes[counts.argmax()]}'. So "
            "this page cannot show how well the model tells the classes apart."
        )
    if test.broken:
        doubts.append(
            "In the test rows, these columns are very unlike what it learned from, and "
            f"may be broken: {', '.join(test.broken[:10])}."
        )
    boxes = (f'<p class="verdict hurts">{escape(doubt)}</p>' for doubt in doubts)
    return f'<p class="verdict">{escape(text)}</p>{"".join(boxes)}'


def scores(test: TestResults, counts: NDArray[Any]) -> str:
    """Return the AUC and the log-loss, beside those of the training ``counts``."""
    tested, codes = np.unique(test.y), np.arange(len(counts))
    base_rates = np.tile(counts / counts.sum(), (len(test.y), 1))
    aucs = ["not tested"] * 2
    if len(tested) > 1:
        auc = np.mean([roc_auc_score(test.y == k, test.chances[:, k]) for k in tested])
        aucs = [f"{auc:.3f}", "0.500"]
    losses = (log_loss(test.y, p, labels=codes) for p in (test.chances, base_rates))
    lines = [
        ["Measure", "This model", "Base rate"],
        ["AUC (higher is better)", *aucs],
        ["Log-loss (lower is better)", *(f"{loss:.3f}" for loss in losses)],
    ]
    averaged = ", on average over the classes" if len(tested) > 2 else ""
    said = (
        "The AUC is the chance that a row of a class gets a higher risk of that class "
        f"than another row does{averaged}. "
        "The log-loss is small if high chances were stated for what came true. The "
        "base rate reads no column: it gives every row the classes' shares in training."
    )
    return paragraphs([said]) + html_table(lines)


def recalls(test: TestResults) -> str:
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
        found = _share(np.sum(said == k), len(said))
        taken_for = ""
        if wrong.any():
            taken_for = f"{test.classes[wrong.argmax()]} ({wrong.max():,})"
        lines.append([str(label), f"{len(said):,}", *found, taken_for])
    found = _share(np.sum(test.predicted == test.y), len(test.y))
    lines.append(["All", f"{len(test.y):,}", *found, ""])
    intro = (
        "A model can be right on most rows and still miss a rare class. So this shows "
        "for each class the share of its rows that were found, which is called recall."
    )
    caption = "The likely range is a 95% confidence interval. Few rows make it wide."
    return paragraphs([intro]) + html_table(lines, caption)


def reliability(
    test: TestResults, at_risk: int, class_factors: NDArray[Any] | None
) -> str:
    """Return the stated risks beside what came true, in groups of rows."""
    said = [
        f"The test rows are grouped by the risk of '{test.classes[at_risk]}' that it "
        "stated. In a trustworthy model, what was stated lies within the likely range "
        "of what came true, in about 19 of 20 groups."
    ]
    if class_factors is not None and np.ptp(class_factors):
        said.append(
            "This model was told to give some classes more weight. So it overstates "
            "their risks on purpose."
        )
    html = paragraphs(said) + _stated_and_seen(test, at_risk)
    if len(test.classes) > 2:
        said = ["Here they are grouped by the chance of their likeliest class."]
        html += paragraphs(said) + _stated_and_seen(test, None)
    return html


def _stated_and_seen(test: TestResults, label: int | None) -> str:
    risks = Risks(np.arange(len(test.classes)), test.chances, None, test.y)
    count = int(np.clip(len(test.y) // _ROWS_A_BIN, 1, _MOST_BINS))
    bins = Bins.of([risks], label, count)
    lines = [["Test rows", "Stated on average", "Came true", "Likely range"]]
    for stated, seen, size in zip(bins.stated, bins.observed, bins.sizes, strict=True):
        lines.append([f"{size:,}", f"{stated:.1%}", *_share(round(seen * size), size)])
    return html_table(lines)


def by_costs(test: TestResults) -> str:
    """Return the costs of mistakes, with their effect on the test."""
    if test.costs is None:
        return "<p>It takes the likeliest class. No costs of mistakes were set.</p>"
    costs = cost_matrix(test.costs, test.classes)
    likeliest = test.chances.argmax(axis=1)
    of_one_answer = costs[test.y].mean(axis=0)
    said = (
        "It takes the class for which the expected cost of mistakes is lowest. On the "
        f"test rows that costs {costs[test.y, test.predicted].mean():.3g} a row. "
        f"Taking the likeliest class would cost {costs[test.y, likeliest].mean():.3g}. "
        f"Always saying '{test.classes[of_one_answer.argmin()]}', the cheapest single "
        f"answer, would cost {of_one_answer.min():.3g}."
    )
    if len(costs) <= _MOST_ACROSS:
        lines = [["True class", *(f"Cost if taken for {k}" for k in test.classes)]]
        shown = costs
    else:
        lines = [["True class", "Least cost of a mistake", "Highest"]]
        mistakes = np.where(np.eye(len(costs), dtype=bool), np.nan, costs)
        shown = np.c_[np.nanmin(mistakes, axis=1), np.nanmax(mistakes, axis=1)]
    for label, line in zip(test.classes, shown, strict=True):
        lines.append([str(label), *(f"{cost:g}" for cost in line)])
    return paragraphs([said]) + html_table(lines)


def by_referral(referral: Referral | None, test: TestResults) -> str:
    """Return the rule for leaving rows to a person, with its effect on the test."""
    if referral is None or test.referred is None:
        return "<p>It decides every row itself, and leaves none to a person.</p>"
    said = [
        f"It leaves doubtful rows to a person: {test.referred.mean():.1%} of the test "
        f"rows. The rule was set on {referral.counts.sum():,} rows of known class. Of "
        f"each class's rows, on average at most {100 * referral.max_error:g}% are then "
        "decided wrongly without a person, as long as new rows are like those. That is "
        "an average over all the rules that such rows could give. This one may do "
        "worse, above all for a class that had few of them.",
        "The figures above count every row as decided by the model. Only the next "
        "table allows for the person.",
    ]
    if rare := test.classes[referral.lacking > 0].tolist():
        said.append(
            f"There were too few rows of {', '.join(map(str, rare))} ever to rule that "
            "out, so far more rows go to a person than would otherwise."
        )
    lines = [["True class", "Decided rightly", "Decided wrongly", "Left to a person"]]
    lines[0] += ["Likely range of those decided wrongly", "Rows that set the rule"]
    for k in np.unique(test.y):
        referred = test.referred[test.y == k]
        is_right = test.predicted[test.y == k] == k
        fates = ~referred & is_right, ~referred & ~is_right, referred
        shares = [f"{fate.mean():.1%}" for fate in fates]
        _, likely = _share(fates[1].sum(), len(referred))
        lines.append([str(test.classes[k]), *shares, likely, f"{referral.counts[k]:,}"])
    return paragraphs(said) + html_table(lines)


def _share(hits: Any, count: int) -> tuple[str, str]:
    """Return a share, and its Wilson interval."""
    low, high = binomtest(int(hits), int(count)).proportion_ci(method="wilson")
    return f"{hits / count:.1%}", f"{low:.1%} to {high:.1%}"
