"""Build the classifiers that a comparison runs: strategies and their controls."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sklearn.base import clone

from ..estimator import CurriculumClassifier, with_curriculum
from ..plugins.registry import OWN
from ..strategies.presets import Strategy
from ..strategies.recipe import KEYWORDS, resolve
from .pipelines import ending_in, last_step

BASELINE = "vanilla"
CONTROL_ORDERS = {"anti": f"{OWN}:hard_first", "random": f"{OWN}:random"}
_NOT_PACING = (
    "focus",
    "init",
    "relabel",
    "shrinkage",
    "objective",
    "scales",
    "practice",
)


def line_up(
    models: Any, strategies: Any, options: Mapping[str, Any]
) -> dict[tuple[str, str], Any]:
    """Return what to fit, by the prefix of its model and the name of its strategy."""
    if not isinstance(models, Mapping):
        prefixed = {"": models}
    elif not (prefixed := {f"{name}: ": model for name, model in models.items()}):
        raise ValueError("The dict of models is empty.")
    return {
        (prefix, name): ending_in(model, classifier)
        for prefix, model in prefixed.items()
        for name, classifier in _contenders(
            last_step(model), strategies, options
        ).items()
    }


def _contenders(
    model: Any, strategies: Any, options: Mapping[str, Any]
) -> dict[str, CurriculumClassifier]:
    """Return a classifier for each strategy, and then for each control."""
    usual = "auto"
    if isinstance(model, CurriculumClassifier):
        own = {k: v for k, v in model.get_params(deep=False).items() if v is not None}
        model, usual = own.pop("estimator"), own.pop("strategy")
        options = own | dict(options)
    shared = {name: value for name, value in options.items() if name not in KEYWORDS}
    found = {}
    for name, strategy in _named(usual if strategies is None else strategies).items():
        if isinstance(strategy, Mapping):
            keywords = {"strategy": usual, **options, **strategy}
            found[name] = with_curriculum(model, **keywords)
        elif name not in (BASELINE, *CONTROL_ORDERS):
            found[name] = with_curriculum(model, strategy, **options)

    # The controls turn the first strategy's ranking round, and do nothing else.
    recipes = (c._recipe() for c in found.values())
    ranked = (r for r in recipes if r.paced and r.measure == "share")
    unclaimed = {} if found else {k: v for k, v in options.items() if k in KEYWORDS}
    first = next(ranked, None) or resolve(f"{OWN}:transfer", unclaimed)
    plain = {name: getattr(Strategy(), name) for name in _NOT_PACING}
    pacing = replace(first.choices, end=first.span[1], **plain)
    found[BASELINE] = with_curriculum(model, f"{OWN}:{BASELINE}", **shared)
    if "difficulty" in first.given:
        shared["difficulty"] = first.choices.difficulty
    for name, order in CONTROL_ORDERS.items():
        found[name] = with_curriculum(model, replace(pacing, order=order), **shared)
    return {name: clone(classifier) for name, classifier in found.items()}


def _named(strategies: Any) -> dict[str, Any]:
    if isinstance(strategies, Mapping):
        for name in strategies.keys() & {BASELINE, *CONTROL_ORDERS}:
            raise ValueError(f"{name!r} is the name of a control. Choose another.")
        return dict(strategies)
    names = [strategies] if isinstance(strategies, str | Strategy) else list(strategies)
    if len(names) == 1 and isinstance(names[0], Strategy):
        return {"custom": names[0]}
    if not all(isinstance(name, str) for name in names):
        raise TypeError(
            "strategies must be a list of names, or a dict from a name of your choice "
            "to a Strategy or to with_curriculum's keywords."
        )
    return {str(name): name for name in names}
