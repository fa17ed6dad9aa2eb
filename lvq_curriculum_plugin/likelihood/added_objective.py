"""A model's objective, with learned scales, the likelihood or practice rows added.

The parameters are a dict. ``model`` has the model's own, and ``step`` counts the steps.
With learned scales there is ``steepness``. With the likelihood there are ``sharpness``
(as a logarithm), ``gains`` (a factor on each feature in the metric) and ``offsets``.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from ..adapter import Objective, Params, Rows
from .class_odds import ClassSlots, margin_of
from .practice import Marked
from .ramps import Ramps

HARDENING = 0.7
"""Over this share of the steps, a class's soft best prototype becomes its best."""

_LEAST_SOFTNESS, _SLOWING = 0.05, 3
"""The steps shrink to nothing over the last third of the run."""

_PRACTICE_BATCH = 2048
_EXACT = lax.Precision.HIGHEST


class Strengths(NamedTuple):
    """The weights of the penalties, and the sizes of the steps.

    Attributes:
        prior: The factor on the next three, which falls as the rows grow in number.
        slopes: On the squared slopes of the log-odds.
        roughness: On bends in the scales.
        typical: On the squared distance of each prototype from its rows' centre. None
            if the prototypes are moved there afterwards.
        speed: The factor on the steps of the model's own optimizer.
        rates: Adam's rate for each added parameter.
    """

    prior: Any
    slopes: Any
    roughness: Any
    typical: Any
    speed: Any
    rates: dict[str, Any]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class AddedObjective(Objective):
    """Each part that is None is left out.

    Attributes:
        classes: The prototypes of each class, for the likelihood.
        extremes: Each feature's least and largest value, between which prototypes stay.
        limits: Those at which each feature is clipped.
        spreads: Each feature's unit, in which its gain, its steps and its penalties are
            measured. So the likelihood learns alike on columns of any scale.
        practice_share: The practice rows' part in the loss.
    """

    model: Objective
    ramps: Ramps | None
    classes: ClassSlots | None
    practice: Marked | None
    practice_share: Any
    extremes: Any
    limits: Any
    spreads: Any
    total_steps: Any
    strengths: Strengths

    def rows(self, params: Params, X: Array, y: Array) -> Rows:
        X = self._scaled(params, X)
        if self.classes is None:
            return self.model.rows(params["model"], X, y)
        is_own = jnp.arange(len(self.classes.slots))[:, None] == y[None]
        loss, scores = self._likelihood(params, X, is_own.astype(X.dtype))
        return Rows(loss, margin_of(scores, is_own))

    @property
    def has_long_program(self) -> bool:
        return True

    @property
    def added_rows(self) -> int:
        return (
            0 if self.practice is None else min(_PRACTICE_BATCH, len(self.practice.X))
        )

    def complete_gradient(self, params: Params, gradient: Params) -> Params:
        added = jax.grad(self._added_loss)(params)
        share = 1 - self.practice_share
        return jax.tree.map(lambda own, more: share * own + more, gradient, added)

    def optimizer(self) -> optax.GradientTransformation:
        own, adam, strengths = self.model.optimizer(), optax.adam(1.0), self.strengths

        def added(tree: Params) -> dict[str, Any]:
            return {name: tree[name] for name in strengths.rates if name in tree}

        def init(params: Params) -> Any:
            return own.init(params["model"]), adam.init(added(params))

        def update(gradient: Params, state: Any, params: Params = None) -> Any:
            pace = jnp.minimum(1, _SLOWING * (1 - params["step"] / self.total_steps))
            speed = 1 if self.classes is None else pace * strengths.speed
            of_model, first = own.update(gradient["model"], state[0], params["model"])
            of_added, second = adam.update(added(gradient), state[1])
            updates = {k: pace * strengths.rates[k] * v for k, v in of_added.items()}
            if self.extremes is not None:
                moves = self.model.points(of_model) * self.spreads[None]
                of_model = self.model.with_points(of_model, moves)
            updates["model"] = jax.tree.map(lambda u: speed * u, of_model)
            return updates | {"step": jnp.ones_like(params["step"])}, (first, second)

        return optax.GradientTransformation(init, update)

    def project(self, params: Params) -> Params:
        return self._within_extremes(params, self.model.project(params["model"]))

    def settle(self, average: Params, live: Params) -> Params:
        model = self.model.settle(average["model"], live["model"])
        return self._within_extremes(average | {"step": live["step"]}, model)

    def constants(self, params: Params) -> dict[str, Any]:
        return {"step": params["step"]}

    def metric_penalty(self, params: Params) -> Array:
        return self.model.metric_penalty(params["model"])

    def block_rows(self, n_features: int, platform: str) -> int:
        return self.model.block_rows(n_features, platform)

    def least_sample(self) -> int:
        return self.model.least_sample()

    def model_params(self, params: Params) -> Params:
        """Return the model's own parameters, with the gains in its metric."""
        if "gains" not in params:
            return params["model"]
        return self.model.with_gains(params["model"], params["gains"] / self.spreads)

    def marked_losses(self, params: Params, rows: Marked) -> Array:
        """Return the weighted loss of each of some rows that the teacher has marked."""
        X = self._scaled(params, rows.X)
        if self.classes is not None:
            return self._likelihood(params, X, rows.targets.T)[0]
        # A model's own loss takes one label, which counts by its lead over the next.
        best, labels = lax.top_k(rows.targets, 2)
        lead = best[:, 0] - best[:, 1]
        return lead * self.model.rows(params["model"], X, labels[:, 0]).loss

    def _scaled(self, params: Params, X: Array) -> Array:
        if self.limits is not None:
            X = jnp.clip(X, self.limits[:1], self.limits[1:])
        return X if self.ramps is None else self.ramps.apply(params["steepness"], X)

    def _scores(self, params: Params, X: Array) -> Array:
        """Return each prototype's score, shape (prototypes, rows)."""
        distances = self.model.relative_distances(self.model_params(params), X)
        scores = -jnp.exp(params["sharpness"]) * distances
        return scores + params["offsets"][:, None] if "offsets" in params else scores

    def _likelihood(
        self, params: Params, X: Array, targets: Array
    ) -> tuple[Array, Array]:
        """Return each row's cross-entropy, and the class scores, shape (K, rows)."""
        assert self.classes is not None
        hardened = lax.stop_gradient(params["step"]) / (HARDENING * self.total_steps)
        softness = jnp.maximum(1 - hardened, _LEAST_SOFTNESS)
        scores, shares = self.classes.class_scores(self._scores(params, X), softness)
        loss = -jnp.sum(targets * jax.nn.log_softmax(scores, axis=0), axis=0)
        if self.strengths.typical is None:
            return loss, scores
        # Only the gradient of this pull counts, so the loss stays the cross-entropy.
        points = self.model.points(params["model"]) / self.spreads[None]
        X = lax.stop_gradient(X / self.spreads[None])
        shares = lax.stop_gradient(shares * targets[self.classes.codes])
        products = jnp.dot(points, X.T, precision=_EXACT)
        pull = jnp.sum(shares * (jnp.sum(points**2, axis=1)[:, None] - 2 * products), 0)
        return loss + self.strengths.typical * (pull - lax.stop_gradient(pull)), scores

    def _added_loss(self, params: Params) -> Array:
        strengths, loss = self.strengths, jnp.zeros(())
        if self.practice is not None:
            loss += self.practice_share * self._practice_loss(params)
        if self.ramps is not None:
            roughness = self.ramps.roughness(params["steepness"])
            loss += strengths.prior * strengths.roughness * roughness
        if self.extremes is not None:
            loss += strengths.prior * strengths.slopes * self._steepness_of_odds(params)
        return loss

    def _practice_loss(self, params: Params) -> Array:
        """Each step takes the next batch of the practice rows."""
        assert self.practice is not None
        n_rows, size = len(self.practice.X), self.added_rows
        first = params["step"].astype("int32") % -(-n_rows // size) * size
        batch = (lax.dynamic_slice_in_dim(part, first, size) for part in self.practice)
        return self.marked_losses(params, Marked(*batch)).mean()

    def _steepness_of_odds(self, params: Params) -> Array:
        """Return the squared slopes of the scores, as a ridge regression has them."""
        assert self.classes is not None
        centre = jnp.zeros_like(self.extremes[0])
        slopes = jax.jacrev(lambda x: self._scores(params, x[None])[:, 0])(centre)
        slopes = (slopes - slopes.mean(axis=0, keepdims=True)) * self.spreads[None]
        return jnp.sum(slopes**2) * len(self.classes.slots) / len(slopes)

    def _within_extremes(self, params: Params, model: Params) -> Params:
        if self.extremes is None:
            return params | {"model": model}
        least, most = self._scaled(params, self.extremes)
        points = jnp.clip(self.model.points(model), least[None], most[None])
        return params | {"model": self.model.with_points(model, points)}
