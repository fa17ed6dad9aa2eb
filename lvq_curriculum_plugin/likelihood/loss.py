"""The loss of a model with a head: the likelihood, learned scales or practice rows.

The likelihood is the cross-entropy of a softmax over the classes' scores:

    score(prototype) = offset − β · distance(scaled row, prototype)
    score(class)     = the highest score of its prototypes

So the nearest prototype still decides, and the scores are log-odds. This is the loss of
Robust Soft LVQ (Seo and Obermayer, 2003), with each class's mixture hardened to its
best component as training goes, and with the inverse temperature β learned.

The parameters are a dict, whose keys paused fits have stored. ``model`` has the model's
own, and ``step`` counts the steps. Learned scales add ``steepness``. The likelihood
adds ``sharpness`` (log β), ``gains`` (a factor on each feature in the metric) and
``offsets``.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from numpy.typing import NDArray
from typing_extensions import override

from ..adapter import Objective, Params, Rows
from ..common.tables import slots_by_class
from .distillation import SoftRows
from .splines import SplineBasis

HARDENING = 0.7
"""Over this share of the steps, a class's soft best prototype becomes its best."""

_LEAST_SOFTNESS = 0.05
_SLOWING = 3
"""The steps shrink to nothing over the last third of the run."""

_PRACTICE_BATCH = 2048
_IMPOSSIBLE = -1e30


class Strengths(NamedTuple):
    """The weights of the penalties, and the sizes of the steps.

    Attributes:
        prior: The factor on ``slopes`` and ``roughness``. It falls as the rows grow.
        typical: On the squared distance of each prototype from its rows' centre. None
            if the prototypes are moved there afterwards.
        rates: Adam's rate for each of the head's parameters.
        slopes: On the squared slopes of the log-odds, as in ridge regression.
        roughness: On bends in the scales.
        speed: The factor on the steps of the model's own optimizer.
    """

    prior: float
    typical: float | None
    rates: dict[str, float]
    slopes: float = 3.0
    roughness: float = 0.5
    speed: float = 4.0


class ClassSlots(NamedTuple):
    """Which prototypes each class has.

    Attributes:
        codes: Each prototype's class.
        slots: Shape (K, most): the prototypes of each class, padded with −1.
    """

    codes: NDArray[np.int32]
    slots: NDArray[np.int32]

    @classmethod
    def of(cls, codes: NDArray[Any]) -> Self:
        return cls(np.asarray(codes, np.int32), slots_by_class(codes, codes.max() + 1))

    def class_scores(self, scores: Array, softness: Array) -> tuple[Array, Array]:
        """Return each class's score, and each prototype's share in its class's.

        The best prototype is found softly, so that at first all of them learn.
        """
        if self.slots.shape[1] == 1:
            return scores[self.slots[:, 0]], jnp.ones_like(scores)
        is_real = (self.slots >= 0)[..., None]
        grouped = jnp.where(is_real, scores[self.slots], _IMPOSSIBLE)
        best = softness * jax.nn.logsumexp(grouped / softness, axis=1)
        shares = jnp.exp(jnp.minimum(scores - best[self.codes], 0) / softness)
        return best, shares


