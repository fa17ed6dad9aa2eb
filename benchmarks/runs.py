"""What the benchmarks of many small problems share: options, and a parallel run."""

import argparse
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from tqdm import tqdm


def command_line(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--jobs", type=int, default=1)
    return parser.parse_args()


def run_all(measure: Callable[..., Any], keys: Iterable[Any], options: Any) -> Any:
    """Return ``measure(folder, *key)`` for each key."""
    tasks = [delayed(_quietly)(measure, options.data, *key) for key in keys]
    running = Parallel(options.jobs, return_as="generator")(tasks)
    return list(tqdm(running, total=len(tasks), mininterval=10))


def _quietly(function: Callable[..., Any], *arguments: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return function(*arguments)
