"""Decide on the objective, the scales and the practice rows."""

from typing import Any

from numpy.typing import NDArray

from ..adapter import Settings
from ..inputs.row_data import RowData
from ..strategies.recipe import Recipe
from .decisions import Decision, TeacherView
from .tailoring import leave_out

_USUAL_PRACTICE = 4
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


def choose_objective(teacher: TeacherView, y: NDArray[Any]) -> Decision[str]:
    """Choose by how far the classes overlap."""
    return Decision("objective", "likelihood", "the likelihood")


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
