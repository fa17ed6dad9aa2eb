"""Time curriculum fits beside prosemble's plain fit, with equal steps.

    python benchmarks/speed.py --data DIR

Each figure is a median of runs that alternate between the sides. Run it on an
otherwise idle machine. ``steps.py`` times a step of every model.
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from problems import load
from prosemble import models
from sklearn.preprocessing import scale
from steps import seconds_in

from lvq_curriculum_plugin.auditing.cache import forget
from lvq_curriculum_plugin.strategies.quantiles import quantiles
from lvq_curriculum_plugin.training.trainer import Trainer

Row = tuple[str, float, float]
REPEATS, LONG = 3, 10


class OwnGLVQ(models.GLVQ):
    """A user's subclass, whose loss gives only a mean."""

    def _compute_loss(self, *arguments: Any) -> Any:
        return super()._compute_loss(*arguments)


MODELS = vars(models) | {"OwnGLVQ": OwnGLVQ}


def fit_seconds(
    name: str, strategy: str | None, X: Any, y: Any, how: Any = None, **options: Any
) -> float:
    """Time a new model's fit: the host's own if there is no strategy."""
    begun = time.perf_counter()
    model = MODELS[name](epsilon=0.0, **options)
    model = model if strategy is None else model.with_curriculum(strategy, **how or {})
    jax.block_until_ready(model.fit(X, y).prototypes_)
    seconds = time.perf_counter() - begun
    assert model.n_iter_ == model.max_iter
    return seconds


def side_by_side(host: Callable[[], float], ours: dict[str, Any]) -> Iterator[Row]:
    """Time each after one run that does not count. A long run is not repeated."""
    ways = [host, *ours.values()]
    times: list[list[float]] = [[] for _ in ways]
    for way in ours.values():
        way()
    for _ in range(REPEATS):
        for way, seconds in zip(ways, times, strict=True):
            if not seconds or seconds[0] < LONG:
                seconds.append(way())
    theirs, *medians = map(np.median, times)
    return ((work, theirs, s) for work, s in zip(ours, medians, strict=True))


def soft_fits(work: str, name: str, X: Any, y: Any, **options: Any) -> Iterator[Row]:
    fit = partial(fit_seconds, name, X=X, y=y, **options)
    fit(None, max_iter=2)
    exact = partial(fit, "soft", how={"sampling": False})
    ours = {work: partial(fit, "soft"), f"{work}, `sampling=False`": exact}
    return side_by_side(partial(fit, None), ours)


def rows_of(data: Path, name: str, n: int | None = None) -> tuple[Any, Any]:
    X, y = load(data, name)
    return scale(X[:n].astype(float)).astype("float32"), y[:n].astype("int32")


def fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def glvq(data: Path) -> Iterator[Row]:
    for n_rows in 20_000, 14_000:
        yield from _glvq_on(*rows_of(data, "letter", n_rows))


def _glvq_on(X: Any, y: Any) -> Iterator[Row]:
    fit = partial(fit_seconds, "GLVQ", X=X, y=y, n_prototypes_per_class=3, max_iter=200)
    fit(None, max_iter=2)

    def with_teacher() -> float:
        forget()
        return fit("auto")

    ours = {
        "`auto` with its teacher": with_teacher,
        "`auto` with its audit reused": partial(fit, "auto"),
        "`auto`'s loop alone": lambda: seconds_in(Trainer, "run", partial(fit, "auto")),
        "`soft`": partial(fit, "soft"),
        "`soft`, `sampling=False`": partial(fit, "soft", how={"sampling": False}),
    }
    return side_by_side(
        partial(fit, None), {f"GLVQ, {len(y):,} rows, {k}": v for k, v in ours.items()}
    )


def letter(data: Path) -> Iterator[Row]:
    X, y = rows_of(data, "letter")
    for name in "GRLVQ", "GMLVQ", "LGMLVQ":
        yield from soft_fits(f"`letter`, {name}", name, X, y, n_prototypes_per_class=3)


