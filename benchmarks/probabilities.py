"""Measure GMLVQ's Brier score beside logistic regression's, on the same splits.

python benchmarks/probabilities.py --data DIR --jobs 2
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from problems import MANY, RARE, TWO, problem
from prosemble.models import GMLVQ
from runs import command_line, run_all
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression
from tables import markdown

GROUPS = {
    "Many classes": MANY,
    "Two classes": TWO,
    "Rare class": RARE,
    "All": (*MANY, *TWO, *RARE),
}
CONDITIONS = "clean", "20%"


def measure(folder: Path, source: str, condition: str, seed: int) -> list[float]:
    """Return the Brier scores of logistic regression and of ours."""
    data = problem(folder, source, condition, seed)
    model = GMLVQ(n_prototypes_per_class=2, max_iter=200, lr=0.01, random_seed=seed)
    truth = np.eye(data.y.max() + 1)[data.y_test]
    fits = LogisticRegression(max_iter=1000), model.with_curriculum()
    found = (fit.fit(data.X, data.y).predict_proba(data.X_test) for fit in fits)
    return [np.mean(np.sum((shares - truth) ** 2, axis=1)) for shares in found]


def main() -> None:
    options, sets = command_line(__doc__), GROUPS["All"]
    scores = run_all(measure, product(sets, CONDITIONS, options.seeds), options)
    means = np.reshape(scores, (len(sets), len(CONDITIONS), -1, 2)).mean(axis=2)
    ratios: dict[str, Any] = dict(zip(sets, means[..., 1] / means[..., 0], strict=True))
    rows = []
    for group, names in GROUPS.items():
        worst = max(names, key=lambda name: ratios[name][0])
        cells = (f"{ratio:.2f}" for ratio in gmean([ratios[name] for name in names]))
        rows.append([group, *cells, f"{ratios[worst][0]:.2f} (`{worst}`)"])
    print(markdown(["Sets", "Clean", "20% flipped", "Worst clean set"], rows))
    rows = [[name, *(f"{r:.2f}" for r in pair)] for name, pair in ratios.items()]
    print("", markdown(["Set", *CONDITIONS], rows), sep="\n")


if __name__ == "__main__":
    main()
