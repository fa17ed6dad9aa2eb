"""Measure the audit and ``auto`` on twelve sets whose wrong labels are real.

pip install ".[benchmarks]"
python benchmarks/real_errors.py --data DIR --jobs 2
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from problems import REAL, Problem, real_problem
from prosemble.models import GLVQ, GMLVQ
from runs import command_line, run_all
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, recall_score
from tables import Results, markdown, select
from wrong_labels import by_cleanlab

from lvq_curriculum_plugin import audit

RARE_CLASS = "wilms"
"""Accuracy says little here, so this set is judged by the recall of its rare class."""

FITS: dict[str, dict[str, Any]] = {
    "Plain": {"strategy": "vanilla"},
    "`auto`": {},
    "`relabel=True`": {"relabel": True},
}
TRUE_LABELS = "`auto` on true labels"


def model_score(
    source: str, data: Problem, seed: int, options: Any = None, **given: Any
) -> float:
    """Return the mean test score of GLVQ and GMLVQ, in percent."""
    scores = []
    for family in GLVQ, GMLVQ:
        model = family(n_prototypes_per_class=2, random_seed=seed)
        clf = model.with_curriculum(**options or {}).fit(data.X, data.y, **given)
        predicted = clf.predict(data.X_test)
        if source == RARE_CLASS:
            scores.append(recall_score(data.y_test, predicted))
        else:
            scores.append(np.mean(predicted == data.y_test))
    return 100 * float(np.mean(scores))


def measure(folder: Path, source: str, seed: int) -> dict[str, Any]:
    data = real_problem(folder, source, seed)
    wrong, ours = data.y != data.truth, audit(data.X, data.y, random_state=seed)
    rival = LogisticRegression(C=0.01, max_iter=1000)
    badness, named = by_cleanlab(rival, data.X, data.y, seed)
    rows, (low, high) = np.arange(len(wrong)), ours.noise_range
    finding = {
        "Wrong": wrong.mean(),
        "`noise_rate`": ours.noise_rate,
        "Top of `noise_range`": high,
        "The range holds": low <= wrong.mean() <= high,
        "AP: audit": average_precision_score(wrong, ours.probability),
        "AP: cleanlab": average_precision_score(wrong, badness),
        "F1: `suspects`": f1_score(wrong, np.isin(rows, ours.suspects)),
        "F1: `disputed`": f1_score(wrong, np.isin(rows, ours.disputed)),
        "F1: cleanlab": f1_score(wrong, named),
    }
    fitting = {name: model_score(source, data, seed, fit) for name, fit in FITS.items()}
    fitting[TRUE_LABELS] = model_score(source, data._replace(y=data.truth), seed)
    return {"data": source, "seed": seed, "finding": finding, "fitting": fitting}


def by_set(results: Results, part: str, digits: int, averaged: Any = REAL) -> str:
    """Return each set's figures, and their mean ± its deviation between seeds."""

    def means(runs: Results) -> Any:
        return np.mean([list(run[part].values()) for run in runs], axis=0)

    rows = [
        [f"`{name}`", *(f"{value:.{digits}f}" for value in means(runs))]
        for name in REAL
        if (runs := select(results, data=name)) and part in runs[0]
    ]
    seeds = {run["seed"] for run in results}
    by_seed = [means(select(results, averaged, seed=seed)) for seed in seeds]
    spreads = np.std(by_seed, axis=0, ddof=len(seeds) > 1)
    overall = [
        f"{mean:.{digits + (digits > 1)}f} ± {spread:.{digits + (digits > 1)}f}"
        for mean, spread in zip(np.mean(by_seed, axis=0), spreads, strict=True)
    ]
    head = ["Set", *select(results, averaged)[0][part]]
    return markdown(head, [*rows, [f"Mean of {len(averaged)}", *overall]])


def main() -> None:
    options = command_line(__doc__)
    results = run_all(measure, product(REAL, options.seeds), options)
    by_accuracy = [name for name in REAL if name != RARE_CLASS]
    print(by_set(results, "finding", 2), end="\n\n")
    print(by_set(results, "fitting", 1, by_accuracy))


if __name__ == "__main__":
    main()
