"""How much memory does a large fit take, in one process and in each of four?

Each process makes its own rows, and the table is the same either way. Memory is the
peak above that of a process that has imported everything and fitted a tiny table. It
includes the process's rows.
"""

import multiprocessing
import resource
import socket
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import jax
import numpy as np
from harness import Frames, Question, Record, Study, markdown
from jax.sharding import NamedSharding, PartitionSpec

SHAPE = 2_000_000, 128
CLASSES = 10
WRONG = 0.2
TEST_ROWS = 50_000
ROWS_A_PIECE = 10_000
FIGURES = "Memory (GiB)", "Seconds", "Accuracy (%)", "`noise_rate` (%)"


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


def sharded(options: Namespace, count: int) -> Iterator[Record]:
    """The greatest of each figure among the processes."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
        runs = [pool.submit(fit, SHAPE, address, count, rank) for rank in range(count)]
        found = np.max([run.result() for run in runs], axis=0)
    yield {"Processes": count} | dict(zip(FIGURES, found, strict=True))


def tables(frames: Frames) -> dict[str, str]:
    runs = frames["sharded"].sort_values("Processes").to_dict("records")
    rows = [
        {"Processes": f"{run['Processes']:.0f}"}
        | {figure: f"{run[figure]:.2f}" for figure in FIGURES}
        | {"Memory over one process's": f"{run[FIGURES[0]] / runs[0][FIGURES[0]]:.0%}"}
        for run in runs
    ]
    return {"Sharded rows": markdown(rows)}


QUESTION = Question(
    "memory", [Study(sharded, lambda _: [(1,), (4,)], is_timed=True)], tables
)

if __name__ == "__main__":
    QUESTION.run(__doc__)
