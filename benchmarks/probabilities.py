"""Measure GMLVQ's risks beside logistic regression's, on the same splits.

python benchmarks/probabilities.py --data DIR --jobs 2
"""

from contextlib import nullcontext
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from problems import MANY, RARE, TWO, Problem, problem, real_arrays, standardised
from prosemble.models import GMLVQ, LGMLVQ
from runs import command_line, run_all
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from tables import markdown

from lvq_curriculum_plugin.fitting import calibrating

GROUPS = {
    "Many classes": MANY,
    "Two classes": TWO,
    "Rare class": RARE,
    "All": (*MANY, *TWO, *RARE),
}
CONDITIONS = "clean", "20%"
RELAPSE, SIZES = "wilms", (1, 2)
_KNOWN_AT_FIRST = [0, 1, 4]  # Stage, study and age. The others tell the outcome.


def measure(folder: Path, source: str, condition: str, seed: int) -> list[float]:
    """Return the Brier scores of logistic regression and of ours."""
    data = problem(folder, source, condition, seed)
    model = GMLVQ(n_prototypes_per_class=2, max_iter=200, lr=0.01, random_seed=seed)
    truth = np.eye(data.y.max() + 1)[data.y_test]
    fits = LogisticRegression(max_iter=1000), model.with_curriculum()
    found = (fit.fit(data.X, data.y).predict_proba(data.X_test) for fit in fits)
    return [np.mean(np.sum((shares - truth) ** 2, axis=1)) for shares in found]


def relapses(folder: Path, seed: int) -> Problem:
    """Return the Wilms study as a question of risk: who will relapse?"""
    data = real_arrays(folder, RELAPSE)
    X, y = np.c_[data["X"][:, _KNOWN_AT_FIRST], data["y_true"]], data["relapse"]
    X, X_test, y, y_test = train_test_split(
        X, y, test_size=0.3, stratify=y, random_state=seed
    )
    return standardised(X, y, y, X_test, y_test)


def measure_weighted(folder: Path, source: str, seed: int) -> Any:
    """Return the weighted Brier score and the lowest tenth's top, for each model."""
    is_table = source in RARE
    data = (
        problem(folder, source, "clean", seed) if is_table else relapses(folder, seed)
    )
    fits = [LogisticRegression(max_iter=1000, class_weight="balanced")] + [
        GMLVQ(
            n_prototypes_per_class=size, class_weight="balanced", random_seed=seed
        ).with_curriculum()
        for size in SIZES
    ]
    weight = 1 / np.bincount(data.y_test.astype(int))[data.y_test.astype(int)]
    found = (fit.fit(data.X, data.y).predict_proba(data.X_test)[:, 1] for fit in fits)
    return [
        [np.average((risk - data.y_test) ** 2, weights=weight), np.quantile(risk, 0.1)]
        for risk in found
    ]


def weighted_table(options: Any) -> str:
    sets = *RARE, RELAPSE
    found = run_all(measure_weighted, product(sets, options.seeds), options)
    means = np.reshape(found, (len(sets), -1, 1 + len(SIZES), 2)).mean(axis=1)
    ratios, lowest = means[:, 1:, 0] / means[:, :1, 0], means[..., 1]
    rows = [
        [f"`{name}`", *(f"{value:.2f}" for value in (*ratio, *low))]
        for name, ratio, low in zip(sets, ratios, lowest, strict=True)
    ]
    overall = (f"{ratio:.2f}" for ratio in gmean(ratios[: len(RARE)]))
    rows.insert(len(RARE), ["Geometric mean", *overall, *[""] * (1 + len(SIZES))])
    head = ["Set", *(f"Brier, {size} a class" for size in SIZES), "Lowest: logistic"]
    return markdown(head + [f"Lowest: {size} a class" for size in SIZES], rows)


def measure_blend(folder: Path, source: str, seed: int) -> list[float]:
    """Return a large model's log-loss with and without a teacher's calibrating."""
    data, losses = problem(folder, source, "clean", seed), []
    model = LGMLVQ(n_prototypes_per_class=2, random_seed=seed)
    for change in (
        nullcontext(),
        patch.object(calibrating, "_most_optimism", lambda *_: 0),
    ):
        with change:
            clf = model.with_curriculum(objective="host").fit(data.X, data.y)
        chances = clf.predict_proba(data.X_test).clip(1e-6)
        losses.append(-np.log(chances[np.arange(len(chances)), data.y_test]).mean())
    return losses


def blend_line(options: Any) -> str:
    keys = product(GROUPS["All"], options.seeds[:1])
    blended, plain = np.transpose(run_all(measure_blend, keys, options))
    saved = plain - blended
    return (
        f"The teacher's part in calibrating saves {saved.mean():.3f} of log-loss over "
        f"{len(saved)} sets: from {saved.min():.3f} to {saved.max():.3f}."
    )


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
    print("", weighted_table(options), "", blend_line(options), sep="\n")


if __name__ == "__main__":
    main()