def _margin(class_scores: Array, is_own: Array) -> Array:
    """Return the best rival's chance less the label's, as between those two alone."""
    own = jnp.sum(jnp.where(is_own, class_scores, 0), axis=0)
    rival = jnp.where(is_own, _IMPOSSIBLE, class_scores).max(axis=0)
    return jnp.tanh((rival - own) / 2)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class HeadObjective(Objective):
    """A model's objective with a head. Each part that is None is left out.

    Attributes:
        classes: The prototypes of each class, for the likelihood.
        extremes: Each feature's least and largest value, between which prototypes stay.
        limits: Those at which each feature is clipped.
        spreads: Each feature's unit, in which its gain, its steps and its penalties are
            measured. So the likelihood learns alike on columns of any scale.
        practice_share: The practice rows' part in the loss.
    """

    model: Objective
    splines: SplineBasis | None
    classes: ClassSlots | None
    practice: SoftRows | None
    practice_share: np.float32
    extremes: NDArray[np.float32] | None
    limits: NDArray[np.float32] | None
    spreads: NDArray[np.float32]
    total_steps: np.float32
    strengths: Strengths

    @override
    def rows(self, params: Params, X: Array, y: Array) -> Rows:
        X = self._scaled(params, X)
        if self.classes is None:
            return self.model.rows(params["model"], X, y)
        is_own = jnp.arange(len(self.classes.slots))[:, None] == y[None]
        loss, scores = self._likelihood(params, X, is_own.astype(X.dtype))
        return Rows(loss, _margin(scores, is_own))

    @override
    def total(self, means: Array) -> Array:
        return self.model.total(means)

    @property
    @override
    def has_long_program(self) -> bool:
        return True

    @property
    @override
    def added_rows(self) -> int:
        if self.practice is None:
            return 0
        return min(_PRACTICE_BATCH, len(self.practice.X))

    @override
    def complete_gradient(self, params: Params, gradient: Params) -> Params:
        added = jax.grad(self._added_loss)(params)
        share = 1 - self.practice_share
        return jax.tree.map(lambda own, more: share * own + more, gradient, added)

    @override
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

    @override
    def project(self, params: Params) -> Params:
        return self._within_extremes(params, self.model.project(params["model"]))

    @override
    def settle(self, average: Params, live: Params) -> Params:
        model = self.model.settle(average["model"], live["model"])
        return self._within_extremes(average | {"step": live["step"]}, model)

    @override
    def constants(self, params: Params) -> dict[str, Any]:
        return {"step": params["step"]}

    @override
    def metric_penalty(self, params: Params) -> Array:
        return self.model.metric_penalty(params["model"])

    @override
    def block_rows(self, n_features: int, platform: str) -> int:
        return self.model.block_rows(n_features, platform)

    @override
    def least_sample(self) -> int:
        return self.model.least_sample()

    def model_params(self, params: Params) -> Params:
        """Return the model's own parameters, with the gains in its metric."""
        if "gains" not in params:
            return params["model"]
        return self.model.with_gains(params["model"], params["gains"] / self.spreads)

    def on_scales(self, params: Params, X: NDArray[Any]) -> NDArray[Any]:
        """Return NumPy rows as the model sees them under some parameters."""
        if self.splines is not None:
            return self.splines.fixed(params["steepness"], X.shape[1]).apply(X)
        return X if self.limits is None else X.clip(*self.limits)

    def soft_losses(self, params: Params, rows: SoftRows) -> Array:
        """Return the weighted loss of each of some rows that have soft labels."""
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
        return X if self.splines is None else self.splines.apply(params["steepness"], X)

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
        products = jnp.dot(points, X.T, precision="highest")
        pull = jnp.sum(shares * (jnp.sum(points**2, axis=1)[:, None] - 2 * products), 0)
        return loss + self.strengths.typical * (pull - lax.stop_gradient(pull)), scores

    def _added_loss(self, params: Params) -> Array:
        strengths, loss = self.strengths, jnp.zeros(())
        if self.practice is not None:
            loss += self.practice_share * self._practice_loss(params)
        if self.splines is not None:
            roughness = self.splines.roughness(params["steepness"])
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
        return self.soft_losses(params, SoftRows(*batch)).mean()

    def _steepness_of_odds(self, params: Params) -> Array:
        """Return the squared slopes of the scores, as a ridge regression has them."""
        assert self.classes is not None and self.extremes is not None
        centre = jnp.zeros_like(self.extremes[0])
        slopes = jax.jacrev(lambda x: self._scores(params, x[None])[:, 0])(centre)
        slopes = (slopes - slopes.mean(axis=0, keepdims=True)) * self.spreads[None]
        return jnp.sum(slopes**2) * len(self.classes.slots) / len(slopes)

    def _within_extremes(self, params: Params, model: Params) -> Params:
        if self.extremes is None:
            return params | {"model": model}
        least, most = self._scaled(params, jnp.asarray(self.extremes))
        points = jnp.clip(self.model.points(model), least[None], most[None])
        return params | {"model": self.model.with_points(model, points)}
