"""A fitted model, which takes rows as the encoder gives them.

The model itself stays a plain one of its toolkit. What a head has learned is applied
round it: the rows go through the scales, and the distances become log-odds. The offsets
lie in one more feature, which is 0 for every row. A prototype that is further out along
that feature is further from all rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ..adapter import Adapter
from ..plugins.registry import adapt
from .splines import Scales

OFFSET = "(offset)"
"""The name of the feature that holds the offsets."""

SECOND_CURVE = "{} (second curve)"

_TINY = 1e-12


@dataclass(frozen=True)
class FittedModel:
    """Its methods are those of ``Adapter`` that take or give rows.

    Attributes:
        estimator: The toolkit's model.
        has_offsets: Whether the model has one feature more than the rows.
        inverse_temperature: Under the likelihood, the log-odds for a unit of distance.
        cases: The prototypes as encoded rows, if they are tied to their typical cases.
    """

    estimator: Any
    scales: Scales | None = None
    has_offsets: bool = False
    inverse_temperature: float | None = None
    cases: NDArray[np.float32] | None = None

    @cached_property
    def adapter(self) -> Adapter:
        """That of the toolkit's model, for all questions that involve no row."""
        return adapt(self.estimator)

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    @property
    def gives_log_odds(self) -> bool:
        """Whether it was trained on the likelihood."""
        return self.inverse_temperature is not None

    def model_rows(self, X: NDArray[Any]) -> NDArray[np.float32]:
        """Return rows as the toolkit's model takes them."""
        if self.scales is not None:
            return self.scales.apply(X, spare=int(self.has_offsets))
        return np.pad(X, ((0, 0), (0, 1))) if self.has_offsets else X

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        return self.adapter.predict(self.model_rows(X))

    def predict_proba(self, X: NDArray[Any]) -> NDArray[Any]:
        if self.gives_log_odds and not self.adapter.has_own("predict_proba"):
            return softmax(self.class_scores(X).astype(float), axis=1)
        return self.adapter.predict_proba(self.model_rows(X))

    def class_scores(self, X: NDArray[Any]) -> NDArray[Any]:
        return self._as_odds(self.adapter.class_scores(self.model_rows(X)))

    def traceable(self) -> Callable[[Array], tuple[Array, Array]]:
        traced = self.adapter.traceable()

        def function(X: Array) -> tuple[Array, Array]:
            if self.scales is not None:
                X = self.scales.trace(X)
            if self.has_offsets:
                X = jnp.concatenate([X, 0 * X[:, :1]], axis=1)
            scores, logits = traced(X)
            return self._as_odds(scores), logits

        return function

    def importances(self) -> NDArray[Any] | None:
        weights = self.adapter.importances()
        return None if weights is None else self._by_feature(weights)

    def importances_within(self, basis: NDArray[Any]) -> NDArray[Any] | None:
        if self.scales is not None:
            basis = basis[self.scales.sources]
        if self.has_offsets:
            basis = np.pad(basis, ((0, 1), (0, 0)))
        weights = self.adapter.importances_within(basis)
        return None if weights is None else self._by_feature(weights)

    def prototype_distances(self, X: NDArray[Any]) -> NDArray[Any] | None:
        found = self.adapter.prototype_distances(self.model_rows(X))
        return None if found is None else self._unit * found

    def remoteness(self, X: NDArray[Any]) -> NDArray[Any] | None:
        """Return how far each row is from each prototype, in any respect.

        The metric of typical cases sees only what decides. So they have their own
        measure, which is the squared Euclidean distance between the encoded rows.
        """
        if self.cases is None:
            return self.prototype_distances(X)
        return cdist(X, self.cases, "sqeuclidean")

    def sources(self, n_features: int) -> NDArray[np.intp]:
        """Return the feature that each column of ``model_rows`` reads, but the last."""
        return np.arange(n_features) if self.scales is None else self.scales.sources

    def slopes(self, n_features: int) -> NDArray[Any] | None:
        """Under one metric for all, return the scores' slopes over ``model_rows``.

        They have a column for each prototype, and are taken against the first.
        """
        winner = np.arange(len(self.adapter.prototype_codes()))
        zeros = np.zeros_like(self.model_rows(np.zeros((len(winner), n_features))))
        at_zero, at_one = (
            self.adapter.split_lead(rows, winner, 0 * winner)
            for rows in (zeros, zeros + 1)
        )
        if at_zero is None or at_one is None:
            return None
        return self._unit * (at_one - at_zero).T

    def contributions(
        self, X: NDArray[Any], winner: NDArray[Any], rival: NDArray[Any]
    ) -> NDArray[Any] | None:
        """Return the part of each row's lead that it would lose at a feature's mean."""
        rows = self.model_rows(X)
        means = np.broadcast_to(rows.mean(axis=0, dtype=float), rows.shape)
        own, usual = (self.adapter.split_lead(A, winner, rival) for A in (rows, means))
        if own is None or usual is None:
            return None
        return self._unit * self._by_feature(own - usual)

    def split_lead(
        self, X: NDArray[Any], winner: NDArray[Any], rival: NDArray[Any]
    ) -> NDArray[Any] | None:
        """The offsets have no column, so their part is shared among the features.

        Each takes it as far as it tells the two prototypes apart. That measures the
        row from the point between the two at which neither would lead.
        """
        parts = self.adapter.split_lead(self.model_rows(X), winner, rival)
        found = self.adapter.prototypes()
        if parts is None or found is None or not self.has_offsets:
            return None if parts is None else self._unit * parts
        points = np.pad(found[0][:, :-1], ((0, 0), (0, 1)))
        pairs, of_row = np.unique(winner * len(points) + rival, return_inverse=True)
        winners, rivals = np.divmod(pairs, len(points))
        at_winner: Any = self.adapter.split_lead(points[winners], winners, rivals)
        at_rival = self.adapter.split_lead(points[rivals], winners, rivals)
        apart = (at_winner - at_rival)[:, :-1] + _TINY  # They may lie at one point.
        shares = apart / apart.sum(axis=1, keepdims=True)
        parts[:, :-1] += parts[:, -1:] * shares[of_row]
        return self._unit * self._by_feature(parts)

    def prototypes(self) -> tuple[NDArray[Any], Any] | None:
        if (found := self.adapter.prototypes()) is None:
            return None
        if self.cases is not None:
            return self.cases, found[1]
        points, scales = self._without_offset(found[0]), self.scales
        return points if scales is None else scales.undo(points), found[1]

    def embed(self, X: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], Any] | None:
        found = self.adapter.embed(self.model_rows(X))
        if found is None or not self.has_offsets:
            return found
        rows, points, codes = found
        along_offset: Any = self.adapter.embed(
            np.eye(len(points.T), dtype="float32")[-1:]
        )
        direction = along_offset[0][0] / np.linalg.norm(along_offset[0])
        return rows, points - np.outer(points @ direction, direction), codes

    def _as_odds(self, scores: Any) -> Any:
        """The model's own scores are minus the root of the distance to each class."""
        return self._unit * scores * abs(scores) if self.gives_log_odds else scores

    @property
    def _unit(self) -> float:
        """Under the likelihood, distances are given in log-odds."""
        return self.inverse_temperature or 1.0

    def _by_feature(self, values: NDArray[Any]) -> NDArray[Any]:
        """Add up, along the last axis, the values of each feature's curves."""
        values = self._without_offset(values)
        if self.scales is None or self.scales.repeated is None:
            return values
        n_features = values.shape[-1] - len(self.scales.repeated)
        sums = values[..., :n_features].copy()
        sums[..., self.scales.repeated] += values[..., n_features:]
        return sums

    def _without_offset(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[..., :-1] if self.has_offsets else values
