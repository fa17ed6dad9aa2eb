"""Fit one contender on one split, and test it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from ..adapter import Adapter
from ..classifier.predictions import fitted_state
from ..common.samples import subsample
from ..common.tables import encode, take
from ..estimator import CurriculumClassifier, fit_rows
from ..fitting.task import FitArguments
from ..inputs.row_data import RowData
from ..plugins.registry import adapt
from ..reports.risks import Risks
from ..strategies.recipe import Recipe
from .pipelines import last_step, named_importances, transformed
from .scores import Score
from .splits import Split, SplittableRows

_TIMES_SCORED = 8
"""A score that the loop cannot follow is measured so often during a fit."""


class Trial(NamedTuple):
    """What all fits of a comparison share.

    Attributes:
        y: The labels as given.
        test_data: The user's, if any.
        metadata: ``sample_weight`` and ``groups``, as far as the user gave them.
        score: The one that the verdicts go by. ``further_scores`` are only shown.
    """

    X: Any
    y: NDArray[Any]
    rows: SplittableRows
    test_data: Any
    metadata: dict[str, Any]
    score: Score
    further_scores: list[Score]

    def train_rows(self, run: Split) -> NDArray[Any]:
        """Return a run's training rows that have any weight."""
        return run.train[self.rows.used[run.train]]

    def metadata_of(self, rows: NDArray[Any]) -> dict[str, Any]:
        """Return the metadata of some rows."""
        return {name: take(values, rows) for name, values in self.metadata.items()}

    def test_set(self, run: Split) -> tuple[Any, NDArray[Any]]:
        """Return a run's test rows, and their labels."""
        if run.test is None:
            return self.test_data
        return take(self.X, run.test), self.rows.labels[run.test]


class TestedFit(NamedTuple):
    """How a fit did on its test rows. A baseline has no more than the first four.

    Attributes:
        parts: Values whose mean is the score, as from ``Score.parts``.
        hits: For each label, how many of its rows were found, and how many there are.
        further_scores: The value of each, by name.
        curve: The score after each step.
        is_paced: Whether the order of the rows had any part in the fit.
        settings: Those that were chosen by tuning.
    """

    parts: NDArray[Any]
    hits: dict[Any, tuple[int, int]]
    risks: Risks | None
    further_scores: dict[str, float]
    curve: Any = None
    importances: dict[str, float] | None = None
    n_prototypes: int | None = None
    n_steps: int | None = None
    is_paced: bool = False
    seconds: float = np.nan
    settings: dict[str, Any] | None = None


def tested(model: Any, trial: Trial, run: Split, X: Any, y: NDArray[Any]) -> TestedFit:
    """Score a fitted model on a run's test rows."""
    units = np.arange(len(y)) if run.test is None else trial.rows.units[run.test]
    right = np.asarray(model.predict(X)) == y
    hits = {k: (right[y == k].sum(), np.sum(y == k)) for k in np.unique(y).tolist()}
    parts = trial.score.parts(model, X, y, units)
    further = {score.name: score(model, X, y) for score in trial.further_scores}
    return TestedFit(parts, hits, _risks(model, X, y), further)


def _risks(model: Any, X: Any, y: NDArray[Any]) -> Risks | None:
    """Return a model's probabilities for a few thousand rows, if it gives any."""
    if not hasattr(model, "predict_proba"):
        return None
    rows = subsample(np.arange(len(y)))
    stated = np.asarray(model.predict_proba(take(X, rows)), np.float32)
    unweighted = None
    if isinstance(last_step(model), CurriculumClassifier):
        factors = fitted_state(last_step(model)).class_factors
        if factors is not None and np.ptp(factors) and factors.all():
            unweighted = (stated / factors).astype(np.float32)
            unweighted /= unweighted.sum(axis=1, keepdims=True)
    return Risks(np.asarray(model.classes_), stated, unweighted, y[rows])


def fit_and_test(model: Any, data: RowData, trial: Trial, run: Split) -> TestedFit:
    """Train a strategy on a run's rows. Its test rows steer nothing."""
    train, (X_test, y_test) = trial.train_rows(run), trial.test_set(run)
    y, score = trial.y[train], trial.score
    model = clone(model)
    classifier = last_step(model)
    # The loop itself can follow accuracy. For any other score it has to stop.
    is_accuracy = (score.name, score.scorer) == ("accuracy", None)
    follows = is_accuracy and classifier.costs is None and np.isin(y_test, y).all()
    score_at_step: dict[int, float] = {}

    def measure(step: int) -> None:
        score_at_step[step] = score(model, X_test, _truth(model, y_test))

    begun = perf_counter()
    if follows:
        recipe = _fit(model, data, trial, run, watched=(X_test, y_test))
    else:
        recipe = _fit(model, data, trial, run, observers=[measure] * _TIMES_SCORED)
    seconds = perf_counter() - begun
    n_steps = len(classifier.history_["loss"])
    measure(n_steps)
    found = tested(model, trial, run, X_test, _truth(model, y_test))
    steps = np.arange(max(score_at_step)) + 1
    curve = np.interp(steps, list(score_at_step), list(score_at_step.values()), np.nan)
    prototypes = getattr(classifier, "prototypes_", None)
    return found._replace(
        curve=classifier.history_.get("val_accuracy", curve),
        importances=named_importances(model),
        n_prototypes=None if prototypes is None else len(prototypes),
        n_steps=n_steps,
        is_paced=recipe.paced,
        seconds=seconds,
    )


def fit_and_score(
    model: Any, data: RowData, trial: Trial, run: Split, with_brier: bool
) -> tuple[float, float]:
    """Return the test score and the Brier score."""
    X_test, y_test = trial.test_set(run)
    _fit(model, data, trial, run)
    truth = _truth(model, y_test)
    score = trial.score(model, X_test, truth)
    if not with_brier:
        return score, np.nan
    errors = model.predict_proba(X_test) - (truth[:, None] == model.classes_)
    return score, float(np.sum(errors**2, axis=1).mean())


def _fit(
    model: Any,
    data: RowData,
    trial: Trial,
    run: Split,
    watched: tuple[Any, NDArray[Any]] | None = None,
    observers: Sequence[Callable[[int], None]] = (),
) -> Recipe:
    train = trial.train_rows(run)
    classifier = last_step(model).set_params(random_state=run.seed, progress=False)
    data = data.take(train)
    if data.groups is not None and not np.ptp(data.groups):
        # Within the only group, rows judge each other.
        data = replace(data, groups=None)
    table = transformed(model, data.table, trial.y[train], trial.metadata_of(train))
    if watched is not None:
        watched = transformed(model, watched[0]), watched[1]
    data = replace(data.with_table(table), steer=False)
    return fit_rows(classifier, data, FitArguments(validation=watched), observers)


def _truth(model: Any, y: NDArray[Any]) -> NDArray[Any]:
    classifier = last_step(model)
    return as_seen_by(adapt(classifier.estimator_), classifier.classes_, y)


def as_seen_by(
    adapter: Adapter, classes: NDArray[Any], y: NDArray[Any]
) -> NDArray[Any]:
    """To a one-class model, all classes but its target are the same."""
    merged = y.astype(np.result_type(y, classes))
    known = np.isin(y, classes)
    merged[known] = classes[adapter.merge_labels(encode(y[known], classes, "y"))]
    return merged
