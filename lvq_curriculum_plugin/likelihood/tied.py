"""The likelihood under one full matrix, with the prototypes tied to typical cases.

A row's own square is the same in all its distances, so each score is linear:

    score(prototype) = weights · pieces(row) + intercept

``pieces`` are the row's features, and how far it has climbed each piece of each curve.
They never change. So a step works out the weights from the matrix, the prototypes and
the curves, and then needs one matrix product for all its rows.

Every class has room for equally many prototypes, and those that the model lacks are
dropped. So models of several sizes share one compiled program.

To the parameters of ``loss.py`` it adds these:

| Key | Holds |
|---|---|
| ``cases``, ``tied_at`` | The typical cases, and the step from which they are tied |
| ``shift`` | 0; or the way from them to their rows' means, if they are too alike |
| ``cell_weights``, ``cell_intercepts`` | The scores that gave each its rows |
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray
from typing_extensions import override

from ..adapter import Params
from .cases import CaseLayout
from .loss import HeadObjective, cross_entropy, only_gradient, soft_maximum

_MOVING = 0.25
"""A prototype takes this share of a stage to move to its typical case."""

_READ_WITH_THE_ROWS = "step", "n_steps", "tied_at", "cell_weights", "cell_intercepts"
_FOR_EACH_PROTOTYPE = "offsets", "dropped", "cases", "shift"


@jax.custom_jvp
def _products(weights: Array, X: Array) -> Array:
    """Return ``weights @ X.T``, and so that no step has to transpose the rows.

    That would take three times as long as the product.
    """
    return lax.optimization_barrier(X @ weights.T).T


_products.defjvps(lambda change, _, weights, X: jnp.inner(change, X), None)


class LinearForm(NamedTuple):
    """The prototypes' scores, but for a term that they all share.

    Attributes:
        weights: On a row's pieces. ``slopes`` are the same on its scaled features.
        points: Where the prototypes are.
    """

    weights: Any
    slopes: Any
    intercepts: Any
    points: Any


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class TiedObjective(HeadObjective):
    """Its rows may be given as features, or else already as their ``pieces``.

    Attributes:
        layout: That of the typical cases.
        directions: ``monotonic_cst`` for each feature, if any column has one.
        occupants: The model's prototype in each place, or −1.
    """

    layout: CaseLayout
    directions: NDArray[np.float32] | None
    occupants: NDArray[np.int32]

    @property
    @override
    def has_points(self) -> bool:
        return True

    def linear_form(self, params: Params) -> LinearForm:
        """Work out the scores' weights. It takes NumPy or JAX arrays."""
        xp, splines = params["cases"].__array_namespace__(), self.splines
        cases = params["cases"]
        if splines is not None:
            heights = splines.heights(params["steepness"])
            cases = splines.on_curves(heights, splines.pieces(cases))
        cases = cases + params["shift"]
        since = (params["step"] - params["tied_at"]) / params["n_steps"]
        share = xp.clip(since / _MOVING, 0, 1)
        points = share * cases + (1 - share) * self.model.points(params["model"])

        omega = self.model.matrix(params["model"])
        factors = (params["gains"] * xp.exp(params["sharpness"] / 2))[None]
        mapped = (points * factors) @ omega
        weights = slopes = 2 * factors * (mapped @ omega.T)
        if splines is not None:
            weights = splines.on_pieces(heights, slopes)
        intercepts = params["offsets"] + params["dropped"] - xp.sum(mapped**2, axis=1)
        return LinearForm(weights, slopes, intercepts, points)

    @override
    @jax.disable_jit()  # So jax.numpy's functions are not each traced on their own.
    def shared_terms(self, params: Params) -> Params:
        if "weights" in params:
            return params
        form = self.linear_form(params)
        terms = {name: params[name] for name in _READ_WITH_THE_ROWS if name in params}
        return terms | {
            "weights": form.weights,
            "intercepts": form.intercepts,
            "penalty": self._roughness(params) + self._penalty_on(form, params),
        }

    def stored_form(self, params: Params) -> LinearForm:
        """Do the same in NumPy, with all digits."""
        return self.linear_form(jax.tree.map(lambda p: np.asarray(p, float), params))

    @override
    def stored_params(self, params: Params) -> Params:
        params = jax.device_get(params)
        points = self.stored_form(params).points.astype(np.float32)
        model = self.model.with_points(params["model"], points)
        return self.model.with_gains(model, params["gains"])

    @override
    def unpadded(self, params: Params) -> Params:
        params = jax.device_get(params)
        places = np.argsort(self.occupants)[np.sum(self.occupants < 0) :]
        points = self.model.points(params["model"])[places]
        own = {name: params[name][places] for name in _FOR_EACH_PROTOTYPE}
        return params | own | {"model": self.model.with_points(params["model"], points)}

    def pieces(self, X: Any) -> Any:
        """Return rows as their pieces. It takes NumPy or JAX arrays."""
        has_pieces = X.shape[1] > len(self.spreads)
        return X if self.splines is None or has_pieces else self.splines.pieces(X)

    @override
    @jax.disable_jit()
    def _likelihood(
        self, params: Params, X: Array, targets: Array
    ) -> tuple[Array, Array]:
        params, X = self.shared_terms(params), self.pieces(X)
        scores = _products(params["weights"], X) + params["intercepts"][:, None]
        if "cell_weights" not in params:
            return cross_entropy(scores, targets), scores
        by_class = len(targets), -1, len(X)
        scores = scores.reshape(by_class)
        best = soft_maximum(scores, self._softness(params))

        # A row is held to the prototype of whose typical case it is a part.
        given = _products(params["cell_weights"], X)
        given = (given + params["cell_intercepts"][:, None]).reshape(by_class)
        is_held = given >= given.max(axis=1, keepdims=True)
        behind = jnp.where(is_held, best[:, None] - scores, 0).sum(axis=1)
        strength = self.strengths.hold * (params["step"] >= params["tied_at"])
        hold = strength * jnp.sum(targets * behind, axis=0)
        return cross_entropy(best, targets) + only_gradient(hold), best

    @override
    def _penalty(self, params: Params) -> Array:
        return self.shared_terms(params)["penalty"]

    def _penalty_on(self, form: LinearForm, params: Params) -> Array:
        loss = self._ridge(params, form.slopes)
        if self.directions is not None:
            directions = jnp.asarray(self.directions)
            if self.splines is not None:
                directions = self.splines.for_each_piece(directions)
            against = -directions * (form.weights[1] - form.weights[0])
            loss += self.strengths.wrong_way * jax.nn.relu(against).sum()
        return loss
