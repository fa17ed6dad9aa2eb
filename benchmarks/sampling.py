"""Measure what sampled steps cost in test score, on the tables large enough for them.

    python benchmarks/sampling.py --data DIR --jobs 2

Each figure is the score with ``sampling`` less that without, from the same start.
"""

from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from problems import CROWD, RARE, problem
from prosemble import models
from runs import command_line, run_all
from sklearn.metrics import accuracy_score, recall_score

NOISE = {
    "letter": "20%",
    "satellite": "20%",
    "fashion": "20%",
    CROWD: "y_worst",
    "page-blocks0": "5%",
}


def measure(folder: Path, name: str, seeds: list[int]) -> list[dict[str, Any]]:
    """The first seed has clean labels, the next spoilt ones, and so on."""
    found, score = [], recall_score if name in RARE else accuracy_score
    for seed in seeds:
        data = problem(folder, name, NOISE[name] if seed % 2 else "clean", seed, True)
        for model, strategy, lr in product(
            ("GLVQ", "GMLVQ"), ("auto", "soft"), (0.01, 0.1)
        ):
            options = {"n_prototypes_per_class": 3, "max_iter": 200, "lr": lr}
            if model == "GMLVQ":
                options["latent_dim"] = min(32, data.X.shape[1])
            host = getattr(models, model)(random_seed=seed, **options)
            fits = (
                host.with_curriculum(strategy, sampling=on).fit(data.X, data.y)
                for on in (True, False)
            )
            sampled, exact = (score(data.y_test, f.predict(data.X_test)) for f in fits)
            case = {"set": name, "strategy": strategy, "lr": lr}
            found.append(case | {"points": 100 * (sampled - exact)})
    return found


def main() -> None:
    options = command_line(__doc__)
    found = run_all(measure, ((name, options.seeds) for name in NOISE), options)
    table = pd.DataFrame([row for rows in found for row in rows])
    for by in "set", ["strategy", "lr"], lambda _: "all":
        print(table.groupby(by)["points"].agg(["mean", "sem", "min", "max"]).round(2))


if __name__ == "__main__":
    main()
