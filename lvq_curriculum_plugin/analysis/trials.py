"""Run every contender on the same splits, and collect the evidence."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.utils import check_scalar, column_or_1d

from ..errors import CurriculumWarning, warn
from ..estimator import CurriculumClassifier
from ..fitting.inputs import PER_ROW, Given, check_inputs
from ..labels import encode, plain_labels
from ..registry import adapt
from ..scoring.scorers import as_scorer
from ..scoring.teacher import Teacher, take
from ..training.trainer import progress_bar
from .comparison import Comparison
from .contenders import BASELINE, contenders
from .verdicts import paired_interval


@dataclass(frozen=True)
class _Trial:
    correct: NDArray[np.bool_]
    curve: NDArray[Any]
    warnings: list[str]


def compare(
    model: Any,
    X: Any,
    y: Any,
    strategies: Any = None,
    *,
    seeds: Any = 5,
    test_size: float | None = None,
    test_data: tuple[Any, Any] | None = None,
    sample_weight: Any = None,
    difficulty: Any = None,
    teacher_features: Any = None,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Comparison:
    """Test strategies against plain training and two controls, on your data.

    Within a seed all runs have the same split, steps and random start (unless the
    strategy brings its own). ``anti`` and ``random`` reverse and shuffle the first
    strategy's ranking, without its cut, start and focus. Test rows never reach a
    teacher, nor steer early stopping.

    Args:
        model: A model, or a ``CurriculumClassifier`` whose options to use.
        X: The rows.
        y: Their labels.
        strategies: Names, or a dict from a name of your choice to a strategy or to
            a dict of ``with_curriculum``'s keywords. Default: ``"auto"``.
        seeds: How many seeds, or which; at least two.
        test_size: The share of each stratified split to test on. Default: 0.3.
        test_data: ``(X, y)`` to test on, in place of splits.
        sample_weight: As in ``fit``. The scores are not weighted, but rows of
            weight zero are not tested on.
        difficulty: As in ``with_curriculum``; or an array of scores, for the
            strategies that would otherwise rank by the built-in teacher.
        teacher_features: As in ``fit``.
        confidence: The coverage of each strategy's interval.
        n_jobs: How many processes joblib runs.
        progress: Whether to show a bar. Default: on a terminal or in a notebook.
        **options: ``with_curriculum``'s keywords, for every strategy.
    """
    seeds = _check_seeds(seeds)
    check_scalar(
        confidence,
        "confidence",
        Real,
        min_val=0,
        max_val=1,
        include_boundaries="neither",
    )
    if "random_state" in options:
        raise ValueError(
            "Each run's random_state comes from seeds. Pass a list of them."
        )
    if (
        isinstance(difficulty, str)
        or callable(difficulty)
        or hasattr(difficulty, "fit")
    ):
        options["difficulty"], difficulty = difficulty, None
    found = contenders(model, strategies, options)
    given = Given(
        sample_weight=sample_weight,
        difficulty=difficulty,
        teacher_features=teacher_features,
        validation_data=test_data,
    )
    try:
        used = check_inputs(CurriculumClassifier(None), X, y, given).used
    except (TypeError, ValueError) as error:
        raise type(error)(str(error).replace("validation_data", "test_data")) from None
    y = column_or_1d(plain_labels(y))
    splits = [_split(y, used, seed, test_size, test_data) for seed in seeds]
    usable = {name: _usable(classifier, given) for name, classifier in found.items()}
    for name in PER_ROW:
        unused = all(getattr(taken, name) is None for taken in usable.values())
        if unused and getattr(given, name) is not None:
            raise ValueError(f"No strategy has a teacher that {name} could serve.")

    tasks = [
        delayed(_run)(classifier, X, y, usable[name], split, seed)
        for name, classifier in found.items()
        for seed, split in zip(seeds, splits, strict=True)
    ]
    running = Parallel(n_jobs, return_as="generator")(tasks)
    done = list(progress_bar(progress, iterable=running, total=len(tasks), unit="fit"))
    for message in dict.fromkeys(text for trial in done for text in trial.warnings):
        warn(message)
    trials = {
        name: done[i * len(seeds) : (i + 1) * len(seeds)]
        for i, name in enumerate(found)
    }
    train, test = splits[0]
    overlap = None if test is None else len(test) / len(train)
    correct = {n: np.array([t.correct for t in ts], float) for n, ts in trials.items()}
    first = next(iter(found))
    return Comparison(
        scores={name: hits.mean(axis=1) for name, hits in correct.items()},
        intervals={
            name: paired_interval(hits - correct[BASELINE], overlap, confidence)
            for name, hits in correct.items()
        },
        curves={name: _stack([t.curve for t in ts]) for name, ts in trials.items()},
        confidence=confidence,
        sizes=(len(train), correct[BASELINE].shape[1]),
        fixed_test_set=test is None,
        example=(first, found[first].set_params(random_state=seeds[0])),
        data=(X, y, usable[first]._replace(validation_data=None)),
    )


def _check_seeds(seeds: Any) -> list[int]:
    chosen = list(range(seeds) if isinstance(seeds, Integral) else seeds)
    for seed in chosen:
        check_scalar(seed, "seeds", Integral, min_val=0)
    if len(set(chosen)) < max(len(chosen), 2):
        raise ValueError(f"A verdict needs two or more different seeds, got {seeds!r}.")
    return chosen


def _split(
    y: NDArray[Any], used: NDArray[Any], seed: int, test_size: Any, test_data: Any
) -> tuple[Any, Any]:
    """Return the rows to train and to test on. A class's only row is trained on."""
    if test_data is not None:
        if test_size is not None:
            raise ValueError("Give test_size or test_data, not both.")
        return np.arange(len(y)), None
    _, codes = np.unique(y, return_inverse=True)
    (shared,) = np.nonzero(used & (np.bincount(codes, used)[codes] > 1))
    size = 0.3 if test_size is None else test_size
    splitter = StratifiedShuffleSplit(1, test_size=size, random_state=seed)
    test = shared[next(splitter.split(shared, codes[shared]))[1]]
    return np.setdiff1d(np.arange(len(y)), test), np.sort(test)


