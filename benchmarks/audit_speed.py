"""Time the audit beside cleanlab and by its classes, and price its limit on rows.

    python benchmarks/audit_speed.py --data DIR

Run it on an otherwise idle machine.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from problems import spoil
from runs import command_line
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from speed import fresh_process, peak_gib, rows_of
from tables import markdown
from wrong_labels import by_cleanlab

from lvq_curriculum_plugin import Teacher, audit
from lvq_curriculum_plugin.auditing.cache import forget
from lvq_curriculum_plugin.auditing.evidence import Evidence
from lvq_curriculum_plugin.auditing.noise.constants import USUAL
from lvq_curriculum_plugin.auditing.pipeline import examine

CLASSES, ROWS_A_CLASS = (50, 100, 200, 1000), 10
NO_LIMIT = replace(
    USUAL,
    effort=replace(USUAL.effort, usual_cells=10**9, most_cells=10**9, most_rows=10**9),
)


def timed(judge: Callable[[], Any], wrong: Any) -> tuple[float, float]:
    """Return the seconds that a ranking of the labels takes, and its precision."""
    forget()
    begun, badness = time.perf_counter(), judge()
    seconds = time.perf_counter() - begun
    return seconds, average_precision_score(wrong, badness) if wrong.any() else np.nan


def on_letter(folder: Path, condition: str, seed: int) -> list[tuple[float, float]]:
    X, truth = rows_of(folder, "letter")
    y = spoil(truth, condition, seed)

    def without_limit() -> Any:
        source = Teacher().score_source(X, np.unique(y), X)
        return examine(Evidence.of(X, y), source, seed, NO_LIMIT).posterior.probability

    ways = (
        lambda: audit(X, y, random_state=seed).probability,
        without_limit,
        lambda: by_cleanlab(LogisticRegression(max_iter=1000), X, y, seed)[0],
    )
    return [timed(way, y != truth) for way in ways]


def many_classes(count: int) -> tuple[float, float, float]:
    """Return the seconds, the precision and the process's peak memory in GiB."""
    audit(np.arange(40.0)[:, None] ** 0.5, np.arange(40) // 20)  # For the imports.
    rng, truth = np.random.default_rng(0), np.arange(ROWS_A_CLASS * count) % count
    X = rng.normal(0, 1.5, (count, 32))[truth] + rng.normal(size=(len(truth), 32))
    y = spoil(truth, "10%", 0)
    return *timed(lambda: audit(X, y).probability, y != truth), peak_gib()


def main() -> None:
    options, rows = command_line(__doc__), []
    # A child process inherits its parent's peak memory, so this part goes first.
    for count in CLASSES:
        seconds, precision, peak = fresh_process(many_classes, count)
        rows.append([str(count), f"{seconds:.2f}", f"{precision:.3f}", f"{peak:.2f}"])
    print(markdown(["Classes", "Seconds", "AP", "Peak (GiB)"], rows), end="\n\n")

    rows = []
    for condition in "clean", "10%", "pair":
        runs = [on_letter(options.data, condition, seed) for seed in options.seeds]
        seconds, precision = np.median(runs, 0)[:, 0], np.mean(runs, 0)[:, 1]
        cells = zip(seconds, precision, strict=True)
        rows.append([condition, *(f"{s:.1f} s, AP {p:.4f}" for s, p in cells)])
    head = ["Labels of `letter`", "`audit`", "With no limit on rows", "cleanlab"]
    print(markdown(head, rows).replace(", AP nan", ""))


if __name__ == "__main__":
    main()
