"""Fit one contender on one split, and test it."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from ..common.tables import encode, take
from ..errors import warn
from ..fitting.inputs import PER_ROW, FitArguments
from ..plugins.registry import adapt
from .pipelines import last_step, named_importances, transformed
from .scores import Score
from .splits import Run

_LOOKS = 8
Notice = tuple[str, type[Warning]]
# Counts differ from split to split. Numbers in brackets or quotes are names.
_COUNTS = re.compile(r"(\[.*?\]|\(.*?\)|'.*?')|\d[\d.,e+-]*")


class TestedFit(NamedTuple):
    """How a fit did on its test rows.

    Attributes:
        parts: Values whose mean is the score, as from ``Score.parts``.
        hits: For each label, how many of its rows were found, and how many there are.
        curve: The score after each step.
    """

    parts: NDArray[Any]
    hits: dict[Any, tuple[int, int]]
    curve: NDArray[Any]
    notices: list[Notice]
    importances: dict[str, float] | None


@contextmanager
def noting_warnings(notices: list[Notice]) -> Iterator[None]:
    """Hold warnings back. From another process they would be lost."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield
    notices += [(str(warning.message), warning.category) for warning in caught]


def warn_once(notices: Iterable[Notice]) -> None:
    """Issue the first of all warnings that differ only in their counts."""
    first: dict[Notice, str] = {}
    for text, category in notices:
        first.setdefault((_COUNTS.sub(r"\1", text), category), text)
    for (_, category), text in first.items():
        warn(text, category)


def fit_and_test(
    model: Any,
    X: Any,
    y: Any,
    y_true: Any,
    given: FitArguments,
    run: Run,
    groups: Any,
    score: Score,
) -> TestedFit:
    """Train on a run's rows. Its test rows, scored by ``y_true``, steer nothing."""
    seed, train, test = run
    if given.sample_weight is not None:
        train = train[np.ravel(given.sample_weight)[train] > 0]
    held: Any = test
    X_test, y_test = given.validation_data or (take(X, held), y_true[held])
    per_row: dict[str, Any] = {
        name: take(values, train)
        for name in PER_ROW
        if (values := getattr(given, name)) is not None
    }
    per_row["checked"] = given.checked and given.checked.take(train)
    per_row["votes"] = given.votes and given.votes.take(train)
    classifier = last_step(model := clone(model))
    classifier.set_params(random_state=seed, progress=False)
    # The loop itself can follow accuracy. For any other score it has to stop.
    follows = score == Score.of("accuracy") and np.isin(y_test, y[train]).all()
    looks, notices = dict[int, float](), list[Notice]()

    def look() -> None:
        steps = len(classifier.history_["loss"])
        looks[steps] = score(model, X_test, _as_seen_by(classifier, y_test))

    with noting_warnings(notices):
        rows = transformed(model, take(X, train), y[train])
        if follows:
            per_row["validation_data"] = transformed(model, X_test), y_test
        inputs = classifier._check_inputs(rows, y[train], FitArguments(**per_row))
        classifier._fit(
            replace(inputs, steer=False), looks=[look] * _LOOKS * (not follows)
        )
        look()
        truth = _as_seen_by(classifier, y_test)
        units = None if groups is None or test is None else groups[test]
        parts = score.parts(model, X_test, truth, units)
        right = model.predict(X_test) == truth
    hits = {
        k: (right[truth == k].sum(), np.sum(truth == k))
        for k in np.unique(truth).tolist()
    }
    curve = np.interp(
        np.arange(max(looks)) + 1, list(looks), list(looks.values()), np.nan
    )
    return TestedFit(
        parts,
        hits,
        classifier.history_.get("val_accuracy", curve),
        notices,
        named_importances(model),
    )


def _as_seen_by(classifier: Any, y: NDArray[Any]) -> NDArray[Any]:
    """To a one-class model, all classes but its target are the same."""
    classes = classifier.classes_
    merged = y.astype(np.result_type(y, classes))
    known = np.isin(y, classes)
    codes = adapt(classifier.estimator_).merge_labels(encode(y[known], classes, "y"))
    merged[known] = classes[codes]
    return merged
