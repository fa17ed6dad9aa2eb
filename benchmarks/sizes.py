"""Measure GMLVQ with ``prototypes="auto"`` beside its rivals, and beside a search.

python benchmarks/sizes.py --data DIR --jobs 2
"""

import time
from itertools import product
from pathlib import Path
from typing import Any

import jax
import numpy as np
from problems import MANY, TWO, Problem, problem
from prosemble.models import GMLVQ
from runs import command_line, run_all
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from tables import Results, gain, markdown, mean, select

from lvq_curriculum_plugin.auditing import cache
from lvq_curriculum_plugin.fitting.sizing import FOLDS, SIZES

OURS, SEARCH = '`prototypes="auto"`', "`GridSearchCV`"


def seconds_from_cold(model: Any, data: Problem) -> float:
    """Time a fit that finds no compiled program and no audit to reuse."""
    jax.clear_caches()
    cache.forget()
    begun = time.perf_counter()
    model.fit(data.X, data.y)
    return time.perf_counter() - begun


def measure(folder: Path, source: str, seed: int) -> dict[str, Any]:
    data, model = problem(folder, source, "clean", seed), GMLVQ(random_seed=seed)
    sizes = {"estimator__n_prototypes_per_class": SIZES}
    timed = {
        OURS: model.with_curriculum(prototypes="auto"),
        SEARCH: GridSearchCV(model.with_curriculum(), sizes, cv=FOLDS),
    }
    widths = np.array([0.3, 1, 3]) / data.X.shape[1]
    others = {
        "One a class": model.with_curriculum(),
        "SVM": GridSearchCV(SVC(), {"C": [1, 10], "gamma": widths}, cv=FOLDS),
        "Boosting": HistGradientBoostingClassifier(random_state=seed),
        "Logistic": LogisticRegression(max_iter=1000),
    }
    model.with_curriculum().fit(data.X[::2], data.y[::2])  # This pays for the imports.
    seconds = {name: seconds_from_cold(fit, data) for name, fit in timed.items()}
    fits = timed | {name: fit.fit(data.X, data.y) for name, fit in others.items()}
    stored = {
        OURS: len(fits[OURS].prototypes_),
        SEARCH: len(fits[SEARCH].best_estimator_.prototypes_),
        "One a class": len(fits["One a class"].prototypes_),
        "SVM": len(fits["SVM"].best_estimator_.support_),
    }
    scores = {k: 100 * fit.score(data.X_test, data.y_test) for k, fit in fits.items()}
    found = {"score": scores, "stored": stored, "seconds": seconds}
    return {"data": source, "seed": seed} | found


def row(title: str, runs: Results) -> list[str]:
    """Each accuracy has the number of prototypes, or support vectors, beside it."""
    cells = [
        f"{mean(runs, name):.1f}"
        + (f" ({mean(runs, name, 'stored'):.0f})" if name in runs[0]["stored"] else "")
        for name in runs[0]["score"]
    ]
    ratio = mean(runs, OURS, "seconds") / mean(runs, SEARCH, "seconds")
    return [title, *cells, f"{ratio:.2f}"]


def main() -> None:
    options, sets = command_line(__doc__), (*MANY, *TWO)
    results = run_all(measure, product(sets, options.seeds), options)
    names = list(results[0]["score"])
    rows = [row(f"`{name}`", select(results, data=name)) for name in sets]
    gains = (gain(results, OURS, results, name) for name in names[1:])
    rows += [row("Mean", results), [f"{OURS} less it", "", *gains, ""]]
    print(markdown(["Set", *names, "Time over the search's"], rows))
    print(*(f"{k}: {mean(results, k, 'seconds'):.1f} s" for k in (OURS, SEARCH)))


if __name__ == "__main__":
    main()
