"""Which rows each run of a comparison trains on, and which it is tested on."""

from math import ceil
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.model_selection import (
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    check_cv,
)
from sklearn.utils import check_scalar

from ..auditing.copies import number_cases
from ..auditing.partition import Partition
from ..auditing.teachers.teacher import comparable
from ..common.tables import listed
from ..encoding.cells import read_columns
from ..errors import warn
from ..inputs.row_data import RowData
from ..inputs.teacher_features import as_numbers
from .notices import holding_warnings
from .verdicts import Overlap

_SEEDS = 5
_TEST_SIZE = 0.3
_ENOUGH_TO_TUNE = 80
"""With so many held-out rows, one inner split is enough to choose the settings."""
_MOST_INNER_SPLITS = 5
_SEEDS_APART = 1000
_MANY_COPIES = 0.02
"""A warning is due if this share of the test rows have a copy that is trained on."""


class Split(NamedTuple):
    """A seed and its rows. ``test`` is None where the user gave test data."""

    seed: int
    train: NDArray[Any]
    test: NDArray[Any] | None


class Design(NamedTuple):
    """All runs.

    Attributes:
        repeats: How many runs in a row have the same split.
        overlap: How far the splits share rows; None if there is only one split.
        words: The design, for the table's note.
    """

    runs: list[Split]
    repeats: int
    overlap: Overlap | None
    words: str


class SplittableRows(NamedTuple):
    """What decides on which side of a split a row may be.

    Attributes:
        labels: The user's, with the checks applied; ``y`` has them as codes.
        users_groups: The user's, if any; ``groups`` has them as codes.
        cases: Shared by a row and its copies.
        used: The rows that have any weight, of which ``testable`` may be tested on.
        known_by: The arguments that mark the testable rows, in words, if any do.
    """

    labels: NDArray[Any]
    y: NDArray[Any]
    users_groups: NDArray[Any] | None
    groups: NDArray[Any] | None
    cases: NDArray[Any]
    used: NDArray[np.bool_]
    testable: NDArray[np.bool_]
    known_by: str

    @classmethod
    def of(cls, data: RowData) -> Self:
        """Apply the checks to the labels, and find the rows that may be tested on."""
        labels, known = data.labels.copy(), {}
        if data.verified is not None:
            known["verified"] = data.verified
        if data.checked is not None:
            known["checked"] = is_checked = data.checked >= 0
            labels[is_checked] = data.classes[data.checked[is_checked]]
        testable = data.has_weight
        if known:
            testable = testable & np.any(list(known.values()), axis=0)
        names = data.group_names
        return cls(
            labels=labels,
            y=np.unique(labels, return_inverse=True)[1],
            users_groups=None if names is None else names[data.groups],
            groups=data.groups,
            cases=cases_of(data.table),
            used=data.has_weight,
            testable=testable,
            known_by=" or ".join(known) + " " if known else "",
        )

    @property
    def units(self) -> NDArray[Any]:
        """What is drawn as a whole: each row's group, or else its case."""
        return self.cases if self.groups is None else self.groups

    def pool(self, among: NDArray[np.bool_]) -> NDArray[Any]:
        """Return the first of some rows for each case, but for a class's only case."""
        (rows,) = np.nonzero(among)
        rows = np.sort(rows[np.unique(self.cases[rows], return_index=True)[1]])
        return rows[np.bincount(self.y[rows])[self.y[rows]] > 1]


def cases_of(X: Any) -> NDArray[Any]:
    """Return a number for each row, which the rows that repeat one case share.

    In a table of few distinct values, equal rows are different cases.
    """
    if issparse(X) or not (hasattr(X, "columns") or np.ndim(X) == 2):
        return Partition.of(comparable(X, X)).copy
    rows = as_numbers(X)
    if rows is None:
        columns = [np.asarray(cells, object) for cells in read_columns(X)[1]]
        rows = np.transpose([pd.factorize(cells.astype(str))[0] for cells in columns])
    return number_cases(rows, Partition.of(rows).copy)


