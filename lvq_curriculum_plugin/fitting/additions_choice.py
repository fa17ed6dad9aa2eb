"""Decide on the objective, the scales and the practice rows."""

from typing import Any

import numpy as np

from ..adapter import Settings
from ..auditing.targets import MANY_CLASSES, has_many_errors
from ..inputs.row_data import RowData
from ..strategies.recipe import Recipe
from .decisions import Decision
from .difficulty import Ranked
from .tailoring import leave_out

_USUAL_PRACTICE, _AMPLE_ROWS = 4, 20
"""With so many rows a column in every class, practice rows take most of a fit's time
and add next to nothing, unless there are scales to learn."""

_FEW_APART, _MANY_APART = 0.9, 0.8
"""Few classes, or many, lie well apart if the teacher avoids this share of errors."""

_APART_AS_LABELLED = 0.75
"""Where labels stand, the teacher must avoid this share of the errors on them too. A
step in a risk looks like two distant classes once its "noise" is taken away."""

_OWN_LOSS = "the model's own loss"


def decide_objective(
    recipe: Recipe, settings: Settings, data: RowData, model: str
) -> Decision[str]:
    """Settle all that does not wait for the audit. The choice may stay ``"auto"``."""
    choice, is_asked = recipe.choices.objective, "objective" in recipe.given
    if choice == "host":
        return Decision("objective", "host", _OWN_LOSS)
    why = _why_no_likelihood(settings, model)
    if why and choice == "likelihood" and is_asked:
        raise ValueError(f"objective='likelihood' cannot apply: {why}.")
    if why:
        return Decision("objective", "host", f"{_OWN_LOSS}, as {why}")
    return Decision("objective", choice, "the likelihood")


def choose_objective(ranked: Ranked, recipe: Recipe, data: RowData) -> Decision[str]:
    """Choose by the audit's view of the overlap and of the wrong labels.

    Where classes overlap, the job is to state a risk, which the likelihood does. Where
    they lie well apart, a few prototypes cannot follow all their boundaries, and a
    margin loss spends them better. It is also bounded, and so suffers less from the
    wrong labels that an audit misses. With the offsets and scales of ``encode=True``,
    the likelihood outweighs both gains, unless there are many classes to keep apart.
    """
    posterior, are_few = ranked.posterior, len(data.classes) < MANY_CLASSES
    if posterior is None:
        return Decision("objective", "likelihood", "the likelihood")
    if data.encoder and are_few:
        reason = "the likelihood, as there are few classes"
        return Decision("objective", "likelihood", reason)
    skill = posterior.errors_avoided()
    lie_apart = skill >= (_FEW_APART if are_few else _MANY_APART)
    if not ranked.teacher.followed_share:
        skill = posterior.errors_avoided(data.y)
        lie_apart = lie_apart and skill >= _APART_AS_LABELLED
    seen = f"the teacher avoids {skill:.0%} of the errors of guessing the commonest"
    if lie_apart:
        reason = f"{_OWN_LOSS}, as the classes lie well apart: {seen}"
        return Decision("objective", "host", reason)
    is_corrected = recipe.audits and has_many_errors(posterior, recipe.choices.relabel)
    if is_corrected and not data.encoder:
        reason = f"{_OWN_LOSS}, which suffers less from many wrong labels"
        return Decision("objective", "host", reason)
    reason = f"the likelihood, as the classes overlap: {seen}"
    return Decision("objective", "likelihood", reason)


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


def decide_practice(
    recipe: Recipe, settings: Settings, data: RowData, model: str
) -> Decision[float]:
    """Decide how many practice rows to set for each real row."""
    count: Any = recipe.choices.practice
    if count == "auto":
        is_likelihood = recipe.choices.objective == "likelihood"
        count = _USUAL_PRACTICE if is_likelihood and settings.has_points else 0
        if count and not data.encoder and _has_rows_to_spare(data):
            return Decision.left_out("practice", 0, "there are enough real rows")
    if not count:
        return Decision("practice", 0, "none")
    if not (settings.by_nearest and settings.has_points):
        why = (
            f"{model} has no nearest prototype among rows whose columns could be mixed"
        )
        return leave_out(recipe, "practice", 0, why, asked=f"practice={count}")
    return Decision("practice", float(count), f"{count:g} rows for each real row")


def _has_rows_to_spare(data: RowData) -> bool:
    return bool(np.bincount(data.y).min() >= _AMPLE_ROWS * data.X.shape[1])


def _why_no_likelihood(settings: Settings, model: str) -> str | None:
    if not settings.has_loss:
        return f"{model} does not train by gradients"
    if not settings.by_nearest:
        return f"{model} does not go by its nearest prototype, or has your own loss"
    if settings.loss_options:
        return f"you have set its {' and '.join(settings.loss_options)}"
    return None
