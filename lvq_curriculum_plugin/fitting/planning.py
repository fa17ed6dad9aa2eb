"""From checked inputs to a plan: tailor the recipe, rank the rows, place prototypes."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from ..adapter import Settings, Start
from ..auditing.judgement import Judgement
from ..common.devices import mesh_of
from ..errors import warn
from ..plugins.registry import adapt
from ..strategies.recipe import Recipe
from ..training.plan import Plan
from ..training.timetable import Ranking, total_steps
from .inputs import Inputs
from .ranking import rank, trusted_rows
from .scorers import as_scorer
from .tailoring import tailor

_USED_ONCE = "difficulty", "prototypes", "prototype_labels"


def plan_fit(
    classifier: Any,
    recipe: Recipe,
    inputs: Inputs,
    paused: dict[str, Any] | None = None,
) -> tuple[Plan, Judgement | None]:
    """Return a classifier's plan, and its teacher's judgement if it has a teacher.

    ``paused`` is what ``decisions`` returned for a fit that is now resumed.
    """
    adapter = adapt(classifier.estimator).fresh(inputs.classes, inputs.y)
    settings, name = adapter.settings(), type(adapter.model).__name__
    if classifier.devices is not None:
        settings = replace(settings, devices=classifier.devices)
    mesh_of(settings.devices)
    inputs = replace(inputs, **paused["inputs"]) if paused else inputs
    inputs = inputs.weighted_by_class(settings.class_weight)
    scorer = as_scorer(recipe.choices.difficulty)
    recipe, notes = tailor(recipe, scorer, settings, inputs, name)

    y = adapter.merge_labels(inputs.y)
    if paused:
        seed, ranking = paused["seed"], Ranking(**paused["ranking"])
        judgement = paused["judgement"] and Judgement(**paused["judgement"])
    else:
        seed = _seed(classifier.random_state, settings)
        sizes = np.bincount(y, minlength=len(inputs.classes))
        if lone := inputs.classes[sizes == 1].tolist():
            warn(
                f"The classes {lone} have a single row each, whose label no teacher "
                "can check. A share taken within each class always admits it."
            )
        ranking, judgement = rank(recipe, scorer, adapter, inputs, y, seed)
    if recipe.cuts:
        notes["cut"] = f"{np.sum(~ranking.kept)} of {len(y)} rows left out"

    weight = np.ones(len(y)) if inputs.weight is None else inputs.weight
    rehearses = scorer.needs == "model" and inputs.difficulty is None
    known = replace(ranking, scores=None) if rehearses else ranking
    trusts, held_out = recipe.choices.init == "trusted", inputs.validation
    start = Start(
        seed=seed,
        total_steps=total_steps(settings, len(y)),
        trusted=weight * trusted_rows(recipe, known, y, seed) if trusts else None,
        prototypes=inputs.prototypes,
        labels=inputs.prototype_labels,
    )
    plan = Plan.begin(
        adapter,
        inputs.X,
        y,
        start,
        settings=settings,
        weight=weight,
        recipe=recipe,
        ranking=ranking,
        validation=held_out and (held_out[0], adapter.merge_labels(held_out[1])),
        steer=inputs.steer,
        notes=notes,
    )
    if rehearses and not paused:
        scores = scorer.rehearse(plan, classifier.progress)
        plan = replace(plan, ranking=replace(ranking, scores=scores))
    return plan, judgement


def decisions(
    plan: Plan, inputs: Inputs, judgement: Judgement | None
) -> dict[str, Any]:
    """Return what ``plan_fit`` must not decide anew when the fit is resumed."""
    return {
        "seed": plan.seed,
        "ranking": vars(plan.ranking),
        "judgement": judgement and judgement._asdict(),
        "inputs": {name: getattr(inputs, name) for name in _USED_ONCE},
    }


def _seed(random_state: Any, settings: Settings) -> int:
    if random_state is None:
        return int(settings.seed) % 2**32
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    check_scalar(random_state, "random_state", Integral, min_val=0, max_val=2**32 - 1)
    return int(random_state)
