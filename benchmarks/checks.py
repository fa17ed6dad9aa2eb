"""Measure what the audit and ``auto`` learn from checked rows.

python benchmarks/checks.py --data DIR --jobs 2
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from problems import MANY, RARE, REAL, TWO, Problem, problem, real_problem
from real_errors import RARE_CLASS, model_score
from runs import command_line, run_all
from sklearn.metrics import average_precision_score, f1_score
from tables import Results, markdown, select

from lvq_curriculum_plugin import audit

USUAL, SMALL_TABLE = 100, 500
PLANS = [
    *(("random", n) for n in (0, 25, 50, USUAL, 200)),
    ("`to_check`", USUAL),
    ("the worst", USUAL),
]
"""How the rows are picked, and how many. Small tables get fewer, in proportion."""


def picked(way: str, n: int, unaided: Any, seed: int) -> Any:
    n_rows = len(unaided.labels)
    n = n * min(n_rows, SMALL_TABLE) // SMALL_TABLE
    if way == "random":
        return np.random.default_rng([seed, 1]).permutation(n_rows)[:n]
    frame = unaided.to_frame()[:n] if way == "the worst" else unaided.to_check(n)
    return frame["position"].to_numpy()


def finding(data: Problem, rows: Any, found: Any) -> dict[str, Any]:
    wrong, (low, high) = data.y != data.truth, found.noise_range
    others, chance = np.delete(wrong, rows), np.delete(found.probability, rows)
    return {
        "F1": f1_score(others, chance > 0.5),
        "AP": average_precision_score(others, chance),
        "Error of the rate": abs(found.noise_rate - wrong.mean()),
        "The range holds": low <= wrong.mean() <= high,
        "Its width": high - low,
        "Rows named": np.mean(chance > 0.5),
    }


def fitting(source: str, data: Problem, rows: Any, checked: Any, seed: int) -> Any:
    """Return the test score with the checks, and with the mere corrections."""
    verified = np.isin(np.arange(len(data.y)), rows)
    corrected = data._replace(y=np.where(verified, data.truth, data.y))
    return {
        "`checked=`": model_score(source, data, seed, checked=checked),
        "`verified=`": model_score(source, corrected, seed, verified=verified),
    }


def measure(folder: Path, source: str, seed: int) -> Results:
    is_real = source in REAL
    data = (
        real_problem(folder, source, seed)
        if is_real
        else problem(folder, source, "clean", seed)
    )
    unaided, results = audit(data.X, data.y, random_state=seed), []
    for way, n in PLANS if is_real else [("random", 0), ("random", USUAL)]:
        rows = picked(way, n, unaided, seed)
        checked = pd.Series(data.truth[rows], rows) if n else None
        found = audit(data.X, data.y, checked=checked, random_state=seed)
        figures = finding(data, rows, found)
        if is_real:
            figures |= fitting(source, data, rows, checked, seed)
        results.append({"data": source, "seed": seed, "plan": (way, n)} | figures)
    return results


def cells(runs: Results) -> list[str]:
    def mean(figure: str, some: Results = runs) -> float:
        return float(np.mean([run[figure] for run in some]))

    scored = [run for run in runs if run["data"] != RARE_CLASS] or runs
    scores = [mean(way, scored) for way in ("`checked=`", "`verified=`")]
    return [
        *(f"{mean(figure):.3f}" for figure in ("F1", "AP", "Error of the rate")),
        f"{mean('The range holds'):.0%}",
        f"{mean('Its width'):.3f}",
        *(f"{score:.1f}" for score in scores),
        f"{scores[0] - scores[1]:+.1f}",
    ]


def report(results: Results) -> str:
    head = ["F1", "AP", "Error of the rate", "The range holds", "Its width"]
    head += ["`checked=`", "`verified=`", "Gain"]
    by_plan = [
        [f"{n}, {way}" if n else "None", *cells(select(results, REAL, plan=(way, n)))]
        for way, n in PLANS
    ]
    by_set = [
        [f"`{name}`", *cells(select(results, data=name, plan=("random", USUAL)))]
        for name in REAL
    ]
    clean = []
    for n in 0, USUAL:
        runs = select(results, MANY + TWO + RARE, plan=("random", n))
        named = 100 * np.array([run["Rows named"] for run in runs])
        clean.append([str(n), f"{named.mean():.2f}", f"{named.max():.1f}"])
    tables = (
        markdown(["Checks", *head], by_plan),
        markdown(["Set", *head], by_set),
        markdown(["Checks of a clean table", "Rows named (%)", "At most"], clean),
    )
    return "\n\n".join(tables)


def main() -> None:
    options = command_line(__doc__)
    keys = product(REAL + MANY + TWO + RARE, options.seeds)
    print(report([run for runs in run_all(measure, keys, options) for run in runs]))


if __name__ == "__main__":
    main()
