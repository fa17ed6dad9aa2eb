"""Fit ``auto`` GMLVQ in one process and in several, of which each makes its own rows.

    python benchmarks/sharded.py --rows 2000000 --columns 128 --processes 4

The table is the same either way. Memory is the peak above that of a process that has
imported everything and fitted a tiny table, and includes the process's rows.
"""

import argparse
import multiprocessing
import resource
import socket
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

CLASSES, WRONG, TEST_ROWS, ROWS_A_PIECE = 10, 0.2, 50_000, 10_000


def make_rows(first: int, count: int, n_columns: int) -> tuple[Any, Any, Any]:
    """Return some rows of an endless table, their labels and their true classes."""
    centres = np.random.default_rng(0).normal(
        0, 3 / n_columns**0.5, (CLASSES, n_columns)
    )
    X, (y, truth) = (
        np.empty((count, n_columns), "float32"),
        np.empty((2, count), "int32"),
    )
    for start in range(0, count, ROWS_A_PIECE):
        rng = np.random.default_rng([1, first + start])
        rows, size = slice(start, start + ROWS_A_PIECE), ROWS_A_PIECE
        truth[rows] = rng.integers(CLASSES, size=size)
        X[rows] = centres[truth[rows]] + rng.standard_normal(
            (size, n_columns), "float32"
        )
        shift = (rng.random(size) < WRONG) * rng.integers(1, CLASSES, size)
        y[rows] = (truth[rows] + shift) % CLASSES
    return X, y, truth


def peak_gib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def fit(shape: tuple[int, int], address: str, count: int, rank: int) -> list[float]:
    """Return one process's memory, seconds, test accuracy and noise rate."""
    if count > 1:
        jax.distributed.initialize(address, count, rank)
    from prosemble.models import GMLVQ  # Importing it starts JAX.

    X, y, _ = make_rows(0, ROWS_A_PIECE, 4)
    GMLVQ(max_iter=2).with_curriculum().fit(X[:300], y[:300])
    idle, own = peak_gib(), shape[0] // count
    X, y, _ = make_rows(rank * own, own, shape[1])
    if count > 1:
        by_rows = NamedSharding(
            jax.make_mesh((count,), ("rows",)), PartitionSpec("rows")
        )
        X, y = (
            jax.make_array_from_process_local_data(by_rows, part) for part in (X, y)
        )
    begun = time.perf_counter()
    clf = GMLVQ().with_curriculum().fit(X, y)
    seconds, memory = time.perf_counter() - begun, peak_gib() - idle
    X, _, truth = make_rows(shape[0], TEST_ROWS, shape[1])
    return [memory, seconds, 100 * clf.score(X, truth), 100 * clf.audit_.noise_rate]


def in_processes(shape: tuple[int, int], count: int) -> Any:
    """Return the greatest of each figure among the processes."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
        runs = [pool.submit(fit, shape, address, count, rank) for rank in range(count)]
        return np.max([run.result() for run in runs], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--columns", type=int, default=128)
    parser.add_argument("--processes", type=int, default=4)
    options = parser.parse_args()
    if options.rows % (ROWS_A_PIECE * options.processes):
        parser.error(f"Each process needs a multiple of {ROWS_A_PIECE:,} rows.")
    shape = options.rows, options.columns
    found = {count: in_processes(shape, count) for count in (1, options.processes)}
    print("| Processes | Memory (GiB) | Seconds | Accuracy (%) | `noise_rate` (%) |")
    print("|---|---|---|---|---|")
    for count, figures in found.items():
        print(f"| {count} | {' | '.join(f'{value:.2f}' for value in figures)} |")
    share = found[options.processes][0] / found[1][0]
    print(f"\nEach of {options.processes} takes {share:.0%} of one process's memory.")


if __name__ == "__main__":
    main()
