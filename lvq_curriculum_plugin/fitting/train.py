"""Step 4: choose the model's size if asked to, and run the loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..training.plan import Plan
from ..training.trainer import Trainer
from .decide import Decisions
from .planner import Planner
from .sizing import choose_size
from .task import Task


@dataclass(frozen=True)
class Run:
    """A trainer at the end of its run, or at a pause.

    Attributes:
        decisions: With the size, if it was chosen.
        has_callbacks: Whether the model has any to call.
        interrupt: The user's Ctrl-C, to be raised again once the fit is kept.
    """

    trainer: Trainer
    decisions: Decisions
    has_callbacks: bool
    interrupt: KeyboardInterrupt | None = None

    def notify_end(self, task: Task) -> None:
        """Tell the model's callbacks that training is over."""
        if self.has_callbacks:
            self.trainer.notify("end", task.data.classes, self.trainer.final_params())


def train(
    task: Task, decisions: Decisions, observers: Sequence[Callable[[Run], None]] = ()
) -> Run:
    """Train to the end or to ``stop_at``, and call ``observers`` at even intervals."""
    plan, decisions, searched = first_plan(task, decisions)
    is_watched = observers or plan.settings.observed or plan.validation is not None
    # A run that the search has made is repeated only if someone is to see it.
    may_skip = not (is_watched or task.stop_at or task.is_sharded)
    trainer = Trainer(plan, searched if searched and may_skip else decisions.progress)
    run = Run(trainer, decisions, trainer.is_observed())
    classes = task.data.classes if run.has_callbacks else None
    try:
        if classes is not None:
            trainer.notify_start(classes, task.data.X)
        for i, observe in enumerate(observers):
            step = 1 + i * plan.timetable.total_steps // len(observers)
            trainer.run(step, False, classes)
            observe(run)
        trainer.run(task.stop_at, task.options.progress, classes)
    except KeyboardInterrupt as interrupt:
        if not trainer.step or task.is_sharded:  # Other processes may not have stopped.
            raise
        run = replace(run, interrupt=interrupt)
    trainer.release_rows()
    return run


def first_plan(
    task: Task, decisions: Decisions
) -> tuple[Plan, Decisions, dict[str, Any] | None]:
    """Return the plan, the decisions with all that it adds, and ``Size.progress``."""
    planner = Planner(task, decisions)
    recipe, counts, searched = decisions.recipe, decisions.counts, None
    if task.options.prototypes and counts is None:
        counts, note, searched = choose_size(planner)
        recipe = recipe.noted(prototypes=note)
    plan = planner.plan(counts, progress=task.options.progress)
    if plan.sample_size:
        note = f"{plan.sample_size} rows a step, between steps on all rows"
        recipe = recipe.noted(sampling=note)
    elif recipe.choices.sampling:
        recipe = recipe.without("sampling", "it would save nothing on so few rows")
    decisions = replace(
        decisions,
        recipe=recipe,
        ranking=plan.ranking,
        counts=counts,
        n_synthetic=planner.head.n_made if planner.head else 0,
    )
    return plan, decisions, searched
