"""Test the claims of Hacohen and Weinshall (2019) on a small CNN, in plain JAX.

    python examples/small_mammals.py small_mammals.npz --out results

The file is a NumPy archive of the CIFAR-100 superclass "small mammals" (hamster,
mouse, rabbit, shrew, squirrel; Krizhevsky, 2009), with these arrays:

    images, images_test   uint8, (2500, 32, 32, 3) and (500, 32, 32, 3)
    y, y_test             labels from 0 to 4
    teacher_features      (2500, d): the training images through any pretrained
                          network; the published results used DINOv2-small

With ``--paper`` it runs the paper's own, far larger network and its four conditions,
from ``talk/paper.py``. That wants a GPU, and judges only what ends higher.

``talk/protocol.py`` has the conditions and the claims. Each finished run is kept under
``results/runs``: to resume, or to add seeds, give the command again. Conditions may
choose different rates, and a rate changes the accuracy by itself. To see the claims
without that, run it once more with one common rate in ``--rates``.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length
from talk import paper, protocol, report
from talk.study import Study, best

ARRAYS = "images", "y", "teacher_features", "images_test", "y_test"


def load(file: Path) -> dict[str, Any]:
    with np.load(file) as archive:
        data = dict(archive)
    missing = [name for name in ARRAYS if name not in data]
    if missing:
        raise ValueError(f"it lacks the arrays {missing}, and has {list(data)}.")
    check_consistent_length(*(data[name] for name in ARRAYS[:3]))
    check_consistent_length(*(data[name] for name in ARRAYS[3:]))
    shapes = {data[name].shape[1:] for name in ("images", "images_test")}
    side = data["images"].shape[1]
    if shapes != {(side, side, 3)} or side % 2:
        raise ValueError(f"images must be square, of one even side, in RGB: {shapes}.")
    return data


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--paper", action="store_true", help="the paper's own network")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seeds", type=int, default=protocol.SEEDS)
    parser.add_argument("--rates", type=float, nargs="+", default=protocol.RATES)
    parser.add_argument("--folds", type=int, default=protocol.FOLDS)
    parser.add_argument("--jobs", type=int, help="processes (default: 2)")
    parser.add_argument("--out", type=Path, default=Path("results"))
    options = parser.parse_args()
    if options.steps is None:
        options.steps = paper.STEPS if options.paper else protocol.STEPS
    is_tuned = (options.rates, options.folds) != (protocol.RATES, protocol.FOLDS)
    if options.paper and (is_tuned or options.jobs):
        parser.error(
            "--paper has its own rates and one process: no --rates, --folds or --jobs"
        )
    if options.paper and not 0 < options.steps <= paper.STEPS:
        parser.error(f"--paper takes from 1 to {paper.STEPS} steps")
    least_steps = 1 if options.paper else protocol.CHECKS
    if min(options.seeds, options.folds) < 2 or options.steps < least_steps:
        parser.error(f"it needs 2 seeds, 2 folds and {least_steps} steps, or more")
    if not all(0 < rate < np.inf for rate in options.rates):
        parser.error("the rates must be positive numbers")
    try:
        data = load(options.file)
        options.out.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        parser.error(f"cannot run on {options.file}: {error}")

    if options.paper:
        print(paper.study(data, options.steps, options.seeds, options.out / "runs"))
        return
    study = Study(data, options.steps, options.out / "runs", options.jobs or 2)
    tuned = study.tune(sorted(set(options.rates)), options.folds)
    (options.out / "validation.json").write_text(json.dumps(tuned, indent=1))
    right = study.test({name: best(tuned[name]) for name in tuned}, options.seeds)
    runs = [
        {name: (100 * right[name][seed].mean(axis=1)).tolist() for name in right}
        for seed in range(options.seeds)
    ]
    (options.out / "small_mammals.json").write_text(json.dumps(runs))
    picture = report.curves(right, options.steps)
    picture.savefig(options.out / "small_mammals.png", dpi=110)
    print(report.claims(right), report.conditions(right, tuned), sep="\n\n")


if __name__ == "__main__":
    main()
