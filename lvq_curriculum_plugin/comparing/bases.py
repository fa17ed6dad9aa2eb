"""What an entry of a comparison is built on, so that it gets no credit for that."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sklearn.base import clone

from ..estimator import CurriculumClassifier
from ..fitting.task import Options
from ..options import OPTIONS
from ..plugins.registry import label
from ..strategies.presets import Strategy
from ..strategies.recipe import KEYWORDS, Recipe, combine, own_choices

BASELINE = "vanilla"
_IDLE_WITHOUT_PACING = {
    "difficulty",
    "schedule",
    "weight_mode",
    "order",
    "start",
    "ramp",
    "balance",
}


class Base(NamedTuple):
    """An entry without what it adds.

    Attributes:
        names: What to call it: the first of these that is still free.
    """

    classifier: CurriculumClassifier
    names: list[str]


def without_settings(name: str, unchanged: CurriculumClassifier) -> Base:
    """Return the base of a dict of settings, which is the strategy that they change."""
    strategy = unchanged.strategy
    names = [label(strategy)] if isinstance(strategy, str) else []
    return Base(unchanged, [*names, f"{name} without its settings"])


def without_weighting(name: str, entry: CurriculumClassifier) -> Base | None:
    """Return the strategy that a weighting lies on, if the entry has a weighting."""
    if _recipe(entry).weighting is None:
        return None
    strategy = replace(own_choices(entry.strategy), weighting=None)
    names = [] if _differences(strategy, Strategy()) else ["hard"]
    base = clone(entry).set_params(strategy=strategy, weighting=None)
    return Base(base, [*names, f"{name} without its weighting"])


def name_among(base: Base, others: Mapping[str, Any]) -> str | None:
    """Return the name of a run that is made anyway and does the same, if there is one.

    Args:
        base: The base to look for.
        others: Classifiers by name, which differ from it at most in their strategies.
    """
    recipe = _recipe(base.classifier)
    added = _differences(recipe.choices, Strategy())
    if not recipe.paced and added <= _IDLE_WITHOUT_PACING:
        return BASELINE
    for name, other in others.items():
        if not _differences(recipe.choices, _recipe(other).choices):
            return name
    return None


def _recipe(classifier: CurriculumClassifier) -> Recipe:
    """Allow keywords that have no effect, as they may have had one in the entry."""
    options = Options.of(classifier)
    return combine(options.strategy, options.keywords)


def _differences(first: Strategy, second: Strategy) -> set[str]:
    """Return the choices that differ, but for ``sampling``, which only saves time."""
    return {
        key
        for key in KEYWORDS
        if not OPTIONS[key].are_same(getattr(first, key), getattr(second, key))
    } - {"sampling"}
