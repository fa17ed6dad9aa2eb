"""The built-in weightings, which remember something of each row."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..hookspecs import hookimpl
from .memory import WeighedRows, Weighting
from .weighing import share_threshold

lvq_curriculum_api = 2

State = dict[str, Any]
_LEAST_SPREAD = 1e-12


@dataclass(frozen=True)
class Hardness:
    """Dynamic instance hardness, after Zhou, Wang and Bilmes (2020).

    A row's hardness h starts at its loss ℓ, and then becomes ``decay`` · h +
    (1 − ``decay``) · ℓ. Its weight is 2σ(z), where z is h standardised over the kept
    rows. So a row that stays hard gets up to twice the usual weight.
    """

    decay: float = 0.9

    def __post_init__(self) -> None:
        _check_shares(self)

    def init(self, n_rows: int) -> State:
        return {"hardness": np.zeros(n_rows, np.float32), "has_begun": np.bool_(False)}

    def update(self, state: State, progress: Array, rows: WeighedRows) -> Any:
        decay = jnp.where(state["has_begun"], self.decay, 0)
        hardness = decay * state["hardness"] + (1 - decay) * rows.loss
        spread = jnp.maximum(hardness.std(where=rows.kept), _LEAST_SPREAD)
        standard = (hardness - hardness.mean(where=rows.kept)) / spread
        return 2 * jax.nn.sigmoid(standard), {"hardness": hardness, "has_begun": True}


@dataclass(frozen=True)
class Forgetting:
    """Forgetting events, after Toneva et al. (2019).

    A row is forgotten whenever it goes from right to wrong. One that is right, and was
    never forgotten, has a weight that falls from 1 to ``least`` over the ramp.
    """

    least: float = 0.2

    def __post_init__(self) -> None:
        _check_shares(self)

    def init(self, n_rows: int) -> State:
        never = np.zeros(n_rows, np.int32)
        return {"times_forgotten": never, "is_right": np.zeros(n_rows, bool)}

    def update(self, state: State, progress: Array, rows: WeighedRows) -> Any:
        is_right = _is_right(rows)
        times = state["times_forgotten"] + (state["is_right"] & ~is_right).astype(
            "int32"
        )
        lowered = 1 - (1 - self.least) * progress
        weights = jnp.where(is_right & (times == 0), lowered, 1)
        return weights, {"times_forgotten": times, "is_right": is_right}


@dataclass(frozen=True)
class Mastery:
    """Pacing by mastery: the "baby steps" of Spitkovsky et al. (2010).

    It admits a share of each class, the rows of the lowest loss. The share begins at
    ``start``. It grows by ``step`` at each look at which the model gets at least
    ``learned`` of the admitted rows right.
    """

    start: float = 0.3
    step: float = 0.05
    learned: float = 0.95

    def __post_init__(self) -> None:
        _check_shares(self)

    def init(self, n_rows: int) -> State:
        return {"share": np.float32(self.start)}

    def update(self, state: State, progress: Array, rows: WeighedRows) -> Any:
        share = state["share"]
        limit, _ = share_threshold(rows.loss, share, rows.y, rows.n_classes, rows.kept)
        admitted = rows.kept & (rows.loss <= limit)
        is_learned = jnp.mean(_is_right(rows), where=admitted) >= self.learned
        grown = jnp.minimum(share + self.step, 1)
        return admitted, {"share": jnp.where(is_learned, grown, share)}


@dataclass(frozen=True)
class Even:
    """Weighs all rows alike, so that a fit only notes their history."""

    def init(self, n_rows: int) -> State:
        return {}

    def update(self, state: State, progress: Array, rows: WeighedRows) -> Any:
        return jnp.ones_like(rows.loss), state


def _is_right(rows: WeighedRows) -> Array:
    if rows.margin is None:
        raise ValueError("it needs the rows' margins, so pass margin=.")
    return rows.margin < 0


def _check_shares(weighting: Any) -> None:
    for name, value in vars(weighting).items():
        if not 0 <= value <= 1:
            raise ValueError(f"{name} must lie in [0, 1], got {value!r}.")


@hookimpl
def lvq_curriculum_weightings() -> dict[str, Weighting]:
    return {
        "hardness": Hardness(),
        "forgetting": Forgetting(),
        "mastery": Mastery(),
        "even": Even(),
    }
