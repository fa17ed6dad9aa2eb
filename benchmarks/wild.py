"""Measure ``encode=True`` on 24 public tables as they come, beside other classifiers.

pip install ".[benchmarks]"
python benchmarks/wild.py --data DIR --jobs 2

Each fit adds a line to wild.jsonl, and a fit that is already there is not repeated.
"""

import json
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from prosemble.models import GMLVQ
from rivals import RIVALS
from runs import command_line, run_all
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from tables import markdown

RESULTS = Path("wild.jsonl")
_MOST_ROWS, _TRAIN_SHARE, _LEAST_CLASS_ROWS = 4000, 0.6, 10
_FEWEST_OWN_ROWS = 5
OURS: dict[str, dict[str, Any]] = {
    "One a class": {},
    "Size chosen": {"prototypes": "auto"},
}
_FOUR = {"objective": "likelihood", "estimator__n_prototypes_per_class": 4}
PARTS: dict[str, dict[str, Any]] = {
    "All parts": _FOUR,
    "`practice=0`": _FOUR | {"practice": 0},
    '`scales="standard"`': _FOUR | {"scales": "standard"},
    '`objective="host"`': _FOUR | {"objective": "host"},
}
"""Models with four prototypes a class, which are fitted on the first split only."""

_FIGURES = "AUC", "Accuracy", "Mean recall"


def table_names(folder: Path) -> list[str]:
    return sorted(file.name.removesuffix(".csv.gz") for file in folder.glob("*.csv.gz"))


def split(folder: Path, name: str, seed: int) -> list[Any]:
    """Return training and test rows, and then their labels."""
    table = pd.read_csv(folder / f"{name}.csv.gz")
    class_size = table["target"].map(table["target"].value_counts())
    table = table[class_size >= _LEAST_CLASS_ROWS]
    y = np.unique(table.pop("target"), return_inverse=True)[1]
    size = min(_MOST_ROWS, int(_TRAIN_SHARE * len(y)))
    return train_test_split(table, y, train_size=size, stratify=y, random_state=seed)


def figures(y: Any, chances: Any) -> dict[str, float]:
    predicted, chances = chances.argmax(axis=1), np.clip(chances, 1e-6, 1).astype(float)
    chances /= chances.sum(axis=1, keepdims=True)
    ranking = chances[:, 1] if chances.shape[1] == 2 else chances
    return {
        "AUC": 100 * roc_auc_score(y, ranking, multi_class="ovr", average="weighted"),
        "Accuracy": 100 * np.mean(predicted == y),
        "Mean recall": 100 * balanced_accuracy_score(y, predicted),
        "Log-loss": log_loss(y, chances),
    }


def typicality(classifier: Any, X: Any, y: Any) -> dict[str, int]:
    """Count prototypes with too few rows, and numbers that are typical of theirs."""
    frame, numbers = classifier.prototype_frame(), X.select_dtypes("number")
    numbers = numbers[numbers.columns.intersection(frame.columns)]
    points, metric = (
        np.asarray(a, float) for a in (classifier.prototypes_, classifier.lambda_matrix)
    )
    distances = np.sum(points @ metric * points, axis=1) - 2 * (
        classifier.model_rows(X) @ metric @ points.T
    )
    labels = frame["label"].to_numpy()
    owners = np.where(y[:, None] == labels, distances, np.inf).argmin(axis=1)
    has_enough = np.bincount(y) >= _FEWEST_OWN_ROWS * np.bincount(labels)
    is_small = np.bincount(owners, minlength=len(labels)) < _FEWEST_OWN_ROWS
    is_typical = []
    for j, values in frame[numbers.columns].astype(float).iterrows():
        low, high = (
            row for _, row in numbers[owners == j].quantile([0.2, 0.8]).iterrows()
        )
        is_inside = (low <= values) & (values <= high) & (numbers == values).any()
        is_typical += is_inside[values.notna()].tolist()
    return {
        "small": int(np.sum(is_small & has_enough[labels])),
        "typical": sum(is_typical),
        "numbers": len(is_typical),
        "shifted": int("cases" in classifier.recipe_),
    }


