"""Time weightings and tuning, and count how often a shuffled order "beats random".

    python benchmarks/adapting.py --data DIR

Run it on an otherwise idle machine.
"""

import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from problems import problem, spoil
from prosemble.models import GLVQ, GMLVQ
from runs import command_line
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from speed import fit_seconds, rows_of
from steps import seconds_in

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.auditing.cache import forget
from lvq_curriculum_plugin.training.trainer import Trainer

_REPEATS, _COMPARISONS, _RATES = 3, 40, [0.003, 0.01, 0.03]


def time_of_a_step(folder: Path) -> None:
    X, y = rows_of(folder, "letter")

    def loop(strategy: str, weighting: str | None) -> float:
        how = {"sampling": False, "weighting": weighting}
        fit = partial(
            fit_seconds, "GLVQ", strategy, X, y, how, n_prototypes_per_class=3
        )
        return seconds_in(Trainer, "run", fit)

    names = "hardness", "forgetting", "mastery"
    ways = [("soft", None), *(("vanilla", name) for name in names)]
    times = [[loop(*way) for way in ways] for _ in range(1 + _REPEATS)]
    soft, *others = np.median(times[1:], axis=0)
    for name, seconds in zip(names, others, strict=True):
        print(f"A step of {name} over one of soft: {seconds / soft:.2f}")


def shuffled(difficulty: Any, *, key: Any) -> Any:
    """Another random order than that of the control."""
    return jax.random.permutation(jax.random.fold_in(key, 1), difficulty)


def false_claims() -> None:
    count = 0
    for seed in range(_COMPARISONS):
        X, y = make_classification(
            400, 8, n_informative=4, n_classes=3, random_state=seed
        )
        strategies = {"shuffled": {"order": shuffled}}
        result = lvq.compare(GLVQ(max_iter=50), X, spoil(y, "30%", seed), strategies)
        count += result.against_random("shuffled") == "beats it"
    print(f"A shuffled auto beats random in {count} of {_COMPARISONS} comparisons")


def cost_of_tuning(folder: Path) -> None:
    data, orders = problem(folder, "satellite", "20%", 0), ("hard_first", "random")
    model, test = GMLVQ(n_prototypes_per_class=2), (data.X_test, data.y_test)

    def compared() -> None:
        tune = {"estimator__lr": _RATES}
        lvq.compare(model, data.X, data.y, tune=tune, seeds=3, test_data=test)

    def one_by_one() -> None:
        for seed in range(3):
            X, X_held, y, y_held = train_test_split(
                data.X, data.y, test_size=0.3, stratify=data.y, random_state=seed
            )
            ways = [{}, {"strategy": "vanilla"}, *({"order": o} for o in orders)]
            for clf in (
                model.with_curriculum(**way, random_state=seed) for way in ways
            ):
                scores = [
                    clf.set_params(estimator__lr=lr).fit(X, y).score(X_held, y_held)
                    for lr in _RATES
                ]
                clf.set_params(estimator__lr=_RATES[np.argmax(scores)])
                clf.fit(data.X, data.y).score(*test)

    def timed(work: Any) -> float:
        forget()
        begun = time.perf_counter()
        work()
        return time.perf_counter() - begun

    times = [[timed(compared), timed(one_by_one)] for _ in range(_REPEATS)]
    together, apart = np.mean(times[1:], axis=0)
    print(f"compare with three rates over its fits one by one: {together / apart:.2f}")


def main() -> None:
    folder = command_line(__doc__).data
    warnings.simplefilter("ignore", lvq.CurriculumWarning)
    time_of_a_step(folder)
    cost_of_tuning(folder)
    false_claims()


if __name__ == "__main__":
    main()
