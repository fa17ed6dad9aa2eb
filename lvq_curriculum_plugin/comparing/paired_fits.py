"""Fit one contender on one split, and test it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from ..common.tables import encode, take
from ..estimator import fit_rows
from ..fitting.task import FitArguments
from ..inputs.row_data import RowData
from ..plugins.registry import adapt
from ..strategies.recipe import Recipe
from .notices import Notice, noting_warnings
from .pipelines import last_step, named_importances, transformed
from .risks import Risks
from .scores import Score
from .splits import Rows, Run

_TIMES_SCORED = 8
"""A score that the loop cannot follow is measured so often during a fit."""


class Trial(NamedTuple):
    """What all fits of a comparison share.

    Attributes:
        y: The labels as given.
        test_data: The user's, if any.
        metadata: ``sample_weight`` and ``groups``, as far as the user gave them.
    """

    X: Any
    y: NDArray[Any]
    rows: Rows
    test_data: Any
    metadata: dict[str, Any]
    score: Score

    def train_rows(self, run: Run) -> NDArray[Any]:
        """Return a run's training rows that have any weight."""
        return run.train[self.rows.used[run.train]]

    def metadata_of(self, rows: NDArray[Any]) -> dict[str, Any]:
        """Return the metadata of some rows."""
        return {name: take(values, rows) for name, values in self.metadata.items()}

    def test_set(self, run: Run) -> tuple[Any, NDArray[Any]]:
        """Return a run's test rows, and their labels."""
        if run.test is None:
            return self.test_data
        return take(self.X, run.test), self.rows.labels[run.test]


class TestedFit(NamedTuple):
    """How a fit did on its test rows. A baseline has no more than the first three.

    Attributes:
        parts: Values whose mean is the score, as from ``Score.parts``.
        hits: For each label, how many of its rows were found, and how many there are.
        curve: The score after each step.
        is_paced: Whether the order of the rows had any part in the fit.
        settings: Those that were chosen by tuning.
    """

    parts: NDArray[Any]
    hits: dict[Any, tuple[int, int]]
    risks: Risks | None
    curve: Any = None
    importances: dict[str, float] | None = None
    n_prototypes: int | None = None
    is_paced: bool = False
    seconds: float = np.nan
    settings: dict[str, Any] | None = None


def tested(model: Any, trial: Trial, run: Run, X: Any, y: NDArray[Any]) -> TestedFit:
    """Score a fitted model on a run's test rows."""
    units = np.arange(len(y)) if run.test is None else trial.rows.units[run.test]
    right = np.asarray(model.predict(X)) == y
    hits = {k: (right[y == k].sum(), np.sum(y == k)) for k in np.unique(y).tolist()}
    parts = trial.score.parts(model, X, y, units)
    return TestedFit(parts, hits, Risks.of(model, X, y))


def fit_and_test(
    model: Any, data: RowData, trial: Trial, run: Run
) -> tuple[TestedFit, list[Notice]]:
    """Train a strategy on a run's rows. Its test rows steer nothing."""
    train, (X_test, y_test) = trial.train_rows(run), trial.test_set(run)
    y, score = trial.y[train], trial.score
    model = clone(model)
    classifier = last_step(model)
    # The loop itself can follow accuracy. For any other score it has to stop.
    is_accuracy = (score.name, score.scorer) == ("accuracy", None)
    follows = is_accuracy and classifier.costs is None and np.isin(y_test, y).all()
    score_at_step, notices = dict[int, float](), list[Notice]()

    def truth() -> NDArray[Any]:
        return as_seen_by(adapt(classifier.estimator_), classifier.classes_, y_test)

    def measure(step: int) -> None:
        score_at_step[step] = score(model, X_test, truth())

    with noting_warnings(notices):
        observers = [] if follows else [measure] * _TIMES_SCORED
        begun = perf_counter()
        watched = (X_test, y_test) if follows else None
        recipe = _fit(model, data, trial, run, watched, observers)
        seconds = perf_counter() - begun
        measure(len(classifier.history_["loss"]))
        found = tested(model, trial, run, X_test, truth())
    steps = np.arange(max(score_at_step)) + 1
    curve = np.interp(steps, list(score_at_step), list(score_at_step.values()), np.nan)
    prototypes = getattr(classifier, "prototypes_", None)
    return found._replace(
        curve=classifier.history_.get("val_accuracy", curve),
        importances=named_importances(model),
        n_prototypes=None if prototypes is None else len(prototypes),
        is_paced=recipe.paced,
        seconds=seconds,
    ), notices


def fit_and_score(
    model: Any, data: RowData, trial: Trial, run: Run, with_brier: bool
) -> tuple[float, float]:
    """Return the test score and the Brier score. The final fit gives the warnings."""
    X_test, y_test = trial.test_set(run)
    with noting_warnings([]):
        _fit(model, data, trial, run)
        classifier = last_step(model)
        truth = as_seen_by(adapt(classifier.estimator_), classifier.classes_, y_test)
        score = trial.score(model, X_test, truth)
        if not with_brier:
            return score, np.nan
        errors = model.predict_proba(X_test) - (truth[:, None] == classifier.classes_)
        return score, float(np.sum(errors**2, axis=1).mean())


def _fit(
    model: Any,
    data: RowData,
    trial: Trial,
    run: Run,
    watched: Any = None,
    observers: Sequence[Callable[[int], None]] = (),
) -> Recipe:
    train = trial.train_rows(run)
    classifier = last_step(model).set_params(random_state=run.seed, progress=False)
    data = _training_rows(data, train)
    table = transformed(model, data.table, trial.y[train], trial.metadata_of(train))
    watched = watched and (transformed(model, watched[0]), watched[1])
    data = replace(data.with_table(table), steer=False)
    return fit_rows(classifier, data, FitArguments(validation=watched), observers)


def _training_rows(data: RowData, train: NDArray[Any]) -> RowData:
    data = data.take(train)
    if data.groups is not None and not np.ptp(data.groups):
        return replace(
            data, groups=None
        )  # Within the only group, rows judge each other.
    return data


def as_seen_by(adapter: Any, classes: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """To a one-class model, all classes but its target are the same."""
    merged = y.astype(np.result_type(y, classes))
    known = np.isin(y, classes)
    merged[known] = classes[adapter.merge_labels(encode(y[known], classes, "y"))]
    return merged
