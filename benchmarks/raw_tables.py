"""Measure ``audit`` and ``encode=True`` on raw tables, beside a hand-made pipeline.

python benchmarks/raw_tables.py --data DIR --jobs 2
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from prosemble.models import GMLVQ
from runs import command_line, run_all
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import average_precision_score, balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from tables import markdown, select

from lvq_curriculum_plugin import audit
from lvq_curriculum_plugin.command.demo import flip_labels

TABLES = {
    "titanic": ("Survived", ["PassengerId", "Name", "Ticket", "Cabin"]),
    "hypothyroid": ("Class", ["TBG"]),
    "credit_data": ("Status", []),
    "penguins_raw": (
        "Species",
        ["Sample Number", "Individual ID", "Date Egg", "Comments"],
    ),
}
"""Each table's label, and the columns that the hand-made pipeline drops."""

WAYS = "by hand", "pandas", "polars"
FIGURES = "AP", "Accuracy", "Balanced accuracy"


def by_hand() -> Any:
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True), StandardScaler()
    )
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=categories
    )


def measure(folder: Path, name: str, way: str, seed: int) -> dict[str, Any]:
    path, (label, dropped) = folder / "raw" / f"{name}.csv", TABLES[name]
    truth = np.unique(pd.read_csv(path)[label], return_inverse=True)[1]
    model = GMLVQ(random_seed=seed).with_curriculum(encode=way != "by hand")
    if way == "by hand":
        X = pd.read_csv(path, na_values="?").drop(columns=[label, *dropped])
        audited, model = by_hand().fit_transform(X), make_pipeline(by_hand(), model)
    elif way == "pandas":
        audited = X = pd.read_csv(path).drop(columns=label)
    else:
        # By itself polars stops at a "?" that comes late among numbers.
        audited = X = pl.read_csv(path, infer_schema_length=None).drop(label)
    y = flip_labels(truth, 0.1, seed)
    X, X_test, y_train, y_test = train_test_split(
        X, truth, stratify=truth, random_state=seed
    )
    predicted = model.fit(X, y_train).predict(X_test)
    return {
        "data": name,
        "way": way,
        "AP": average_precision_score(y != truth, audit(audited, y).probability),
        "Accuracy": np.mean(predicted == y_test),
        "Balanced accuracy": balanced_accuracy_score(y_test, predicted),
    }


def main() -> None:
    options = command_line(__doc__)
    results = run_all(measure, product(TABLES, WAYS, options.seeds), options)

    def mean(figure: str, name: str, way: str) -> str:
        return (
            f"{np.mean([r[figure] for r in select(results, data=name, way=way)]):.3f}"
        )

    rows = [
        [figure, way, *(mean(figure, name, way) for name in TABLES)]
        for figure, way in product(FIGURES, WAYS)
    ]
    print(markdown(["", "Table", *(f"`{name}`" for name in TABLES)], rows))


if __name__ == "__main__":
    main()
