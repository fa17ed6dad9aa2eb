"""A model that sees its rows through learned scales, or that has offsets.

The model itself stays a plain one of its toolkit. Its offsets lie in one more feature,
which is 0 for every row: a prototype that is further out along it is further from all.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy.special import softmax

from ..adapter import Adapter, Objective, Params, Settings, Start, Summary
from .scales import Scales

OFFSET = "(offset)"
"""The name of the feature that holds the offsets."""

_TINY = 1e-12


class Additions(NamedTuple):
    """What a fitted classifier keeps beside its model.

    Attributes:
        has_offsets: Whether the model has one feature more than the rows.
        sharpness: Under the likelihood, the log-odds for each unit of distance.
    """

    scales: Scales | None = None
    has_offsets: bool = False
    sharpness: float | None = None

    def model_rows(self, X: NDArray[Any]) -> NDArray[np.float32]:
        """Return rows as the model itself takes them."""
        X = X if self.scales is None else self.scales.apply(X)
        return np.pad(X, ((0, 0), (0, 1))) if self.has_offsets else X

    def to_plain(self) -> dict[str, Any]:
        """Return the values that the storage schema lists."""
        return self._asdict() | {"scales": self.scales and self.scales._asdict()}

    @classmethod
    def from_plain(cls, stored: dict[str, Any]) -> Self:
        """Undo ``to_plain``."""
        scales = stored["scales"] and Scales(**stored["scales"])
        return cls(scales, stored["has_offsets"], stored["sharpness"])


class ScaledAdapter(Adapter):
    """A fitted model with its additions. It takes rows as the encoder gives them."""

    def __init__(self, inner: Adapter, additions: Additions) -> None:
        super().__init__(inner.model)
        self.inner, self.additions = inner, additions

    def settings(self) -> Settings:
        return self.inner.settings()

    def start(self, X: NDArray[Any], y: NDArray[Any], start: Start) -> Params:
        raise NotImplementedError("A TrainingAdapter trains a model with additions.")

    def objective(self, X: NDArray[Any], total_steps: int) -> Objective:
        raise NotImplementedError("A TrainingAdapter trains a model with additions.")

    def finish(self, params: Params, summary: Summary) -> None:
        raise NotImplementedError("A TrainingAdapter trains a model with additions.")

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        return self.inner.predict(self.additions.model_rows(X))

    def predict_proba(self, X: NDArray[Any]) -> NDArray[Any]:
        if self.additions.sharpness is None or self.has_own("predict_proba"):
            return self.inner.predict_proba(self.additions.model_rows(X))
        return softmax(self.class_scores(X).astype(float), axis=1)

    def model_rows(self, X: NDArray[Any]) -> NDArray[Any]:
        return self.additions.model_rows(X)

    def class_scores(self, X: NDArray[Any]) -> NDArray[Any]:
        return self._as_odds(self.inner.class_scores(self.additions.model_rows(X)))

    def traceable(self) -> Callable[[Array], tuple[Array, Array]]:
        traced, (scales, has_offsets, _) = self.inner.traceable(), self.additions

        def function(X: Array) -> tuple[Array, Array]:
            X = X if scales is None else scales.trace(X)
            X = jnp.concatenate([X, 0 * X[:, :1]], axis=1) if has_offsets else X
            scores, logits = traced(X)
            return self._as_odds(scores), logits

        return function

    def _as_odds(self, scores: Any) -> Any:
        """The model's own scores are minus the root of the distance to each class."""
        sharpness = self.additions.sharpness
        return scores if sharpness is None else sharpness * scores * abs(scores)

    @property
    def scores_are_distances(self) -> bool:
        return self.additions.sharpness is None and self.inner.scores_are_distances

    def has_own(self, name: str) -> bool:
        return self.inner.has_own(name)

    @property
    def code_dtype(self) -> type:
        return self.inner.code_dtype

    def merge_labels(self, y: NDArray[Any]) -> NDArray[Any]:
        return self.inner.merge_labels(y)

    def importances(self) -> NDArray[Any] | None:
        weights = self.inner.importances()
        return None if weights is None else self._without_offset(weights)

    def prototype_distances(self, X: NDArray[Any]) -> NDArray[Any] | None:
        found = self.inner.prototype_distances(self.additions.model_rows(X))
        return None if found is None else self._unit * found

    def prototype_codes(self) -> NDArray[Any]:
        return self.inner.prototype_codes()

    def split_lead(
        self, X: NDArray[Any], winner: NDArray[Any], rival: NDArray[Any]
    ) -> NDArray[Any] | None:
        """The offsets have no column, so their part is shared among the features.

        Each takes it as far as it tells the two prototypes apart. That measures the
        row from the point between the two at which neither would lead.
        """
        parts = self.inner.split_lead(self.additions.model_rows(X), winner, rival)
        found = self.inner.prototypes()
        if parts is None or found is None or not self.additions.has_offsets:
            return None if parts is None else self._unit * parts
        points = np.pad(found[0][:, :-1], ((0, 0), (0, 1)))
        at_winner: Any = self.inner.split_lead(points[winner], winner, rival)
        apart = (at_winner - self.inner.split_lead(points[rival], winner, rival))[
            :, :-1
        ]
        apart += _TINY  # Two prototypes may lie at one point.
        shares = apart / apart.sum(axis=1, keepdims=True)
        return self._unit * (parts[:, :-1] + parts[:, -1:] * shares)

    def prototypes(self) -> tuple[NDArray[Any], Any] | None:
        if (found := self.inner.prototypes()) is None:
            return None
        points, scales = self._without_offset(found[0]), self.additions.scales
        return points if scales is None else scales.undo(points), found[1]

    def embed(self, X: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], Any] | None:
        found = self.inner.embed(self.additions.model_rows(X))
        if found is None or not self.additions.has_offsets:
            return found
        rows, points, codes = found
        along_offset: Any = self.inner.embed(
            np.eye(1, X.shape[1] + 1, X.shape[1], "float32")
        )
        direction = along_offset[0][0] / np.linalg.norm(along_offset[0])
        return rows, points - np.outer(points @ direction, direction), codes

    def attribute(self, name: str, classes: NDArray[Any]) -> Any:
        return self.inner.attribute(name, classes)

    @property
    def _unit(self) -> float:
        """Under the likelihood, distances are given in log-odds."""
        return self.additions.sharpness or 1.0

    def _without_offset(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[..., :-1] if self.additions.has_offsets else values
