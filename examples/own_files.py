"""Train one model on a table of which each process reads only its own file.

    python examples/own_files.py FOLDER --local 4

That starts four processes on this machine. Process i reads ``X`` and ``y`` from
``FOLDER/part{i}.npz``, which is made up if it does not exist. All files must have
equally many rows. On a cluster, leave out ``--local`` and start the script once on each
machine, as with ``srun``. The model is written to ``FOLDER/model.lvq``.
"""

import argparse
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

ROWS = 5000
COLUMNS = 8
CLASSES = 4
WRONG = 0.2


def make_up(path: Path, seed: int) -> None:
    """Write clouds of rows, of whose labels a fifth are wrong."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(CLASSES, size=ROWS)
    X = 3 * np.eye(CLASSES, COLUMNS)[truth] + rng.normal(size=(ROWS, COLUMNS))
    shift = (rng.random(ROWS) < WRONG) * rng.integers(1, CLASSES, ROWS)
    np.savez(path, X=X.astype("float32"), y=((truth + shift) % CLASSES).astype("int32"))


def train(folder: Path) -> None:
    """Every process runs this, after ``jax.distributed.initialize``."""
    # Importing prosemble starts JAX, so it comes this late.
    from prosemble.models import GMLVQ

    import lvq_curriculum_plugin as lvq

    path = folder / f"part{jax.process_index()}.npz"
    if not path.exists():
        make_up(path, jax.process_index())
    mesh = jax.make_mesh((jax.device_count(),), ("rows",))
    by_rows = NamedSharding(mesh, PartitionSpec("rows"))
    with np.load(path) as own:
        X, y = (jax.make_array_from_process_local_data(by_rows, own[k]) for k in "Xy")

    clf = lvq.with_curriculum(GMLVQ(max_iter=50)).fit(X, y)
    if jax.process_index() == 0:  # All processes hold the same model.
        clf.save(folder / "model.lvq")
        print(clf.audit_)


def start_processes(folder: Path, count: int) -> int:
    """Run this script ``count`` times, and return the worst exit status."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, __file__, str(folder), "--coordinator", address]
    processes = [
        subprocess.Popen([*command, "--processes", str(count), "--rank", str(rank)])
        for rank in range(count)
    ]
    return max([abs(process.wait()) for process in processes])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--local", type=int, help="how many processes to start here")
    manual = parser.add_argument_group("where JAX cannot find the cluster by itself")
    manual.add_argument("--coordinator", help="host:port of process 0")
    manual.add_argument("--processes", type=int, help="how many there are")
    manual.add_argument("--rank", type=int, help="which one this is, from 0")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.local:
        sys.exit(start_processes(options.folder, options.local))
    jax.distributed.initialize(options.coordinator, options.processes, options.rank)
    train(options.folder)


if __name__ == "__main__":
    main()
