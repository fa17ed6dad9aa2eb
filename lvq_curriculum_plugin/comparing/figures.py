"""What a comparison found: scores, intervals and verdicts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any

import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from ..errors import silenced
from ..estimator import fit_rows
from ..fitting.task import FitArguments
from ..inputs.reader import read_rows
from ..reports.risks import Risks
from .contenders import BASELINE, CONTROL_ORDERS, Key
from .pipelines import last_step, transformed
from .report_rows import ReportRows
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
        scores: Name → the test score of each run.
        intervals: Name → ``(mean, low, high)`` of the gain over ``vanilla``. A
            baseline's is over the first strategy. A single test group has no limits.
        over_random: Name → a strategy's gain over itself in a shuffled order.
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
        runs, (train, test) = len(next(iter(self.scores.values()))), self.sizes
        usual = "seeds on one test set" if self.fixed_test_set else "random splits"
        unit = ", in points" if self.in_percent else ""
        note = (
            f"Means of {runs} {self.design or usual} ({train:,} training and {test:,} "
            f"{self.tested} rows); gains are over {BASELINE}{unit}."
        )
        if self.baselines:
            first = self.example[0]
            note += f" A baseline's is over {first}; it gets X as you gave it."
        if self.tuned:
            note += f" Each chose its {' and '.join(self.tuned)} in each run."
        return note

    @property
    def score_name(self) -> str:
        """The score, as the tables and plots call it."""
        return self.scoring.replace("balanced_accuracy", "balanced accuracy")

    @property
    def in_percent(self) -> bool:
        """Whether the score is shown in percent, as it is if it stays within [0, 1]."""
        return self.scoring != "neg_cost" and all(
            s.min() >= 0 and s.max() <= 1 + 1e-9 for s in self.scores.values()
        )

    def number(self, value: float, sign: str = "") -> str:
        """Return a score or a gain as it is shown."""
        return f"{100 * value:{sign}.1f}" if self.in_percent else f"{value:{sign}.3f}"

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
        ours = self.recalls[name]
        plain = self.recalls[self.parts_of(name)[0] + BASELINE]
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
        if self.over_random is None:
            return ""
        return _AGAINST_RANDOM.get(self.over_random[name].verdict, "not clearly better")

    def rows(self) -> list[list[str]]:
        """Return the table as text, headings first."""
        score = self.score_name
        if "_" not in score:
            score = score.capitalize()
        columns: dict[str, Callable[[str], str | None]] = {
            "Strategy": self._title,
            f"{score} (%)" if self.in_percent else score: self._mean_score,
            "Prototypes": self._size,
            "Gain": lambda name: self.number(self.intervals[name].mean, "+"),
            f"{100 * self.confidence:g}% interval": self.limits,
            "Verdict": self.verdicts.get,
            "Against random": self._against_random,
            "But": self.recall_cost,
        }
        of_gain = list(columns)[3:6]
        table = [list(columns)]
        for name in self.scores:
            cells = {head: cell(name) or "" for head, cell in columns.items()}
            if self.parts_of(name)[1] == BASELINE:
                role = "reference" if self.baselines else "baseline"
                cells |= zip(of_gain, ("", "", role), strict=True)
            table.append(list(cells.values()))
        filled = [column for column in zip(*table, strict=True) if any(column[1:])]
        return list(map(list, zip(*filled, strict=True)))

    def _title(self, name: str) -> str:
        if name in self.baselines:
            return f"{name} (baseline)"
        return f"{name} (control)" if self.parts_of(name)[1] in CONTROL_ORDERS else name

    def _mean_score(self, name: str) -> str:
        scores = self.scores[name]
        return f"{self.number(scores.mean())} ± {self.number(scores.std(ddof=1))}"

    def _size(self, name: str) -> str:
        """Sizes are shown where they differ, or where there are baselines."""
        sizes = self.n_prototypes or {}
        differ = len({size for runs in sizes.values() for size in runs}) > 1
        if name not in sizes or not (differ or self.baselines):
            return ""
        least, most = min(sizes[name]), max(sizes[name])
        return f"{least}" if least == most else f"{least} to {most}"

    def _against_random(self, name: str) -> str:
        is_judged = name not in self.baselines and not self.is_control(name)
        return self.against_random(name) if is_judged else ""

    def recall_rows(self) -> list[list[str]]:
        """Return each class's recall as text, headings first; nothing if unknown."""
        if not self.recalls:
            return []
        columns = self.recalls.values()
        labels = dict.fromkeys(label for recall in columns for label in recall)
        return [["Recall (%) of", *self.recalls]] + [
            [str(k), *(f"{100 * c[k]:.1f}" if k in c else "" for c in columns)]
            for k in labels
        ]
