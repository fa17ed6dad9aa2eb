"""What a comparison found: scores, intervals and verdicts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from ..errors import silenced
from ..estimator import fit_rows
from ..fitting.task import FitArguments
from ..inputs.reader import read_rows
from ..reports.risks import Risks
from .bases import BASELINE
from .contenders import CONTROL_ORDERS, STAND_IN, Key
from .pipelines import last_step, transformed
from .report_rows import ReportRows
from .scores import COST
from .verdicts import Interval

_MUCH_RECALL = 0.1
_SOME_RECALL = 0.03
_AGAINST_RANDOM = {"helps": "beats it", "hurts": "loses to it"}
_OF_BASELINE = {
    "helps": "ahead",
    "hurts": "behind",
    "no clear effect": "no clear difference",
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ComparisonFigures:
    """The figures of a ``Comparison``. With several models a name is ``"model: auto"``.

    Attributes:
        scores: Name → the test score of each run. Of several, it is the first.
        intervals: Name → ``(mean, low, high)`` of the gain over ``vanilla``, or over
            the base of an entry that is built on one. A baseline's is over the first
            strategy. A single test group has no limits.
        over_random: Name → a strategy's gain over itself in a shuffled order. A base
            that you did not ask for is not shuffled.
        unordered: The names that have no order to shuffle, and so a gain of 0 there.
        recalls: Name → label → the share of that class's test rows that it found.
        curves: Name → the test score after each step, shape (runs, steps).
        importances: Name → a pandas frame of each run's ``feature_importances_``, whose
            ``std()`` is their spread. None for a model that has none.
        n_prototypes: Name → the number of prototypes in each run, for a strategy.
        baselines: The names of the baselines, which have no curves or importances.
        scoring: The name of the score.
        confidence: The coverage of the intervals.
        sizes: The numbers of training and of test rows in the first run.
        fixed_test_set: Whether all runs were tested on the same rows.
    """

    scores: dict[str, NDArray[Any]]
    intervals: dict[str, Interval]
    curves: dict[str, NDArray[Any]]
    confidence: float
    sizes: tuple[int, int]
    fixed_test_set: bool
    example: tuple[str, Any]
    data: Any  # RowData. A pickle has the classifier and report_rows in its place.
    # Pickles of format 1 lack the rest.
    scoring: str = "accuracy"
    over_random: dict[str, Interval] | None = None
    recalls: dict[str, dict[Any, float]] | None = None
    importances: dict[str, pd.DataFrame | None] | None = None
    names: dict[str, Key] | None = None
    design: str = ""
    tested: str = "test"
    # Those of format 2 lack these.
    baselines: tuple[str, ...] = ()
    n_prototypes: dict[str, list[int]] | None = None
    risks: dict[str, list[Risks]] | None = None
    n_tested: int = 0
    metadata: dict[str, Any] | None = None
    # Those of format 3 lack these.
    unordered: tuple[str, ...] = ()
    runs: list[dict[str, Any]] | None = None
    tuned: tuple[str, ...] = ()
    # Those of format 4 lack these. The first three are as in Contenders.
    built_on: dict[str, str] | None = None
    added_bases: tuple[str, ...] = ()
    reordered: dict[str, str] | None = None
    mere_repeats: tuple[str, ...] = ()  # Controls of a strategy that had no order.
    further_scores: tuple[str, ...] = ()
    n_steps: dict[str, list[int]] | None = None
    all_sizes: tuple[list[int], list[int]] | None = None

    @property
    def verdicts(self) -> dict[str, str]:
        """Name → ``"helps"``, ``"hurts"`` or ``"no clear effect"``.

        A baseline is ``"ahead"`` of the first strategy, ``"behind"`` it, or shows
        ``"no clear difference"``.
        """
        return {
            name: _OF_BASELINE[gain.verdict] if name in self.baselines else gain.verdict
            for name, gain in self.intervals.items()
        }

    @cached_property
    def classifier(self) -> Any:
        """The first strategy, fitted on all of ``X`` when first asked for.

        It is a pipeline if the model was one. After tuning, it has the settings that
        most runs chose.
        """
        data, model = self.data, clone(self.example[1])
        table = transformed(model, data.table, data.labels, self.metadata)
        fit_rows(last_step(model), data.with_table(table), FitArguments())
        return model

    @cached_property
    def report_rows(self) -> ReportRows:
        """What the report shows of the table."""
        return ReportRows.of(self.classifier, self.data.table, self.data.labels)

    def __getstate__(self) -> dict[str, Any]:
        """Keep no table, whose unused columns may be private, and no group's name."""
        with silenced():
            fitted = {"classifier": self.classifier, "report_rows": self.report_rows}
        return vars(self) | fitted | {"data": None, "metadata": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["data"] is not None:  # Up to format 3, a pickle held the arguments.
            X, y, arguments = state["data"]
            with silenced():
                vars(self)["data"] = read_rows(X, y, **arguments.per_row())

    @property
    def method(self) -> str:
        """A note on how the figures came about."""
        runs = len(next(iter(self.scores.values())))
        train, test = map(_span, self.all_sizes or ([size] for size in self.sizes))
        usual = "seeds on one test set" if self.fixed_test_set else "random splits"
        unit = ", in points" if self.in_percent else ""
        notes = [
            f"Means of {runs} {self.design or usual} ({train} training and {test} "
            f"{self.tested} rows); gains are over {BASELINE}{unit}."
        ]
        if self.built_on:
            notes.append("A line that is built on another has its gain over that one.")
        if self.baselines:
            first = self.example[0]
            notes.append(f"A baseline's is over {first}; it gets X as you gave it.")
        if self.further_scores:
            notes.append(f"Gains and verdicts go by {self.score_name}.")
        if self.tuned:
            notes.append(f"Each chose its {' and '.join(self.tuned)} in each run.")
        if _differ(self.n_steps):
            notes.append("The numbers of steps differ, which may be part of a gain.")
        return " ".join(notes + self._notes_on_controls())

    def _notes_on_controls(self) -> list[str]:
        """Say which strategy they reorder, unless it is the first; and what is gone."""
        if self.reordered is None:
            return []
        notes = []
        strategies = dict.fromkeys(
            self.parts_of(self.reordered.get(name, STAND_IN))[1]
            for name in shown_names(self)
            if self.parts_of(name)[1] in CONTROL_ORDERS
        )
        if strategies.keys() - {self.parts_of(self.example[0])[1]}:
            notes.append(f"The controls are {' or '.join(strategies)} in other orders.")
        if self.mere_repeats:
            notes.append("Controls that only repeat a fit with no order are not shown.")
        return notes

    @property
    def score_name(self) -> str:
        """The score, as the tables and plots call it."""
        return _in_words(self.scoring)

    @property
    def in_percent(self) -> bool:
        """Whether the score is shown in percent, as it is if it stays within [0, 1]."""
        return _is_share(self.scoring, self.scores)

    def number(self, value: float, sign: str = "") -> str:
        """Return a score or a gain as it is shown."""
        return _number(value, self.in_percent, sign)

    def limits(self, name: str) -> str:
        """Return an interval as it is shown."""
        _, low, high = self.intervals[name]
        if not isfinite(high):
            return "unknown"
        return f"{self.number(low, '+')} to {self.number(high, '+')}"

    def parts_of(self, name: str) -> tuple[str, str]:
        """Return the prefix that names the model, and the strategy."""
        return (self.names or {}).get(name, ("", name))

    def is_control(self, name: str) -> bool:
        """Tell whether it is plain training, or a strategy in another order."""
        return self.parts_of(name)[1] in (BASELINE, *CONTROL_ORDERS)

    def recall_cost(self, name: str) -> str:
        """Name the class that loses most recall, if it loses 10 points or a quarter."""
        if not self.recalls or name in self.baselines:
            return ""
        ours, plain = self.recalls[name], self.recalls[reference_of(self, name)]
        lost = [
            (plain[k] - ours[k], k)
            for k in plain
            if plain[k] - ours[k] >= min(_MUCH_RECALL, max(plain[k] / 4, _SOME_RECALL))
        ]
        if not lost:
            return ""
        worst = max(lost)[1]
        more = f" (and of {len(lost) - 1} more)" if len(lost) > 1 else ""
        fall = f"from {plain[worst]:.0%} to {ours[worst]:.0%}"
        return f"recall of {worst!r} falls {fall}{more}"

    def against_random(self, name: str) -> str:
        """Say whether a strategy did better than itself in a random order."""
        if name in self.unordered:
            return "has no order"
        if self.over_random is None or name not in self.over_random:
            return ""
        return _AGAINST_RANDOM.get(self.over_random[name].verdict, "not clearly better")

    def rows(self) -> list[list[str]]:
        """Return the table as text, headings first."""
        of_gain: dict[str, Callable[[str], str | None]] = {
            "Gain": lambda name: self.number(self.intervals[name].mean, "+"),
            f"{100 * self.confidence:g}% interval": self.limits,
            "Verdict": self.verdicts.get,
        }
        columns: dict[str, Callable[[str], str | None]] = {
            "Prototypes": self._size,
            "Steps": self._steps,
            "Built on": (self.built_on or {}).get,
            **of_gain,
            "Against random": self._against_random,
            "But": self.recall_cost,
        }
        scores = self._score_columns()
        table = [["Strategy", *scores, *columns]]
        for name in shown_names(self):
            cells = {head: cell(name) or "" for head, cell in columns.items()}
            if self.parts_of(name)[1] == BASELINE:
                role = "reference" if self.baselines else "baseline"
                cells |= zip(of_gain, ("", "", role), strict=True)
            means = (cell(name) for cell in scores.values())
            table.append([self._title(name), *means, *cells.values()])
        filled = [column for column in zip(*table, strict=True) if any(column[1:])]
        return list(map(list, zip(*filled, strict=True)))

    def _title(self, name: str) -> str:
        if name in self.baselines:
            return f"{name} (baseline)"
        if name in self.added_bases:
            return f"{name} (base)"
        return f"{name} (control)" if self.parts_of(name)[1] in CONTROL_ORDERS else name

    def _score_columns(self) -> dict[str, Callable[[str], str]]:
        """Return the heading of each score, and what gives its cells."""
        found, runs = {self.scoring: self.scores}, self.runs or []
        for scoring in self.further_scores:
            found[scoring] = {
                name: np.array([r[scoring] for r in runs if r["strategy"] == name])
                for name in self.scores
            }
        columns: dict[str, Callable[[str], str]] = {}
        for scoring, scores in found.items():
            words, in_percent = _in_words(scoring), _is_share(scoring, scores)
            heading = words if "_" in words else words[:1].upper() + words[1:]
            if in_percent:
                heading += " (%)"
            columns[heading] = partial(_mean_score, scores, in_percent)
        return columns

    def _size(self, name: str) -> str:
        """Sizes are shown where they differ, or where there are baselines."""
        sizes = self.n_prototypes or {}
        is_shown = name in sizes and (_differ(sizes) or self.baselines)
        return _span(sizes[name]) if is_shown else ""

    def _steps(self, name: str) -> str:
        steps = self.n_steps or {}
        return _span(steps[name]) if name in steps and _differ(steps) else ""

    def _against_random(self, name: str) -> str:
        is_judged = name not in self.baselines and not self.is_control(name)
        return self.against_random(name) if is_judged else ""

    def recall_rows(self) -> list[list[str]]:
        """Return each class's recall as text, headings first; nothing if unknown."""
        if not self.recalls:
            return []
        names = shown_names(self)
        columns = [self.recalls[name] for name in names]
        labels = dict.fromkeys(label for recall in columns for label in recall)
        return [["Recall (%) of", *names]] + [
            [str(k), *(f"{100 * c[k]:.1f}" if k in c else "" for c in columns)]
            for k in labels
        ]


def shown_names(figures: ComparisonFigures) -> list[str]:
    """Return the names that stand in the tables and plots."""
    return [name for name in figures.scores if name not in figures.mere_repeats]


def reference_of(figures: ComparisonFigures, name: str) -> str:
    """Return the name of the line that a gain is over."""
    if name in figures.baselines:
        return figures.example[0]
    return (figures.built_on or {}).get(name, figures.parts_of(name)[0] + BASELINE)


def _in_words(scoring: str) -> str:
    return scoring.replace("balanced_accuracy", "balanced accuracy")


def _is_share(scoring: str, scores: dict[str, NDArray[Any]]) -> bool:
    return scoring != COST and all(
        s.min() >= 0 and s.max() <= 1 + 1e-9 for s in scores.values()
    )


def _number(value: float, in_percent: bool, sign: str = "") -> str:
    return f"{100 * value:{sign}.1f}" if in_percent else f"{value:{sign}.3f}"


def _mean_score(scores: dict[str, NDArray[Any]], in_percent: bool, name: str) -> str:
    mean, spread = scores[name].mean(), scores[name].std(ddof=1)
    return f"{_number(mean, in_percent)} ± {_number(spread, in_percent)}"


def _differ(counts: dict[str, list[int]] | None) -> bool:
    return len({count for runs in (counts or {}).values() for count in runs}) > 1


def _span(counts: list[int]) -> str:
    least, most = min(counts), max(counts)
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"
