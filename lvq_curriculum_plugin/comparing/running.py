"""Make all the fits of a comparison, in several processes if asked to."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from joblib import Parallel, delayed
from sklearn import config_context, get_config

from ..common.progress import progress_bar
from ..errors import Notice
from .notices import holding_warnings
from .paired_fits import TestedFit, Trial
from .splits import Split

Contender = Callable[[Trial, Split], TestedFit]


def run_all(
    contenders: dict[str, Contender],
    reordered: dict[str, str],
    trial: Trial,
    runs: list[Split],
    n_jobs: int | None,
    progress: bool | None,
) -> tuple[dict[str, list[TestedFit]], list[Notice]]:
    """Return each contender's fit in each run, and the warnings of all.

    ``reordered`` has the strategy of each control that differs from it only in the
    order. Where the strategy's fit had no order, it stands for the control's too.
    """
    # scikit-learn's own Parallel would swap the warning filters round each task.
    parallel = Parallel(n_jobs, return_as="generator")
    task = partial(delayed(_run_one), trial, get_config())
    jobs = list(product(contenders, range(len(runs))))
    fits: dict[tuple[str, int], TestedFit] = {}
    notices: list[Notice] = []

    def fit_all(some: list[tuple[str, int]]) -> None:
        results = parallel([task(contenders[name], runs[i]) for name, i in some])
        for job, (fit, noted) in zip(some, results, strict=True):
            fits[job] = fit
            notices.extend(noted)
            bar.update()

    with progress_bar(progress, total=len(jobs), desc="Comparing") as bar:
        fit_all([(name, i) for name, i in jobs if name not in reordered])
        for control, i in product(reordered, range(len(runs))):
            if not fits[reordered[control], i].is_paced:
                fits[control, i] = fits[reordered[control], i]
                bar.update()
        fit_all([job for job in jobs if job not in fits])
    by_name = {name: [fits[name, i] for i in range(len(runs))] for name in contenders}
    return by_name, notices


def _run_one(
    trial: Trial, config: dict[str, Any], contender: Contender, run: Split
) -> tuple[TestedFit, list[Notice]]:
    with config_context(**config), holding_warnings() as notices:
        return contender(trial, run), notices
