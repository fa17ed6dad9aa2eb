"""All the runs: first those that choose the rates, then those on the test images."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from . import network, protocol, runs
from .protocol import CONDITIONS, VANILLA
from .runs import Job, Outcome


def _run(data: Mapping[str, Any], job: Job, fingerprint: str) -> Outcome:
    return runs.run(data, job)


class Study:
    """Runs in parallel. Each is kept in a folder, so that none is made twice."""

    def __init__(
        self, data: Mapping[str, Any], steps: int, folder: Path, n_jobs: int
    ) -> None:
        self.data, self.steps, self.n_jobs = data, steps, n_jobs
        self.run = joblib.Memory(folder, verbose=0).cache(_run, ignore=["data"])
        code = [Path(m.__file__).read_bytes() for m in (network, protocol, runs)]
        self.fingerprint = joblib.hash((data, code, version("lvq-curriculum-plugin")))

    def tune(self, rates: Sequence[float], folds: int) -> dict[str, dict[float, float]]:
        """Return each condition's final validation accuracy at each rate."""

        def accuracies(outcomes: list[Outcome]) -> dict[float, float]:
            final = np.reshape([o.right[-1].mean() for o in outcomes], (-1, folds))
            return dict(zip(rates, 100 * final.mean(axis=1), strict=True))

        grid = [(rate, fold) for rate in rates for fold in range(folds)]
        jobs = [Job(CONDITIONS[VANILLA], self.steps, *at, folds) for at in grid]
        plain = self._all(jobs, f"tune {VANILLA}")
        first = rates.index(best(accuracies(plain))) * folds
        found = {}
        for name in CONDITIONS:
            jobs = [self._job(name, r, k, plain[first + k], folds) for r, k in grid]
            found[name] = accuracies(self._all(jobs, f"tune {name}"))
        return found

    def test(self, rates: Mapping[str, float], seeds: int) -> dict[str, NDArray[Any]]:
        """Return which test images were right: (seeds, checks, images) a condition."""
        start = CONDITIONS[VANILLA], self.steps, rates[VANILLA]
        plain = self._all([Job(*start, seed) for seed in range(seeds)], VANILLA)
        jobs = [
            self._job(name, rates[name], seed, plain[seed])
            for seed in range(seeds)
            for name in CONDITIONS
        ]
        right = np.array([outcome.right for outcome in self._all(jobs, "test")])
        return {name: right[i :: len(CONDITIONS)] for i, name in enumerate(CONDITIONS)}

    def _job(
        self,
        name: str,
        rate: float,
        seed: int,
        plain: Outcome,
        folds: int | None = None,
    ) -> Job:
        scores = plain.losses if CONDITIONS[name].ranking == "final" else None
        return Job(CONDITIONS[name], self.steps, rate, seed, folds, scores)

    def _all(self, jobs: list[Job], title: str) -> list[Outcome]:
        calls = (joblib.delayed(self.run)(self.data, j, self.fingerprint) for j in jobs)
        done = joblib.Parallel(self.n_jobs, return_as="generator")(calls)
        return list(tqdm(done, title, len(jobs), unit="run"))


def best(accuracies: Mapping[float, float]) -> float:
    """Return the rate of the highest accuracy."""
    return max(accuracies, key=accuracies.__getitem__)
