"""Time whole fits beside prosemble's on one device: a GPU, if JAX has one.

    python benchmarks/accelerator.py --data DIR

Both sides get rows that are on that device already. prosemble's GLVQ is used, since its
GMLVQ needs an array of rows × prototypes × columns.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import jax
from sharded import make_rows
from speed import fit_seconds, rows_of, side_by_side

from lvq_curriculum_plugin.auditing.cache import forget

_COLUMNS = 32


def time_on_device(name: str, X: Any, y: Any) -> None:
    X, y = jax.device_put((X, y))
    fit = partial(fit_seconds, "GLVQ", X=X, y=y, n_prototypes_per_class=3, max_iter=200)
    fit(None, max_iter=2)

    def with_teacher() -> float:
        forget()
        return fit("auto")

    ours = {"`auto` with its teacher": with_teacher, "`soft`": partial(fit, "soft")}
    for work, host, seconds in side_by_side(partial(fit, None), ours):
        print(
            f"| {name}, {work} | {host:.3g} | {seconds:.3g} | {host / seconds:.3g}× |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=1_000_000, help="in 10,000s only")
    options = parser.parse_args()
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}\n")
    print("| Work | prosemble (s) | Ours (s) | Ratio |\n|---|---|---|---|")
    time_on_device("`letter`", *rows_of(options.data, "letter"))
    X, y, _ = make_rows(0, options.rows, _COLUMNS)
    time_on_device(f"{options.rows:,} simulated rows", X, y)


if __name__ == "__main__":
    main()
