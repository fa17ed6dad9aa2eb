"""Decide on the objective, the scales and the practice rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Settings
from ..inputs.row_data import RowData
from ..strategies.ranking import Ranking
from ..strategies.recipe import Recipe
from .decisions import Decision, TeacherView
from .tailoring import leave_out

_USUAL_PRACTICE = 4
_MANY_CLASSES, _WELL_APART = 4, 0.84
"""With so many classes and this agreement with the teacher, the own loss is kept."""

_OWN_LOSS = "the model's own loss"


def decide_objective(
    recipe: Recipe, settings: Settings, data: RowData, model: str
) -> Decision[str]:
    """Settle all that does not wait for the audit. The choice may stay ``"auto"``."""
    choice, is_asked = recipe.choices.objective, "objective" in recipe.given
    if choice == "host" or (choice == "auto" and not (is_asked or data.encoder)):
        return Decision("objective", "host", _OWN_LOSS)
    why = _why_no_likelihood(settings, model)
    if why and choice == "likelihood" and is_asked:
        raise ValueError(f"objective='likelihood' cannot apply: {why}.")
    if why:
        return Decision("objective", "host", f"{_OWN_LOSS}, as {why}")
    return Decision("objective", choice, "the likelihood")


def choose_objective(
    teacher: TeacherView, ranking: Ranking, y: NDArray[Any]
) -> Decision[str]:
    """Choose by the audit's view of the overlap.

    Where classes overlap, the job is to state a risk, which the likelihood does. Where
    many classes lie well apart, a few prototypes cannot follow all their boundaries,
    and a margin loss spends them better.
    """
    if teacher.teacher_says is None:
        return Decision("objective", "likelihood", "the likelihood")
    classes, labels = np.unique(y), y if ranking.labels is None else ranking.labels
    agreement = np.mean(classes[teacher.teacher_says] == labels)
    if len(classes) < _MANY_CLASSES:
        return Decision(
            "objective", "likelihood", "the likelihood, as there are few classes"
        )
    seen = f"the teacher tells {agreement:.0%} of the labels out of fold"
    if agreement >= _WELL_APART:
        reason = f"{_OWN_LOSS}, as many classes lie well apart: {seen}"
        return Decision("objective", "host", reason)
    return Decision(
        "objective", "likelihood", f"the likelihood, as the classes overlap: {seen}"
    )


def describe_kept_labels(recipe: Recipe, ranking: Ranking) -> list[Decision[int]]:
    """Say so if the likelihood trains on all labels as given, although it audits."""
    is_as_given = ranking.labels is None and ranking.kept.all()
    if not (
        recipe.choices.objective == "likelihood"
        and recipe.choices.relabel
        and is_as_given
    ):
        return []
    why = "no errors are proven, and without its unlikely outcomes a model is too sure"
    return [Decision.left_out(part, 0, why) for part in ("cut", "relabel")]


def decide_scales(
    recipe: Recipe, settings: Settings, data: RowData, model: str
) -> Decision[str]:
    """Decide whether to learn a scale for each numeric column."""
    choice = recipe.choices.scales
    if not data.encoder and "scales" in recipe.given:
        raise ValueError("scales cannot apply: only encode=True scales the columns.")
    if not data.encoder:
        return Decision("scales", "standard", "as given")
    if choice == "auto":
        choice = "learned" if recipe.choices.objective == "likelihood" else "standard"
    if choice == "standard":
        return Decision("scales", choice, "standard")
    if not (settings.by_nearest and settings.has_points):
        why = f"{model} has no nearest prototype that could move with the scales"
        return leave_out(recipe, "scales", "standard", why, asked="scales='learned'")
    return Decision("scales", choice, "a rising one is learned for each numeric column")


def decide_practice(recipe: Recipe, settings: Settings, model: str) -> Decision[float]:
    """Decide how many practice rows to set for each real row."""
    count: Any = recipe.choices.practice
    if count == "auto":
        is_likelihood = recipe.choices.objective == "likelihood"
        count = _USUAL_PRACTICE if is_likelihood and settings.has_points else 0
    if not count:
        return Decision("practice", 0, "none")
    if not (settings.by_nearest and settings.has_points):
        why = (
            f"{model} has no nearest prototype among rows whose columns could be mixed"
        )
        return leave_out(recipe, "practice", 0, why, asked=f"practice={count}")
    return Decision("practice", float(count), f"{count:g} rows for each real row")


def _why_no_likelihood(settings: Settings, model: str) -> str | None:
    if not settings.has_loss:
        return f"{model} does not train by gradients"
    if not settings.by_nearest:
        return (
            f"{model} has a loss of your own, or does not go by its nearest prototype"
        )
    if settings.loss_options:
        return f"you have set its {' and '.join(settings.loss_options)}"
    return None