def design(
    X: Any, rows: SplittableRows, seeds: Any, test_size: Any, cv: Any, given: bool
) -> Design:
    """Check the options that make the splits. ``given``: there is test data."""
    ways = {
        "test_size": test_size is not None,
        "test_data": given,
        "cv": cv is not None,
    }
    if len(chosen := [name for name, used in ways.items() if used]) > 1:
        raise ValueError(f"Give {' or '.join(chosen[:2])}, not both.")
    splits = [(np.arange(len(rows.y)), None)] if cv is None else _folds(X, rows, cv)
    repeats = 1
    if len(splits) > 1 and seeds is None:
        runs = [Split(i, *split) for i, split in enumerate(splits)]
        words = "splits from cv"
    elif len(splits) > 1:
        seeds = _check_seeds(seeds, 1)
        repeats = len(seeds)
        runs = [Split(seed, *split) for split in splits for seed in seeds]
        words = f"runs on {len(splits)} splits from cv"
    elif given or cv is not None:
        runs = [Split(seed, *splits[0]) for seed in _check_seeds(seeds, 2)]
        words = "seeds on one test set"
    else:
        seeds = _check_seeds(seeds, 2)
        runs = [Split(seed, *_random_split(rows, test_size, seed)) for seed in seeds]
        words = "random splits" if rows.groups is None else "random splits by group"
    if given:
        return Design(runs, 1, None, words)
    _warn_of_weak_tests(rows, runs)
    is_one_split = cv is not None and len(splits) == 1
    overlap = None if is_one_split else _overlap(rows, runs[::repeats])
    return Design(runs, repeats, overlap, words)


def inner_runs(rows: SplittableRows, run: Split) -> list[Split]:
    """Split a run's training rows again, by the same rules, to choose settings.

    A small table is split several times, or the luck of a few rows would choose.
    """
    is_inside = np.zeros(len(rows.y), bool)
    is_inside[run.train] = True
    inside = rows._replace(testable=rows.testable & is_inside)
    runs = list[Split]()
    for i in range(_MOST_INNER_SPLITS):
        seed = (run.seed + i * _SEEDS_APART) % 2**31
        try:
            train, test = _random_split(inside, None, seed)
        except ValueError as error:
            raise ValueError(f"tune needs held-out training rows. {error}") from error
        runs.append(Split(seed, train[is_inside[train]], test))
        if i == 0 and len(test) >= _ENOUGH_TO_TUNE:
            break
    return runs


def _overlap(rows: SplittableRows, runs: list[Any]) -> Overlap:
    n_tested = sum(len(run.test) for run in runs)
    n_trained = sum(rows.used[run.train].sum() for run in runs)
    times = np.bincount(np.concatenate([np.unique(rows.units[r.test]) for r in runs]))
    reuse = np.sum(times**2) / times.sum() / len(runs)
    return Overlap(n_tested / n_trained, reuse, int(np.count_nonzero(times)))


def _warn_of_weak_tests(rows: SplittableRows, runs: list[Any]) -> None:
    tested = np.concatenate([run.test for run in runs])
    if len(np.unique(rows.units[tested])) == 1:
        unit = "row" if rows.groups is None else "group"
        warn(
            f"Only a single {unit} is tested on, which cannot show how the gain varies "
            f"from {unit} to {unit}. So there is no interval. Test on more of them."
        )
    if unseen := np.setdiff1d(rows.labels[rows.testable], rows.labels[tested]).tolist():
        warn(
            f"No split tests on the classes {listed(unseen)}, so the scores say "
            "nothing of them. A class's only row or group is always trained on."
        )

    def straddling(ids: NDArray[Any]) -> float:
        return sum(np.isin(ids[r.test], ids[r.train]).sum() for r in runs) / len(tested)

    if rows.groups is not None and straddling(rows.groups):
        warn(
            "cv puts rows of one group on both sides of a split, so the scores do not "
            "hold for new groups. Use StratifiedGroupKFold, or leave cv out."
        )
    elif (share := straddling(rows.cases)) >= _MANY_COPIES:
        warn(
            f"{share:.0%} of the test rows have an exact copy among the training rows, "
            "so the scores are too high for new rows. Drop the copies, or give them "
            "the same group."
        )


def _check_seeds(seeds: Any, least: int) -> list[int]:
    seeds = _SEEDS if seeds is None else seeds
    chosen = list(range(seeds) if isinstance(seeds, Integral) else seeds)
    for seed in chosen:
        check_scalar(seed, "seeds", Integral, min_val=0)
    if len(set(chosen)) < max(len(chosen), least):
        raise ValueError(f"A verdict needs two or more different seeds, got {seeds!r}.")
    return chosen


