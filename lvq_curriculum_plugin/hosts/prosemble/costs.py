"""The host's classification losses, row by row, from a matrix of distances."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from ...adapter import Params, Rows
from .ranks import TINY, neighbourhood, normalised


class Distances(NamedTuple):
    """What a cost is computed from.

    Attributes:
        model: The host model, for its options.
        matrix: The distances, shape (prototypes, rows).
        labels: The prototypes' labels.
        slots: The prototypes of each class, shape (K, most), padded with −1. None
            if they are in order of class, and equally many.
    """

    model: Any
    params: Params
    matrix: Array
    labels: Array
    slots: Array | None

    def by_class(self) -> tuple[Array, Array]:
        """Return the distances in shape (K, most, rows), and which are real."""
        if self.slots is None:
            shape = self.model.n_classes_, -1, self.matrix.shape[1]
            return self.matrix.reshape(shape), jnp.ones((1, 1, 1), bool)
        return self.matrix[self.slots], (self.slots >= 0)[..., None]

    def nearest_by_class(self) -> Array:
        """Return the distance to each class, shape (K, rows)."""
        grouped, real = self.by_class()
        return jnp.where(real, grouped, jnp.inf).min(axis=1)

    def is_own(self, y: Array) -> Array:
        return self.labels[:, None] == y[None]

    def winners(self, y: Array) -> tuple[Array, Array]:
        """Return d⁺ and d⁻."""
        own = self.is_own(y)
        return (
            jnp.where(own, self.matrix, jnp.inf).min(axis=0),
            jnp.where(own, jnp.inf, self.matrix).min(axis=0),
        )

    def margin(self, y: Array) -> Array:
        return contrast(*self.winners(y))

    def transfer(self, margin: Array) -> Array:
        return self.model.transfer_fn(margin + self.model.margin, self.model.beta)

    def posterior(self) -> Array:
        """Return each prototype's share of a row under Gaussians of one width."""
        return jax.nn.softmax(-self.matrix / (2 * self.model.sigma**2), axis=0)

    def gas_by_class(self) -> tuple[Array, Array]:
        """Return the distances by class, and their weights by rank within it."""
        grouped, real = self.by_class()
        near = neighbourhood(jnp.where(real, grouped, jnp.inf), self.params["gamma"])
        return grouped, normalised(jnp.where(real, near, 0))


def contrast(near: Array, far: Array) -> Array:
    """Return μ = (near − far) / (near + far)."""
    return (near - far) / (near + far + TINY)


def bare_margin(table: Distances, y: Array) -> Rows:
    """Stands in for the loss of the models that have none."""
    margin = table.margin(y)
    return Rows(margin, margin)


def glvq(table: Distances, y: Array) -> Rows:
    margin = table.margin(y)
    return Rows(table.transfer(margin), margin)


def glvq1(table: Distances, y: Array) -> Rows:
    """Its loss is lowest on misclassified rows, so the margin ranks them."""
    own, other = table.winners(y)
    margin = contrast(own, other)
    return Rows(jnp.where(own <= other, own, -other), margin, margin)


def glvq21(table: Distances, y: Array) -> Rows:
    own, other = table.winners(y)
    return Rows(own - other, contrast(own, other))


def undamped_gas(table: Distances, y: Array) -> Rows:
    return _gas(table, y, 1)


def neural_gas(table: Distances, y: Array) -> Rows:
    return _gas(table, y, table.model.lr_ratio)


def _gas(table: Distances, y: Array, rival_rate: Any) -> Rows:
    own, other = table.winners(y)
    fixed = lax.stop_gradient(other)
    damped = fixed + rival_rate * (other - fixed)
    grouped, weights = (_of_class(part, y) for part in table.gas_by_class())
    costs = table.transfer(contrast(grouped, damped[None]))
    return Rows(jnp.sum(weights * costs, axis=0), contrast(own, other))


def cross_entropy(table: Distances, y: Array) -> Rows:
    return Rows(_surprise(table.nearest_by_class(), y), table.margin(y))


def cross_entropy_gas(table: Distances, y: Array) -> Rows:
    """Many rows tie at a loss of 0, so the margin ranks them."""
    grouped, weights = table.gas_by_class()
    margin = table.margin(y)
    return Rows(_surprise(jnp.sum(weights * grouped, axis=1), y), margin, margin)


def likelihood_ratio(table: Distances, y: Array) -> Rows:
    shares = table.posterior()
    right = jnp.sum(shares * table.is_own(y), axis=0)
    odds = right / (shares.sum(axis=0) - right + TINY)
    return Rows(-jnp.log(odds + TINY), table.margin(y))


def likelihood(table: Distances, y: Array) -> Rows:
    return Rows(_minus_log_own(table, table.posterior(), y), table.margin(y))


def likelihood_gas(table: Distances, y: Array) -> Rows:
    """Most rows tie at a loss of 0, so the margin ranks them."""
    near = normalised(neighbourhood(table.matrix, table.params["gamma"]))
    shares, margin = normalised(near * table.posterior()), table.margin(y)
    return Rows(_minus_log_own(table, shares, y), margin, margin)


def class_likelihood(table: Distances, y: Array) -> Rows:
    """PLVQ decides by the classes' shares, so its margin compares those."""
    costs = {"rslvq": likelihood, "nllr": likelihood_ratio}
    if table.model.loss_type not in costs:
        raise ValueError(f"loss_type must be one of {list(costs)}.")
    grouped, real = table._replace(matrix=table.posterior()).by_class()
    own, rival = _own_and_rival(jnp.where(real, grouped, 0).sum(axis=1), y)
    return Rows(costs[table.model.loss_type](table, y).loss, contrast(rival, own))


def reasoning(table: Distances, y: Array) -> Rows:
    """The hinge of the CBCs. Many rows tie at a loss of 0, so the margin ranks them."""
    closeness = -table.matrix / (2 * table.model.sigma**2)
    own, rival = _own_and_rival(support(table.params["reasonings"], closeness), y)
    return Rows(jax.nn.relu(rival - own + table.model.margin), *[rival - own] * 2)


def support(reasonings: Array, closeness: Array) -> Array:
    """Return each class's score. A component speaks by being seen, or missed."""
    seen, unless = jnp.moveaxis(jnp.clip(reasonings, 0, 1), 2, 0)
    missed = (1 - seen) * unless
    votes = jnp.dot(
        (seen - missed).T, jnp.exp(closeness), precision=lax.Precision.HIGHEST
    )
    whole = (seen + missed).sum(axis=0)[:, None] + 1e-8
    return (votes + missed.sum(axis=0)[:, None]) / whole


def _own_and_rival(scores: Array, y: Array) -> tuple[Array, Array]:
    own = jnp.arange(len(scores), dtype=y.dtype)[:, None] == y[None]
    return _of_class(scores, y), jnp.where(own, -jnp.inf, scores).max(axis=0)


def _minus_log_own(table: Distances, shares: Array, y: Array) -> Array:
    return -jnp.log(jnp.sum(shares * table.is_own(y), axis=0) + TINY)


def _surprise(class_distances: Array, y: Array) -> Array:
    return -_of_class(jax.nn.log_softmax(-class_distances, axis=0), y)


def _of_class(values: Array, y: Array) -> Array:
    """Pick each row's own class from an array of shape (K, ..., rows)."""
    classes = lax.broadcasted_iota(y.dtype, values.shape, 0)
    own = classes == jnp.broadcast_to(y, values.shape)
    return jnp.where(own, values, 0).sum(axis=0)
