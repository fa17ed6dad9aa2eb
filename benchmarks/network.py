"""Measure what ``auto`` does for the network of ``examples/noisy_network.py``.

python benchmarks/network.py --data DIR --jobs 2
"""

import sys
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from problems import CROWD, KINDS, RARE, problem
from runs import command_line, run_all
from sklearn.metrics import accuracy_score, balanced_accuracy_score, recall_score
from tables import Results, gain, markdown, mean, select

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from noisy_network import Data, predictions

NAMES = "vanilla", "early_stopped", "cut_only", "unpaced", "auto"


def measure(folder: Path, source: str, condition: str, seed: int) -> dict[str, Any]:
    """Return each condition's score, and its recall of the least frequent class."""
    X, y, truth, X_test, y_test = problem(folder, source, condition, seed)
    found = predictions(Data(X, y, X_test, y_test), seed, ("vanilla", *NAMES[2:]))
    score = balanced_accuracy_score if source in RARE else accuracy_score
    rarest = {"labels": [np.bincount(truth).argmin()], "average": "macro"}
    return {
        "data": source,
        "condition": condition,
        "seed": seed,
        "score": {k: 100 * score(y_test, p) for k, p in found.items()},
        "recall": {
            k: 100 * recall_score(y_test, p, **rarest) for k, p in found.items()
        },
    }


def row(title: str, condition: str, runs: Results, figure: str) -> list[str]:
    runs = [run | {"score": run[figure]} for run in runs]
    sets = {run["data"]: select(runs, data=run["data"]) for run in runs}
    gains = {k: mean(part, "auto") - mean(part, "vanilla") for k, part in sets.items()}
    worst = min(gains, key=gains.__getitem__)
    return [
        *(title, condition, *(f"{mean(runs, name):.1f}" for name in NAMES)),
        gain(runs, "auto", runs, "vanilla"),
        f"{gains[worst]:+.1f} (`{worst}`)",
    ]


def main() -> None:
    options = command_line(__doc__)
    kinds = {name: kind for name, kind in KINDS.items() if CROWD not in kind[0]}
    keys = [key for kind in kinds.values() for key in product(*kind, options.seeds)]
    results, rows = run_all(measure, keys, options), []
    for title, (sets, conditions) in kinds.items():
        figures = {title: "score"} | ({"Its recall": "recall"} if sets is RARE else {})
        for (name, figure), condition in product(figures.items(), conditions):
            runs = select(results, sets, condition=condition)
            rows.append(row(name, condition, runs, figure))
    print(markdown(["Sets", "Labels", *NAMES, "auto less vanilla", "Worst set"], rows))


if __name__ == "__main__":
    main()
