"""Step 4: choose the model's size if asked to, and run the loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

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
    plan, decisions = first_plan(task, decisions)
    trainer = Trainer(plan, decisions.progress)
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


def first_plan(task: Task, decisions: Decisions) -> tuple[Plan, Decisions]:
    """Return the plan of the run, and the decisions with all that it has added."""
    planner, recipe, counts = (
        Planner(task, decisions),
        decisions.recipe,
        decisions.counts,
    )
    if task.options.prototypes and counts is None:
        counts, note = choose_size(planner)
        recipe = recipe.noted(prototypes=note)
    plan = planner.plan(counts, progress=task.options.progress)
    if plan.sample_size:
        note = f"{plan.sample_size} rows a step, between steps on all rows"
        recipe = recipe.noted(sampling=note)
    elif recipe.choices.sampling:
        recipe = recipe.without("sampling", "it would save nothing on so few rows")
    decisions = replace(
        decisions, n_synthetic=planner.head.n_made if planner.head else 0
    )
    return plan, replace(decisions, recipe=recipe, ranking=plan.ranking, counts=counts)
