"""Combine a strategy with the user's keywords, and check that they make sense."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ..errors import warn
from ..options import OPTIONS, Situation, check_values
from ..plugins.registry import label, lookup
from . import orders, schedules, weights
from .presets import USUAL_START, Strategy
from .schedules import Schedule, progress_at
from .weighing import weigh

KEYWORDS = tuple(field.name for field in fields(Strategy))
_PACING = ("schedule", "weight_mode", "order", "ramp", "balance")
LEFT_OUT = "left out: "
FOCUS_WITHOUT_AUDIT = 10.0
"""``focus="auto"`` would chase the wrong labels that no audit has taken out."""


@dataclass(frozen=True)
class Recipe:
    """A checked strategy with its parts looked up.

    A fit settles its open choices one by one, and notes the reason for each.

    Attributes:
        name: What the user called the strategy.
        choices: The strategy, with the user's keywords applied.
        given: The keywords that were asked for: they differ from the strategy's own.
        notes: Pairs of a part and what it does. ``recipe_`` shows each part's latest.
    """

    name: str
    choices: Strategy
    given: frozenset[str]
    schedule: Schedule
    mode: weights.WeightMode
    order: orders.Order
    weighting: Any = None
    notes: tuple[tuple[str, str], ...] = ()

    def noted(self, **notes: str) -> Self:
        """Return the recipe with a note on each of some parts."""
        return replace(self, notes=(*self.notes, *notes.items()))

    def settled(self, **choices: Any) -> Self:
        """Return the recipe with other values for some keywords."""
        return replace(self, choices=replace(self.choices, **choices))

    def without(self, keyword: str, why: str) -> Self:
        """Return the recipe with one keyword turned off, and the reason noted."""
        recipe = self.settled(**{keyword: OPTIONS[keyword].off})
        return recipe.noted(**{keyword: LEFT_OUT + why})

    def tailored(self, situation: Situation) -> Self:
        """Leave out what cannot apply; or refuse it, if it was asked for."""
        recipe = self
        for keyword, value in vars(self.choices).items():
            option, is_asked = OPTIONS[keyword], keyword in self.given
            why = option.why_not(situation, is_asked)
            if why is None or option.is_off(value):
                continue
            may_decline = option.auto_may_decline and value == "auto"
            if is_asked and not may_decline:
                raise ValueError(f"{option.as_typed(value)} cannot apply: {why}.")
            if option.is_essential:
                raise ValueError(
                    f"The strategy {self.name!r} has {option.as_typed(value)}, which "
                    f"cannot apply: {why}."
                )
            recipe = recipe.without(keyword, why)
        return recipe

    @property
    def cuts(self) -> bool:
        """Whether rows that are probably mislabelled are left out."""
        return self.choices.end == "auto"

    @property
    def audits(self) -> bool:
        """Whether training depends on which labels a teacher doubts."""
        return self.cuts or bool(self.choices.relabel)

    @property
    def measure(self) -> str:
        """What sets the threshold: ``"share"``, ``"absolute"`` or ``"mean"``."""
        threshold = self.choices.threshold
        if threshold is None:
            return "share"
        return "mean" if isinstance(threshold, str) else "absolute"

    @property
    def span(self) -> tuple[float, float]:
        """The first and last value of the schedule."""
        choices = self.choices
        if choices.threshold is None:
            start = USUAL_START if choices.start == "auto" else choices.start
            return float(start), 1.0 if self.cuts else float(choices.end)
        if isinstance(choices.threshold, str):
            return 1.0, 1.0
        return float(choices.threshold[0]), float(choices.threshold[1])

    @property
    def paced(self) -> bool:
        """Whether the rows' difficulty bears on their weights at all."""
        everything = self.measure == "share" and self.span == (1, 1)
        return not (everything and self.mode in weights.FLAT_BELOW_THRESHOLD)

    @property
    def ends_selective(self) -> bool:
        """Whether even the last step weighs the kept rows by how hard they are."""
        admits_all = self.measure == "share" and self.span[1] == 1
        is_flat = admits_all and self.mode in weights.FLAT_BELOW_THRESHOLD
        return not is_flat or self.weighting is not None or bool(self.choices.focus)

    @property
    def paces_only_noise(self) -> bool:
        """Whether to leave the pacing out if the audit finds next to nothing."""
        is_open = self.choices.start == "auto" and self.measure == "share"
        is_chosen = bool(self.given.intersection(_PACING)) or self.span[1] < 1
        return is_open and self.audits and not is_chosen

    @property
    def balanced(self) -> bool:
        """Whether the share is taken within each class."""
        return bool(self.choices.balance) and self.measure == "share"

    @property
    def mode_name(self) -> str:
        return label(self.choices.weight_mode)

    @property
    def weighting_name(self) -> str:
        choice = self.choices.weighting
        is_plain = type(choice).__repr__ is object.__repr__
        return type(choice).__name__ if is_plain else label(choice)

    def at(self, step: ArrayLike, total_steps: int) -> tuple[Array, Array]:
        """Return the share or absolute threshold at a step, and the ramp's progress."""
        progress = progress_at(step, total_steps, self.choices.ramp)
        return jnp.asarray(self.schedule(progress, *self.span), float), progress

    def levels(self, total_steps: int) -> np.ndarray:
        """Return the share, or absolute threshold, for every step."""
        progress = self.progress(total_steps)
        values = _tabulate(self.schedule, progress, *self.span)
        if self.measure == "share" and not np.all(np.abs(values - 0.5) <= 0.50001):
            raise ValueError(
                f"The schedule {label(self.choices.schedule)!r} returned shares "
                f"outside [0, 1], from {values.min()} to {values.max()}."
            )
        return values

    def progress(self, total_steps: int) -> np.ndarray:
        """Return the progress through the ramp for every step."""
        steps = np.arange(total_steps, dtype="float32")
        return np.asarray(progress_at(steps, total_steps, float(self.choices.ramp)))


