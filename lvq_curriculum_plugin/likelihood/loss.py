"""The loss of a model with a head: the likelihood, learned scales or practice rows.

The likelihood is the cross-entropy of a softmax over the classes' scores:

    score(prototype) = offset − β · distance(scaled row, prototype)
    score(class)     = the highest score of its prototypes

So the nearest prototype still decides, and the scores are log-odds. This is the loss of
Robust Soft LVQ (Seo and Obermayer, 2003), with each class's mixture hardened to its
best component as training goes, and with the inverse temperature β learned.

The parameters are a dict. Paused fits have stored its keys.

| Key | Holds |
|---|---|
| ``model`` | The model's own |
| ``step``, ``n_steps`` | The steps taken in the present stage, and its length |
| ``steepness`` | That of the learned scales |
| ``sharpness``, ``offsets`` | log β, and each prototype's offset |
| ``gains`` | A factor on each feature in the metric |
| ``dropped`` | ``DROPPED`` for a prototype that the model does without, and else 0 |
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
from .distillation import PRACTICE_BATCH, SoftRows
from .splines import SplineBasis

HARDENING = 0.7
"""Over this share of the steps, a class's soft best prototype becomes its best."""

_LEAST_SOFTNESS = 0.05
_SLOWING = 3
"""The steps shrink to nothing over the last third of the run."""

DROPPED = -1e4
"""Added to a prototype's score, this takes it out of the model."""

_CONSTANTS = (
    *("step", "n_steps", "dropped"),
    *("cases", "tied_at", "shift", "cell_weights", "cell_intercepts"),
)
_IMPOSSIBLE = -1e30


class Strengths(NamedTuple):
    """The weights of the penalties, and the sizes of the steps.

    Attributes:
        prior: The factor on ``slopes`` and ``roughness``. It falls as the rows grow.
        typical: On the squared distance of each prototype from its rows' centre. None
            if there is no such pull.
        rates: Adam's rate for each of the head's parameters.
        slopes: On the squared slopes of the log-odds, as in ridge regression.
        roughness: On bends in the scales.
        hold: On a row that leaves the prototype of whose typical case it is a part.
        wrong_way: On an effect that runs against ``monotonic_cst``.
        speed: The factor on the steps of the model's own optimizer.
    """

    prior: float
    typical: float | None
    rates: dict[str, float]
    slopes: float = 3.0
    roughness: float = 0.5
    hold: float = 0.05
    wrong_way: float = 1.0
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
        best = soft_maximum(grouped, softness)
        shares = jnp.exp(jnp.minimum(scores - best[self.codes], 0) / softness)
        return best, shares


def soft_maximum(scores: Array, softness: Array) -> Array:
    """Return softness · log Σ exp(score / softness), over the second axis."""
    best = lax.stop_gradient(scores).max(axis=1)
    terms = jnp.exp((scores - best[:, None]) / softness)
    return best + softness * jnp.log(terms.sum(axis=1))


def cross_entropy(scores: Array, targets: Array) -> Array:
    """Return each row's loss. Both arguments have the shape (K, rows)."""
    return -jnp.sum(targets * jax.nn.log_softmax(scores, axis=0), axis=0)


