"""The host's losses, row by row, from a matrix of distances.

Each cost takes a ``DistanceTable`` and the labels, and has the name that ``Family``
gives it. d⁺ is the distance to the nearest prototype of the row's own class, d⁻ that to
the nearest of another, and f the model's ``transfer_fn``.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from ...adapter import Params, Rows

_TINY = 1e-10  # What the host adds to its denominators.
_MAX_PAIRWISE = 128  # So few prototypes are ranked sooner without a sort.


class DistanceTable(NamedTuple):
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
        near = _neighbourhood(jnp.where(real, grouped, jnp.inf), self.params["gamma"])
        return grouped, _normalised(jnp.where(real, near, 0))


def contrast(near: Array, far: Array) -> Array:
    """Return μ = (near − far) / (near + far)."""
    return (near - far) / (near + far + _TINY)


def _neighbourhood(distances: Array, width: Array) -> Array:
    """Return the weights of neural gas: exp(−rank / width).

    That is from Martinetz and Schulten (1991). Ranks go along the last axis but one. Of
    two equal distances the first ranks lower, as in the host's stable sort.
    """
    distances, count = lax.stop_gradient(distances), distances.shape[-2]
    if count > _MAX_PAIRWISE:
        ranks = jnp.argsort(jnp.argsort(distances, axis=-2), axis=-2)
    else:
        own, other = distances[..., None, :, :], distances[..., :, None, :]
        earlier = jnp.triu(jnp.ones((count, count), bool), 1)[:, :, None]
        earlier = jnp.broadcast_to(
            earlier, jnp.broadcast_shapes(own.shape, other.shape)
        )
        ranks = jnp.where(earlier, other <= own, other < own).sum(axis=-3)
    return jnp.exp(-ranks.astype(distances.dtype) / (width + _TINY))


def _normalised(weights: Array) -> Array:
    """Scale to a sum of one along the last axis but one."""
    return weights / (weights.sum(axis=-2, keepdims=True) + _TINY)


def bare_margin(table: DistanceTable, y: Array) -> Rows:
    """Stands in for the loss of the models that have none."""
    margin = table.margin(y)
    return Rows(margin, margin)


def glvq(table: DistanceTable, y: Array) -> Rows:
    """f(μ), for μ = (d⁺ − d⁻) / (d⁺ + d⁻) (Sato and Yamada, 1996)."""
    margin = table.margin(y)
    return Rows(table.transfer(margin), margin)


def glvq1(table: DistanceTable, y: Array) -> Rows:
    """Its loss is lowest on misclassified rows, so the margin ranks them."""
    own, other = table.winners(y)
    margin = contrast(own, other)
    return Rows(jnp.where(own <= other, own, -other), margin, margin)


def glvq21(table: DistanceTable, y: Array) -> Rows:
    own, other = table.winners(y)
    return Rows(own - other, contrast(own, other))


def undamped_gas(table: DistanceTable, y: Array) -> Rows:
    return _gas(table, y, 1)


def neural_gas(table: DistanceTable, y: Array) -> Rows:
    return _gas(table, y, table.model.lr_ratio)


def _gas(table: DistanceTable, y: Array, rival_rate: Array | float) -> Rows:
    """Average f(μ) over the own class by rank (Hammer, Strickert, Villmann, 2005)."""
    own, other = table.winners(y)
    fixed = lax.stop_gradient(other)
    damped = fixed + rival_rate * (other - fixed)
    grouped, weights = (_of_class(part, y) for part in table.gas_by_class())
    costs = table.transfer(contrast(grouped, damped[None]))
    return Rows(jnp.sum(weights * costs, axis=0), contrast(own, other))


def cross_entropy(table: DistanceTable, y: Array) -> Rows:
    """−log softmax(−d)[y], where d is the distance to each class."""
    return Rows(_surprise(table.nearest_by_class(), y), table.margin(y))


def cross_entropy_gas(table: DistanceTable, y: Array) -> Rows:
    """Many rows tie at a loss of 0, so the margin ranks them."""
    grouped, weights = table.gas_by_class()
    margin = table.margin(y)
    return Rows(_surprise(jnp.sum(weights * grouped, axis=1), y), margin, margin)


def likelihood_ratio(table: DistanceTable, y: Array) -> Rows:
    """−log p(y | x) / p(not y | x): soft LVQ (Seo and Obermayer, 2003)."""
    shares = table.posterior()
    right = jnp.sum(shares * table.is_own(y), axis=0)
    odds = right / (shares.sum(axis=0) - right + _TINY)
    return Rows(-jnp.log(odds + _TINY), table.margin(y))


def likelihood(table: DistanceTable, y: Array) -> Rows:
    """−log p(y | x): robust soft LVQ (Seo and Obermayer, 2003)."""
    return Rows(_minus_log_own(table, table.posterior(), y), table.margin(y))


def likelihood_gas(table: DistanceTable, y: Array) -> Rows:
    """Most rows tie at a loss of 0, so the margin ranks them."""
    near = _normalised(_neighbourhood(table.matrix, table.params["gamma"]))
    shares, margin = _normalised(near * table.posterior()), table.margin(y)
    return Rows(_minus_log_own(table, shares, y), margin, margin)


def class_likelihood(table: DistanceTable, y: Array) -> Rows:
    """PLVQ decides by the classes' shares, so its margin compares those."""
    costs = {"rslvq": likelihood, "nllr": likelihood_ratio}
    if table.model.loss_type not in costs:
        raise ValueError(f"loss_type must be one of {list(costs)}.")
    grouped, real = table._replace(matrix=table.posterior()).by_class()
    own, rival = _own_and_rival(jnp.where(real, grouped, 0).sum(axis=1), y)
    return Rows(costs[table.model.loss_type](table, y).loss, contrast(rival, own))


