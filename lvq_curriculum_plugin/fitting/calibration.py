"""Calibrated probabilities: the softmax of a model's scores, at a fitted sharpness.

Each class has a sharpness for the rows that it wins, so the top class never changes.
It is fitted on all rows, the cut ones too. A model is surer of the rows that it was
trained on than of new ones, so their targets are moved towards what the built-in
teacher says of them out of fold: as far as overfitting could explain the difference.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..auditing.audit import Audit
from ..auditing.partition import Partition
from ..auditing.pipeline import unseen_classes
from ..auditing.teachers.blend import Blend
from ..strategies.queue import by_share
from .planning import Planned

_MOST_ROWS, _MOST_WITNESSED = 20_000, 1500
_NEGLIGIBLE_ROOM = 0.005
_USUAL, _SPREAD, _CLASS_SPREAD = 1.5, 3.0, 1.0  # Of the logarithm of the sharpness.
_OUTLYING, _BENEFIT = 10, 1.5


def logits(scores: Any, sharpness: Any) -> Any:
    """Scale NumPy or JAX scores of shape (n, K). A sharpness of 0 rules a class out."""
    xp = scores.__array_namespace__()
    wins = xp.argmax(scores, axis=1)[:, None] == xp.arange(len(sharpness))[None]
    own = xp.sum(xp.where(wins, sharpness[None], 0), axis=1, keepdims=True)
    gaps = scores - xp.max(scores, axis=1, keepdims=True)
    return xp.where(sharpness[None] > 0, own * gaps, -xp.inf)


class Calibration(Mapping[str, NDArray[Any]]):
    """``{"sharpness": shape (K,)}``, which is fitted when it is first read.

    It may hold a sample of the rows for that. Most fits in a search are never asked.
    """

    def __init__(self, planned: Planned, params: Any, scores: Any = None) -> None:
        plan, inputs = planned.plan, planned.inputs
        self._present, y = np.unique(
            plan.adapter.merge_labels(inputs.y), return_inverse=True
        )
        rows = np.sort(_sample(y, _MOST_ROWS))
        scores = (
            plan.adapter.class_scores(plan.X[rows]) if scores is None else scores[rows]
        )
        self._size, self._seed = len(inputs.classes), plan.seed
        self._scores = np.nan_to_num(scores[:, self._present], posinf=0, neginf=0)
        self._y, self._targets = y[rows], np.eye(y.max() + 1, dtype="float32")[y[rows]]
        audit: Any = planned.findings.get("audit_")
        # Noise that may be overlap is not taken out: that would make it too sure.
        self._proven = 0.0
        if audit is not None and plan.recipe.audits and audit.noise_range[0] > 0:
            self._proven = min(1, _BENEFIT * audit.noise_range[0] / audit.noise_rate)
            truth = _true_classes(
                audit, np.flatnonzero(inputs.used)[rows], self._targets
            )
            self._targets += self._proven * (truth - self._targets)
        self._weight = (
            np.ones(len(rows)) if inputs.weight is None else inputs.weight[rows]
        )
        # The classes that a one-class model merges share the mean of their factors.
        factors = planned.decisions["class_factors"][inputs.y]
        self._factors = np.bincount(y, factors) / np.bincount(y)

        load = sum(map(np.size, jax.tree.leaves(params))) / len(y)
        self._room = (np.sqrt(load * (1 - self._hits(self._targets))) + load) / 2
        self._unseen: Any = None
        self._sample: list[Any] = []
        if (unseen := planned.decisions["unseen"]) is not None:
            self._unseen = slice(None), unseen[rows], audit.noise_matrix
        elif self._room > _NEGLIGIBLE_ROOM:
            some = _sample(self._y, _MOST_WITNESSED)
            columns = plan.X, inputs.groups, inputs.verified
            self._sample = [some, *(c if c is None else c[rows[some]] for c in columns)]

    def _witness(self) -> tuple[Any, NDArray[Any], NDArray[Any]]:
        """Ask the built-in teacher now, since the fit did not."""
        rows, X, groups, verified = self._sample
        y, partition = self._y[rows], Partition.of(X, groups)
        lesson = Blend(X, y, partition, self._seed)
        return rows, *unseen_classes(lesson, y, partition, verified)

    def _hits(self, targets: NDArray[Any], rows: Any = slice(None)) -> float:
        top = self._scores[rows].argmax(axis=1)
        return min(float(targets[np.arange(len(top)), top].mean()), 1)

    @cached_property
    def _sharpness(self) -> NDArray[Any]:
        rows: Any = slice(None)
        targets = self._targets
        if self._room > _NEGLIGIBLE_ROOM:
            rows, unseen, noise = self._unseen or self._witness()
            blind = self._proven * unseen + (1 - self._proven) * unseen @ noise
            targets = targets[rows]
            optimism = self._hits(targets, rows) - self._hits(blind, rows)
            targets = targets + (blind - targets) * self._room / max(
                optimism, self._room
            )
        mass = targets * self._factors * self._weight[rows, None]
        sharpness = np.zeros(self._size)
        sharpness[self._present] = fit_sharpness(self._scores[rows], mass)
        return sharpness

    def __getitem__(self, key: str) -> NDArray[Any]:
        return {"sharpness": self._sharpness}[key]

    def __iter__(self) -> Iterator[str]:
        return iter(["sharpness"])

    def __len__(self) -> int:
        return 1


def _sample(y: NDArray[Any], most: int) -> NDArray[Any]:
    """Return about ``most`` rows, with the classes in proportion and none missing."""
    if len(y) <= most:
        return np.arange(len(y))
    return by_share(np.zeros(len(y)), y, 0).rows[: max(most, y.max() + 1)]


def _true_classes(audit: Audit, rows: NDArray[Any], given: NDArray[Any]) -> Any:
    """Return each row's chances of its true class. A cut row has them too."""
    others = audit.targets[rows] * (1 - given)
    others += 1e-6 * (audit.suggested[rows, None] == audit.classes)
    wrong = audit.probability[rows, None]
    return (1 - wrong) * given + wrong * others / others.sum(axis=1, keepdims=True)


def fit_sharpness(scores: NDArray[Any], mass: NDArray[Any]) -> NDArray[Any]:
    """Minimise the log-loss. ``mass[i, k]`` is how much row i counts for class k."""
    top, size = scores.argmax(axis=1), scores.shape[1]
    gaps = scores.max(axis=1, keepdims=True).astype(float) - scores
    if not gaps.any():
        return np.ones(size)
    leads = np.where(gaps > 0, gaps, np.inf).min(axis=1)
    unit = np.median(leads[np.isfinite(leads)])
    # A typo must not set the sharpness for all other rows.
    gaps = np.minimum(gaps, _OUTLYING * np.quantile(gaps[gaps > 0], 0.9)) / unit
    mass = mass * len(mass) / (mass.sum() or 1)
    usual = np.r_[_USUAL, np.zeros(size)]
    precision = np.r_[_SPREAD, [_CLASS_SPREAD] * size] ** -2.0

    def loss(point: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        scaled = -np.exp(point[0] + point[1:])[top, None] * gaps
        logs = log_softmax(scaled, axis=1)
        surprise = np.exp(logs) * mass.sum(axis=1, keepdims=True) - mass
        slopes = np.bincount(top, np.sum(surprise * scaled, axis=1), size)
        pull = precision * (point - usual)
        value = pull @ (point - usual) / 2 - np.sum(mass * logs)
        return value, np.r_[slopes.sum(), slopes] + pull

    bounds = [(-4, 6)] + [(-3, 3)] * size
    point = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds).x
    return np.exp(point[0] + point[1:]) / unit
