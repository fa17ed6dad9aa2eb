"""The link through which a weighting with a memory takes part in the transform."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ..common.static import Static

_STATIC = {"static": True}


class WeighedRows(NamedTuple):
    """What a weighting is shown. Each array has the shape (n_rows,), in your order.

    Attributes:
        loss: Each row's current loss.
        margin: From −1 to 1, and above 0 where the row is misclassified.
        y: The label that it is trained on, as a position in ``classes_``.
        kept: False for the rows that the strategy has cut.
        n_classes: The number of classes, as a plain integer.
    """

    loss: Array
    margin: Array
    y: Array
    kept: Array
    n_classes: int


class Weighting(Protocol):
    """Two pure functions, which run in the compiled loop."""

    def init(self, n_rows: int) -> Any:
        """Return the first state: any pytree of arrays."""

    def update(self, state: Any, progress: Array, rows: WeighedRows) -> tuple[Any, Any]:
        """Return a weight for each row, and the next state."""


class Memory(NamedTuple):
    """A weighting's own state, and what is noted beside it at each look.

    Attributes:
        is_faulty: Whether its last weights were negative or not finite.
        mean_margin: Each row's mean margin, and ``mean_square`` the mean of its square.
    """

    state: Any
    is_faulty: Any
    mean_margin: Any
    mean_square: Any


def faulty_weighting(name: str, where: str = "") -> ValueError:
    """Return the error for a weighting whose memory ``is_faulty``."""
    return ValueError(
        f"The weighting {name!r} returned NaN, infinite or negative weights{where}."
    )


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Remembering:
    """Multiplies by a weighting's weights, after the pacing has counted the look."""

    rowwise: ClassVar[bool] = False
    weighting: Static = field(metadata=_STATIC)
    name: str = field(metadata=_STATIC)
    n_classes: int = field(metadata=_STATIC)

    def first(self, n_rows: int) -> Memory:
        """Return the memory before the first look, as NumPy arrays."""
        with self._naming_it("init"):
            state = self.weighting.value.init(n_rows)
            # By way of JAX, so that they have the types which the loop will see.
            state = jax.tree.map(lambda leaf: np.asarray(jnp.asarray(leaf)), state)
        blank = np.zeros(n_rows, np.float32)
        return Memory(state, np.bool_(False), blank, blank)

    def apply(self, state: Any, step: Any, rows: Any) -> tuple[Any, Any]:
        memory, shape = state.memory, rows.loss.shape
        loss, margin = lax.stop_gradient((rows.loss, rows.margin))
        kept = jnp.broadcast_to(rows.kept, shape)
        shown = WeighedRows(loss, margin, rows.label, kept, self.n_classes)
        with self._naming_it("update"):
            found = self.weighting.value.update(memory.state, step.progress, shown)
        weights, remembered = self._checked(found, memory.state, shape)

        # A loss that has diverged is no fault of the weighting.
        is_valid = jnp.isfinite(weights) & (weights >= 0)
        is_faulty = jnp.isfinite(loss).all() & ~is_valid.all()
        share = 1 / state.times.astype("float32")
        margin = jnp.zeros(shape) if margin is None else margin
        memory = Memory(
            remembered,
            is_faulty,
            memory.mean_margin + share * (margin - memory.mean_margin),
            memory.mean_square + share * (margin**2 - memory.mean_square),
        )
        return rows._replace(weight=rows.weight * weights), state._replace(
            memory=memory
        )

    def _checked(self, found: Any, before: Any, shape: Any) -> tuple[Array, Any]:
        """Refuse what a compiled loop could not carry, or would round in silence."""
        it = f"The weighting {self.name!r}"
        if not (isinstance(found, tuple) and len(found) == 2):
            raise ValueError(f"{it} must return a pair (weights, state) from update.")
        weights, after = found
        if jnp.shape(weights) != shape:
            raise ValueError(
                f"{it} returned weights of shape {jnp.shape(weights)} for "
                f"{shape[0]} rows."
            )
        if len({jax.tree.structure(after), jax.tree.structure(before)}) > 1:
            raise ValueError(f"{it} must return a state with the parts that init gave.")

        def like(old: Array, new: Any) -> Array:
            new = jnp.asarray(new)
            if new.shape != old.shape or not np.can_cast(
                new.dtype, old.dtype, "same_kind"
            ):
                raise ValueError(
                    f"{it} turned a state of {old.dtype}{list(old.shape)} into one of "
                    f"{new.dtype}{list(new.shape)}. Both must stay as init gave them."
                )
            return new.astype(old.dtype)

        return jnp.asarray(weights, "float32"), jax.tree.map(like, before, after)

    @contextmanager
    def _naming_it(self, function: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise ValueError(
                f"The weighting {self.name!r} failed in {function}: {error}"
            ) from error