def resolve(
    strategy: Any, keywords: Mapping[str, Any], pinned: Mapping[str, Any] | None = None
) -> Recipe:
    """Return the recipe for a strategy and keywords; None leaves a choice as is.

    ``pinned`` replace the strategy's own choices, such as by those of a paused fit.
    """
    recipe = combine(strategy, keywords, pinned)
    check_agreement(recipe)
    return recipe


def combine(
    strategy: Any, keywords: Mapping[str, Any], pinned: Mapping[str, Any] | None = None
) -> Recipe:
    """Do the same, but check only each value on its own."""
    base = own_choices(strategy)
    typed = {key: value for key, value in keywords.items() if value is not None}
    own = replace(base, **(pinned or {}))
    choices = replace(own, **typed)
    check_values(vars(choices))
    given = frozenset(
        key
        for key, value in typed.items()
        if not OPTIONS[key].are_same(value, getattr(own, key))
    )
    if isinstance(choices.relabel, np.bool_):
        choices = replace(choices, relabel=bool(choices.relabel))
    if base.end == "auto" and choices.end != "auto":
        choices = _trusting_labels(choices, given)
    recipe = Recipe(
        name=strategy if isinstance(strategy, str) else "custom",
        choices=choices,
        given=given,
        schedule=lookup("schedule", choices.schedule),
        mode=lookup("weight mode", choices.weight_mode),
        order=lookup("order", choices.order),
        weighting=lookup("weighting", choices.weighting),
    )
    check_schedule(recipe.schedule, label(choices.schedule), *recipe.span)
    with jax.ensure_compile_time_eval():
        _try_out(recipe)
    return recipe


def own_choices(strategy: Any) -> Strategy:
    """Return the strategy that a name or a dict stands for."""
    base = lookup("strategy", strategy)
    if isinstance(base, Mapping):
        base = Strategy(**base)
    if not isinstance(base, Strategy):
        raise TypeError(
            f"The strategy {strategy!r} must be a name or a Strategy, "
            f"got {type(base).__name__}."
        )
    return base


