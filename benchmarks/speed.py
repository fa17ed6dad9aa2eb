"""Time curriculum fits beside prosemble's plain fit, with equal steps.

    python benchmarks/speed.py --data DIR

Each figure is a median of runs that alternate between the two sides. Run it on an
otherwise idle machine.
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from problems import load
from prosemble import models
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

from lvq_curriculum_plugin.strategies.quantiles import quantiles

Row = tuple[str, float, float]
REPEATS = 3


class OwnGLVQ(models.GLVQ):
    """A user's subclass, whose loss can only be called row by row."""

    def _compute_loss(self, *arguments: Any) -> Any:
        return super()._compute_loss(*arguments)


MODELS = vars(models) | {"OwnGLVQ": OwnGLVQ}


def fit_seconds(
    name: str, strategy: str | None, X: Any, y: Any, **options: Any
) -> float:
    """Time a new model's fit: the host's own if there is no strategy."""
    begun = time.perf_counter()
    model = MODELS[name](epsilon=0.0, **options)
    model = model if strategy is None else model.with_curriculum(strategy)
    jax.block_until_ready(model.fit(X, y).prototypes_)
    seconds = time.perf_counter() - begun
    assert model.n_iter_ == model.max_iter
    return seconds


def side_by_side(seconds: Callable[[str | None], float], strategy: str) -> Any:
    """Return the host's time and ours, after one run of each that does not count."""
    runs = [(seconds(None), seconds(strategy)) for _ in range(1 + REPEATS)]
    return np.median(runs[1:], axis=0)


def rows_of(data: Path, name: str, n: int | None = None) -> tuple[Any, Any]:
    X, y = load(data, name)
    return scale(X[:n].astype(float)).astype("float32"), y[:n].astype("int32")


def fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def letter(data: Path) -> Iterator[Row]:
    X, y = rows_of(data, "letter")
    for name in "GLVQ", "GRLVQ", "GMLVQ", "LGMLVQ":
        fit = partial(fit_seconds, name, X=X, y=y, n_prototypes_per_class=3)
        yield f"`letter`, {name}", *side_by_side(fit, "soft")


def fashion(data: Path) -> Iterator[Row]:
    X, y = rows_of(data, "fashion", 4000)
    for name in "GRLVQ", "GMLVQ", "LGMLVQ":
        options = {"n_prototypes_per_class": 2, "max_iter": 20}
        options |= {} if name == "GRLVQ" else {"latent_dim": 32}
        fit = partial(fit_seconds, name, X=X, y=y, **options)
        yield f"`fashion`, {name}", *side_by_side(fit, "soft")


def first_fit_seconds(data: Path, strategy: str | None) -> float:
    X, y = rows_of(data, "letter")
    return fit_seconds("GMLVQ", strategy, X, y, n_prototypes_per_class=3)


def first_fit(data: Path) -> Iterator[Row]:
    times = (fresh_process(first_fit_seconds, data, s) for s in (None, "auto"))
    yield "`auto`, first GMLVQ fit on `letter` in a process", *times


def search_seconds(strategy: str | None) -> float:
    X, y = load_iris(return_X_y=True)
    rates = np.geomspace(0.001, 0.1, 20).tolist()
    return sum(fit_seconds("GLVQ", strategy, X, y, lr=lr) for lr in rates)


def search(data: Path) -> Iterator[Row]:
    times = (fresh_process(search_seconds, s) for s in (None, "soft"))
    yield "20 GLVQ fits on iris, from a fresh process", *times
    yield "The same, again", *side_by_side(search_seconds, "soft")


def general_path(data: Path) -> Iterator[Row]:
    """Subtract a short fit from a long one, so that the host's compiling cancels."""
    X, y = rows_of(data, "satellite")

    def hundred_steps(name: str, strategy: str | None) -> float:
        fit = partial(fit_seconds, name, strategy, X, y, n_prototypes_per_class=3)
        return (fit(max_iter=520) - fit(max_iter=20)) / 5

    for name in "DKGLVQ", "DKGMLVQ", "SiameseGLVQ", "WGLVQ", "PLVQ", "OwnGLVQ":
        times = side_by_side(partial(hundred_steps, name), "soft")
        yield f"General path, 100 steps of {name} on `satellite`", *times


def quantile(data: Path) -> Iterator[Row]:
    losses = jax.random.normal(jax.random.key(0), (1_000_000,))
    ways = {
        None: jax.jit(lambda values: jnp.sort(values)[300_000]),
        "ours": jax.jit(lambda values: quantiles(values, 0.3)),
    }

    def seconds(way: str | None) -> float:
        begun = time.perf_counter()
        ways[way](losses).block_until_ready()
        return time.perf_counter() - begun

    yield (
        "Quantile of a million losses, against `jnp.sort`",
        *side_by_side(seconds, "ours"),
    )


def large_fit(n: int) -> tuple[float, float]:
    """Return the seconds of a fit, and the peak memory of its process in GiB."""
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=n)
    X = rng.standard_normal((n, 32), "float32")
    X += rng.normal(0, 0.6, (10, 32)).astype("float32")[y]
    seconds = fit_seconds("GMLVQ", "auto", X, y)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def scaling() -> None:
    (small, _), (large, peak) = (fresh_process(large_fit, n) for n in (10**5, 10**6))
    print(
        f"`auto` GMLVQ: {small:.1f} s for 100,000 rows and {large:.1f} s for "
        f"1,000,000 ({large / small:.1f} times as long), with {peak:.2f} GiB at peak.\n"
    )


PARTS = {
    part.__name__: part
    for part in (letter, fashion, first_fit, search, general_path, quantile)
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    everything = [*PARTS, "scaling"]
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    options = parser.parse_args()
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}\n")
    # A child process inherits its parent's peak memory, so this part goes first.
    if "scaling" in options.only:
        scaling()
    print("| Work | Host (s) | Ours (s) | Ratio |\n|---|---|---|---|")
    for name in filter(options.only.__contains__, PARTS):
        for work, host, ours in PARTS[name](options.data):
            print(
                f"| {work} | {host:.3g} | {ours:.3g} | {host / ours:.3g}× |", flush=True
            )


if __name__ == "__main__":
    main()
