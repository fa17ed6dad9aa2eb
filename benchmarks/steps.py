"""Time a step of each of the 90 models, under ``auto`` and in prosemble's own loop.

    python benchmarks/steps.py --data DIR [--rows N]

Only the loops are timed, once both are compiled. A figure is the median of three runs
that alternate between the sides.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jax
import numpy as np
from problems import load
from scipy.spatial.transform import Rotation
from sklearn.preprocessing import minmax_scale, scale

from lvq_curriculum_plugin.training.trainer import Trainer

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from cases import CASES, NO_LOSS

OUR_STEPS, HOST_STEPS, REPEATS = 100, 20, 3
_ROWS_FOR_MEDIANS = 120  # Each pass of MedianLVQ tries every row as every prototype.


def seconds_in(owner: Any, method: str, fit: Callable[[], Any]) -> float:
    """Return how long one method takes within a fit."""
    real, spans = getattr(owner, method), []

    def timed(*arguments: Any, **options: Any) -> Any:
        begun = time.perf_counter()
        result = jax.block_until_ready(real(*arguments, **options))
        spans.append(time.perf_counter() - begun)
        return result

    with patch.object(owner, method, timed):
        fit()
    return sum(spans)


def case(name: str, X: Any, y: Any) -> tuple[dict[str, Any], Any, Any]:
    """Return options and rows that suit a model, all made of the same table."""
    options: dict[str, Any] = {"n_prototypes_per_class": 3}
    if name.startswith(("OC", "SVQOCC")):
        options, y = {}, (y != np.bincount(y).argmax()).astype("int32")
        options["target_label"] = 0
    elif name.endswith("CBC"):
        options = {"n_classes": int(y.max()) + 1, "n_components": 18}
    if name.startswith("Riemannian"):
        X = Rotation.from_rotvec(0.3 * X[:, 16:19]).as_matrix().reshape(-1, 9)
    elif name.startswith("Image"):
        X = minmax_scale(X)
    elif "DKGMLVQ" in name:
        X = X / 6  # The exponential kernel needs rows of about unit length.
    rows = slice(_ROWS_FOR_MEDIANS if name == "MedianLVQ" else None)
    return options | {"lr": 0.01, "epsilon": 0.0}, X[rows].astype("float32"), y[rows]


def step_seconds(name: str, X: Any, y: Any) -> tuple[float, float]:
    """Return the host's time and ours."""
    options, X, y = case(name, X, y)
    steps = (2, 5) if name == "MedianLVQ" else (HOST_STEPS, OUR_STEPS)
    host, model = (CASES[name](max_iter=count, **options)[0] for count in steps)
    clf, loop = model.with_curriculum(), "fit" if name in NO_LOSS else "_fit_loop"
    first = {"initial_prototypes": clf.fit(X, y, stop_at=1).prototypes_}
    if name in NO_LOSS:
        clf.fit(X, y)
    if name.endswith("CBC") or name in ("LVQMLN", "PLVQ"):
        first = {}
    host.fit(X, y, **first)
    runs = [
        (
            seconds_in(host, loop, lambda: host.fit(X, y, **first)),
            seconds_in(Trainer, "run", lambda: clf.fit(X, y)),
        )
        for _ in range(REPEATS)
    ]
    theirs, ours = np.median(runs, axis=0)
    return theirs / steps[0], ours / len(clf.history_["loss"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--models", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    X, y = load(options.data, "satellite")
    rows = np.random.default_rng(0).permutation(len(y))[: options.rows]
    X, y, ratios = scale(X[rows].astype(float)), y[rows].astype("int32"), {}
    print("| Model | Host (ms) | Ours (ms) | Ratio |\n|---|---|---|---|")
    for name in options.models:
        host, ours = 1e3 * np.array(step_seconds(name, X, y))
        ratios[name] = host / ours
        print(f"| {name} | {host:.3g} | {ours:.3g} | {host / ours:.3g}× |", flush=True)
    slowest, median = min(ratios, key=ratios.get), np.median(list(ratios.values()))
    print(f"Median {median:.3g}×; slowest {slowest}, {ratios[slowest]:.3g}×")


if __name__ == "__main__":
    main()