def _folds(X: Any, rows: SplittableRows, cv: Any) -> list[Any]:
    """Return the splits of ``cv`` that have any row to test on."""
    if isinstance(cv, Integral):
        made = _stratified_folds(rows, int(cv))
    else:
        splitter = check_cv(cv, rows.labels, classifier=True)
        made = list(splitter.split(X, rows.labels, rows.users_groups))
    if not made:
        raise ValueError("cv made no split. A generator can be used only once.")
    splits, everything = [], np.arange(len(rows.y))
    for train, test in made:
        train, test = everything[train], everything[test]
        if np.isin(test, train).any():
            raise ValueError("cv made a split that tests on its own training rows.")
        if len(left := np.unique(rows.labels[train[rows.used[train]]])) < 2:
            raise ValueError(
                f"cv made a split that leaves only the classes {left.tolist()} to "
                "train on. Each split needs two or more."
            )
        if rows.testable[test].any():
            splits.append((train, test[rows.testable[test]]))
    if not splits:
        raise ValueError(f"No split of cv has a {rows.known_by}row to test on.")
    return splits


def _stratified_folds(rows: SplittableRows, count: int) -> list[Any]:
    """Split as scikit-learn does, but train on a class's only case in every fold."""
    check_scalar(count, "cv", Integral, min_val=2)
    pool = rows.pool(np.ones(len(rows.y), bool))
    splitter, groups = StratifiedKFold(count), None
    if rows.groups is not None:
        splitter, groups = StratifiedGroupKFold(count), rows.groups[pool]
        if count > (n_groups := len(np.unique(groups))):
            raise ValueError(f"cv={count} needs as many groups; there are {n_groups}.")
    if count > (largest := np.bincount(rows.y[pool], minlength=1).max()):
        raise ValueError(
            f"cv={count} needs a class with as many distinct rows; the largest has "
            f"{max(largest, 1)}."
        )
    with holding_warnings():  # Drop the one about classes that some folds lack.
        tests = [pool[test] for _, test in splitter.split(pool, rows.y[pool], groups)]
    held = (np.isin(rows.units, rows.units[test]) for test in tests)
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held]


def _random_split(rows: SplittableRows, size: Any, seed: int) -> tuple[Any, Any]:
    """Test on a share of each class. A class's only case or group is trained on."""
    y, testable = rows.y, rows.testable
    if rows.groups is None:
        chosen = _test_cases(rows, size, seed)
    else:
        size = _TEST_SIZE if size is None else size
        chosen = _test_groups(y[testable], rows.groups[testable], size, seed)
    held = np.isin(rows.units, chosen)
    return np.flatnonzero(~held), np.flatnonzero(held & testable)


def _test_cases(rows: SplittableRows, size: Any, seed: int) -> Any:
    pool = rows.pool(rows.testable)
    if not len(pool):
        raise ValueError(
            f"No class has two {rows.known_by}rows that differ, so none can be split "
            "into training and test rows."
        )
    if size is None:  # A small pool still gives a test row for each of its classes.
        size = max(ceil(_TEST_SIZE * len(pool)), len(np.unique(rows.y[pool])))
    splitter = StratifiedShuffleSplit(1, test_size=size, random_state=seed)
    _, test = next(splitter.split(pool, rows.y[pool]))
    return rows.cases[pool[test]]


def _test_groups(y: Any, groups: Any, size: Any, seed: int) -> list[int]:
    """A group goes with its rarest label. A whole ``size`` counts groups."""
    names, groups = np.unique(groups, return_inverse=True)
    share: Any = size / max(len(names), 1) if isinstance(size, Integral) else size
    check_scalar(
        share,
        "test_size, as a share of the groups,",
        Real,
        min_val=0,
        max_val=1,
        include_boundaries="neither",
    )
    label, rarest_last = np.empty(len(names), int), np.argsort(-np.bincount(y)[y])
    label[groups[rarest_last]] = y[rarest_last]
    rng, chosen = np.random.default_rng(seed), list[int]()
    for k in np.unique(label):
        members = rng.permutation(names[label == k])
        count = max(1, int(share * len(members) + rng.random()))
        chosen += members[: min(count, len(members) - 1)].tolist()
    if not chosen:
        raise ValueError("No class has two groups to test on, so none can be held out.")
    return chosen
