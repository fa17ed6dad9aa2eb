"""The theory of curricula (Weinshall, Cohen, Amir, Hacohen) as measurements."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.flatten_util import ravel_pytree
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_consistent_length, check_scalar

from ..estimator import CurriculumClassifier
from .replay import replay

_GRADIENT_CELLS = 8_000_000


class Profile(NamedTuple):
    """A value's mean over equally large groups of rows, easiest group first.

    Attributes:
        difficulty: Each group's mean difficulty.
        mean: Its mean value.
        error: The standard error of that mean.
    """

    difficulty: NDArray[Any]
    mean: NDArray[Any]
    error: NDArray[Any]


class Landscape(NamedTuple):
    """Utility along a line: 0 is the solution and 1 the current parameters.

    Attributes:
        position: Where on the line.
        plain: U, the mean of exp(−loss) over the rows.
        curriculum: V, the same mean under the curriculum's prior p.
        covariance: Cov[U, p] = Σᵢ (Uᵢ − U)(pᵢ − 1/n), so that V = U + Cov[U, p].
    """

    position: NDArray[Any]
    plain: NDArray[Any]
    curriculum: NDArray[Any]
    covariance: NDArray[Any]


class Diagnostics:
    """What each row would do for a model on its way to a solution.

    Args:
        per_sample_loss: ``(params, *data) -> losses`` of shape (n,), in JAX.
        params: The current parameters, any pytree.
        solution: The final parameters, which stand in for the optimum.
        *data: Arrays with one entry a row.

    Attributes:
        ideal: Ψ, each row's loss at the solution.
        current: Υ, each row's loss now.
    """

    def __init__(
        self,
        per_sample_loss: Callable[..., Array],
        params: Any,
        solution: Any,
        *data: Any,
    ) -> None:
        shapes = [jax.tree.map(np.shape, tree) for tree in (params, solution)]
        if shapes[0] != shapes[1]:
            raise ValueError(f"params and solution differ in shape: {shapes}.")
        check_consistent_length(*data)
        self._data = tuple(map(jnp.asarray, data))
        self._here, unravel = ravel_pytree(params)
        self._goal = ravel_pytree(solution)[0]
        self._loss = jax.jit(lambda flat, *rows: per_sample_loss(unravel(flat), *rows))
        self.ideal, self.current = self._losses(self._goal), self._losses(self._here)
        if self.ideal.shape != (len(data[0]),):
            raise ValueError(
                f"per_sample_loss must return one value a row, got shape "
                f"{self.ideal.shape}."
            )
        if not np.isfinite(self.ideal + self.current).all():
            raise ValueError("per_sample_loss returned NaN or infinite losses.")

    @classmethod
    def of(cls, model: Any, X: Any, y: Any, *, step: int = 0) -> Self:
        """Train a model that has a loss, and look from one step towards its end.

        Args:
            model: A model, which trains plainly, or a ``CurriculumClassifier``.
            X: The rows.
            y: Their labels.
            step: How many steps the current parameters have had.
        """
        check_scalar(step, "step", Integral, min_val=0)
        if not isinstance(model, CurriculumClassifier):
            model = CurriculumClassifier(model, "vanilla")
        return cls(*replay(model, X, y, step))

    def progress(self, lr: float, measure: str = "distance") -> NDArray[Any]:
        """Return how far a gradient step on each row alone nears the solution.

        Args:
            lr: The step size η.
            measure: ``"distance"``, the fall in squared distance to the solution,
                or ``"cosine"``, the rise in the cosine with it (for the hinge loss,
                where only the direction of the parameters matters).
        """
        if measure not in ("distance", "cosine"):
            raise ValueError(
                f"measure must be 'distance' or 'cosine', got {measure!r}."
            )
        here, goal = np.asarray(self._here, float), np.asarray(self._goal, float)
        on_way, on_here, square = self._gradient_products()
        if measure == "distance":
            return -2 * lr * on_way - lr**2 * square
        length = np.sqrt(here @ here - 2 * lr * on_here + lr**2 * square)
        after = (here @ goal - lr * (on_way + on_here)) / length
        return (after - here @ goal / np.linalg.norm(here)) / np.linalg.norm(goal)

    def expected_step(
        self, lr: float, by: str = "ideal", *, bins: int = 5, measure: str = "distance"
    ) -> Profile:
        """Return the mean ``progress`` by difficulty.

        The theory has it fall with Ψ, and rise with Υ where Ψ is fixed. So
        ``by="current"`` groups by Υ within each of ``bins`` bands of Ψ.

        Args:
            lr: The step size η.
            by: ``"ideal"`` for Ψ or ``"current"`` for Υ.
            bins: How many groups.
            measure: As in ``progress``.
        """
        return self._profile(self.progress(lr, measure), by, bins)

    def gradient_angles(self, by: str = "ideal", *, bins: int = 5) -> Profile:
        """Return the mean angle, in degrees, between a row's step and the way ahead.

        A row with no gradient counts as 90°. The arguments are ``expected_step``'s.
        """
        on_way, _, square = self._gradient_products()
        lengths = np.sqrt(square) * float(jnp.linalg.norm(self._goal - self._here))
        cosine = -on_way / np.where(lengths > 0, lengths, 1)
        return self._profile(np.degrees(np.arccos(np.clip(cosine, -1, 1))), by, bins)

    def landscape(
        self, prior: ArrayLike | None = None, *, positions: ArrayLike | None = None
    ) -> Landscape:
        """Return the utility with and without a curriculum, through the solution.

        Args:
            prior: A weight for each row, such as ``entry_step_ == 0``. Default: the
                ideal curriculum, exp(−Ψ).
            positions: Where to look. Default: 41 points from −1 to 1.
        """
        p = np.exp(self.ideal.min() - self.ideal) if prior is None else prior
        p = check_array(p, ensure_2d=False, dtype=float, input_name="prior")
        if p.shape != self.ideal.shape or p.min() < 0 or not p.any():
            raise ValueError("prior needs one weight a row, none negative, not all 0.")
        p, away = p / p.sum(), self._here - self._goal
        at = np.linspace(-1, 1, 41) if positions is None else np.ravel(positions)
        values = []
        for t in at.tolist():
            utility = np.exp(-self._losses(self._goal + t * away))
            mean = utility.mean()
            values.append((mean, utility @ p, (utility - mean) @ (p - p.mean())))
        return Landscape(at, *np.transpose(values))

    def _losses(self, flat: Array) -> NDArray[Any]:
        return np.asarray(self._loss(flat, *self._data), float)

    def _gradient_products(self) -> NDArray[Any]:
        """Return each row's gradient times the way, the parameters and itself."""

        def products(row: tuple[Array, ...]) -> Array:
            alone = [array[None] for array in row]
            gradient = jax.grad(lambda flat: self._loss(flat, *alone)[0])(self._here)
            others = jnp.stack([self._goal - self._here, self._here, gradient])
            return jnp.sum(others * gradient[None], axis=1)

        size = max(1, _GRADIENT_CELLS // self._here.size)
        return np.asarray(lax.map(products, self._data, batch_size=size), float).T

    def _profile(self, values: NDArray[Any], by: str, bins: int) -> Profile:
        if by not in ("ideal", "current"):
            raise ValueError(f"by must be 'ideal' or 'current', got {by!r}.")
        check_scalar(bins, "bins", Integral, min_val=1, max_val=len(values) // 2)
        key = self.ideal if by == "ideal" else self.current
        groups = np.array_split(np.argsort(self.ideal, kind="stable"), bins)
        if by == "current":
            ranked = [band[np.argsort(key[band], kind="stable")] for band in groups]
            places = np.concatenate([np.arange(len(b)) / len(b) for b in ranked])
            order = np.concatenate(ranked)[np.argsort(places, kind="stable")]
            groups = np.array_split(order, bins)
        summary = [
            (key[g].mean(), values[g].mean(), values[g].std(ddof=1) / len(g) ** 0.5)
            for g in groups
        ]
        return Profile(*np.transpose(summary))
