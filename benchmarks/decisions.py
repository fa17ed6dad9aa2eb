"""Measure short lists, costs, referral and drift on the 24 tables of ``wild.py``.

pip install ".[benchmarks]"
python benchmarks/decisions.py --data DIR --jobs 2
"""

import warnings
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mapie.classification import SplitConformalClassifier
from prosemble.models import GMLVQ
from rivals import RIVALS
from runs import command_line, run_all
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from tables import markdown
from wild import figures, split

MAX_COLUMNS, DEAR_MISS, MAX_ERROR, BATCH = 8, 5, 0.1, 50


def cost_ratio(ours: Any, logistic: Any, X: Any, y: Any) -> float:
    """Missing the rarer of two classes costs five times as much as a false alarm."""
    if len(ours.classes_) > 2:
        return np.nan
    rare = np.bincount(y).argmin()
    costs = np.where(np.arange(2) == rare, DEAR_MISS, 1)
    predicted = ours.set_params(costs=dict(enumerate(costs))).predict(X)
    ours.set_params(costs=None)
    is_risky = logistic.predict_proba(X)[:, rare] > 1 / (1 + DEAR_MISS)
    theirs = np.where(is_risky, rare, 1 - rare)
    return costs[y] @ (predicted != y) / (costs[y] @ (theirs != y))


def mapies_sets(logistic: Any, held: Any, y_held: Any, X: Any) -> Any:
    """Return each row's possible classes, with a limit of its own for each class."""
    encoder, model = logistic[:-1], logistic[-1]
    held, X = encoder.transform(held), encoder.transform(X)
    sets = np.ones((len(X), len(model.classes_)), bool)
    for k in np.flatnonzero(np.bincount(y_held) > 1 / MAX_ERROR):
        mapie = SplitConformalClassifier(model, 1 - MAX_ERROR, conformity_score="lac")
        mapie.conformalize(held[y_held == k], y_held[y_held == k])
        sets[:, k] = mapie.predict_set(X)[1][:, k, 0]
    return sets


def referral(ours: Any, logistic: Any, X: Any, y: Any, seed: int) -> dict[str, float]:
    """Half of the test rows set the rule, and the others test it."""
    held, X, y_held, y = train_test_split(
        X, y, test_size=0.5, stratify=y, random_state=seed
    )
    is_decided = ~ours.with_referral(held, y_held, MAX_ERROR).refers(X)
    errors = np.bincount(y, is_decided & (ours.predict(X) != y)) / np.bincount(y)
    sets = mapies_sets(logistic, held, y_held, X)
    is_predicted = logistic.predict(X)[:, None] == logistic.classes_
    return {
        "Wrong, mean class": 100 * errors.mean(),
        "Wrong, rarest class": 100 * errors[np.bincount(y).argmin()],
        "Decided": 100 * is_decided.mean(),
        "Decided by MAPIE": 100 * np.mean((sets == is_predicted).all(axis=1)),
        "MAPIE's single sets": 100 * np.mean(sets.sum(axis=1) == 1),
    }


def alarms(ours: Any, X: Any) -> str:
    with warnings.catch_warnings(record=True, action="always") as caught:
        ours.predict(X)
    return " ".join(str(w.message) for w in caught if "drift" in str(w.message))


def drift(ours: Any, X: Any, y: Any) -> dict[str, float]:
    """Break the most important column, and the most important numeric one."""
    ranked = X.columns[np.argsort(-ours.feature_importances_)]
    number = next(name for name in ranked if X[name].dtype.kind in "if")
    sound = [X, X[:1], *(X[y == k] for k in np.unique(y))]
    sound += [X[first : first + BATCH] for first in range(0, 5 * BATCH, BATCH)]
    sound = [rows for rows in sound if len(rows)]
    scaled, blank = (
        X.assign(**{number: 1000 * X[number]}),
        X.assign(**{ranked[0]: np.nan}),
    )
    return {
        "Sound batches": len(sound),
        "False alarms": sum(bool(alarms(ours, rows)) for rows in sound),
        "Named when scaled": repr(number) in alarms(ours, scaled),
        "Named when blank": repr(ranked[0]) in alarms(ours, blank),
    }


def measure(folder: Path, name: str, seed: int) -> dict[str, Any]:
    X, X_test, y, y_test = split(folder, name, seed)
    ours = GMLVQ().with_curriculum(encode=True).fit(X, y)
    short = clone(ours).set_params(max_columns=MAX_COLUMNS, prototypes="auto").fit(X, y)
    logistic = clone(RIVALS["Logistic"]).fit(X, y)
    of_short, of_logistic = (
        figures(y_test, model.predict_proba(X_test))["AUC"]
        for model in (short, logistic)
    )
    return {
        "table": name,
        "Columns": X.shape[1],
        "AUC of eight": of_short - of_logistic,
        "Cost": cost_ratio(ours, logistic, X_test, y_test),
        **referral(ours, logistic, X_test, y_test, seed),
        **drift(ours, X_test, y_test),
    }


def main() -> None:
    options = command_line(__doc__)
    files = sorted((options.data / "wild").glob("*.csv.gz"))
    names = [file.name.removesuffix(".csv.gz") for file in files]
    results = pd.DataFrame(run_all(measure, product(names, options.seeds), options))
    means = results.groupby("table").mean()
    lines = [
        [f"`{name}`", *(f"{v:.2f}" for v in line)] for name, line in means.iterrows()
    ]
    lines.append(["Mean", *(f"{value:.3f}" for value in means.mean())])
    print(markdown(["Table", *means], lines))


if __name__ == "__main__":
    main()