def _usable(classifier: CurriculumClassifier, given: Given) -> Given:
    """Keep the scores and teacher's features from a run that has no use for them."""
    recipe = classifier._recipe()
    scorer = as_scorer(recipe.choices.difficulty)
    stands_in = (
        recipe.paced and scorer == Teacher() and "difficulty" not in recipe.given
    )
    scores = given.difficulty if stands_in else None
    taught = recipe.cuts or (isinstance(scorer, Teacher) and scores is None)
    features = given.teacher_features if taught else None
    return given._replace(difficulty=scores, teacher_features=features)


def _run(
    classifier: CurriculumClassifier,
    X: Any,
    y: Any,
    given: Given,
    split: Any,
    seed: int,
) -> _Trial:
    train, test = split
    held_out = given.validation_data or (take(X, test), y[test])
    per_row: Mapping[str, Any] = {
        name: take(values, train)
        for name in PER_ROW
        if (values := getattr(given, name)) is not None
    }
    classifier = clone(classifier).set_params(random_state=seed, progress=False)
    # Warnings from another process would be lost, and here they would repeat.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CurriculumWarning)
        watched = Given(validation_data=held_out, **per_row)
        classifier._fit(take(X, train), y[train], watched, steer=False)
    # To a one-class model, all classes but its target are the same.
    predicted, truth = (
        adapt(classifier.estimator_).merge_labels(encode(v, classifier.classes_, "y"))
        for v in (classifier.predict(held_out[0]), held_out[1])
    )
    return _Trial(
        predicted == truth,
        classifier.history_["val_accuracy"],
        [str(warning.message) for warning in caught],
    )


def _stack(curves: list[NDArray[Any]]) -> NDArray[Any]:
    """A run that stopped early keeps its last accuracy."""
    longest = max(map(len, curves))
    return np.array([np.pad(c, (0, longest - len(c)), mode="edge") for c in curves])
