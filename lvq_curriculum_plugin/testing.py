"""Checks for a plugin's author to run. Each raises ``AssertionError`` on a fault.

A part may be given as an object, or by the name that it is registered under.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from .adapter import Adapter
from .auditing.teachers.lookup import as_scorer
from .auditing.teachers.scorer import check_scores
from .estimator import CurriculumClassifier
from .options import OPTIONS
from .plugins.contract import check_contract
from .plugins.registry import adapt, label, lookup
from .strategies.curriculum import Curriculum
from .strategies.presets import Strategy
from .strategies.recipe import own_choices, resolve
from .training.plan import Plan

__all__ = [
    "check_adapter",
    "check_plugin",
    "check_schedule",
    "check_scorer",
    "check_weight_mode",
    "check_weighting",
]

_STEPS = 101
"""The length of the run for which ``check_schedule`` works a schedule out."""

_LOOKS = 12
"""How often ``check_weighting`` lets a weighting look at the rows."""


def check_plugin(plugin: object) -> None:
    """Check a module's API version, its hooks, and the choices of its strategies.

    It does not run the other parts. Each kind has a check of its own for that.
    """
    with _checking("plugin", plugin):
        _require(not isinstance(plugin, str), "pass the module, and not a name")
        parts = check_contract(plugin)
    for name, strategy in parts["strategy"].items():
        with _checking("strategy", name):
            # The plugin need not be installed, so its own names are looked up here.
            own_parts = {
                keyword: parts[kind][choice]
                for keyword, choice in vars(own_choices(strategy)).items()
                if (kind := OPTIONS[keyword].kind)
                and isinstance(choice, str)
                and choice in parts[kind]
            }
            resolve(strategy, {}, own_parts)


def check_schedule(schedule: str | Callable[..., Any]) -> None:
    """Check a schedule as a fit does: it can be traced, and gives a share in [0, 1].

    It may fall, or go in cycles. It is tried with ``start=0.3`` and ``end=1``.
    """
    with _checking("schedule", schedule):
        resolve(Strategy(schedule=schedule), {}).levels(_STEPS)


def check_weight_mode(mode: str | Callable[..., Any]) -> None:
    """Check that a mode can be traced, and gives weights that never rise with loss."""
    with _checking("weight mode", mode):
        traced = jax.jit(lookup("weight mode", mode))
        for threshold, scale in (0.5, 0.5), (-0.5, 0.4), (0.0, 1e-10), (300.0, 300.0):
            losses = jnp.sort(jnp.append(jnp.linspace(-2, 2, 40) ** 9, threshold))
            for shape in (), losses.shape:
                limits = (jnp.full(shape, value) for value in (threshold, scale))
                weights = np.asarray(traced(losses, *limits), float)
                _require(weights.shape == losses.shape, "it must keep the shape")
                _require(np.isfinite(weights).all(), "weights must be finite")
                _require(weights.min() >= 0, "weights must not be negative")
                _require(weights[0] > 0, "the easiest row must have weight")
                _require(
                    np.diff(weights).max() < 1e-5, "weights must not rise with loss"
                )


def check_weighting(weighting: object) -> None:
    """Check that a weighting can be compiled, gives valid weights, and is pure.

    It is tried alone, on ``"vanilla"``. ``Strategy(weighting=...)`` lays it on the
    pacing of ``"hard"`` instead, unless you add ``start=1``.
    """
    with _checking("weighting", weighting):
        curriculum = Curriculum("vanilla", weighting=weighting)

        def look(state: Any, step: int, margin: NDArray[Any], y: NDArray[Any]) -> Any:
            return curriculum.update(
                state, step, _LOOKS, margin, margin=margin, y=y, n_classes=3
            )

        traced = jax.jit(look)
        for n_rows in 7, 40:
            rng = np.random.default_rng(0)
            y = np.arange(n_rows) % 3
            margins = rng.uniform(-1, 0.5, (_LOOKS, n_rows)).astype(np.float32)
            margins[2] = margins[2, 0]  # At one look all rows tie.
            state = curriculum.init(n_rows)
            for step, margin in enumerate(margins):
                plain, _ = look(state, step, margin, y)
                weights, state = traced(state, step, margin, y)
                _require(
                    np.allclose(weights, plain, atol=1e-4),
                    "it must give the same weights when compiled, so keep all that it "
                    "remembers in its state",
                )
                if step == 0:
                    _require(weights.any(), "some row must have weight at first")


def check_scorer(scorer: object, model: Any = None) -> None:
    """Check that a scorer gives one finite score a row, the same for the same key.

    Args:
        scorer: The scorer.
        model: The model to hand it. Default: prosemble's GLVQ.
    """
    if model is None:
        from prosemble.models import GLVQ

        model = GLVQ(max_iter=10)
    with _checking("scorer", scorer):
        function = as_scorer(scorer)
        results = []
        for _ in range(2):
            X, y = _blobs()
            scores = function(adapt(model).copy().model, X, y, key=jax.random.key(0))
            results.append(check_scores(scores, len(y), label(scorer)))
            _require(
                all(map(np.array_equal, (X, y), _blobs())), "it must not alter X or y"
            )
        repeats = np.allclose(results[0], results[1], atol=1e-6)
        _require(repeats, "the same key must give the same scores")
        _require(np.ptp(results[0]) > 0, "it must not score all rows alike")


def check_adapter(model: Any, X: Any = None, y: Any = None) -> None:
    """Check the adapter that the installed plugins give for a model.

    Args:
        model: An unfitted model.
        X: Rows that it can learn. Default: three blobs of four features.
        y: Their labels, from 0 to K − 1.
    """
    X, y = _blobs() if X is None else (np.asarray(X, np.float32), np.asarray(y))
    with _checking("adapter of", type(model)):
        adapter = adapt(model)
        before = dict(vars(model))
        _require(isinstance(adapter, Adapter), "it must derive from Adapter")
        _check_objective(adapter, X, y)
        fitted = CurriculumClassifier(model, "transfer").fit(X, y)
        unchanged = vars(model).keys() == before.keys() and all(
            vars(model)[name] is value for name, value in before.items()
        )
        _require(unchanged, "fit must leave the user's model as it was")
        shares = adapt(fitted.estimator_).predict_proba(X)
        predicted = fitted.predict(X)
        wanted = len(y), len(fitted.classes_)
        _require(shares.shape == wanted, "predict_proba must have shape (n, K)")
        valid = shares.min() >= 0 and np.allclose(shares.sum(axis=1), 1, atol=1e-4)
        _require(valid, "predict_proba must return probabilities")
        top = np.isclose(shares[np.arange(len(y)), predicted], shares.max(axis=1))
        _require(top.all(), "predict must agree with predict_proba")
        again = copy.deepcopy(fitted).predict(X)
        _require(np.array_equal(again, predicted), "a copy must predict the same")


def _check_objective(adapter: Adapter, X: NDArray[Any], y: NDArray[Any]) -> None:
    plan = Plan.plain(adapter, X, y)
    evaluate = jax.jit(lambda objective, *rest: objective.rows(*rest))
    rows = evaluate(plan.objective, plan.params, X, plan.y)
    few = evaluate(plan.objective, plan.params, X[:5], plan.y[:5])
    _require(rows.loss.shape[:1] == y.shape, "rows must give a loss for each row")
    _require(rows.margin.shape == y.shape, "rows must give a margin for each row")
    _require(np.isfinite(rows.loss).all(), "the loss must be finite")
    _require(np.abs(rows.margin).max() < 1.001, "margins must lie in [-1, 1]")
    alone = np.allclose(few.loss, rows.loss[:5], rtol=1e-3, atol=1e-4)
    _require(alone, "a row's loss must not depend on other rows")


def _blobs() -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    y = np.arange(60, dtype=np.int32) % 3
    X = 2 * np.eye(4)[y] + np.random.default_rng(0).normal(0, 0.7, (60, 4))
    return X.astype(np.float32), y


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise AssertionError(rule)


@contextmanager
def _checking(kind: str, part: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise AssertionError(f"The {kind} {label(part)!r} fails: {error}") from error