def own_loss(data: Path) -> Iterator[Row]:
    """Subtract a short fit from a long one, so that the host's compiling cancels."""
    X, y = rows_of(data, "satellite")

    def hundred_steps(strategy: str | None, **how: Any) -> float:
        fit = partial(fit_seconds, "OwnGLVQ", strategy, X, y, how)
        long, short = (fit(n_prototypes_per_class=3, max_iter=n) for n in (1020, 20))
        return (long - short) / 10

    ours = {
        "100 steps of a subclass's loss": partial(hundred_steps, "soft"),
        "The same, `sampling=False`": partial(hundred_steps, "soft", sampling=False),
    }
    return side_by_side(partial(hundred_steps, None), ours)


def first_fits(data: Path) -> Iterator[Row]:
    def seconds(*arguments: str) -> float:
        script = Path(__file__).with_name("first_fit.py")
        return float(subprocess.check_output([sys.executable, script, *arguments]))

    for work, task, strategy in (
        ("First `auto` GMLVQ fit and predict on iris", "one", "auto"),
        ("20 `soft` GLVQ fits on iris", "search", "soft"),
    ):
        ours = {work: partial(seconds, task, strategy)}
        yield from side_by_side(partial(seconds, task), ours)


def quantile(data: Path) -> Iterator[Row]:
    losses = jax.random.normal(jax.random.key(0), (1_000_000,))

    def timer(function: Callable[[Any], Any]) -> Callable[[], float]:
        program = jax.jit(function).lower(losses).compile()
        return lambda: timeit(lambda: program(losses).block_until_ready(), number=1)

    ours = timer(lambda values: quantiles(values, 0.3))
    work = "Quantile of a million losses, against `jnp.sort`"
    return side_by_side(timer(lambda values: jnp.sort(values)[300_000]), {work: ours})


def peak_gib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def new_shapes() -> list[float]:
    """Return the peak memory after each hundred fits. No two share a program."""
    rng, peaks = np.random.default_rng(0), []
    for count in range(300):
        y = np.arange(100 + 37 * (count % 10)) % 3
        X = rng.normal(size=(len(y), 3 + count // 10)) + y[:, None]
        models.GMLVQ(max_iter=10).with_curriculum("soft").fit(X, y).predict(X)
        peaks.append(peak_gib())
    return peaks[99::100]


def memory() -> None:
    peaks = ", ".join(f"{1024 * peak:.0f}" for peak in fresh_process(new_shapes))
    print(f"Peak MiB after 100, 200 and 300 fits of new shapes: {peaks}.\n")


def large_fit(n: int, **how: Any) -> tuple[float, float]:
    """Return the seconds of a fit, and the peak memory of its process in GiB."""
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=n)
    X = rng.standard_normal((n, 32), "float32")
    X += rng.normal(0, 0.6, (10, 32)).astype("float32")[y]
    seconds = fit_seconds("GMLVQ", "auto", X, y, how)
    return seconds, peak_gib()


def scaling() -> None:
    (small, _), (large, peak) = (fresh_process(large_fit, n) for n in (10**5, 10**6))
    print(
        f"`auto` GMLVQ: {small:.1f} s for 100,000 rows and {large:.1f} s for "
        f"1,000,000 ({large / small:.1f} times as long), with {peak:.2f} GiB at peak.\n"
    )
    seconds, peak = fresh_process(
        partial(large_fit, encode=True, objective="likelihood"), 10**6
    )
    print(f"With `encode=True` and the likelihood: {seconds:.1f} s, {peak:.2f} GiB.\n")


PARTS = {part.__name__: part for part in (glvq, letter, own_loss, first_fits, quantile)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    everything = [*PARTS, "scaling", "memory"]
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    options = parser.parse_args()
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}\n")
    # A child process inherits its parent's peak memory, so these parts go first.
    if "scaling" in options.only:
        scaling()
    if "memory" in options.only:
        memory()
    print("| Work | Host (s) | Ours (s) | Ratio |\n|---|---|---|---|")
    for name in filter(options.only.__contains__, PARTS):
        for work, host, ours in PARTS[name](options.data):
            print(
                f"| {work} | {host:.3g} | {ours:.3g} | {host / ours:.3g}× |", flush=True
            )


if __name__ == "__main__":
    main()
