"""Train a model with additions: start them, and store them at the end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import jax
import numpy as np
from numpy.typing import NDArray

from ..adapter import Adapter, Params, Start, Summary
from .added_objective import HARDENING, AddedObjective, Strengths
from .class_odds import ClassSlots
from .practice import Practice
from .ramps import Ramps
from .recentring import Sample, placed_one_by_one, shifted
from .scaled_adapter import Additions, ScaledAdapter

_SLOPES, _ROUGHNESS, _TYPICAL, _SPEED = 3.0, 0.5, 0.04, 4.0
_TYPICAL_WITHOUT_OFFSETS = 0.001
"""Without offsets, a boundary lies midway between its prototypes. To put it where the
risk is one half they must leave their centres, so the pull to those is far weaker."""

_ROWS_TO_CENTRE_ON, _MOST_OF_A_CLASS, _FEWEST_OF_A_CLASS = 8192, 512, 16
_RATES = {"steepness": 0.1, "gains": 0.1, "offsets": 0.1, "sharpness": 0.06}
_RATES_WITH_PRACTICE = _RATES | {"gains": 0.25}


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """What to add to a model.

    Attributes:
        likelihood: Whether it takes the place of the model's own loss.
        offsets: Whether each prototype gets one, for which the rows gain a feature.
        ramps: Those of the scales to learn, if any.
        extremes: Each feature's least and largest value.
        limits: Those at which training clips each feature, if it does.
        spreads: Each feature's unit.
        n_rows: How many real rows there are.
    """

    likelihood: bool
    offsets: bool
    ramps: Ramps | None
    practice: Practice | None
    extremes: NDArray[np.float32]
    limits: NDArray[np.float32] | None
    spreads: NDArray[np.float32]
    n_rows: int

    @property
    def has_practice_rows(self) -> bool:
        """Whether any rows were made up. Else ``practice`` has only soft labels."""
        return self.practice is not None and self.practice.n_made > 0


class TrainingAdapter(ScaledAdapter):
    """Once it has finished, it answers as a ``ScaledAdapter``."""

    def __init__(self, inner: Adapter, wishes: Wishes) -> None:
        super().__init__(inner, Additions())
        self.wishes = wishes

    def with_prototypes(self, counts: Sequence[int]) -> Self:
        return type(self)(self.inner.with_prototypes(counts), self.wishes)

    def start(self, X: NDArray[Any], y: NDArray[Any], start: Start) -> Params:
        wishes, ramps, n_features = self.wishes, self.wishes.ramps, X.shape[1]
        params: dict[str, Any] = {"step": np.float32(0)}
        some = _of_each_class(y, start.trusted)
        self._some_rows = X[some], y[some]
        if ramps is not None:
            params["steepness"] = ramps.first()
            scales = ramps.fixed(ramps.first(), n_features)
            X, first = scales.apply(X), start.prototypes
            start = replace(
                start, prototypes=None if first is None else scales.apply(first)
            )
        params["model"] = self.inner.start(X, y, start)
        self._model = self.inner.objective(X, start.total_steps)
        if not wishes.likelihood:
            return params
        codes = self.inner.prototype_codes()
        params["sharpness"] = np.float32(-np.log(np.sum(wishes.spreads**2)))
        if self.settings().takes_gains:
            params["sharpness"] = np.float32(-np.log(n_features))
            params["gains"] = np.ones(n_features, np.float32)
        if wishes.offsets:
            mass = np.bincount(y, start.trusted) + 1
            shares = (mass / mass.sum() / np.bincount(codes))[codes]
            params["offsets"] = np.log(shares).astype(np.float32)
        return params

    def objective(self, X: NDArray[Any], total_steps: int) -> AddedObjective:
        wishes, practice = self.wishes, self.wishes.practice
        is_anchored = wishes.likelihood and self.settings().has_points
        n_rows = wishes.n_rows + (practice.n_made if practice else 0)
        strengths = Strengths(
            prior=wishes.n_rows / n_rows**2,
            slopes=_SLOPES,
            roughness=_ROUGHNESS,
            typical=self._pull_to_centres() if is_anchored else None,
            speed=_SPEED,
            rates=_RATES_WITH_PRACTICE if wishes.has_practice_rows else _RATES,
        )
        codes = self.inner.prototype_codes() if wishes.likelihood else None
        self._objective = AddedObjective(
            model=self._model,
            ramps=wishes.ramps,
            classes=None if codes is None else ClassSlots.of(codes),
            practice=practice.rows if practice else None,
            practice_share=np.float32(practice.share if practice else 0),
            extremes=wishes.extremes if is_anchored else None,
            limits=wishes.limits,
            spreads=wishes.spreads,
            total_steps=np.float32(total_steps),
            strengths=jax.tree.map(np.float32, strengths),
        )
        return self._objective

    def _pull_to_centres(self) -> float | None:
        """Return None if it may be left to ``finish`` to make the prototypes typical.

        The matrix has too few entries for that if they outnumber the features. And
        without practice rows, the pull to the rows' centres also prevents overfitting.
        """
        wishes = self.wishes
        if not wishes.offsets:
            return _TYPICAL_WITHOUT_OFFSETS
        if not wishes.has_practice_rows:
            return _TYPICAL
        are_few = len(self.inner.prototype_codes()) <= wishes.extremes.shape[1]
        return None if self.settings().takes_matrix and are_few else _TYPICAL

    def finish(self, params: Params, summary: Summary) -> None:
        params, ramps = jax.device_get(params), self.wishes.ramps
        model = self._objective.model_params(params)
        sharpness = (
            float(np.exp(params["sharpness"])) if "sharpness" in params else None
        )
        if "offsets" in params and sharpness:
            further = -params["offsets"] / sharpness
            if self.settings().shares_metric:
                model, further = self._recentred(params, model, further)
            model, factor = self.inner.with_offsets(model, further - further.min())
            sharpness /= factor
        self.inner.finish(model, summary)
        n_features = self.wishes.extremes.shape[1]
        scales = None if ramps is None else ramps.fixed(params["steepness"], n_features)
        self.additions = Additions(scales, "offsets" in params, sharpness)

    def _recentred(
        self, params: Params, model: Params, further: NDArray[Any]
    ) -> tuple[Params, NDArray[Any]]:
        (X, y), codes = self._some_rows, self.inner.prototype_codes()
        X, extremes = (self.on_scales(params, A) for A in (X, self.wishes.extremes))
        scaled = [] if self.wishes.ramps is None else self.wishes.ramps.features
        sample = Sample(X, codes[:, None] == y, extremes, scaled)
        move = placed_one_by_one if self.settings().takes_matrix else shifted
        return move(self._model, model, further, sample)

    def on_scales(self, params: Params, X: NDArray[Any]) -> NDArray[Any]:
        """Return rows on the scales that some parameters have."""
        ramps, limits = self.wishes.ramps, self.wishes.limits
        if ramps is not None:
            return ramps.fixed(params["steepness"], X.shape[1]).apply(X)
        return X if limits is None else X.clip(*limits)

    def in_metric(
        self, params: Params, summary: Summary, scaled: NDArray[Any]
    ) -> NDArray[Any]:
        """Return scaled rows in the metric as trained, if there is one for all."""
        self.inner.finish(self._objective.model_params(params), summary)
        embedded = self.inner.embed(scaled)
        return scaled if embedded is None else embedded[0]

    def earliest_stop(self, total_steps: int) -> int:
        """A flat loss means nothing while the classes' scores are still hardening."""
        hardened = int(HARDENING * total_steps) * self.wishes.likelihood
        return max(self.inner.earliest_stop(total_steps), hardened)

    def notify(self, event: str, info: Mapping[str, Any]) -> None:
        own = {"params": info["params"]["model"]} if "params" in info else {}
        self.inner.notify(event, {**info, **own})


def _of_each_class(y: NDArray[Any], trusted: NDArray[Any] | None) -> NDArray[Any]:
    """Pick some rows of every class, from its trusted ones if it has any."""
    rng, classes, picked = np.random.default_rng(0), np.unique(y), []
    count = _ROWS_TO_CENTRE_ON // len(classes)
    count = np.clip(count, _FEWEST_OF_A_CLASS, _MOST_OF_A_CLASS)
    for code in classes:
        rows = np.flatnonzero(y == code)
        if trusted is not None and trusted[rows].any():
            rows = rows[trusted[rows] > 0]
        picked.append(rng.permutation(rows)[:count])
    return np.concatenate(picked)