def only_gradient(penalty: Array) -> Array:
    """Return 0 with a penalty's gradient, so that the loss stays the cross-entropy."""
    return penalty - lax.stop_gradient(penalty)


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
    strengths: Strengths

    @override
    def rows(self, params: Params, X: Array, y: Array) -> Rows:
        if self.classes is None:
            return self.model.rows(params["model"], self._scaled(params, X), y)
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
        return min(PRACTICE_BATCH, len(self.practice.X))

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
            pace = jnp.minimum(1, _SLOWING * (1 - params["step"] / params["n_steps"]))
            speed = 1 if self.classes is None else pace * strengths.speed
            of_model, first = own.update(gradient["model"], state[0], params["model"])
            of_added, second = adam.update(added(gradient), state[1])
            updates = {k: pace * strengths.rates[k] * v for k, v in of_added.items()}
            if self.has_points:
                moves = self.model.points(of_model) * self.spreads[None]
                of_model = self.model.with_points(of_model, moves)
            updates["model"] = jax.tree.map(lambda u: speed * u, of_model)
            updates |= jax.tree.map(jnp.zeros_like, self.constants(params))
            return updates | {"step": jnp.ones_like(params["step"])}, (first, second)

        return optax.GradientTransformation(init, update)

    @override
    def project(self, params: Params) -> Params:
        return self._within_extremes(params, self.model.project(params["model"]))

    @override
    def settle(self, average: Params, live: Params) -> Params:
        model = self.model.settle(average["model"], live["model"])
        return self._within_extremes(average | self.constants(live), model)

    @override
    def constants(self, params: Params) -> dict[str, Any]:
        return {name: params[name] for name in _CONSTANTS if name in params}

    @override
    def metric_penalty(self, params: Params) -> Array:
        return self.model.metric_penalty(params["model"])

    @override
    def block_rows(self, n_features: int, platform: str) -> int:
        return self.model.block_rows(n_features, platform)

    @override
    def least_sample(self) -> int:
        return self.model.least_sample()

    @property
    def has_points(self) -> bool:
        """Whether the likelihood trains prototypes that are rows of the table."""
        return self.extremes is not None

    def model_params(self, params: Params) -> Params:
        """Return the model's own parameters as they decide, with the gains."""
        if "gains" not in params:
            return params["model"]
        return self.model.with_gains(params["model"], params["gains"] / self.spreads)

    def stored_params(self, params: Params) -> Params:
        """Do the same outside the loop, where JAX would compile each operation."""
        return self.model_params(jax.device_get(params))

    def unpadded(self, params: Params) -> Params:
        """Return the parameters of only those prototypes that the model has."""
        return params

    def on_scales(self, params: Params, X: NDArray[Any]) -> NDArray[Any]:
        """Return NumPy rows as the model sees them under some parameters."""
        if self.splines is not None:
            return self.splines.fixed(params["steepness"], X.shape[1]).apply(X)
        return X if self.limits is None else X.clip(*self.limits)

    def soft_losses(self, params: Params, rows: SoftRows) -> Array:
        """Return the weighted loss of each of some rows that have soft labels."""
        if self.classes is not None:
            return self._likelihood(params, rows.X, rows.targets.T)[0]
        # A model's own loss takes one label, which counts by its lead over the next.
        best, labels = lax.top_k(rows.targets, 2)
        lead, X = best[:, 0] - best[:, 1], self._scaled(params, rows.X)
        return lead * self.model.rows(params["model"], X, labels[:, 0]).loss

    def _scaled(self, params: Params, X: Array) -> Array:
        if self.limits is not None:
            X = jnp.clip(X, self.limits[:1], self.limits[1:])
        return X if self.splines is None else self.splines.apply(params["steepness"], X)

    def _scores(self, params: Params, X: Array) -> Array:
        """Return each prototype's score, shape (prototypes, rows)."""
        distances = self.model.relative_distances(self.model_params(params), X)
        scores = params["dropped"][:, None] - jnp.exp(params["sharpness"]) * distances
        return scores + params["offsets"][:, None] if "offsets" in params else scores

    def _likelihood(
        self, params: Params, X: Array, targets: Array
    ) -> tuple[Array, Array]:
        """Return each row's cross-entropy, and the class scores, shape (K, rows)."""
        assert self.classes is not None
        X, softness = self._scaled(params, X), self._softness(params)
        scores, shares = self.classes.class_scores(self._scores(params, X), softness)
        loss = cross_entropy(scores, targets)
        if self.strengths.typical is None:
            return loss, scores
        points = self.model.points(params["model"]) / self.spreads[None]
        X = lax.stop_gradient(X / self.spreads[None])
        shares = lax.stop_gradient(shares * targets[self.classes.codes])
        products = jnp.dot(points, X.T, precision="highest")
        pull = jnp.sum(shares * (jnp.sum(points**2, axis=1)[:, None] - 2 * products), 0)
        return loss + only_gradient(self.strengths.typical * pull), scores

    def _softness(self, params: Params) -> Array:
        hardened = lax.stop_gradient(params["step"] / (HARDENING * params["n_steps"]))
        return jnp.maximum(1 - hardened, _LEAST_SOFTNESS)

    def _added_loss(self, params: Params) -> Array:
        if self.practice is None:
            return self._penalty(params)
        return self._penalty(params) + self.practice_share * self._practice_loss(params)

    def _penalty(self, params: Params) -> Array:
        if not self.has_points:
            return self._roughness(params)
        centre = jnp.zeros_like(self.spreads)
        slopes = jax.jacrev(lambda x: self._scores(params, x[None])[:, 0])(centre)
        return self._roughness(params) + self._ridge(params, slopes)

    def _roughness(self, params: Params) -> Array:
        if self.splines is None:
            return jnp.zeros(())
        strength = self.strengths.prior * self.strengths.roughness
        return strength * self.splines.roughness(params["steepness"])

    def _practice_loss(self, params: Params) -> Array:
        """Each step takes the next batch of the practice rows."""
        assert self.practice is not None
        n_rows, size = len(self.practice.X), self.added_rows
        first = params["step"].astype("int32") * size % n_rows
        batch = (lax.dynamic_slice_in_dim(part, first, size) for part in self.practice)
        return self.soft_losses(params, SoftRows(*batch)).mean()

    def _ridge(self, params: Params, slopes: Array) -> Array:
        """Return the penalty of a ridge regression on the slopes of the scores."""
        assert self.classes is not None
        is_used = params["dropped"] == 0
        share = (is_used / jnp.sum(is_used))[:, None]
        slopes = (slopes - jnp.sum(share * slopes, axis=0)[None]) * self.spreads[None]
        strength = self.strengths.prior * self.strengths.slopes
        return strength * jnp.sum(share * slopes**2) * len(self.classes.slots)

    def _within_extremes(self, params: Params, model: Params) -> Params:
        if self.extremes is None:
            return params | {"model": model}
        least, most = self._scaled(params, jnp.asarray(self.extremes))
        points = jnp.clip(self.model.points(model), least[None], most[None])
        return params | {"model": self.model.with_points(model, points)}
