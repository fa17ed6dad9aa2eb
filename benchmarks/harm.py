"""Measure whether the default does harm on tables whose labels are recorded facts.

pip install ".[benchmarks]"
python benchmarks/harm.py --data DIR --jobs 2

Each split adds a line to harm.jsonl, and a split that is already there is not repeated.
"""

import json
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from prosemble.models import GMLVQ
from rivals import RIVALS
from runs import command_line, run_all
from sklearn.base import clone
from tables import markdown
from wild import figures, split, table_names

RESULTS = Path("harm.jsonl")
COLLECTIONS = "small", "wild"
OURS = "`encode=True`", "Scaled numbers"
HARMFUL_LOG_LOSS = 0.1
"""A fit does harm if its log-loss is above logistic regression's by more than this."""

GAINS = {
    "Log-loss over logistic": ("Log-loss", "Logistic", "+.3f"),
    "AUC over logistic": ("AUC", "Logistic", "+.1f"),
    "Accuracy over a plain fit": ("Accuracy", "Plain", "+.1f"),
    "Accuracy over the commonest class": ("Accuracy", "Commonest class", "+.1f"),
    "Rarest class's recall over logistic": ("Rarest recall", "Logistic", "+.1f"),
}
"""For each line of the table: the figure, the model to beat, and the format."""


def measure(folder: Path, collection: str, name: str, seed: int) -> None:
    X, X_test, y, y_test = split(folder / collection, name, seed)
    logistic, model = clone(RIVALS["Logistic"]).fit(X, y), GMLVQ(random_seed=seed)
    numbers, test_numbers = (logistic[:-1].transform(rows) for rows in (X, X_test))
    fits = {
        "Commonest class": (clone(RIVALS["Commonest class"]).fit(X, y), X_test),
        "Logistic": (logistic, X_test),
        "Plain": (model.with_curriculum("vanilla").fit(numbers, y), test_numbers),
        OURS[0]: (model.with_curriculum(encode=True).fit(X, y), X_test),
        OURS[1]: (model.with_curriculum().fit(numbers, y), test_numbers),
    }
    rarest, found = np.bincount(y).argmin(), {}
    for label, (classifier, rows) in fits.items():
        chances = classifier.predict_proba(rows)
        is_found = chances[y_test == rarest].argmax(axis=1) == rarest
        found[label] = figures(y_test, chances)
        found[label]["Rarest recall"] = 100 * is_found.mean()
        if label in OURS:  # A row that is cut or relabelled never enters as labelled.
            found[label]["Not as labelled"] = 100 * np.mean(classifier.entry_step_ < 0)
    line = {"collection": collection, "data": name, "seed": seed, "found": found}
    with RESULTS.open("a") as file:
        print(json.dumps(line), file=file)


def read_results() -> dict[tuple[str, str, int], Any]:
    RESULTS.touch()
    lines = map(json.loads, RESULTS.read_text().splitlines())
    return {(r["collection"], r["data"], r["seed"]): r["found"] for r in lines}


def mean_and_worst(values: Any, higher_is_worse: bool, form: str) -> str:
    """Return the mean of all fits, and the table that is worst over its splits."""
    by_table = values.groupby(level=0).mean()
    worst = by_table.idxmax() if higher_is_worse else by_table.idxmin()
    return f"{values.mean():{form}}; {by_table[worst]:{form}} (`{worst}`)"


def report(results: dict[tuple[str, str, int], Any], collection: str) -> str:
    def column(model: str, figure: str) -> Any:
        runs = {k[1:]: found for k, found in results.items() if k[0] == collection}
        return pd.Series({key: found[model][figure] for key, found in runs.items()})

    def cells(model: str) -> dict[str, str]:
        found = {
            title: mean_and_worst(
                column(model, figure) - column(rival, figure),
                figure == "Log-loss",
                form,
            )
            for title, (figure, rival, form) in GAINS.items()
        }
        excess = column(model, "Log-loss") - column("Logistic", "Log-loss")
        n_harmful = np.sum(excess > HARMFUL_LOG_LOSS)
        return found | {
            "Rows cut or relabelled (%)": mean_and_worst(
                column(model, "Not as labelled"), True, ".1f"
            ),
            f"Fits over {HARMFUL_LOG_LOSS} worse in log-loss; the worst fit": (
                f"{n_harmful} of {len(excess)}; {excess.max():+.2f}"
            ),
        }

    table = pd.DataFrame({model: cells(model) for model in OURS})
    head = [f"`{collection}/`: mean; worst table", *OURS]
    return markdown(head, table.reset_index().to_numpy().tolist())


def main() -> None:
    options, done = command_line(__doc__), read_results()
    keys = [
        (collection, name, seed)
        for collection in COLLECTIONS
        for name, seed in product(table_names(options.data / collection), options.seeds)
    ]
    run_all(measure, [key for key in keys if key not in done], options)
    results = {key: found for key, found in read_results().items() if key in keys}
    print(*(report(results, collection) for collection in COLLECTIONS), sep="\n\n")


if __name__ == "__main__":
    main()
