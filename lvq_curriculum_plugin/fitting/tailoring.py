"""Fit a recipe to one model: what applies, what is left out, what is refused.

A part that a strategy brings is left out where it does not apply. One that the user
asked for by keyword is refused instead.
"""

from typing import Any

import numpy as np

from ..adapter import Settings
from ..common.samples import subsample
from ..inputs.row_data import RowData
from ..strategies.recipe import Recipe
from .decisions import Decision

_UNSCALED = 10
"""Columns are not scaled alike if one varies this many times as much as is usual."""


def decide_init(
    recipe: Recipe, settings: Settings, data: RowData, model: str
) -> Decision[str]:
    """Decide where the prototypes start."""
    if recipe.choices.init != "trusted":
        is_placed = data.prototypes is not None
        start = "initial_prototypes" if is_placed else "the model's own"
        return Decision("init", recipe.choices.init, start)
    if why := _why_no_trusted_start(settings, data, model):
        return leave_out(recipe, "init", "host", why, asked="init='trusted'")
    return Decision("init", "trusted", str(settings.trusted_start))


def decide_relabel(
    recipe: Recipe, settings: Settings, model: str
) -> Decision[bool | str]:
    """Decide whether labels may be corrected. The audit then says which are."""
    if recipe.choices.relabel and not settings.has_loss:
        why = f"{model} has no loss that could weigh a label"
        if recipe.choices.relabel == "auto":
            return Decision.left_out("relabel", False, why)
        return leave_out(recipe, "relabel", False, why, asked="relabel=True")
    return Decision("relabel", recipe.choices.relabel, "none")


def decide_sampling(
    recipe: Recipe, settings: Settings, data: RowData, model: str
) -> Decision[bool]:
    """Decide whether steps may be sampled. The plan then says whether that pays."""
    why = _why_no_sampling(settings, data, model)
    if recipe.choices.sampling and why:
        return leave_out(recipe, "sampling", False, why, asked="sampling=True")
    return Decision("sampling", recipe.choices.sampling, "none")


def decide_shrinkage(
    recipe: Recipe, settings: Settings, data: RowData, model: str
) -> Decision[float]:
    """Decide how strongly a learned matrix is drawn towards the Euclidean metric."""
    strength = recipe.choices.shrinkage
    if not strength:
        return Decision("shrinkage", strength, "none")
    if why := _why_no_shrinkage(recipe, settings, data, model):
        return leave_out(recipe, "shrinkage", 0.0, why, asked="shrinkage")
    return Decision("shrinkage", strength, f"{strength:g}, towards a Euclidean metric")


def decide_focus(
    recipe: Recipe, settings: Settings, model: str
) -> Decision[float | str]:
    """Decide on the extra weight of rows near the boundary."""
    focus = recipe.choices.focus
    if not focus:
        return Decision("focus", focus, "none")
    if "focus" not in recipe.given and not settings.linear_in_margin:
        loss = (
            "a loss that is not linear in a margin" if settings.has_loss else "no loss"
        )
        return Decision.left_out("focus", 0.0, f"{model} has {loss}")
    if focus == "auto":
        rows = "on the rows that are misclassified, or nearly so"
        return Decision("focus", focus, rows)
    return Decision("focus", focus, f"sharpness growing to {focus:g}")


def unneeded_by_likelihood(recipe: Recipe) -> list[Decision[float]]:
    """Leave out the parts that only make up for a margin loss, unless asked for."""
    reasons = {
        "focus": "the likelihood itself weighs the rows near the boundary most",
        "shrinkage": "the likelihood has a penalty of its own",
    }
    return [
        Decision.left_out(part, 0.0, why)
        for part, why in reasons.items()
        if getattr(recipe.choices, part) and part not in recipe.given
    ]


def leave_out(
    recipe: Recipe, part: str, off: Any, why: str, asked: str
) -> Decision[Any]:
    """Do without a part; or refuse, if the user ``asked`` for it by keyword."""
    if part in recipe.given:
        raise ValueError(f"{asked} cannot apply: {why}.")
    return Decision.left_out(part, off, why)


def _why_no_trusted_start(settings: Settings, data: RowData, model: str) -> str | None:
    if data.prototypes is not None:
        return "initial_prototypes were given"
    if settings.own_initializer:
        return "the model has its own prototypes_initializer"
    if settings.trusted_start is None:
        return f"{model} has no prototypes that belong to a class"
    return None


def _why_no_shrinkage(
    recipe: Recipe, settings: Settings, data: RowData, model: str
) -> str | None:
    if not settings.shrinkable:
        return f"{model} does not learn one square matrix for all classes"
    if "shrinkage" in recipe.given:
        return None
    if not settings.linear_in_margin:
        return f"{model} has a loss that is not linear in a margin"
    spreads = subsample(data.X).std(axis=0, dtype=float)
    usual = np.median(spreads[spreads > 0]) if spreads.any() else 0
    if not data.encoder and spreads.max() > _UNSCALED * usual:
        return "the columns are not scaled alike, so a Euclidean metric is no guide"
    return None


def _why_no_sampling(settings: Settings, data: RowData, model: str) -> str | None:
    if not settings.has_loss:
        return f"{model} has no loss"
    if settings.batch_size:
        return "batch_size sets the rows of a step"
    is_validated = data.validation is not None and data.steer
    if (settings.patience or settings.restore_best) and not is_validated:
        return "patience and restore_best need the exact loss, or validation_data"
    return None