def measure(folder: Path, name: str, model: str, seed: int) -> None:
    X, X_test, y, y_test = split(folder / "wild", name, seed)
    if model in RIVALS:
        classifier = clone(RIVALS[model])
    else:
        classifier = GMLVQ().with_curriculum(encode=True)
        classifier.set_params(**(OURS | PARTS)[model])
    began = time.process_time()
    classifier.fit(X, y)
    line = {"data": name, "model": model, "seed": seed}
    line["seconds"] = time.process_time() - began
    line |= figures(y_test, classifier.predict_proba(X_test))
    if model not in RIVALS:
        line["prototypes"] = len(classifier.prototypes_)
        line |= typicality(classifier, X, y)
    with RESULTS.open("a") as file:
        print(json.dumps(line), file=file)


def summary(results: Any, models: Any) -> str:
    """Return the means against boosting, each ± its deviation between the splits."""
    wide = results.pivot(index=["seed", "data"], columns="model")
    lines = []
    for model in models:
        gains = [(wide[f][model] - wide[f]["Boosting"]).dropna() for f in _FIGURES]
        by_seed = [gain.groupby("seed").mean() for gain in gains]
        cells = [
            f"{g.mean():+.2f}" + f" ± {g.std():.2f}" * (len(g) > 1) for g in by_seed
        ]
        size, seconds = (wide[f][model].dropna() for f in ("prototypes", "seconds"))
        shown_size = f"{size.mean():.1f}" if len(size) else ""
        lines.append([model, *cells, shown_size, f"{seconds.median():.1f}"])
    return markdown(["Model", *_FIGURES, "Prototypes", "CPU seconds"], lines)


def by_table(results: Any) -> str:
    """Return each table's AUC and accuracy against boosting, and its chosen size."""
    means = results.groupby(["data", "model"]).mean(numeric_only=True).unstack()
    shown = list(product(_FIGURES[:2], ["Logistic", *OURS]))
    lines = [
        [
            f"`{name}`",
            *(f"{line[f, model] - line[f, 'Boosting']:+.1f}" for f, model in shown),
            f"{line['prototypes', 'Size chosen']:.0f}",
        ]
        for name, line in means.iterrows()
    ]
    head = ["Table", *(f"{figure}: {model.lower()}" for figure, model in shown)]
    return markdown([*head, "Prototypes chosen"], lines)


def typicality_table(results: Any) -> str:
    lines = []
    for model in OURS:
        own = results[results["model"] == model]
        typical = own["typical"].sum() / own["numbers"].sum()
        counts = (
            f"{own[name].sum():.0f}" for name in ("prototypes", "small", "shifted")
        )
        lines.append([model, *counts, f"{typical:.1%}"])
    head = [
        "Model",
        "Prototypes",
        "Under five rows",
        "Fits by means",
        "Typical numbers",
    ]
    return markdown(head, lines)


def main() -> None:
    options = command_line(__doc__)
    names = table_names(options.data / "wild")
    models = ["Logistic", "Boosting", *OURS]
    keys = [(n, m, s) for s, n, m in product(options.seeds, names, models)]
    keys += product(names, ["EBM", *PARTS], options.seeds[:1])  # EBM is slow.
    RESULTS.touch()
    lines = map(json.loads, RESULTS.read_text().splitlines())
    done = {(line["data"], line["model"], line["seed"]) for line in lines}
    run_all(measure, [key for key in keys if key not in done], options)

    results = pd.read_json(RESULTS, lines=True)
    print(summary(results, ["Logistic", "EBM", *OURS]), end="\n\n")
    print(summary(results, PARTS), end="\n\n")
    print(typicality_table(results), by_table(results), sep="\n\n")


if __name__ == "__main__":
    main()
