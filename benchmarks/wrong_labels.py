"""Measure how well ``audit`` finds wrong labels, beside cleanlab.

pip install ".[benchmarks]"
python benchmarks/wrong_labels.py --data DIR --jobs 2
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from problems import CROWD, CROWD_LABELS, KINDS, problem
from runs import command_line, run_all
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from tables import Results, markdown, select

from lvq_curriculum_plugin import audit

FINDERS = "audit", "cleanlab, logistic", "cleanlab, boosting"
REGIMES = [
    (kind, sets, condition)
    for kind, (sets, conditions) in KINDS.items()
    for condition in (CROWD_LABELS if CROWD in sets else conditions)
]


def by_cleanlab(classifier: Any, X: Any, y: Any, seed: int) -> tuple[Any, Any]:
    """Return each row's badness, and which rows are named, by cleanlab's defaults."""
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    shares = cross_val_predict(classifier, X, y, cv=folds, method="predict_proba")
    return -get_label_quality_scores(y, shares), find_label_issues(y, shares, n_jobs=1)


def measure(folder: Path, source: str, condition: str, seed: int) -> dict[str, Any]:
    data = problem(folder, source, condition, seed)
    wrong, ours = data.y != data.truth, audit(data.X, data.y, random_state=seed)
    rivals = (
        LogisticRegression(max_iter=1000),
        HistGradientBoostingClassifier(
            max_iter=50, max_leaf_nodes=15, max_bins=63, random_state=seed
        ),
    )
    found = [(ours.probability, ours.probability > 0.5)]
    found += [by_cleanlab(rival, data.X, data.y, seed) for rival in rivals]
    figures = {"named": [named.mean() for _, named in found]}
    if wrong.any():
        figures["AP"] = [average_precision_score(wrong, bad) for bad, _ in found]
        figures["F1"] = [f1_score(wrong, named) for _, named in found]
    rows = {"wrong": wrong, "chance": ours.probability, "range": ours.noise_range}
    return {"data": source, "condition": condition} | figures | rows


def means(runs: Results, figure: str, scale: float = 1) -> list[str]:
    found = scale * np.mean([run[figure] for run in runs], axis=0)
    return [f"{value:.{2 if scale == 1 else 1}f}" for value in found]


def honesty(runs: Results) -> list[str]:
    """Return how often rows near 0.7 and 0.9 are wrong, and how the range does."""
    wrong, chance = (np.concatenate([r[k] for r in runs]) for k in ("wrong", "chance"))
    bins = (wrong[np.abs(chance - level) < 0.05] for level in (0.7, 0.9))
    low, high = np.transpose([run["range"] for run in runs])
    rate = np.array([run["wrong"].mean() for run in runs])
    return [
        *(f"{rows.mean():.2f} of {len(rows):,}" if len(rows) else "" for rows in bins),
        f"{np.sum((low <= rate) & (rate <= high))} of {len(runs)}",
        f"{np.median(high - low):.3f}",
    ]


def report(results: Results) -> str:
    groups = {
        f"{kind}, {condition}": select(results, sets, condition=condition)
        for kind, sets, condition in REGIMES
    }
    noisy = {name: runs for name, runs in groups.items() if "AP" in runs[0]}
    found = [[k, *means(v, "AP"), *means(v, "F1")] for k, v in noisy.items()]
    named = [[k, *means(v, "named", 100)] for k, v in groups.items() if k not in noisy]
    honest = [[k, *honesty(v)] for k, v in (groups | {"All": results}).items()]
    figures = [f"{figure}: {finder}" for figure in ("AP", "F1") for finder in FINDERS]
    claims = ["Wrong near 0.7", "Wrong near 0.9", "Range holds", "Median width"]
    tables = (
        markdown(["", *figures], found),
        markdown(["Rows named (%)", *FINDERS], named),
        markdown(["", *claims], honest),
    )
    return "\n\n".join(tables)


def main() -> None:
    options = command_line(__doc__)
    keys = [
        (source, condition, seed)
        for _, sets, condition in REGIMES
        # The crowd's labels and split are fixed, so one seed serves.
        for source, seed in product(sets, options.seeds[: 1 if CROWD in sets else None])
    ]
    print(report(run_all(measure, keys, options)))


if __name__ == "__main__":
    main()
