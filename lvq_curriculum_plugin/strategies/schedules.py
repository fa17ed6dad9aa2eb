"""Pacing: how much is admitted at a given progress through the ramp.

Each schedule maps u in [0, 1] to a value that goes from a (``start``) at u = 0 to
exactly b (``end``) at u = 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ..hookspecs import hookimpl

Schedule = Callable[[ArrayLike, ArrayLike, ArrayLike], Array]

lvq_curriculum_api = 1


def _module(values: Any) -> Any:
    """Return NumPy for its own arrays, so that a whole table compiles nothing."""
    return np if isinstance(values, np.ndarray) else jnp


def _floats(values: Any) -> Any:
    is_numpy = _module(values) is np
    return np.asarray(values, "float32") if is_numpy else jnp.asarray(values, float)


def progress_at(step: ArrayLike, total_steps: ArrayLike, ramp: float = 1.0) -> Array:
    """Return u = t / (ramp · (T − 1)), clipped to [0, 1]."""
    xp, step = _module(step), _floats(step)
    span = ramp * xp.maximum(xp.asarray(total_steps, step.dtype) - 1, 1)
    # Rounding must not keep the last step of the ramp just short of 1.
    return xp.where(step >= span * (1 - 2e-7), 1.0, xp.maximum(step / span, 0))


def _between(height: ArrayLike, start: Any, end: Any) -> Array:
    xp, height = _module(height), _floats(height)
    return xp.where(height >= 1, end, start + (end - start) * height)


def linear(progress: ArrayLike, start: ArrayLike, end: ArrayLike) -> Array:
    """a + (b − a) u.

    >>> float(linear(0.25, 0.5, 1.0))
    0.625
    """
    return _between(progress, start, end)


def exponential(progress: ArrayLike, start: ArrayLike, end: ArrayLike) -> Array:
    """a (b / a)^u, for a and b of one sign.

    >>> round(float(exponential(0.5, 0.25, 1.0)), 6)
    0.5
    """
    xp = _module(progress)
    grown = start * xp.divide(end, start) ** progress
    return xp.where(xp.asarray(progress) >= 1, end, grown)


def cosine(progress: ArrayLike, start: ArrayLike, end: ArrayLike) -> Array:
    """a + (b − a)(1 − cos πu) / 2: slow at both ends.

    >>> round(float(cosine(1 / 3, 0.0, 1.0)), 6)
    0.25
    """
    return _between((1 - _module(progress).cos(np.pi * progress)) / 2, start, end)


def quadratic(progress: ArrayLike, start: ArrayLike, end: ArrayLike) -> Array:
    """a + (b − a) u²: stays long with the easy rows.

    >>> float(quadratic(0.5, 0.0, 1.0))
    0.25
    """
    return _between(_module(progress).square(progress), start, end)


def root(progress: ArrayLike, start: ArrayLike, end: ArrayLike) -> Array:
    """a + (b − a) √u: leaves the easy rows early.

    >>> float(root(0.25, 0.0, 1.0))
    0.5
    """
    return _between(_module(progress).sqrt(progress), start, end)


def log(progress: ArrayLike, start: ArrayLike, end: ArrayLike) -> Array:
    """a + (b − a)(1 + ln(u + e⁻¹⁰) / 10), clipped: admits most rows at once.

    >>> round(float(log(0.1, 0.0, 1.0)), 2)
    0.77
    """
    xp = _module(progress)
    height = xp.log1p(xp.multiply(progress, float(np.exp(10)))) / 10
    return _between(xp.where(xp.asarray(progress) >= 1, 1.0, height), start, end)


def step(progress: ArrayLike, start: ArrayLike, end: ArrayLike) -> Array:
    """a until the ramp ends, then b.

    >>> float(step(0.99, 0.25, 1.0))
    0.25
    """
    return _between(_floats(progress) >= 1, start, end)


@dataclass(frozen=True)
class Staircase:
    """The exponential schedule, held constant over stages.

    Stage k of m admits a (b / a)^(k / m), and b follows when the ramp ends.

    >>> round(float(Staircase(2)(0.75, 0.25, 1.0)), 6)
    0.5

    Attributes:
        stages: How many equal stages the ramp has, or their relative lengths.
    """

    stages: int | Sequence[float] = 5

    def __post_init__(self) -> None:
        lengths = self._lengths()
        if lengths.ndim != 1 or not lengths.size or not np.all(lengths > 0):
            raise ValueError(
                "stages must be a positive integer or a list of positive lengths, "
                f"got {self.stages!r}."
            )

    def _lengths(self) -> np.ndarray:
        if isinstance(self.stages, Integral):
            return np.ones(max(int(self.stages), 0))
        return np.asarray(self.stages, float)

    def __call__(self, progress: ArrayLike, start: ArrayLike, end: ArrayLike) -> Array:
        lengths = self._lengths()
        ends = jnp.asarray(np.cumsum(lengths) / lengths.sum() - 1e-7, float)
        passed = jnp.searchsorted(ends, progress, side="right", method="compare_all")
        return exponential(passed.astype(float) / len(lengths), start, end)


SAFE_ANYWHERE = (linear, cosine, quadratic, root, log, step)
TAKE_NUMPY = (*SAFE_ANYWHERE, exponential)


@hookimpl
def lvq_curriculum_schedules() -> dict[str, Schedule]:
    return {**{f.__name__: f for f in TAKE_NUMPY}, "staircase": Staircase()}
