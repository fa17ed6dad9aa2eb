"""Build the classifiers that a comparison runs: strategies and their controls."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sklearn.base import clone

from ..estimator import CurriculumClassifier, with_curriculum
from ..fitting.task import Options
from ..plugins.registry import OWN
from ..strategies import orders
from ..strategies.presets import Strategy
from ..strategies.recipe import KEYWORDS, resolve
from .bases import BASELINE, Base, name_among, without_settings, without_weighting
from .pipelines import ending_in, last_step

Key = tuple[str, str]
Classifiers = dict[str, CurriculumClassifier]
CONTROL_ORDERS = {"anti": f"{OWN}:hard_first", "random": f"{OWN}:random"}
_CONTROLS = BASELINE, *CONTROL_ORDERS
_SHUFFLED = "{} in a random order"
STAND_IN = "transfer"
"""The controls reorder this strategy, if none of the user's has an order."""


class Contenders(NamedTuple):
    """What to fit, by name. With several models, a name begins with the model's.

    Attributes:
        keys: Each name's two parts: the prefix of its model, and its strategy.
        twins: For each strategy that has an order, the control that shuffles it.
        reordered: For each control that is a strategy in another order, that strategy.
        built_on: For each entry that adds to another strategy, that base.
        added_bases: The bases that the user did not ask for.
    """

    models: dict[str, Any]
    keys: dict[str, Key]
    twins: dict[str, str]
    reordered: dict[str, str]
    built_on: dict[str, str]
    added_bases: list[str]

    @property
    def shown(self) -> dict[str, Key]:
        """All but the twins that serve only for "against random"."""
        return {
            name: key
            for name, key in self.keys.items()
            if name not in self.reordered or key[1] in CONTROL_ORDERS
        }


def contenders_of(
    models: Any, strategies: Any, options: Mapping[str, Any]
) -> Contenders:
    """Return the strategies, their bases and the controls of each model."""
    prefixed = {"": models}
    if isinstance(models, Mapping):
        prefixed = {f"{name}: ": model for name, model in models.items()}
    if not prefixed:
        raise ValueError("The dict of models is empty.")
    found = Contenders({}, {}, {}, {}, {}, [])
    for prefix, model in prefixed.items():
        _add_model(found, prefix, model, strategies, options)
    return found


def _add_model(
    found: Contenders,
    prefix: str,
    whole: Any,
    strategies: Any,
    options: Mapping[str, Any],
) -> None:
    """Add the contenders of one model. ``whole`` may be a pipeline that ends in it."""
    model, usual = last_step(whole), "auto"
    if isinstance(model, CurriculumClassifier):
        own = {k: v for k, v in model.get_params(deep=False).items() if v is not None}
        model, usual = own.pop("estimator"), own.pop("strategy")
        options = own | dict(options)
    named = _named(usual if strategies is None else strategies)
    entries, added_bases, built_on = _entries(model, named, usual, options)
    controls, reordered = _controls(model, entries, options)
    if taken := entries.keys() & controls.keys():
        raise ValueError(f"{taken.pop()!r} is the name of a control. Choose another.")

    for name, classifier in (entries | added_bases | controls).items():
        found.models[prefix + name] = ending_in(whole, clone(classifier))
        found.keys[prefix + name] = prefix, name
    for control, strategy in reordered.items():
        found.reordered[prefix + control] = prefix + strategy
        if control != "anti":
            found.twins[prefix + strategy] = prefix + control
        if strategy in built_on:  # So that their gains can be read side by side.
            built_on[control] = built_on[strategy]
    found.built_on.update({prefix + k: prefix + v for k, v in built_on.items()})
    found.added_bases.extend(prefix + name for name in added_bases)


def _entries(
    model: Any, named: dict[str, Any], usual: Any, options: Mapping[str, Any]
) -> tuple[Classifiers, Classifiers, dict[str, str]]:
    """Return the user's entries, the bases to run beside them, and each one's base."""
    entries: Classifiers = {}
    unchanged: Classifiers = {}
    bases: dict[str, Base | None] = {}
    for name, strategy in named.items():
        if name in _CONTROLS:
            continue
        settings = {}
        if isinstance(strategy, Mapping):
            settings = dict(strategy)
            strategy = settings.pop("strategy", usual)
        entries[name] = with_curriculum(model, strategy, **{**options, **settings})
        if settings:
            base = with_curriculum(model, strategy, **options)
            bases[name] = without_settings(name, base)
        else:
            unchanged[name] = entries[name]
            bases[name] = without_weighting(name, entries[name])

    added: Classifiers = {}
    built_on = {}
    for name, found in bases.items():
        if found is None:
            continue
        base_name = name_among(found, unchanged | added)
        if base_name is None:
            base_name = _first_free(found.names, [*entries, *added, *_CONTROLS])
            added[base_name] = found.classifier
        built_on[name] = base_name
    return entries, added, built_on


def _first_free(names: list[str], taken: Collection[str]) -> str:
    for name in names:
        if name not in taken:
            return name
    raise ValueError(f"{names[-1]!r} is the name of a base. Choose another.")


def _controls(
    model: Any, entries: Classifiers, options: Mapping[str, Any]
) -> tuple[Classifiers, dict[str, str]]:
    """Return the controls, and the entry of which each is another order."""
    shared = {name: value for name, value in options.items() if name not in KEYWORDS}
    ordered = [name for name, entry in entries.items() if _has_order(entry)]
    reversible = (
        n for n in ordered if Options.of(entries[n]).recipe().measure != "absolute"
    )
    first = next(reversible, None)
    if first is None:
        pattern = with_curriculum(
            model, f"{OWN}:{STAND_IN}", **(shared if entries else options)
        )
        reordered = {}
    else:
        pattern, reordered = entries[first], dict.fromkeys(CONTROL_ORDERS, first)
    controls = {BASELINE: with_curriculum(model, f"{OWN}:{BASELINE}", **shared)}
    for name, order in CONTROL_ORDERS.items():
        controls[name] = _in_order(pattern, order)
    for name in ordered:
        if name != first:
            twin = _SHUFFLED.format(name)
            controls[twin] = _in_order(entries[name], CONTROL_ORDERS["random"])
            reordered[twin] = name
    return controls, reordered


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
        for name in strategies.keys() & set(_CONTROLS):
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
