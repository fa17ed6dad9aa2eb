"""The curriculum transform: from what is known of the rows to their weights.

It is to weights what optax's ``GradientTransformation`` is to updates: ``init`` gives
a state, and ``update`` is pure and can be jitted. It is a chain of links, each of
which adds to what is known of the rows, or multiplies their weights.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ..common.static import Static
from .memory import Remembering
from .recipe import Recipe
from .weighing import share_threshold, weigh

_MEAN_MEMORY = 0.9
_AUTO_SHARPNESS, _LEAST_SQUARE = 5.0, 1e-12
_STATIC = {"static": True}


class Step(NamedTuple):
    """A step's index, its share or absolute threshold, and its part of the ramp."""

    index: Any
    level: Any
    progress: Any


class RowFacts(NamedTuple):
    """What is known of n rows. The caller gives the fields up to ``mean_square``.

    Attributes:
        loss: What ``difficulty="loss"`` ranks by.
        scores: The fixed difficulties, if any.
        kept: False for rows that are never admitted.
        mean_square: That of the margins of all admitted rows, as last measured.
        weight: The product of the links so far.
        limits: From the pacing: the ranked values, the threshold and the scale.
    """

    loss: Any = None
    margin: Any = None
    label: Any = None
    scores: Any = None
    kept: Any = True
    sample_weight: Any = 1.0
    mean_square: Any = None
    weight: Any = 1.0
    limits: Any = None


class Selection(NamedTuple):
    """The transform's state: how it last weighed all rows, and how often it has.

    Attributes:
        memory: That of a weighting, if there is one.
    """

    difficulty: Any
    weights: Any
    mean_weight: Any
    entry_step: Any
    threshold: Any
    admitted: Any
    times: Any
    memory: Any = None


class Link(Protocol):
    """One part of the chain.

    Attributes:
        rowwise: Whether it has no state, and reads each row alone. Such a link can
            be applied to any batch, in the same pass as the gradient.
    """

    rowwise: ClassVar[bool]

    def apply(self, state: Any, step: Step, rows: RowFacts) -> tuple[RowFacts, Any]:
        """Return the rows with this link's part added, and the next state."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Pacing:
    """Ranks the rows, and finds the threshold that the schedule asks for.

    Attributes:
        source: ``"fixed"`` scores; the current ``"loss"``, ``"boundary"`` or
            ``"aum"``; or the ``"latest"`` that was put into the state.
        n_classes: How many classes share out the quantile; None for one quantile.
    """

    rowwise: ClassVar[bool] = False
    key: Array
    source: str = field(metadata=_STATIC)
    order: Static = field(metadata=_STATIC)
    measure: str = field(metadata=_STATIC)
    n_classes: int | None = field(metadata=_STATIC)

    def apply(self, state: Any, step: Step, rows: RowFacts) -> tuple[RowFacts, Any]:
        difficulty = measure_difficulty(self.source, rows, state)
        ranked = self.order.value(difficulty, key=self.key)
        if self.measure == "share":
            groups = rows.label if self.n_classes else None
            limit = share_threshold(
                ranked, step.level, groups, self.n_classes or 1, rows.kept
            )
        elif self.measure == "absolute":
            limit = step.level, jnp.abs(step.level)
        else:
            mean = jnp.mean(ranked, where=jnp.broadcast_to(rows.kept, ranked.shape))
            memory = jnp.where(state.times > 0, _MEAN_MEMORY, 0).astype(mean.dtype)
            mean = memory * state.threshold.astype(mean.dtype) + (1 - memory) * mean
            limit = mean, jnp.ones_like(mean)
        highest = jnp.max(jnp.where(rows.kept, limit[0], -jnp.inf))
        return rows._replace(limits=(ranked, *limit)), state._replace(
            difficulty=difficulty, threshold=highest, times=state.times + 1
        )


def measure_difficulty(source: str, rows: RowFacts, state: Any = None) -> Any:
    """Return each row's difficulty. ``"aum"`` and ``"latest"`` need the state."""
    if source == "latest":
        return state.difficulty
    if source == "aum":
        return state.difficulty + (rows.margin - state.difficulty) / (state.times + 1)
    if source == "boundary":
        return -abs(rows.margin)
    return rows.scores if source == "fixed" else rows.loss


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Mode:
    """Weighs the rows against the pacing's threshold, and notes which are in.

    Attributes:
        admits_by_weight: Whether any weight at all counts as admitted.
    """

    rowwise: ClassVar[bool] = False
    mode: Static = field(metadata=_STATIC)
    name: str = field(metadata=_STATIC)
    admits_by_weight: bool = field(metadata=_STATIC)

    def apply(self, state: Any, step: Step, rows: RowFacts) -> tuple[RowFacts, Any]:
        ranked, threshold, _ = rows.limits
        own = jnp.where(rows.kept, weigh(self.mode.value, self.name, *rows.limits), 0)
        inside = own > 0 if self.admits_by_weight else rows.kept & (ranked <= threshold)
        weight = rows.weight * own
        if state.memory is not None:  # A weighting has come before this link.
            own, inside = weight, inside & (rows.weight > 0)
        entering = inside & (state.entry_step < 0)
        index = jnp.asarray(step.index, "int32")
        return rows._replace(weight=weight), state._replace(
            weights=own,
            mean_weight=jnp.mean(own * rows.sample_weight),
            entry_step=jnp.where(entering, index, state.entry_step),
            admitted=inside.sum(dtype="int32"),
        )


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Focus:
    """Multiplies by 4σ(βμ)(1 − σ(βμ)), where β grows from 0 to ``peak``."""

    rowwise: ClassVar[bool] = True
    peak: Any

    def apply(self, state: Any, step: Step, rows: RowFacts) -> tuple[RowFacts, Any]:
        factor = _bell(rows.margin * (self.peak * step.progress))
        return rows._replace(weight=rows.weight * factor), state


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class AutoFocus:
    """The same for min(μ, 0) / s, so that misclassified rows keep their weight.

    s is the root mean square of the margins, which are the smaller the more columns
    there are. β grows from 0 to 5.
    """

    rowwise: ClassVar[bool] = True

    def apply(self, state: Any, step: Step, rows: RowFacts) -> tuple[RowFacts, Any]:
        scale = jnp.sqrt(jnp.maximum(rows.mean_square, _LEAST_SQUARE))
        sharpness = _AUTO_SHARPNESS * step.progress / scale
        factor = _bell(jnp.minimum(rows.margin, 0) * sharpness)
        return rows._replace(weight=rows.weight * factor), state


