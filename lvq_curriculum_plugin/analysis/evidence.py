"""What a comparison found: scores, intervals and verdicts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import NDArray
from sklearn.base import clone

from .contenders import BASELINE, CONTROL_ORDERS
from .pipelines import last_step, transformed
from .verdicts import Interval

_MUCH_RECALL, _SOME_RECALL = 0.1, 0.03
_AGAINST_RANDOM = {"helps": "beats it", "hurts": "loses to it"}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Evidence:
    """The figures of a ``Comparison``. With several models a name is ``"model: auto"``.

    Attributes:
        scores: Name → the test score of each run.
        intervals: Name → ``(mean, low, high)`` of the gain over ``vanilla``.
        over_random: Name → the same over the ``random`` control.
        recalls: Name → label → the share of that class's test rows that it found.
        curves: Name → the test score after each step, shape (runs, steps).
        importances: Name → a pandas frame of each run's ``feature_importances_``, whose
            ``std()`` is their spread. None for a model that has none.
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
    data: tuple[Any, Any, Any]
    # Pickles of format 1 lack the rest.
    scoring: str = "accuracy"
    over_random: Any = None
    recalls: Any = None
    importances: Any = None
    names: Any = None
    design: str = ""
    tested: str = "test"

    @property
    def verdicts(self) -> dict[str, str]:
        """Name → ``"helps"``, ``"hurts"`` or ``"no clear effect"``."""
        return {name: interval.verdict for name, interval in self.intervals.items()}

    @cached_property
    def classifier(self) -> Any:
        """The first strategy, fitted on all of ``X`` when first asked for.

        It is a pipeline if the model was one.
        """
        X, y, given = self.data
        model = clone(self.example[1])
        last_step(model).fit(transformed(model, X, y), y, **given._asdict())
        return model

    @property
    def method(self) -> str:
        """One sentence on how the figures came about."""
        runs, (train, test) = len(next(iter(self.scores.values()))), self.sizes
        usual = "seeds on one test set" if self.fixed_test_set else "random splits"
        unit = ", in points" * self.in_percent
        return (
            f"Means of {runs} {self.design or usual} ({train:,} training and {test:,} "
            f"{self.tested} rows); gains are over {BASELINE}{unit}."
        )

    @property
    def score_name(self) -> str:
        """The score, as the tables and plots call it."""
        return self.scoring.replace("balanced_accuracy", "balanced accuracy")

    @property
    def in_percent(self) -> bool:
        """Whether the score is shown in percent, as it is if it stays within [0, 1]."""
        return all(s.min() >= 0 and s.max() <= 1 + 1e-9 for s in self.scores.values())

    def number(self, value: float, sign: str = "") -> str:
        """Return a score or a gain as it is shown."""
        return f"{100 * value:{sign}.1f}" if self.in_percent else f"{value:{sign}.3f}"

    def parts_of(self, name: str) -> tuple[str, str]:
        """Return the prefix that names the model, and the strategy."""
        return self.names[name] if self.names else ("", name)

    def recall_cost(self, name: str) -> str:
        """Name the class that loses most recall, if it loses 10 points or a quarter."""
        if not self.recalls:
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
        worst, more = max(lost)[1], f" (and of {len(lost) - 1} more)" * (len(lost) > 1)
        fall = f"from {plain[worst]:.0%} to {ours[worst]:.0%}"
        return f"recall of {worst!r} falls {fall}{more}"

    def against_random(self, name: str) -> str:
        """Say whether a strategy did better than its pacing in a random order."""
        return _AGAINST_RANDOM.get(self.over_random[name].verdict, "not clearly better")

    def rows(self) -> list[list[str]]:
        """Return the table as text, headings first."""
        score = (
            self.score_name if "_" in self.score_name else self.score_name.capitalize()
        )
        head = [score + " (%)" * self.in_percent, "Gain"]
        head += [f"{100 * self.confidence:g}% interval", "Verdict"]
        costly = any(map(self.recall_cost, self.scores))
        head += ["Against random"] * bool(self.over_random) + ["But"] * costly
        table = [["Strategy", *head]]
        for name, scores in self.scores.items():
            strategy = self.parts_of(name)[1]
            mean, low, high = (
                self.number(value, "+") for value in self.intervals[name]
            )
            cells = [mean, f"{low} to {high}", self.verdicts[name]]
            cells = ["", "", "baseline"] if strategy == BASELINE else cells
            if self.over_random:
                is_control = strategy in (BASELINE, *CONTROL_ORDERS)
                cells.append("" if is_control else self.against_random(name))
            table.append(
                [
                    f"{name} (control)" if strategy in CONTROL_ORDERS else name,
                    f"{self.number(scores.mean())} ± {self.number(scores.std(ddof=1))}",
                    *cells,
                    *[self.recall_cost(name)] * costly,
                ]
            )
        return table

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
