"""Fit a recipe to one model: what applies, what is left out, what is refused."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..adapter import Settings
from ..auditing.teachers.scorer import Scorer
from ..common.outliers import spaced
from ..errors import warn
from ..inputs.row_data import Inputs
from ..plugins.registry import label
from ..strategies import weights
from ..strategies.ranking import FEW_CHANGES, Ranking, is_nearly_clean
from ..strategies.recipe import Recipe
from .scorers import teacher_for

_UNSCALED = 10
"""Columns are not scaled alike if one varies this many times as much as is usual."""


def tailor(
    recipe: Recipe,
    scorer: Scorer,
    settings: Settings,
    inputs: Inputs,
    model: str,
    chooses_size: bool,
) -> tuple[Recipe, dict[str, str]]:
    """Return the recipe as it applies to a model, and what each part will do.

    A part that a strategy brings is left out where it does not apply. One that
    the user asked for by keyword is refused instead.
    """
    _check_sources(recipe, scorer, inputs, chooses_size)
    if not settings.has_loss:
        _check_without_loss(recipe, scorer, settings, inputs, model)
    choices, notes = recipe.choices, _describe(recipe, inputs)
    if choices.init == "trusted":
        reason = _why_no_trusted_start(settings, inputs, model)
        if reason and "init" in recipe.given:
            raise ValueError(f"init='trusted' cannot apply: {reason}.")
        notes["init"] = f"left out: {reason}" if reason else str(settings.trusted_start)
        choices = replace(choices, init="host") if reason else choices
    if choices.relabel and (reason := _why_no_relabel(settings, model)):
        if "relabel" in recipe.given:
            raise ValueError(f"relabel=True cannot apply: {reason}.")
        notes["relabel"] = f"left out: {reason}"
        choices = replace(choices, relabel=False)
    if choices.sampling and (reason := _why_no_sampling(settings, inputs, model)):
        if "sampling" in recipe.given:
            raise ValueError(f"sampling=True cannot apply: {reason}.")
        notes["sampling"] = f"left out: {reason}"
        choices = replace(choices, sampling=False)
    if choices.shrinkage:
        notes["shrinkage"] = f"{choices.shrinkage:g}, towards a Euclidean metric"
        if reason := _why_no_shrinkage(recipe, settings, inputs, model):
            if "shrinkage" in recipe.given:
                raise ValueError(f"shrinkage cannot apply: {reason}.")
            notes["shrinkage"] = f"left out: {reason}"
            choices = replace(choices, shrinkage=0.0)
    if choices.focus:
        notes["focus"] = (
            "on the rows that are misclassified, or nearly so"
            if choices.focus == "auto"
            else f"sharpness growing to {choices.focus:g}"
        )
        if "focus" not in recipe.given and not settings.linear_in_margin:
            why = (
                "a loss that is not linear in a margin"
                if settings.has_loss
                else "no loss"
            )
            notes["focus"] = f"left out: {model} has {why}"
            choices = replace(choices, focus=0.0)
    return replace(recipe, choices=choices), notes


def without_idle_pacing(
    recipe: Recipe, by_teacher: bool, settings: Settings, ranking: Ranking, y: Any
) -> tuple[Recipe, dict[str, str]]:
    """Leave out a pacing that nobody asked for, if the audit found next to nothing.

    Local matrices keep it. Started at k-means centres with all rows at once, each of
    them learns its own cluster by heart.
    """
    is_optional = recipe.paces_only_noise and by_teacher and not settings.local_metric
    if not (is_optional and is_nearly_clean(ranking, y)):
        return recipe, {}
    reason = f"the audit cuts or corrects under {FEW_CHANGES:.0%} of the rows"
    return recipe.unpaced(), {"pacing": f"left out: {reason}"}


def without_blind_focus(recipe: Recipe, audit: Any) -> tuple[Recipe, dict[str, str]]:
    """Keep the focus from chasing wrong labels that the audit could not judge."""
    is_open = recipe.choices.focus == "auto" and "focus" not in recipe.given
    if not (is_open and judged_nothing(audit)):
        return recipe, {}
    recipe = recipe.with_wary_focus()
    note = f"sharpness growing to {recipe.choices.focus:g}, as no label could be judged"
    return recipe, {"focus": note}


def judged_nothing(audit: Any) -> bool:
    """Tell whether there is an audit, and it had neither skill nor checks to go by."""
    return audit is not None and not audit.skilled and not audit.checked.any()


def _describe(recipe: Recipe, inputs: Inputs) -> dict[str, str]:
    choices, (first, last) = recipe.choices, recipe.span
    pacing = {
        "share": f"from {first:.0%} to {last:.0%} of the kept rows",
        "absolute": f"a threshold from {first:g} to {last:g}",
    }
    paced = f"{label(choices.weight_mode)} weights, {label(choices.order)}, " + (
        "round the running mean"
        if recipe.measure == "mean"
        else f"{label(choices.schedule)}, {pacing[recipe.measure]} over "
        f"{choices.ramp:.0%} of the steps"
    )
    given, placed = inputs.difficulty is not None, inputs.prototypes is not None
    return {
        "difficulty": "the scores given to fit" if given else label(choices.difficulty),
        "cut": "none",
        "relabel": "none",
        "init": "initial_prototypes" if placed else "the model's own",
        "pacing": paced if recipe.paced else "none",
        "focus": "none",
        "shrinkage": "none",
        "sampling": "none",
    }


def _why_no_trusted_start(settings: Settings, inputs: Inputs, model: str) -> str | None:
    if inputs.prototypes is not None:
        return "initial_prototypes were given"
    if settings.own_initializer:
        return "the model has its own prototypes_initializer"
    if settings.trusted_start is None:
        return f"{model} has no prototypes that belong to a class"
    return None


def _why_no_relabel(settings: Settings, model: str) -> str | None:
    if not settings.has_loss:
        return f"{model} has no loss that could weigh a label"
    return None


def _why_no_shrinkage(
    recipe: Recipe, settings: Settings, inputs: Inputs, model: str
) -> str | None:
    if not settings.shrinkable:
        return f"{model} does not learn one square matrix for all classes"
    if "shrinkage" in recipe.given:
        return None
    if not settings.linear_in_margin:
        return f"{model} has a loss that is not linear in a margin"
    spreads = spaced(inputs.X).std(axis=0, dtype=float)
    usual = np.median(spreads[spreads > 0]) if spreads.any() else 0
    if not inputs.encoder and spreads.max() > _UNSCALED * usual:
        return "the columns are not scaled alike, so a Euclidean metric is no guide"
    return None


def _why_no_sampling(settings: Settings, inputs: Inputs, model: str) -> str | None:
    if not settings.has_loss:
        return f"{model} has no loss"
    if settings.batch_size:
        return "batch_size sets the rows of a step"
    is_validated = inputs.validation is not None and inputs.steer
    if (settings.patience or settings.restore_best) and not is_validated:
        return "patience and restore_best need the exact loss, or validation_data"
    return None


def _check_sources(
    recipe: Recipe, scorer: Scorer, inputs: Inputs, chooses_size: bool
) -> None:
    has_scores, is_teacher = inputs.difficulty is not None, scorer.gives_class_scores
    # A teacher that makes the cut has work even if it does not rank the rows.
    only_ranks = "difficulty" in recipe.given and not (is_teacher and recipe.audits)
    if has_scores and only_ranks:
        raise ValueError(
            f"difficulty was given twice: as {label(recipe.choices.difficulty)!r} and "
            "as scores to fit. Choose one."
        )
    taught = teacher_for(recipe, scorer, has_scores)
    if inputs.teacher_features is not None and not taught:
        raise ValueError(
            "teacher_features were given, but no teacher would see them. Use "
            "difficulty='teacher', a classifier or end='auto'."
        )
    for name in "groups", "votes":
        if getattr(inputs, name) is None:
            continue
        if not (taught or (name == "groups" and chooses_size)):
            warn(
                f"{name} have no effect on training: the strategy {recipe.name!r} asks "
                "no teacher. Only label_issues() allows for them."
            )
    if (has_scores or only_ranks) and not recipe.paced:
        warn(
            "difficulty has no effect on training, since every row is admitted from "
            "the first step. Set start below 1."
        )


def _check_without_loss(
    recipe: Recipe, scorer: Scorer, settings: Settings, inputs: Inputs, model: str
) -> None:
    by_loss = scorer.source == "loss" and inputs.difficulty is None
    asked = {
        "difficulty='loss'": by_loss and recipe.paced,
        f"weight_mode={recipe.mode_name!r}": recipe.mode is not weights.hard,
        "threshold='mean'": recipe.measure == "mean",
        "focus": "focus" in recipe.given and bool(recipe.choices.focus),
        "sample_weight other than 0 or one value": inputs.weight is not None
        and inputs.weight.min() < inputs.weight.max(),
        "devices": settings.devices is not None,
    }
    if refused := [name for name, present in asked.items() if present]:
        raise ValueError(
            f"{model} has no loss, which is needed for {' and '.join(refused)} "
            f"(strategy {recipe.name!r}). Use 'auto' or 'transfer', or 'hard' with "
            "difficulty='boundary'."
        )
