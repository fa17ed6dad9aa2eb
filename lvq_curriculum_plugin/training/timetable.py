"""What the curriculum does at every step, worked out before the first."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Settings
from ..strategies import weights
from ..strategies.ranking import Ranking, line_up
from ..strategies.recipe import Recipe
from ..strategies.transform import Step
from .state import Tick

# A mini-batch run weighs all rows once a pass, and at least this often in all.
_MIN_WEIGHINGS = 50
# For a model with no loss each new subset size compiles again, so its stages are few.
_GROWING_STAGES = 4
# The regular SVRG snapshots are between so many steps apart...
_SHORT_INTERVAL = 10
_LONG_INTERVAL = 20
# ...by the longest interval that still cuts the schedule into so many stages.
_SAMPLED_STAGES = 10
# A snapshot is also taken at a jump of this share of the schedule...
_JUMP = 0.05
# ...and with so many steps left, since few then remain to undo a sample's error.
_CLOSING_STEPS = 15, 10, 5, 2, 1


@dataclass(frozen=True)
class Timetable:
    """The schedule as arrays.

    Attributes:
        ticks: One entry a step.
        steps_per_pass: Steps in one pass over the data.
        settled: The step from which nothing changes.
        rows: All rows in order of admission, if that order is known beforehand.
        thresholds: Then also the difficulty of the hardest row in, at each step.
    """

    ticks: Tick
    steps_per_pass: int
    settled: int
    rows: NDArray[Any] | None
    thresholds: NDArray[Any] | None

    @property
    def total_steps(self) -> int:
        return len(self.ticks.admitted)

    def tick(self, steps: int | NDArray[np.integer]) -> Tick:
        """Return the entry of one step, or those of several."""
        return jax.tree.map(lambda column: column[steps], self.ticks)

    def entry_steps(self, n_steps: int) -> NDArray[np.int32]:
        """Return when each queued row entered, or −1 if not within ``n_steps``."""
        assert self.rows is not None
        reach = np.maximum.accumulate(self.ticks.admitted[:n_steps])
        steps = np.searchsorted(reach, np.argsort(self.rows), side="right")
        return np.where(steps < n_steps, steps, -1).astype(np.int32)

    def admitted(self, step: int) -> NDArray[np.bool_]:
        """Return which queued rows are in at a step."""
        assert self.rows is not None
        inside = np.zeros(len(self.rows), bool)
        inside[self.rows[: self.ticks.admitted[step]]] = True
        return inside


def steps_per_pass(settings: Settings, n_rows: int) -> int:
    """Return how many batches cover the rows once."""
    return -(-n_rows // (settings.batch_size or n_rows))


def total_steps(settings: Settings, n_rows: int) -> int:
    """Return the planned length of a run."""
    return settings.max_iter * steps_per_pass(settings, n_rows)


def tabulate(
    recipe: Recipe,
    ranking: Ranking,
    settings: Settings,
    y: NDArray[Any],
    seed: int,
    *,
    ramps: bool,
    sampled: bool,
) -> Timetable:
    """Tabulate a recipe. ``ramps`` says that weights follow the ramp's progress.

    A ``sampled`` run admits more rows only at the SVRG snapshots that are set here.
    """
    per_pass, total = steps_per_pass(settings, len(y)), total_steps(settings, len(y))
    steps, levels = np.arange(total, dtype=np.int32), recipe.levels(total)
    progress = recipe.progress(total)
    changes = np.flatnonzero((np.diff(levels) != 0) | ramps & (np.diff(progress) != 0))
    settled = int(changes[-1]) + 1 if len(changes) else 0
    if settings.has_loss:
        if sampled:
            remembers = ranking.source in ("aum", "latest")
            has_memory = remembers or recipe.weighting is not None
            reweigh = _snapshot_steps(levels, has_memory)
        else:
            reweigh = steps % max(1, min(per_pass, total // _MIN_WEIGHINGS)) == 0
        reweigh |= (steps == settled) | (steps == total - 1)
    else:
        stages = np.unique(np.linspace(0, settled, _GROWING_STAGES + 1, dtype=int))
        levels = levels[stages[np.searchsorted(stages, steps, side="right") - 1]]
        reweigh = np.isin(steps, stages) | (ranking.source == "aum")

    rows = thresholds = None
    admitted = np.full(total, len(y), np.int32)
    is_hard = recipe.mode is weights.hard and recipe.measure != "mean"
    can_queue = recipe.weighting is None
    if can_queue and not recipe.paced and ranking.source != "aum":
        rows = np.argsort(~ranking.kept, kind="stable")
        admitted[:] = ranking.kept.sum()
        thresholds = np.full(total, np.inf, np.float32)
    elif can_queue and ranking.scores is not None and is_hard:
        line, ranked = line_up(recipe, ranking.scores, ranking.kept, y, seed)
        rows = np.concatenate([line.rows, np.flatnonzero(~ranking.kept)])
        held = levels[np.maximum.accumulate(steps * reweigh)] if sampled else levels
        admitted = line.admitted(held)
        absolute = recipe.measure == "absolute"
        thresholds = held if absolute else np.maximum.accumulate(ranked)[admitted - 1]

    next_reweigh = np.append(steps[reweigh], np.int32(total))[np.cumsum(reweigh)]
    ticks = Tick(Step(steps, levels, progress), admitted, reweigh, next_reweigh)
    return Timetable(ticks, per_pass, settled, rows, thresholds)


def _snapshot_steps(levels: NDArray[Any], has_memory: bool) -> NDArray[np.bool_]:
    """Return the steps at which a run that samples must take all rows.

    A curriculum with a memory learns only at those, so it gets the short interval.
    """
    steps, change = np.arange(len(levels)), np.abs(np.diff(levels, prepend=levels[0]))
    paced_until = steps[change > 0].max(initial=-1) + 1
    while_paced = np.clip(
        paced_until // _SAMPLED_STAGES, _SHORT_INTERVAL, _LONG_INTERVAL
    )
    interval = np.where(steps < paced_until, while_paced, _LONG_INTERVAL)
    is_due = steps % (_SHORT_INTERVAL if has_memory else interval) == 0
    is_closing = np.isin(len(steps) - steps, _CLOSING_STEPS)
    return is_due | (change > _JUMP * np.ptp(levels)) | is_closing
