"""``prototypes="auto"``: the smallest model that is about as good as the best.

Ever larger sizes are trained, until the choice is settled. A fit with practice rows
scores them on unseen ones. Any other scores them by cross-validation.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..adapter import Params
from ..auditing.copies import number_cases
from ..auditing.partition import Partition
from ..common.progress import progress_bar
from ..common.rows import subset
from ..errors import silenced
from ..likelihood.distillation import SoftRows
from ..likelihood.loss import HeadObjective
from ..likelihood.stages import Stages
from ..training.blocks import inspect
from ..training.caching import compiled
from ..training.plan import Plan
from ..training.trainer import Trainer
from .planner import SMALL_SIZE, Planner

SIZES = 1, 2, 4, 8, 16
FOLDS = 3

_ROWS_A_PROTOTYPE = 2
_ROWS_A_TYPICAL_CASE = 20
"""A class has at least so many distinct rows for each prototype after its first."""

Ladder = dict[int, list[int]]
"""Each class's number of prototypes, at each size."""


class Size(NamedTuple):
    """Each class's number of prototypes, and a note on how it was chosen.

    Attributes:
        progress: The last checkpoint of the search's run, if that is the very run of a
            model of this size.
    """

    counts: list[int]
    note: str
    progress: dict[str, Any] | None = None


def choose_size(planner: Planner) -> Size:
    """Try sizes until the choice is settled."""
    data, y = planner.task.data, planner.y
    weight = planner.decisions.weight * planner.decisions.ranking.kept
    partition = Partition.of(data.X, data.groups)
    rows_each = _ROWS_A_TYPICAL_CASE if planner.is_tied else _ROWS_A_PROTOTYPE
    ladder = _ladder(y[weight > 0], partition.copy[weight > 0], y.max() + 1, rows_each)
    by_folds = _ByFolds(planner, ladder, partition, weight)
    if len(ladder) == 1 or not by_folds.splits:
        has_rows = len(ladder) > 1 and data.groups is not None
        few = "groups in each class" if has_rows else "rows"
        return Size(ladder[1], f"1 a class: there are too few {few} to try more")

    has_practice_rows = planner.head is not None and planner.head.n_made
    search = _ByPractice(planner, ladder) if has_practice_rows else by_folds
    progress = planner.task.options.progress
    with progress_bar(progress, total=len(ladder), desc="Choosing the size") as bar:
        for size in search.sizes():
            with silenced():  # The final fit gives the same warnings, once.
                search.try_size(size)
            bar.update()
        bar.total = bar.n
    size = search.choice()
    counts = ladder[size]
    each = f"{size} a class" if min(counts) == size else f"up to {size} a class"
    note = f"{each}, {sum(counts)} in all: {search.reason()}"
    return Size(counts, note, search.runs.get(size))


