"""Measurements that need a process of their own, under this checkout or a release."""

import json
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from prosemble.models import GLVQ, GMLVQ
from sklearn.datasets import load_iris

CHECKOUT = Path(__file__).parents[1]


def in_process(
    task: Callable[..., Any], *arguments: Any, package: Path | None = CHECKOUT
) -> Any:
    """Return a task's result under the plugin in the folder ``package``."""
    if package is None:
        raise SystemExit("This study needs --release.")
    command = [
        sys.executable,
        __file__,
        task.__name__,
        json.dumps(arguments, default=str),
    ]
    settings = {
        k: v for k, v in os.environ.items() if not k.startswith("JAX_COMPILATION")
    }
    settings["PYTHONPATH"] = str(package)
    return json.loads(subprocess.check_output(command, env=settings))


def one_liner(folder: str, name: str, options: dict[str, Any]) -> list[float]:
    """Return the CPU seconds of a first fit and prediction, and of a later one."""
    from problems import raw_split

    seconds = []
    for seed in 0, 1:
        X, X_test, y, _ = raw_split(Path(folder), name, seed)
        begun = time.process_time()
        GMLVQ().with_curriculum(encode=True, **options).fit(X, y).predict_proba(X_test)
        seconds.append(time.process_time() - begun)
    return seconds


def on_iris(n_fits: int, strategy: str | None) -> float:
    """Return the seconds of one GMLVQ fit and prediction, or of several GLVQ fits."""
    X, y = load_iris(return_X_y=True)
    begun = time.perf_counter()
    rates = np.geomspace(0.001, 0.1, n_fits).tolist()
    for model in (
        [GMLVQ()] if n_fits == 1 else [GLVQ(lr=lr, epsilon=0.0) for lr in rates]
    ):
        fitted = (model.with_curriculum(strategy) if strategy else model).fit(X, y)
        np.asarray(fitted.predict(X) if n_fits == 1 else fitted.prototypes_)
    return time.perf_counter() - begun


def precisions(folder: str, cases: list[tuple[str, str, int]]) -> list[float]:
    """Return the audit's average precision on some problems."""
    from problems import problem
    from sklearn.metrics import average_precision_score

    from lvq_curriculum_plugin import audit

    found = []
    for name, labels, seed in cases:
        data = problem(Path(folder), name, labels, seed)
        chances = audit(data.X, data.y, random_state=seed).probability
        found.append(float(average_precision_score(data.y != data.truth, chances)))
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
