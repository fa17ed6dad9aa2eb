"""Refuse options and arguments that contradict each other, or that would be ignored."""

from typing import Any

import numpy as np

from ..adapter import Adapter, Settings
from ..auditing.teachers.scorer import Scorer
from ..common.tables import listed
from ..errors import warn
from ..inputs.costs import cost_matrix
from ..inputs.row_data import RowData
from ..plugins.registry import label
from ..strategies import weights
from ..strategies.recipe import Recipe
from ..training.timetable import total_steps
from .scorers import teacher_for


def check_sources(
    recipe: Recipe, scorer: Scorer, data: RowData, chooses_size: bool
) -> None:
    """Make sure that the given scores, features, groups and votes are put to use."""
    has_scores, is_teacher = data.difficulty is not None, scorer.gives_class_scores
    # A teacher that makes the cut has work even if it does not rank the rows.
    only_ranks = "difficulty" in recipe.given and not (is_teacher and recipe.audits)
    if has_scores and only_ranks:
        raise ValueError(
            f"difficulty was given twice: as {label(recipe.choices.difficulty)!r} and "
            "as scores to fit. Choose one."
        )
    taught = teacher_for(recipe, scorer, has_scores)
    if data.teacher_features is not None and not taught:
        raise ValueError(
            "teacher_features were given, but no teacher would see them. Use "
            "difficulty='teacher', a classifier or end='auto'."
        )
    for name in "groups", "votes":
        if getattr(data, name) is None:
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


def check_without_loss(
    recipe: Recipe, scorer: Scorer, settings: Settings, data: RowData, model: str
) -> None:
    """Refuse all that needs a loss, for a model that has none."""
    by_loss = scorer.source == "loss" and data.difficulty is None
    asked = {
        "difficulty='loss'": by_loss and recipe.paced,
        f"weight_mode={recipe.mode_name!r}": recipe.mode is not weights.hard,
        "threshold='mean'": recipe.measure == "mean",
        "weighting": recipe.weighting is not None,
        "focus": "focus" in recipe.given and bool(recipe.choices.focus),
        "sample_weight other than 0 or one value": data.sample_weight is not None
        and data.sample_weight.min() < data.sample_weight.max(),
        "devices": settings.devices is not None,
    }
    if refused := [name for name, present in asked.items() if present]:
        raise ValueError(
            f"{model} has no loss, which is needed for {' and '.join(refused)} "
            f"(strategy {recipe.name!r}). Use 'auto' or 'transfer', or 'hard' with "
            "difficulty='boundary'."
        )


def check_costs(
    costs: Any, adapter: Adapter, settings: Settings, data: RowData
) -> None:
    """Refuse faulty costs, and a model whose risks they cannot be applied to."""
    cost_matrix(costs, data.classes)
    model = type(adapter.model).__name__
    if len(np.unique(adapter.merge_labels(data.y))) < len(data.classes):
        raise ValueError(
            f"costs cannot apply: {model} tells only its target from all other "
            "classes. Give it labels of two classes."
        )
    if settings.class_weight is not None and adapter.has_own("predict_proba"):
        raise ValueError(
            f"costs cannot be combined with class_weight: {model} has its own "
            "predict_proba, from which the weights cannot be taken out again."
        )


def check_model_is_updated(settings: Settings, n_rows: int, model: str) -> None:
    """Refuse a run that ends before its first update."""
    steps = total_steps(settings, n_rows)
    if steps < settings.update_every:
        raise ValueError(
            f"{model} would never be updated: gradients are accumulated over "
            f"{settings.update_every} steps, and the run has only {steps}. Raise "
            "max_iter, or lower gradient_accumulation_steps."
        )


def check_no_class_is_empty(given: Any, trained: Any, classes: Any) -> None:
    """Refuse checks that leave a label with no row."""
    if empty := classes[np.setdiff1d(given, trained)].tolist():
        raise ValueError(
            f"By checked, every row labelled {listed(empty)} is of another class, so "
            "no row is left to learn that label from. Correct those rows in y."
        )