def reasoning(table: DistanceTable, y: Array) -> Rows:
    """The hinge of the CBCs. Many rows tie at a loss of 0, so the margin ranks them."""
    closeness = -table.matrix / (2 * table.model.sigma**2)
    own, rival = _own_and_rival(support(table.params["reasonings"], closeness), y)
    margin = rival - own
    return Rows(jax.nn.relu(margin + table.model.margin), margin, margin)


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


def _minus_log_own(table: DistanceTable, shares: Array, y: Array) -> Array:
    return -jnp.log(jnp.sum(shares * table.is_own(y), axis=0) + _TINY)


def _surprise(class_distances: Array, y: Array) -> Array:
    return -_of_class(jax.nn.log_softmax(-class_distances, axis=0), y)


def _of_class(values: Array, y: Array) -> Array:
    """Pick each row's own class from an array of shape (K, ..., rows)."""
    classes = lax.broadcasted_iota(y.dtype, values.shape, 0)
    own = classes == jnp.broadcast_to(y, values.shape)
    return jnp.where(own, values, 0).sum(axis=0)


# The one-class costs. Their margin compares a row's distance with a prototype's radius.
# It is negative for a target inside and for an outlier outside.


def _sign(table: DistanceTable, y: Array) -> Array:
    return jnp.where(y == table.model._target_label, 1.0, -1.0)


def _nearest(table: DistanceTable) -> Array:
    winner = jnp.argmin(table.matrix, axis=0)
    return jax.nn.one_hot(winner, len(table.matrix), axis=0)


def _by_rank(table: DistanceTable) -> Array:
    return _normalised(_neighbourhood(table.matrix, table.params["gamma"]))


def _radial(table: DistanceTable, y: Array, learns: Array, decides: Array) -> Rows:
    """Mix the prototypes' margins: by one set of weights for each purpose."""
    squared_radii = table.model._recover_thetas(table.params)[:, None]
    margins = _sign(table, y)[None] * contrast(table.matrix, squared_radii)
    loss = jnp.sum(learns * table.transfer(margins), axis=0)
    return Rows(loss, jnp.sum(decides * margins, axis=0))


def one_class(table: DistanceTable, y: Array) -> Rows:
    nearest = _nearest(table)
    return _radial(table, y, nearest, nearest)


def one_class_gas(table: DistanceTable, y: Array) -> Rows:
    return _radial(table, y, _by_rank(table), _nearest(table))


def one_class_soft(table: DistanceTable, y: Array) -> Rows:
    shares = table.posterior()
    return _radial(table, y, shares, shares)


def one_class_soft_gas(table: DistanceTable, y: Array) -> Rows:
    shares = _normalised(table.posterior() * _by_rank(table))
    return _radial(table, y, shares, shares)


def svq(table: DistanceTable, y: Array) -> Rows:
    """Return the terms whose weighted means ``svq_total`` combines."""
    model, distances = table.model, table.matrix
    if model.response_type == "gaussian":
        response = jax.nn.softmax(-model.gamma_resp * distances, axis=0)
    elif model.response_type == "student_t":
        response = _normalised((1 + distances / model.nu) ** (-(model.nu + 1) / 2))
    else:
        response = jnp.full_like(distances, 1 / len(distances))
    reach = jnp.maximum(table.params["thetas"], 1e-6)[:, None]
    inside = jax.nn.sigmoid((reach - distances) / (model.sigma + _TINY))
    accepted = jnp.clip(jnp.sum(response * inside, axis=0), _TINY, 1 - _TINY)

    is_target = _sign(table, y) > 0
    target, miss = is_target.astype(accepted.dtype), jnp.abs(is_target - accepted)
    if model.cost_function == "contrastive":
        errors = [target * accepted, (1 - target) * accepted]
    elif model.cost_function == "brier":
        errors = [(target - accepted) ** 2]
    else:
        # In float32 1 − 1e-10 is 1, so the host's logarithm can be infinite.
        right = jnp.where(is_target, accepted, 1 - accepted)
        errors = [-jnp.log(jnp.maximum(right, _TINY))]
    near = _neighbourhood(distances, table.params["lambda_ng"])
    spread = target * jnp.sum(near * distances, axis=0)
    return Rows(jnp.stack([target, spread, *errors], axis=1), 2 * miss - 1, miss)


def svq_total(model: Any, means: Array) -> Array:
    """Combine the weighted means of the terms of ``svq``."""
    targets, spread, *errors = means
    error = errors[0]
    if model.cost_function == "contrastive":
        hits, false_alarms = errors
        misses, rejections = targets - hits, 1 - targets - false_alarms
        both = (hits + false_alarms + _TINY) * (rejections + misses + _TINY)
        error = 1 - (hits * rejections - false_alarms * misses) / both
    return model.alpha * spread / (targets + _TINY) + (1 - model.alpha) * error
