"""Build the classifiers that a comparison runs: strategies and their controls."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sklearn.base import clone

from ..estimator import CurriculumClassifier, with_curriculum
from ..fitting.task import Options
from ..plugins.registry import OWN
from ..strategies import orders
from ..strategies.presets import Strategy
from ..strategies.recipe import KEYWORDS, resolve
from .pipelines import ending_in, last_step

Key = tuple[str, str]
BASELINE = "vanilla"
CONTROL_ORDERS = {"anti": f"{OWN}:hard_first", "random": f"{OWN}:random"}
_SHUFFLED = "{} in a random order"


class Contenders(NamedTuple):
    """What to fit. A key is the prefix of a model and the name of a strategy.

    Attributes:
        twins: For each strategy that has an order, the control that shuffles it.
    """

    models: dict[Key, Any]
    twins: dict[Key, Key]

    @property
    def shown(self) -> list[Key]:
        """All but the twins that serve only for "against random"."""
        hidden = {key for key in self.twins.values() if key[1] not in CONTROL_ORDERS}
        return [key for key in self.models if key not in hidden]


def contenders_of(
    models: Any, strategies: Any, options: Mapping[str, Any]
) -> Contenders:
    """Return the strategies and the controls of each model."""
    prefixed = {"": models}
    if isinstance(models, Mapping):
        prefixed = {f"{name}: ": model for name, model in models.items()}
    if not prefixed:
        raise ValueError("The dict of models is empty.")
    found = Contenders({}, {})
    for prefix, model in prefixed.items():
        classifiers, twins = _for_one_model(last_step(model), strategies, options)
        for name, classifier in classifiers.items():
            found.models[prefix, name] = ending_in(model, classifier)
        found.twins.update({(prefix, k): (prefix, v) for k, v in twins.items()})
    return found


def _for_one_model(
    model: Any, strategies: Any, options: Mapping[str, Any]
) -> tuple[dict[str, CurriculumClassifier], dict[str, str]]:
    """Return a classifier for each strategy and control, and the strategies' twins."""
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

    ordered = [name for name, rival in found.items() if _has_order(rival)]
    reversible = (
        n for n in ordered if Options.of(found[n]).recipe().measure != "absolute"
    )
    if (first := next(reversible, None)) is None:
        unclaimed = {} if found else {k: v for k, v in options.items() if k in KEYWORDS}
        pattern = with_curriculum(model, f"{OWN}:transfer", **shared, **unclaimed)
    else:
        pattern = found[first]
    twins = {
        name: "random" if name == first else _SHUFFLED.format(name) for name in ordered
    }
    controls = {BASELINE: with_curriculum(model, f"{OWN}:{BASELINE}", **shared)}
    controls |= {
        name: _in_order(pattern, order) for name, order in CONTROL_ORDERS.items()
    }
    for name in ordered:
        controls.setdefault(
            twins[name], _in_order(found[name], CONTROL_ORDERS["random"])
        )
    if taken := found.keys() & controls.keys():
        raise ValueError(f"{taken.pop()!r} is the name of a control. Choose another.")
    return {name: clone(rival) for name, rival in (found | controls).items()}, twins


def _has_order(classifier: CurriculumClassifier) -> bool:
    """Tell whether it paces the rows, in an order that is not random already."""
    recipe = Options.of(classifier).recipe()
    return recipe.paced and recipe.order is not orders.random


def _in_order(classifier: CurriculumClassifier, order: str) -> CurriculumClassifier:
    """Return the same strategy in another order, with all else equal.

    A keyword would ask ``auto`` for a pacing that it may leave out. So the order goes
    into the strategy, unless the user has set it by keyword too.
    """
    if classifier.order is not None:
        return clone(classifier).set_params(order=order)
    strategy = resolve(classifier.strategy, {}).choices
    return clone(classifier).set_params(strategy=replace(strategy, order=order))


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