def _trusting_labels(choices: Strategy, given: frozenset[str]) -> Strategy:
    """A user who turns off a strategy's cut trusts the labels, and wants no audit."""
    if "relabel" not in given:
        choices = replace(choices, relabel=False)
    if choices.focus == "auto" and "focus" not in given and not choices.relabel:
        choices = replace(choices, focus=FOCUS_WITHOUT_AUDIT)
    return choices


def _try_out(recipe: Recipe) -> None:
    """Call a user's weight mode and order once, so that a fault is named early."""
    losses, one = np.linspace(0, 3, 7, dtype="float32"), np.float32(1)
    if recipe.mode not in weights.BUILT_IN:
        weigh(recipe.mode, recipe.mode_name, *jax.device_put((losses, one, one)))
    if recipe.order not in orders.BUILT_IN:
        ranked = recipe.order(jnp.asarray(losses), key=jax.random.key(0))
        if np.shape(ranked) != losses.shape or not np.isfinite(ranked).all():
            name = label(recipe.choices.order)
            raise ValueError(f"The order {name!r} must give one finite number a row.")


def check_schedule(schedule: Schedule, name: str, start: float, end: float) -> None:
    """Refuse a schedule that cannot get from ``start`` to ``end``."""
    if schedule in schedules.SAFE_ANYWHERE:
        return
    with jax.ensure_compile_time_eval():
        values = _tabulate(schedule, np.linspace(0, 1, 9, dtype="float32"), start, end)
    if values.shape != (9,):
        raise ValueError(f"The schedule {name!r} must return one number.")
    if not np.isfinite(values).all():
        raise ValueError(
            f"The schedule {name!r} is not finite between start={start} and "
            f"end={end}. Exponential growth cannot start at 0 or cross it."
        )


def _tabulate(
    schedule: Schedule, progress: np.ndarray, start: float, end: float
) -> np.ndarray:
    if schedule in schedules.TAKE_NUMPY:  # Which spares compiling each operation.
        with np.errstate(all="ignore"):
            return np.asarray(
                schedule(progress, np.float32(start), np.float32(end)), "float32"
            )
    values = jax.vmap(lambda u: schedule(u, start, end))(jnp.asarray(progress))
    return np.asarray(values, "float32")


def check_agreement(recipe: Recipe) -> None:
    """Refuse keywords that contradict each other, or leave each other no effect."""
    choices, (first, last) = recipe.choices, recipe.span
    active = {k for k in recipe.given if not OPTIONS[k].is_off(getattr(choices, k))}
    if recipe.cuts:
        active.discard("end")
    if choices.focus or recipe.weighting is not None:
        active.discard("ramp")

    if first > last:
        raise ValueError(
            f"start={first} is greater than end={last}; a curriculum only grows."
            if recipe.measure == "share"
            else f"threshold={choices.threshold} falls; a curriculum only grows."
        )
    shares = {"start", "end", "balance"}
    unused = {"share": set(), "absolute": shares, "mean": shares | {"schedule", "ramp"}}
    if clash := sorted(active & unused[recipe.measure]):
        raise ValueError(
            f"{' and '.join(clash)} cannot be combined with threshold="
            f"{choices.threshold!r} (strategy {recipe.name!r}), which takes the "
            "place of a scheduled share of rows."
        )
    if "start" in active and choices.start == "auto" and not recipe.audits:
        raise ValueError(
            f"start='auto' follows an audit, which the strategy {recipe.name!r} does "
            "not make. Add end='auto', or give a share."
        )
    if recipe.measure == "absolute" and recipe.order is orders.hard_first:
        raise ValueError(
            "order='hard_first' contradicts an absolute threshold, which admits "
            "the rows below it. Use start and end."
        )
    if not recipe.paced and (idle := sorted(active.intersection(_PACING))):
        message = (
            f"{' and '.join(idle)} can have no effect: the strategy {recipe.name!r} "
            "with start=1 admits every row from the first step."
        )
        if "start" not in recipe.given:
            raise ValueError(message)
        warn(message)
