"""What a comparison found: scores, intervals and verdicts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import NDArray
from sklearn.base import clone

from ..estimator import CurriculumClassifier
from .contenders import BASELINE, CONTROL_ORDERS
from .verdicts import Interval


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Evidence:
    """The figures of a ``Comparison``.

    Attributes:
        scores: Name → the test accuracy of each seed.
        intervals: Name → ``(mean, low, high)`` of the gain over ``vanilla``.
        curves: Name → the test accuracy after each step, shape (seeds, steps).
        confidence: The coverage of the intervals.
        sizes: The numbers of training and of test rows.
        fixed_test_set: Whether all seeds were tested on the same, given rows.
    """

    scores: dict[str, NDArray[Any]]
    intervals: dict[str, Interval]
    curves: dict[str, NDArray[Any]]
    confidence: float
    sizes: tuple[int, int]
    fixed_test_set: bool
    example: tuple[str, CurriculumClassifier]
    data: tuple[Any, Any, Any]

    @property
    def verdicts(self) -> dict[str, str]:
        """Name → ``"helps"``, ``"hurts"`` or ``"no clear effect"``."""
        return {name: interval.verdict for name, interval in self.intervals.items()}

    @cached_property
    def classifier(self) -> CurriculumClassifier:
        """The first strategy, fitted on all of ``X`` when first asked for."""
        X, y, given = self.data
        return clone(self.example[1]).fit(X, y, **given._asdict())

    @property
    def method(self) -> str:
        """One sentence on how the figures came about."""
        seeds, (train, test) = len(self.scores[BASELINE]), self.sizes
        runs = "seeds on one test set" if self.fixed_test_set else "random splits"
        return (
            f"Means of {seeds} {runs} ({train:,} training and {test:,} test rows); "
            f"gains are over {BASELINE}, in points."
        )

    def rows(self) -> list[list[str]]:
        """Return the table as text, headings first."""
        coverage = f"{100 * self.confidence:g}% interval"
        table = [["Strategy", "Accuracy (%)", "Gain", coverage, "Verdict"]]
        for name, scores in self.scores.items():
            mean, low, high = (100 * value for value in self.intervals[name])
            versus = [f"{mean:+.1f}", f"{low:+.1f} to {high:+.1f}", self.verdicts[name]]
            table.append(
                [
                    f"{name} (control)" if name in CONTROL_ORDERS else name,
                    f"{100 * scores.mean():.1f} ± {100 * scores.std(ddof=1):.1f}",
                    *(["", "", "baseline"] if name == BASELINE else versus),
                ]
            )
        return table
