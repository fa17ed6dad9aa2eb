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
from ..estimator import CurriculumClassifier
from ..fitting.inputs import PER_ROW, FitArguments
from ..plugins.registry import adapt

Notice = tuple[str, type[Warning]]
# Counts differ from split to split. Numbers in brackets or quotes are names.
_COUNTS = re.compile(r"(\[.*?\]|\(.*?\)|'.*?')|\d[\d.,e+-]*")


class TestedFit(NamedTuple):
    """Which test rows a fit got right, its learning curve, and its warnings."""

    correct: NDArray[np.bool_]
    curve: NDArray[Any]
    notices: list[Notice]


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
    classifier: CurriculumClassifier,
    X: Any,
    y: Any,
    given: FitArguments,
    split: Any,
    seed: int,
) -> TestedFit:
    """Train on a split's rows. Its test rows are watched, but steer nothing."""
    train, test = split
    held_out = given.validation_data or (take(X, test), y[test])
    per_row = {
        name: take(values, train)
        for name in PER_ROW
        if (values := getattr(given, name)) is not None
    }
    classifier = clone(classifier).set_params(random_state=seed, progress=False)
    notices: list[Notice] = []
    with noting_warnings(notices):
        watched = FitArguments(validation_data=held_out, **per_row)
        inputs = classifier._check_inputs(take(X, train), y[train], watched)
        predicted = classifier._fit(replace(inputs, steer=False)).predict(held_out[0])
    # To a one-class model, all classes but its target are the same.
    predicted, truth = (
        adapt(classifier.estimator_).merge_labels(encode(v, classifier.classes_, "y"))
        for v in (predicted, held_out[1])
    )
    return TestedFit(predicted == truth, classifier.history_["val_accuracy"], notices)
