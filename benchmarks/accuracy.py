"""Measure test accuracy beside the plain fit, on the same splits.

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
from problems import CROWD, KINDS, MANY, RARE, Problem, problem
from prosemble import models
from prosemble.core.activations import sigmoid_beta
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from tables import report
from tqdm import tqdm

PER_CLASS = 3
MAIN_MODELS, OTHER_MODELS = ("GLVQ", "GMLVQ"), ("RSLVQ", "SNG", "LGMLVQ")
NAMED = "hard", "soft", "superloss", "bootstrap", "transfer", "random", "anti"
CORE: dict[str, dict[str, Any]] = {"plain": {"strategy": "vanilla"}, "auto": {}}
LABEL_REPAIRS = {"relabel": {"relabel": True}}
OWN_LOSS = {"relabel": True, "objective": "host"}
"""The cut, the focus and the shrinkage act on the own loss, so they are tried on it."""

STRATEGIES: dict[str, dict[str, Any]] = {
    **{name: {"strategy": name} for name in NAMED},
    "no relabel": OWN_LOSS | {"relabel": False},
    "no cut": OWN_LOSS | {"end": 1.0, "relabel": False},
    "no pacing": OWN_LOSS | {"start": 1.0},
    "no focus": OWN_LOSS | {"focus": 0.0},
    "no shrinkage": OWN_LOSS | {"shrinkage": 0.0},
    "no init": OWN_LOSS | {"init": "host"},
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


def host_fit(name: str, seed: int, data: Problem) -> Any:
    """prosemble's own loop. Handing it its first rows saves most of a minute."""
    model = build(name, seed, data.X.shape[1])
    still = model.with_curriculum("vanilla").set_params(estimator__lr=1e-12)
    return model.fit(data.X, data.y, still.fit(data.X, data.y, stop_at=1).prototypes_)


def measure(name: str, source: str, condition: str, seed: int, data: Problem) -> Any:
    """Fit everything on one problem, and return the percentages."""
    rare, shown = source in RARE, name in MAIN_MODELS and is_showcase(source, condition)
    more = {"class_weight": "balanced"} if rare else {}
    model = build(name, seed, data.X.shape[1], **more)
    wanted = CORE | (LABEL_REPAIRS if name in MAIN_MODELS else {})
    if is_showcase(source, condition):
        wanted["own loss"] = OWN_LOSS
    fits = {
        label: model.with_curriculum(**options).fit(data.X, data.y)
        for label, options in (wanted | (STRATEGIES if shown else {})).items()
    }
    if shown:
        expert = build(name, seed, data.X.shape[1], transfer_fn=sigmoid_beta)
        expert = expert.with_curriculum("vanilla", init="trusted")
        fits["expert plain"] = expert.fit(data.X, data.y)
    if shown and seed == 0:
        fits["prosemble"] = host_fit(name, seed, data)

    predicted = {label: np.asarray(f.predict(data.X_test)) for label, f in fits.items()}
    score = balanced_accuracy_score if rare else accuracy_score
    found = {"score": {k: 100 * score(data.y_test, p) for k, p in predicted.items()}}
    if rare:
        named = data.y[fits["auto"].label_issues()["row"]]
        found["named"] = 100 * named.sum() / data.y.sum()
        found["recall"] = {
            k: 100 * p[data.y_test == 1].mean() for k, p in predicted.items()
        }
    return {"model": name, "data": source, "condition": condition, "seed": seed} | found


def measure_all(folder: Path, keys: list[Any]) -> list[Any]:
    """Measure one data set, so that the fits share compiled code."""
    warnings.simplefilter("ignore")
    results = []
    for case, same in groupby(keys, lambda key: key[1:]):
        data = problem(folder, *case)
        results += [measure(*key, data) for key in same]
    jax.clear_caches()  # The host keeps the compiled code of every model.
    return results


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--jobs", type=int, default=1)
    problems = [pair for kind in KINDS.values() for pair in product(*kind)]
    for option, choices in (
        ("--models", MAIN_MODELS + OTHER_MODELS),
        ("--sets", list(dict(problems))),
    ):
        parser.add_argument(option, nargs="+", choices=choices, default=choices)
    options = parser.parse_args()

    options.out.touch()
    results = [json.loads(line) for line in options.out.read_text().splitlines()]
    done = {(r["model"], r["data"], r["condition"], r["seed"]) for r in results}
    chosen = [pair for pair in problems if pair[0] in options.sets]
    wanted = ((m, *p, s) for p, s, m in product(chosen, options.seeds, options.models))
    left = (key for key in wanted if key not in done and is_measured(*key[:3]))
    tasks = [
        delayed(measure_all)(options.data, list(keys))
        for _, keys in groupby(left, lambda key: key[1])
    ]
    running = Parallel(options.jobs, return_as="generator_unordered")(tasks)
    with options.out.open("a", buffering=1) as file:
        for batch in tqdm(running, total=len(tasks), unit="set"):
            results += batch
            print(*map(json.dumps, batch), sep="\n", file=file)
    print(report(results))


def is_showcase(source: str, condition: str) -> bool:
    """Tell whether all strategies and families are run on a problem."""
    return source in MANY and condition in ("clean", "40%")


def is_measured(model: str, source: str, condition: str) -> bool:
    if source == CROWD:
        return model == "GLVQ"
    return model in MAIN_MODELS or is_showcase(source, condition)


if __name__ == "__main__":
    main()
