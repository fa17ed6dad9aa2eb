"""Measure test accuracy beside prosemble's plain fit, on the same splits.

    python benchmarks/accuracy.py --data DIR --out results.jsonl --jobs 2

Finished problems are appended to the output file, and are not run again.
"""

import argparse
import json
import warnings
from itertools import groupby, product
from pathlib import Path
from typing import Any

import jax
import numpy as np
from joblib import Parallel, delayed
from problems import CONDITIONS, CROWD, CROWD_LABELS, SETS, Problem, problem
from prosemble import models
from prosemble.core.activations import sigmoid_beta
from sklearn.metrics import roc_auc_score
from tables import report
from tqdm import tqdm

from lvq_curriculum_plugin import class_centres

PER_CLASS = 3
MAIN_MODELS, OTHER_MODELS = ("GLVQ", "GMLVQ"), ("RSLVQ", "SNG", "LGMLVQ")
NAMED = "vanilla", "hard", "soft", "linear", "superloss", "bootstrap"
RANKED_BY_TEACHER = "transfer", "random", "anti"
CURRICULA: dict[str, dict[str, Any]] = {
    "auto": {},
    **{name: {"strategy": name} for name in NAMED + RANKED_BY_TEACHER},
    "aum": {"strategy": "transfer", "difficulty": "aum"},
    "auto, no pacing": {"start": 1.0},
    "auto, no cut": {"end": 1.0},
    "auto, no focus": {"focus": 0.0},
    "auto, no init": {"init": "host"},
}


def build(name: str, seed: int, n_features: int, **more: Any) -> Any:
    if name == "LGMLVQ":
        more["latent_dim"] = min(n_features, 16)
    return getattr(models, name)(
        n_prototypes_per_class=PER_CLASS,
        max_iter=200,
        lr=0.01,
        random_seed=seed,
        **more,
    )


def expert_fit(name: str, seed: int, data: Problem) -> Any:
    """The host as an expert would set it up: a k-means init and a sigmoid."""
    counts = dict.fromkeys(np.unique(data.y).tolist(), PER_CLASS)
    start = class_centres(
        data.X, data.y, counts, weight=np.ones(len(data.y)), seed=seed
    )
    options = {"prototypes_initializer": lambda *_: jax.device_put(start)}
    options |= {} if name == "RSLVQ" else {"transfer_fn": sigmoid_beta}
    return build(name, seed, data.X.shape[1], **options).fit(data.X, data.y)


def measure(folder: Path, name: str, source: str, condition: str, seed: int) -> Any:
    """Fit everything on one problem, and return the percentages."""
    warnings.simplefilter("ignore")
    data = problem(folder, source, condition, seed)
    model = build(name, seed, data.X.shape[1])
    fits: dict[str, Any] = {}
    for label in CURRICULA if name in MAIN_MODELS else ("auto", "soft", "transfer"):
        # These would ask the same teacher again, and get the same scores.
        shared = label in (*RANKED_BY_TEACHER, "auto, no cut")
        scores = fits["auto"].difficulty_ if shared else None
        classifier = model.with_curriculum(**CURRICULA[label])
        fits[label] = classifier.fit(data.X, data.y, difficulty=scores)
    fits["expert plain"] = expert_fit(name, seed, data)
    fits["plain"] = model.fit(data.X, data.y)

    accuracy = {
        label: 100 * float(np.mean(np.asarray(fit.predict(data.X_test)) == data.y_test))
        for label, fit in fits.items()
    }
    wrong, named, found = data.y != data.truth, fits["auto"].label_issues()["row"], {}
    if wrong.any():
        found = {
            "AUROC": roc_auc_score(wrong, fits["auto"].difficulty_),
            "precision": wrong[named].sum() / max(len(named), 1),
            "recall": wrong[named].sum() / wrong.sum(),
        }
    key = {"model": name, "data": source, "condition": condition, "seed": seed}
    return key | {"accuracy": accuracy, "detection": found}


def measure_all(folder: Path, keys: list[Any]) -> list[Any]:
    """Measure one model on one data set, so that the fits share compiled code."""
    results = [measure(folder, *key) for key in keys]
    jax.clear_caches()  # The host keeps the compiled code of every model.
    return results


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1)
    for option, choices in (
        ("--models", MAIN_MODELS + OTHER_MODELS),
        ("--sets", (*SETS, CROWD)),
        ("--conditions", (*CONDITIONS, CROWD_LABELS)),
    ):
        parser.add_argument(option, nargs="+", choices=choices, default=choices)
    options = parser.parse_args()

    options.out.touch()
    results = [json.loads(line) for line in options.out.read_text().splitlines()]
    done = {(r["model"], r["data"], r["condition"], r["seed"]) for r in results}
    wanted = options.models, options.sets, options.conditions, range(options.seeds)
    left = (k for k in product(*wanted) if k not in done and is_measured(*k[:3]))
    tasks = [
        delayed(measure_all)(options.data, list(keys))
        for _, keys in groupby(left, lambda key: key[:2])
    ]
    running = Parallel(options.jobs, return_as="generator_unordered")(tasks)
    with options.out.open("a", buffering=1) as file:
        for batch in tqdm(running, total=len(tasks), unit="set"):
            results += batch
            print(*map(json.dumps, batch), sep="\n", file=file)
    print(report(results))


def is_measured(model: str, source: str, condition: str) -> bool:
    if source == CROWD or condition == CROWD_LABELS:
        return (model, source, condition) == ("GLVQ", CROWD, CROWD_LABELS)
    return model in MAIN_MODELS or condition in ("clean", "40%")


if __name__ == "__main__":
    main()
