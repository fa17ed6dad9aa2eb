"""``compare``: run every contender on the same splits, and weigh the evidence."""

from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.utils import check_scalar, column_or_1d

from ..auditing.teacher import Teacher
from ..common.tables import plain_labels
from ..estimator import CurriculumClassifier
from ..fitting.inputs import PER_ROW, FitArguments
from ..fitting.scorers import as_scorer, teacher_for
from ..training.trainer import progress_bar
from .contenders import BASELINE, contenders
from .drawing import report
from .drawing.markup import html_table, text_table
from .evidence import Evidence
from .paired_fits import Notice, fit_and_test, noting_warnings, warn_once
from .verdicts import paired_interval


class Comparison(Evidence):
    """Strategies beside their controls. It prints as a table, in notebooks too."""

    def to_html(self, path: str | PathLike[str]) -> None:
        """Write one self-contained page: verdicts, plots and suspect rows."""
        Path(path).write_text(report.page(self), encoding="utf-8")

    def __repr__(self) -> str:
        return f"{text_table(self.rows())}\n{self.method}"

    def _repr_html_(self) -> str:
        return html_table(self.rows(), self.method)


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
    given = FitArguments(
        sample_weight=sample_weight,
        difficulty=difficulty,
        teacher_features=teacher_features,
        validation_data=test_data,
    )
    notices: list[Notice] = []
    with noting_warnings(notices):
        found = contenders(model, strategies, options)
        usable = {name: _usable(rival, given) for name, rival in found.items()}
        try:
            used = CurriculumClassifier._check_inputs(X, y, given).used
        except (TypeError, ValueError) as error:
            message = str(error).replace("validation_data", "test_data")
            raise type(error)(message) from None
    y = column_or_1d(plain_labels(y))
    splits = [_split(y, used, seed, test_size, test_data) for seed in seeds]
    for name in PER_ROW:
        unused = all(getattr(taken, name) is None for taken in usable.values())
        if unused and getattr(given, name) is not None:
            raise ValueError(f"No strategy has a teacher that {name} could serve.")

    tasks = [
        delayed(fit_and_test)(classifier, X, y, usable[name], split, seed)
        for name, classifier in found.items()
        for seed, split in zip(seeds, splits, strict=True)
    ]
    running = Parallel(n_jobs, return_as="generator")(tasks)
    done = list(progress_bar(progress, iterable=running, total=len(tasks), unit="fit"))
    warn_once(notices + [notice for fit in done for notice in fit.notices])
    fits = {
        name: done[i * len(seeds) : (i + 1) * len(seeds)]
        for i, name in enumerate(found)
    }
    train, test = splits[0]
    overlap = None if test is None else len(test) / len(train)
    correct = {n: np.array([t.correct for t in ts], float) for n, ts in fits.items()}
    first = next(iter(found))
    return Comparison(
        scores={name: hits.mean(axis=1) for name, hits in correct.items()},
        intervals={
            name: paired_interval(hits - correct[BASELINE], overlap, confidence)
            for name, hits in correct.items()
        },
        curves={name: _stack([t.curve for t in ts]) for name, ts in fits.items()},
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


def _usable(classifier: CurriculumClassifier, given: FitArguments) -> FitArguments:
    """Keep the scores and teacher's features from a run that has no use for them."""
    recipe = classifier._recipe()
    scorer = as_scorer(recipe.choices.difficulty)
    stands_in = (
        recipe.paced and scorer == Teacher() and "difficulty" not in recipe.given
    )
    scores = given.difficulty if stands_in else None
    taught = teacher_for(recipe, scorer, scores is not None)
    features = given.teacher_features if taught else None
    return given._replace(difficulty=scores, teacher_features=features)


def _stack(curves: list[NDArray[Any]]) -> NDArray[Any]:
    """A run that stopped early keeps its last accuracy."""
    longest = max(map(len, curves))
    return np.array([np.pad(c, (0, longest - len(c)), mode="edge") for c in curves])
