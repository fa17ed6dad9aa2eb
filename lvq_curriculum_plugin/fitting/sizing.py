"""``prototypes="auto"``: the smallest model that is about as good as the best.

Each size is trained on some folds of the rows and scored on the others. All folds share
the fit's one audit, so a row is scored by the label and the weight that it trains with.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter, Settings
from ..auditing.copies import number_cases
from ..auditing.partition import Partition
from ..common.progress import progress_bar
from ..common.rows import subset
from ..errors import silenced
from ..inputs.row_data import RowData
from ..likelihood.training_adapter import TrainingAdapter
from ..training.blocks import inspect
from ..training.plan import Plan
from ..training.trainer import Trainer
from .blueprint import Blueprint
from .decisions import Decision
from .sizing_by_practice import size_by_practice

SIZES, FOLDS = (1, 2, 4, 8, 16), 3
_ROWS_A_PROTOTYPE = 2
"""A class has at least this many distinct rows for each prototype after its first."""

_ENOUGH_SCORED = 5000
"""No further fold is run once this many rows, or groups, are scored."""

_TOLERANCE = 0.5
"""A size is about as good as the best if it is within this many standard errors.

It is less than the usual 1, because the folds have fewer rows than the final fit, which
favours the small sizes.
"""

_WORK_OF_COMPILING = 5e9
"""Rows times steps times prototype entries that take about as long as compiling."""

_PATIENCE = 2
"""The search ends after this many larger sizes have not changed the choice."""


def check_prototypes(
    option: Any, settings: Settings, data: RowData, model: str
) -> None:
    """Refuse a choice of size that cannot be made."""
    if option is None:
        return
    if not (isinstance(option, str) and option == "auto"):
        raise ValueError(
            f"prototypes must be 'auto' or None, got {option!r}. For a number of your "
            "own, set the model's n_prototypes_per_class."
        )
    if not settings.resizable:
        raise ValueError(
            f"prototypes='auto' cannot apply: {model} has no number of prototypes for "
            "each class that could be chosen. Search its size with GridSearchCV."
        )
    if data.prototypes is not None:
        raise ValueError(
            "prototypes='auto' cannot apply: initial_prototypes fix the size."
        )


def choose_size(
    adapter: Adapter, blueprint: Blueprint, groups: Any, progress: bool | None
) -> Decision[list[int]]:
    """Try ever larger sizes while they do better, and return each class's count."""
    y, weight = blueprint.y, blueprint.weight * blueprint.ranking.kept
    partition = Partition.of(blueprint.X, groups)
    cases = number_cases(blueprint.X, partition.copy)
    units = partition.group if partition.grouped else cases
    ladder = _ladder(y[weight > 0], partition.copy[weight > 0], y.max() + 1)
    folds = list(_folds(y, weight, Partition(cases, units), blueprint.seed))
    if len(ladder) == 1 or not folds:
        few = "rows" if len(ladder) == 1 or groups is None else "groups in each class"
        reason = f"1 a class: there are too few {few} to try more"
        return Decision("prototypes", ladder[1], reason)

    if isinstance(adapter, TrainingAdapter) and adapter.wishes.has_practice_rows:
        return size_by_practice(adapter, blueprint, ladder, progress)
    if not blueprint.steer:
        blueprint = replace(blueprint, validation=None)
    parts = [blueprint.take(train) for train, _ in folds]
    scored = np.concatenate([test for _, test in folds])
    share = weight[scored] / weight[scored].sum()
    hits: dict[int, NDArray[Any]] = {}
    n_fits, shared_size = len(ladder) * len(folds), _shared_size(list(ladder), parts)
    with progress_bar(
        progress, total=n_fits, unit="fit", desc="Choosing the size"
    ) as bar:
        for size, counts in ladder.items():
            found = []
            for part, (_, test) in zip(parts, folds, strict=True):
                resized = adapter.with_prototypes(counts)
                plan = _padded_plan(resized, part, max(size, shared_size))
                found.append(_hits(plan, subset(blueprint.X, test), y[test]))
                bar.update()
            hits[size] = np.concatenate(found).astype(float)
            chosen = _smallest_as_good(hits, share, units[scored])
            if sum(other > chosen for other in hits) >= _PATIENCE or hits[chosen].all():
                bar.total = bar.n
                break
    scores = {size: share @ right for size, right in hits.items()}
    reason = _describe(chosen, ladder[chosen], scores)
    return Decision("prototypes", ladder[chosen], reason)


def _ladder(
    y: NDArray[Any], copy: NDArray[Any], n_classes: int
) -> dict[int, list[int]]:
    """Return each class's count at each size that adds any prototype."""
    distinct = np.bincount(np.unique([y, copy], axis=1)[0], minlength=n_classes)
    most = np.maximum(distinct // _ROWS_A_PROTOTYPE, 1)
    return {
        size: np.minimum(size, most).tolist()
        for size in SIZES
        if size // 2 < most.max()
    }


def _folds(
    y: NDArray[Any], weight: NDArray[Any], partition: Partition, seed: int
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Yield the rows to train on and those to score. No class is held out whole."""
    fold, n_scored = partition.folds(y, FOLDS, seed), 0
    for k in range(FOLDS):
        train = partition.apart_from(fold == k)
        is_missing = np.bincount(y, weight * train) == 0
        test = (fold == k) & ~is_missing[y] & (weight > 0)
        if test.any():
            yield np.flatnonzero(train | is_missing[y]), np.flatnonzero(test)
        n_scored += len(np.unique(partition.group[test]))
        if n_scored >= _ENOUGH_SCORED:
            return


def _shared_size(sizes: list[int], parts: list[Blueprint]) -> int:
    """Return the size to which the smaller ones are padded, to share its program."""
    n_classes = parts[0].y.max() + 1
    cells_read = sum(np.prod(part.X.shape) * part.settings.max_iter for part in parts)
    work = cells_read * n_classes
    return max(size for size in sizes if size == 1 or size * work <= _WORK_OF_COMPILING)


def _padded_plan(adapter: Adapter, blueprint: Blueprint, size: int) -> Plan:
    # The final fit gives the same warnings, once.
    with silenced():
        plan = blueprint.plan(adapter, progress=False)
    if plan.remeasured:  # That scorer is shown the model, which has no padding.
        return plan
    objective, params = plan.objective.padded(plan.params, size)
    return replace(plan, objective=objective, params=params)


def _hits(plan: Plan, X: NDArray[Any], y: NDArray[Any]) -> NDArray[np.bool_]:
    """Train, and tell which of some other rows the model then gets right."""
    trainer = Trainer(plan)
    trainer.run()
    _, margin = inspect(plan.objective, trainer.final_params(), X, y)
    return margin < 0


def _smallest_as_good(
    hits: dict[int, NDArray[Any]], share: NDArray[Any], units: NDArray[Any]
) -> int:
    """The standard error is that of the paired difference, with each unit as one."""
    best = max(hits.values(), key=lambda right: share @ right)

    def is_as_good(size: int) -> bool:
        lost = best - hits[size]
        error = np.linalg.norm(np.bincount(units, share * (lost - share @ lost)))
        return bool(share @ lost <= _TOLERANCE * error)

    return min(filter(is_as_good, hits))


def _describe(size: int, counts: list[int], scores: dict[int, float]) -> str:
    each = f"{size} a class" if min(counts) == size else f"up to {size} a class"
    tried = ", ".join(f"{score:.1%} with {size}" for size, score in scores.items())
    return (
        f"{each}, {sum(counts)} in all: the fewest that do about as well as the best. "
        f"Held-out accuracy on the labels as trained: {tried}"
    )