def _ladder(
    y: NDArray[Any], copy: NDArray[Any], n_classes: int, rows_each: int
) -> Ladder:
    """Return the sizes that add any prototype."""
    distinct = np.bincount(np.unique([y, copy], axis=1)[0], minlength=n_classes)
    most = np.maximum(distinct // rows_each, 1)
    return {
        size: np.minimum(size, most).tolist()
        for size in SIZES
        if size // 2 < most.max()
    }


class _ByFolds:
    """Scores a size by its accuracy on held-out rows.

    All folds share the fit's one audit, so a row is scored by the label and the weight
    that it trains with.
    """

    ENOUGH_SCORED = 5000
    """No further fold is run once this many rows, or groups, are scored."""

    TOLERANCE = 0.5
    """A size is about as good as the best if it is within this many standard errors.

    It is less than the usual 1, because the folds have fewer rows than the final fit,
    which favours the small sizes.
    """

    PATIENCE = 2
    """The search ends after this many larger sizes have not changed the choice."""

    WORK_OF_COMPILING = 5e9
    """Rows times steps times prototype entries that take as long as compiling."""

    def __init__(
        self,
        planner: Planner,
        ladder: Ladder,
        partition: Partition,
        weight: NDArray[Any],
    ) -> None:
        self._planner, self._ladder = planner, ladder
        cases = number_cases(planner.task.data.X, partition.copy)
        units = partition.group if partition.grouped else cases
        self.splits = []
        scored, seed = np.zeros(0, int), planner.task.seed
        for train, test in Partition(cases, units).splits(
            planner.y, FOLDS, seed, weight
        ):
            test = np.setdiff1d(test[weight[test] > 0], train)
            if len(test) and len(np.unique(units[scored])) < self.ENOUGH_SCORED:
                self.splits.append((train, test))
                scored = np.append(scored, test)
        self._units = units[scored]
        self._share = weight[scored] / weight[scored].sum()
        self._hits: dict[int, NDArray[Any]] = {}
        self.runs: dict[int, dict[str, Any]] = {}  # None of them is on all rows.

    def try_size(self, size: int) -> None:
        planner, data, hits = self._planner, self._planner.task.data, []
        for train, test in self.splits:
            plan = planner.plan(self._ladder[size], train, is_validated=data.steer)
            plan = self._padded(plan, size)
            X, y = subset(data.X, test), planner.y[test]
            _, margin = inspect(plan.objective, _trained(plan), X, y)
            hits.append(margin < 0)
        self._hits[size] = np.concatenate(hits).astype(float)

    def _padded(self, plan: Plan, size: int) -> Plan:
        """Add idle prototypes, so that the sizes share one compiled program.

        On a small table, a first search takes over half as long again without that.
        """
        if plan.remeasured:  # That scorer is shown the model, which has no padding.
            return plan
        n_cells = sum(len(train) for train, _ in self.splits) * plan.X.shape[1]
        work = n_cells * plan.settings.max_iter * len(self._ladder[size])
        cheap = [n for n in self._ladder if n * work <= self.WORK_OF_COMPILING]
        objective, params = plan.objective.padded(plan.params, max([size, *cheap]))
        return replace(plan, objective=objective, params=params)

    def choice(self) -> int:
        """The standard error is of the paired difference, with each unit as one."""
        share = self._share
        best = max(self._hits.values(), key=lambda hits: share @ hits)

        def is_as_good(size: int) -> bool:
            lost = best - self._hits[size]
            by_unit = np.bincount(self._units, share * (lost - share @ lost))
            return bool(share @ lost <= self.TOLERANCE * np.linalg.norm(by_unit))

        return min(filter(is_as_good, self._hits))

    def sizes(self) -> Iterator[int]:
        """Yield the next size to try, until the choice is settled."""
        for size in self._ladder:
            yield size
            chosen = self.choice()
            n_larger = sum(tried > chosen for tried in self._hits)
            if n_larger >= self.PATIENCE or self._hits[chosen].all():
                return

    def reason(self) -> str:
        tried = (f"{self._share @ hits:.1%} with {n}" for n, hits in self._hits.items())
        return (
            "the fewest that do about as well as the best. Held-out accuracy on the "
            f"labels as trained: {', '.join(tried)}"
        )


class _ByPractice:
    """Scores a size by its log-loss on practice rows that it did not train on.

    No real row can be held out, since the teacher has seen them all. The teacher itself
    was tuned out of fold.
    """

    WORTH_A_DOUBLING = 0.0005
    WORTH_A_LARGE_DOUBLING = 0.004
    """Twice as many prototypes must lower the log-loss by this much: among the small
    sizes, and beyond them, where a model is hard to read."""

    TEACHERS_LUCK = 0.5
    """A doubling gains up to this over the number of rows just by following the
    teacher's chance errors. So a small table must show more."""

    def __init__(self, planner: Planner, ladder: Ladder) -> None:
        assert planner.head is not None and planner.head.practice is not None
        self._planner, self._ladder = planner, ladder
        self._unseen = planner.head.practice.unseen
        self._largest_small = max(size for size in ladder if size <= SMALL_SIZE)
        self._worth = max(self.WORTH_A_DOUBLING, self.TEACHERS_LUCK / len(planner.y))
        self._first_stages: dict[int, Trainer] = {}
        self._losses: dict[int, float] = {}
        self.runs: dict[int, dict[str, Any]] = {}

    def try_size(self, size: int) -> None:
        trainer = self._trainer(size)
        trainer.run()
        objective, params = trainer.plan.objective, trainer.final_params()
        assert isinstance(objective, HeadObjective)
        arguments = replace(objective, practice=None), params, self._unseen
        losses = np.asarray(compiled(_row_losses, *arguments, small=True))
        self._losses[size] = float(losses.sum() / self._unseen.targets.sum())
        # A ranking by the model is that of the size whose first stage was shared.
        ranks_by_model = (
            self._planner.task.ranks_by_pilot_fit or trainer.plan.remeasured
        )
        if self._planner.is_tied and not ranks_by_model:
            self.runs[size] = trainer.checkpoint()

    def _trainer(self, size: int) -> Trainer:
        """Return a size's trainer after its first stage, which small sizes share."""
        planner, counts = self._planner, self._ladder[size]
        if not planner.can_split:
            return Trainer(planner.plan(counts, is_validated=False))
        largest = max(size, self._largest_small)
        if largest not in self._first_stages:
            first = Trainer(planner.plan(self._ladder[largest], is_validated=False))
            first.run(stop_at=min(first.plan.interludes))
            self._first_stages[largest] = first
        first = self._first_stages[largest]
        plan = Stages(first.plan, first.step, counts).staged_plan()
        return Trainer(plan, first.checkpoint())

    def choice(self) -> int:
        def penalised_loss(size: int) -> float:
            small = min(size, SMALL_SIZE)
            beyond = self.WORTH_A_LARGE_DOUBLING * np.log2(size / small)
            return self._losses[size] + self._worth * np.log2(small) + beyond

        return min(self._losses, key=penalised_loss)

    def sizes(self) -> Iterator[int]:
        """Yield the next size to try, until the choice is settled.

        Gains halve from size to size, so only a double one is worth going on.
        """
        size, losses = self._largest_small, self._losses
        yield from (1, size)
        if losses[1] - losses[size] <= self._worth:
            return
        yield from (between for between in self._ladder if 1 < between < size)
        while 2 * size in self._ladder and self.choice() == size:
            if losses[size // 2] - losses[size] < 2 * self.WORTH_A_LARGE_DOUBLING:
                return
            size *= 2
            yield size

    def reason(self) -> str:
        tried = (f"{self._losses[n]:.3f} with {n}" for n in sorted(self._losses))
        return (
            "the fewest that follow the teacher about as well as any. Log-loss on "
            f"unseen practice rows: {', '.join(tried)}"
        )


def _trained(plan: Plan) -> Params:
    trainer = Trainer(plan)
    trainer.run()
    return trainer.final_params()


def _row_losses(objective: HeadObjective, params: Params, rows: SoftRows) -> Any:
    return objective.soft_losses(params, rows)
