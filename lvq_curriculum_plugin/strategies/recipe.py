"""Combine a strategy with the user's keywords, and check that they make sense."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ..errors import warn
from ..plugins.contract import is_weighting
from ..plugins.registry import label, lookup
from . import orders, schedules, weights
from .presets import USUAL_START, Strategy
from .schedules import Schedule, progress_at
from .weighing import weigh

KEYWORDS = tuple(field.name for field in fields(Strategy))
_PACING = ("schedule", "weight_mode", "order", "ramp", "balance")
_FOCUS_WITHOUT_AUDIT = 10.0
"""``focus="auto"`` would chase the wrong labels that no audit has taken out."""


@dataclass(frozen=True)
class Recipe:
    """A checked strategy with its parts looked up.

    Attributes:
        name: What the user called the strategy.
        choices: The strategy, with the user's keywords applied.
        given: The keywords that the user set.
    """

    name: str
    choices: Strategy
    given: frozenset[str]
    schedule: Schedule
    mode: weights.WeightMode
    order: orders.Order
    weighting: Any = None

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

    def unpaced(self) -> "Recipe":
        """Return the recipe that admits all kept rows from the first step."""
        return replace(self, choices=replace(self.choices, start=1.0))

    def with_wary_focus(self) -> "Recipe":
        """Return the recipe whose focus lets go of rows far on the wrong side."""
        return replace(self, choices=replace(self.choices, focus=_FOCUS_WITHOUT_AUDIT))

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
    base = lookup("strategy", strategy)
    if isinstance(base, Mapping):
        base = Strategy(**base)
    if not isinstance(base, Strategy):
        raise TypeError(
            f"The strategy {strategy!r} must be a name or a Strategy, "
            f"got {type(base).__name__}."
        )
    given = {key: value for key, value in keywords.items() if value is not None}
    choices = replace(base, **{**(pinned or {}), **given})
    _check_values(choices)
    if isinstance(choices.relabel, np.bool_):
        choices = replace(choices, relabel=bool(choices.relabel))
    if base.end == "auto" and choices.end != "auto" and "relabel" not in given:
        choices = replace(choices, relabel=False)  # Who turns off the cut trusts y.
    is_audited = choices.end == "auto" or choices.relabel
    if base.end == choices.focus == "auto" and not (is_audited or "focus" in given):
        choices = replace(choices, focus=_FOCUS_WITHOUT_AUDIT)
    recipe = Recipe(
        strategy if isinstance(strategy, str) else "custom",
        choices,
        frozenset(given),
        _part("schedule", choices.schedule),
        _part("weight mode", choices.weight_mode),
        _part("order", choices.order),
        _weighting(choices.weighting),
    )
    _check_agreement(recipe)
    check_schedule(recipe.schedule, label(choices.schedule), *recipe.span)
    with jax.ensure_compile_time_eval():
        _try_out(recipe)
    return recipe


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


def _part(kind: str, choice: Any) -> Any:
    part = lookup(kind, choice)
    if not callable(part):
        raise TypeError(f"The {kind} must be a name or a callable, got {choice!r}.")
    return part


def _weighting(choice: Any) -> Any:
    weighting = lookup("weighting", choice)
    if weighting is not None and not is_weighting(weighting):
        raise TypeError(
            "The weighting must be a name, or an object with init and update, got "
            f"{choice!r}."
        )
    return weighting


def _is_number(value: Any, low: float = -np.inf, high: float = np.inf) -> bool:
    if not isinstance(value, Real) or isinstance(value, bool):
        return False
    return bool(np.isfinite(float(value))) and low <= float(value) <= high


def _is_word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


def _check_values(choices: Strategy) -> None:
    end, ramp, threshold = choices.end, choices.ramp, choices.threshold
    is_pair = (
        isinstance(threshold, tuple | list)
        and len(threshold) == 2
        and all(map(_is_number, threshold))
    )
    rules = {
        "start": (
            _is_word(choices.start, "auto") or _is_number(choices.start, 0, 1),
            "a share in [0, 1] or 'auto'",
        ),
        "end": (
            _is_word(end, "auto") or (_is_number(end, 0, 1) and end != 0),
            "a share in (0, 1] or 'auto'",
        ),
        "ramp": (_is_number(ramp, 0, 1) and ramp > 0, "a share of the steps in (0, 1]"),
        "threshold": (
            threshold is None or is_pair or _is_word(threshold, "mean"),
            "a pair of finite numbers (first, last) or 'mean'",
        ),
        "balance": (isinstance(choices.balance, bool | np.bool_), "True or False"),
        "relabel": (
            _is_word(choices.relabel, "auto")
            or isinstance(choices.relabel, bool | np.bool_),
            "True, False or 'auto'",
        ),
        "sampling": (isinstance(choices.sampling, bool | np.bool_), "True or False"),
        "focus": (
            _is_word(choices.focus, "auto") or _is_number(choices.focus, 0),
            "a finite number, 0 or more, or 'auto'",
        ),
        "shrinkage": (_is_number(choices.shrinkage, 0), "a finite number, 0 or more"),
        "objective": (
            _is_word(choices.objective, "host", "likelihood", "auto"),
            "'host', 'likelihood' or 'auto'",
        ),
        "scales": (
            _is_word(choices.scales, "learned", "standard", "auto"),
            "'learned', 'standard' or 'auto'",
        ),
        "practice": (
            _is_word(choices.practice, "auto") or _is_number(choices.practice, 0),
            "a number of rows for each real row, 0 or more, or 'auto'",
        ),
        "init": (_is_word(choices.init, "host", "trusted"), "'host' or 'trusted'"),
    }
    for name, (valid, expected) in rules.items():
        if not valid:
            value = getattr(choices, name)
            raise ValueError(f"{name} must be {expected}, got {value!r}.")


def _check_agreement(recipe: Recipe) -> None:
    choices, (first, last) = recipe.choices, recipe.span
    active = set(recipe.given)
    if recipe.cuts:
        active.discard("end")
    if choices.focus or recipe.weighting is not None:
        active.discard("ramp")
    if not choices.balance:
        active.discard("balance")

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
