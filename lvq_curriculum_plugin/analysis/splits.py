"""Which rows each run of a comparison trains on, and which it is tested on."""

from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import (
    StratifiedGroupKFold,
    StratifiedShuffleSplit,
    check_cv,
)
from sklearn.utils import check_scalar

from ..errors import warn

_SEEDS, _TEST_SIZE = 5, 0.3


class Run(NamedTuple):
    """A seed and its rows. ``test`` is None where the user gave test data."""

    seed: int
    train: NDArray[Any]
    test: NDArray[Any] | None


class Design(NamedTuple):
    """All runs.

    Attributes:
        repeats: How many runs in a row have the same split.
        overlap: Test rows over the other rows that could have been tested; None if
            there is only one split.
        words: The design, for the table's note.
    """

    runs: list[Run]
    repeats: int
    overlap: float | None
    words: str


class Rows(NamedTuple):
    """The labels and groups as codes, and which rows may be tested on."""

    y: NDArray[Any]
    groups: NDArray[Any] | None
    testable: NDArray[np.bool_]


def design(
    X: Any, rows: Rows, seeds: Any, test_size: Any, cv: Any, given: bool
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
    repeats, words = 1, "random splits"
    if len(splits) > 1 and seeds is None:
        runs = [Run(i, *split) for i, split in enumerate(splits)]
        words = "splits from cv"
    elif len(splits) > 1:
        repeats = len(seeds := _check_seeds(seeds, 1))
        runs = [Run(seed, *split) for split in splits for seed in seeds]
        words = f"runs on {len(splits)} splits from cv"
    elif given or cv is not None:
        runs = [Run(seed, *splits[0]) for seed in _check_seeds(seeds, 2)]
        return Design(runs, 1, None, "seeds on one test set")
    else:
        size = _TEST_SIZE if test_size is None else test_size
        runs = [Run(s, *_random_split(rows, size, s)) for s in _check_seeds(seeds, 2)]
        words += " by group" * (rows.groups is not None)
    tested, others = np.sum(
        [[rows.testable[part].sum() for part in run[:0:-1]] for run in runs], 0
    )
    return Design(runs, repeats, tested / max(others, 1), words)


def _check_seeds(seeds: Any, least: int) -> list[int]:
    seeds = _SEEDS if seeds is None else seeds
    chosen = list(range(seeds) if isinstance(seeds, Integral) else seeds)
    for seed in chosen:
        check_scalar(seed, "seeds", Integral, min_val=0)
    if len(set(chosen)) < max(len(chosen), least):
        raise ValueError(f"A verdict needs two or more different seeds, got {seeds!r}.")
    return chosen


def _folds(X: Any, rows: Rows, cv: Any) -> list[Any]:
    y, groups, testable = rows
    if isinstance(cv, Integral) and groups is not None:
        cv = StratifiedGroupKFold(cv)
    splits, everything = [], np.arange(len(y))
    for train, test in check_cv(cv, y, classifier=True).split(X, y, groups):
        train, test = everything[train], everything[test]
        if np.isin(test, train).any() or not testable[test].any():
            raise ValueError(
                "cv made a split that tests on its own training rows, or that has no "
                "verified or checked row with any weight to test on."
            )
        splits.append((train, test[testable[test]]))
    if not splits:
        raise ValueError("cv made no split. A generator can be used only once.")
    if groups is not None and any(
        np.isin(groups[b], groups[a]).any() for a, b in splits
    ):
        warn(
            "cv puts rows of one group on both sides of a split, so the scores do not "
            "hold for new groups. Use StratifiedGroupKFold, or leave cv out."
        )
    return splits


def _random_split(rows: Rows, size: Any, seed: int) -> tuple[Any, Any]:
    """Test on a share of each class. A class's only row or group is trained on."""
    y, groups, testable = rows
    if groups is None:
        (pool,) = np.nonzero(testable & (np.bincount(y, testable)[y] > 1))
        if not len(pool):
            raise ValueError(
                "No class has two verified rows, or checked ones, with any weight to "
                "split."
            )
        splitter = StratifiedShuffleSplit(1, test_size=size, random_state=seed)
        held = np.isin(np.arange(len(y)), pool[next(splitter.split(pool, y[pool]))[1]])
    else:
        held = np.isin(groups, _test_groups(y[testable], groups[testable], size, seed))
    return np.flatnonzero(~held), np.flatnonzero(held & testable)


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
