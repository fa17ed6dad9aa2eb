"""When does the order matter? All strategies, each at its own rate, against controls.

python benchmarks/orders.py --data DIR --jobs 2
"""

from pathlib import Path
from typing import Any

import pandas as pd
from problems import problem, real_problem
from prosemble.models import GMLVQ
from runs import command_line, run_all
from tables import markdown

import lvq_curriculum_plugin as lvq

STRATEGIES = (
    *("auto", "transfer", "bootstrap", "hard", "soft", "linear", "superloss"),
    *("hardness", "forgetting", "mastery"),
)
CLEAN = "vehicle", "satellite", "pima", "australian"
REAL = "music_genre", "leaves", "income94", "youtube_spam"
CONDITIONS = {
    "Clean": ("clean", 100),
    "10 steps": ("clean", 10),
    "30% planted": ("30%", 100),
    "Real errors": ("real", 100),
}
"""The labels of each condition, and its number of steps."""

RATES = {"estimator__lr": [0.005, 0.025, 0.125]}


def measure(folder: Path, name: str, seeds: list[int]) -> Any:
    """Return every run on one set. Its conditions share their compiled programs."""
    frames = []
    for title, (labels, steps) in CONDITIONS.items():
        if (labels == "real") != (name in REAL):
            continue
        is_real = name in REAL
        data = (
            real_problem(folder, name, 0)
            if is_real
            else problem(folder, name, labels, 0)
        )
        model = GMLVQ(n_prototypes_per_class=2, max_iter=steps)
        test = data.X_test, data.y_test
        result = lvq.compare(
            model, data.X, data.y, STRATEGIES, tune=RATES, seeds=seeds, test_data=test
        )
        frames.append(result.to_frame().assign(set=name, condition=title))
    return pd.concat(frames)


def table(accuracy: Any, controls: dict[str, str]) -> str:
    """Return each strategy's mean gain over its control, ± the error between sets."""
    lines = []
    for strategy, control in controls.items():
        gains = (accuracy[strategy] - accuracy[control]).groupby("condition")
        mean, error = gains.mean(), gains.sem()
        lines.append(
            [f"`{strategy}`", *(f"{mean[c]:+.1f} ± {error[c]:.1f}" for c in CONDITIONS)]
        )
    return markdown(["Strategy", *CONDITIONS], lines)


def main() -> None:
    options = command_line(__doc__)
    keys = [(name, options.seeds) for name in (*CLEAN, *REAL)]
    runs = pd.concat(run_all(measure, keys, options))
    accuracy = 100 * runs.pivot_table("accuracy", ["condition", "set"], "strategy")
    twins = {name: f"{name} in a random order" for name in STRATEGIES}
    twins = {"auto": "random"} | {k: v for k, v in twins.items() if v in accuracy}
    print("Against itself in a random order", table(accuracy, twins), sep="\n\n")
    plain = dict.fromkeys((*STRATEGIES, "random", "anti"), "vanilla")
    print("\nAgainst plain training", table(accuracy, plain), sep="\n\n")


if __name__ == "__main__":
    main()