def _bell(values: Array) -> Array:
    """Return 4σ(x)(1 − σ(x)), through which no gradient flows."""
    decay = jnp.exp(-jnp.abs(lax.stop_gradient(values)))
    return 4 * decay / (1 + decay) ** 2


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Transform:
    """A chain of links. Chains that differ only in numbers share compiled code."""

    links: tuple[Link, ...]

    @classmethod
    def of(cls, recipe: Recipe, source: str, n_classes: int | None, key: Array) -> Self:
        """Chain the links that a recipe asks for."""
        groups, measure = n_classes if recipe.balanced else None, recipe.measure
        links: list[Link] = [
            Pacing(key, source, Static(recipe.order), measure, groups),
            Mode(Static(recipe.mode), recipe.mode_name, measure == "mean"),
        ]
        if recipe.weighting is not None:
            weighting, name = Static(recipe.weighting), recipe.weighting_name
            links.insert(1, Remembering(weighting, name, n_classes or 1))
        if recipe.choices.focus == "auto":
            links.append(AutoFocus())
        elif recipe.choices.focus:
            links.append(Focus(float(recipe.choices.focus)))
        return cls(tuple(links))

    def init(self, n_rows: int) -> Selection | None:
        """Return the first state; None if all links are rowwise."""
        if all(link.rowwise for link in self.links):
            return None
        blank, zero, count = np.zeros(n_rows, np.float32), np.float32(0), np.int32(0)
        never = np.full(n_rows, -1, np.int32)
        remembering = (k for k in self.links if isinstance(k, Remembering))
        memory = next((link.first(n_rows) for link in remembering), None)
        return Selection(blank, blank, zero, never, zero, count, count, memory)

    def update(self, state: Any, step: Step, rows: RowFacts) -> tuple[Array, Any]:
        """Return the rows' weights at a step, and the next state."""
        for link in self.links:
            rows, state = link.apply(state, step, rows)
        return rows.weight, state

    def part(self, rowwise: bool) -> Self:
        """Return the links of one kind. The two parts' weights multiply to ours."""
        return type(self)(tuple(k for k in self.links if k.rowwise == rowwise))
