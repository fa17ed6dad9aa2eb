"""Train a classifier again, to get at its loss and its parameters along the way."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ..adapter import Params
from ..estimator import CurriculumClassifier
from ..fitting.audit import audit
from ..fitting.decide import decide
from ..fitting.read import read
from ..fitting.task import FitArguments, Options
from ..fitting.train import first_plan
from ..inputs.reader import read_rows
from ..training.plan import Plan
from ..training.trainer import Trainer


def plan_of(classifier: CurriculumClassifier, X: Any, y: Any) -> Plan:
    """Take a fit as far as its first step, and leave the classifier as it is."""
    task = read(Options.of(classifier), read_rows(X, y), FitArguments(), earlier=None)
    return first_plan(task, decide(task, audit(task)))[0]


def replay(
    classifier: CurriculumClassifier, X: Any, y: Any, step: int
) -> tuple[Any, ...]:
    """Return a per-sample loss, the parameters at ``step`` and at the end, X and y."""
    plan = plan_of(classifier, X, y)
    trainer, objective = Trainer(plan), plan.objective
    if not plan.settings.has_loss:
        name = type(classifier.estimator).__name__
        raise ValueError(f"{name} has no loss, which the diagnostics need.")
    if step:
        trainer.run(stop_at=step)
    if trainer.finished:
        raise ValueError(f"step={step}, but the run ends after {trainer.step} steps.")
    params = jax.device_get(trainer.progress.state.params)
    trainer.run(progress=classifier.progress)
    solution = trainer.final_params()

    # What no gradient moves, such as an annealed range, is no part of the way.
    held = objective.constants(solution)
    params, solution = (
        {k: v for k, v in tree.items() if k not in held} if held else tree
        for tree in (params, solution)
    )

    def terms(params: Params, X: Any, y: Any) -> Array:
        return objective.rows({**params, **held} if held else params, X, y).loss

    means = terms(solution, plan.X, plan.y).mean(axis=0)
    if not means.ndim:
        return terms, params, solution, plan.X, plan.y

    # A loss that combines several means is taken to first order at the solution.
    total, slope = jax.value_and_grad(objective.total)(means)

    def linearised(params: Params, X: Array, y: Array) -> Array:
        change = terms(params, X, y) - means[None]
        return total + jnp.sum(change * slope[None], axis=1)

    return linearised, params, solution, plan.X, plan.y
