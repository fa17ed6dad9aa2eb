"""The decisions that wait for the audit: pacing, focus, cuts and corrections."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..adapter import Settings
from ..auditing.audit import Audit
from ..auditing.checks.rare_class import rare_class
from ..auditing.publishing import NO_SKILL
from ..plugins.registry import label
from ..strategies.ranking import FEW_CHANGES, Ranking, is_nearly_clean
from ..strategies.recipe import Recipe
from .decisions import Decision


def decide_pacing(
    recipe: Recipe,
    by_teacher: bool,
    settings: Settings,
    ranking: Ranking,
    y: Any,
    audit: Audit | None,
) -> Decision[bool]:
    """Leave out a pacing that nobody asked for, if the audit found next to nothing.

    Local matrices keep it. Started at k-means centres with all rows at once, each of
    them learns its own cluster by heart. So does a fit whose checks found errors beside
    a rare class. They correct few rows, but without pacing that class is found less.
    """
    is_optional = recipe.paces_only_noise and by_teacher and not settings.local_metric
    is_optional = is_optional and not _checks_beside_rare_class(audit, y)
    if is_optional and is_nearly_clean(ranking, y):
        why = f"the audit cuts or corrects under {FEW_CHANGES:.0%} of the rows"
        return Decision.left_out("pacing", False, why)
    if not recipe.paced:
        return Decision("pacing", False, "none")
    return Decision("pacing", True, _describe_pacing(recipe))


def reconsider_focus(
    focus: Decision[float | str], recipe: Recipe, audit: Audit | None
) -> Decision[float | str]:
    """Keep the focus from chasing wrong labels that the audit could not judge."""
    is_open = focus.choice == "auto" and "focus" not in recipe.given
    if not (is_open and _judged_nothing(audit)):
        return focus
    sharpness = recipe.with_wary_focus().choices.focus
    reason = f"sharpness growing to {sharpness:g}, as no label could be judged"
    return Decision("focus", sharpness, reason)


def describe_label_changes(
    recipe: Recipe, ranking: Ranking, given: NDArray[Any], audit: Audit | None
) -> list[Decision[int]]:
    """Say how many rows are cut, and how many are trained on another label."""
    changes = []
    if recipe.cuts:
        n_cut = int(np.sum(~ranking.kept))
        changes.append(Decision("cut", n_cut, f"{n_cut} of {len(given)} rows left out"))
    if ranking.labels is not None and ranking.trust is not None:
        same = ranking.labels == given
        n_changed, n_doubted = int(np.sum(~same)), np.sum(same & (ranking.trust < 1))
        reason = (
            f"{n_changed} of {len(given)} rows count for another class, and "
            f"{n_doubted} count less for their own"
        )
        if audit is not None:
            reason += _why_left_alone(audit, n_changed)
            reason += _why_less_weight(audit, same & (ranking.trust < 1))
        changes.append(Decision("relabel", n_changed, reason))
    if _judged_nothing(audit):
        parts = [change.part for change in changes] or ["cut"]
        return [Decision.left_out(part, 0, NO_SKILL) for part in parts]
    return changes


def _why_left_alone(audit: Audit, n_changed: int) -> str:
    """Say why no label changes, although the teacher disputes some."""
    if n_changed or len(audit.suspects) or not len(audit.disputed):
        return ""
    return (
        f"; the teacher disputes {len(audit.disputed)} labels, but none is changed, "
        "since they may be true outcomes of classes that overlap"
    )


def _why_less_weight(audit: Audit, counts_less: NDArray[np.bool_]) -> str:
    """Explain the rows that count less although the audit trusts them in full."""
    is_used = ~np.isnan(audit.probability)
    is_trusted = audit.targets.max(axis=1)[is_used] == 1
    if not np.any(counts_less & is_trusted):
        return ""
    return (
        "; unlikely outcomes count less, since the model's loss would chase them "
        "(to find a rare class more often, give the model a class_weight)"
    )


def _checks_beside_rare_class(audit: Audit | None, y: NDArray[Any]) -> bool:
    """Tell whether checks found wrong labels, and one of two classes is rare."""
    if audit is None or rare_class(y) is None:
        return False
    return bool(np.any(audit.checked & ~audit.verified))


def _judged_nothing(audit: Audit | None) -> bool:
    """Tell whether there is an audit, and it had neither skill nor checks to go by."""
    return audit is not None and not audit.skilled and not audit.checked.any()


def _describe_pacing(recipe: Recipe) -> str:
    choices, (first, last) = recipe.choices, recipe.span
    weights = f"{label(choices.weight_mode)} weights, {label(choices.order)}"
    if recipe.measure == "mean":
        return f"{weights}, round the running mean"
    if recipe.measure == "share":
        span = f"from {first:.0%} to {last:.0%} of the kept rows"
    else:
        span = f"a threshold from {first:g} to {last:g}"
    schedule = label(choices.schedule)
    return f"{weights}, {schedule}, {span} over {choices.ramp:.0%} of the steps"
