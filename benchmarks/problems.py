"""The benchmarks' data: splits and label noise."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from lvq_curriculum_plugin.command.demo import flip_labels

BUNDLED = {"digits": load_digits, "breast_cancer": load_breast_cancer}
MANY = "satellite", "letter", "vehicle", "dna", "vowel", "digits"
TWO = "pima", "breast_cancer", "australian", "tic-tac-toe", "ionosphere"
RARE = (
    *("flare-F", "glass2", "winequality-red-4", "abalone9-18", "yeast4", "yeast6"),
    *("ecoli3", "page-blocks0", "vowel0", "haberman"),
)
CROWD, CROWD_LABELS = "cifar10n", ("y_aggregate", "y_random1", "y_worst")
KINDS = {
    "Many classes": (MANY, ("clean", "40%", "pair", "one-way")),
    "Two classes": (TWO, ("clean", "20%", "one-way")),
    "Rare class": (RARE, ("clean", "5%")),
    "CIFAR-10N": ((CROWD,), ("clean", "y_worst")),
}
"""The sets of each kind, and the ways in which their labels are spoilt."""

BY_PEOPLE = (
    *("music_genre", "sentiment_polarity", "leaves", "income94", "weather_amt"),
    "gastro_lesions",
)
BY_RULES = "yoruba_topics", "youtube_spam", "trec_rules"
REAL = *BY_PEOPLE, "wilms", *BY_RULES, "y_random1", "y_worst"
"""The twelve sets whose wrong labels are real. The last two are CIFAR-10N's."""

_MOST_ROWS, _MOST_REAL_ROWS, _LEAST_TO_SPLIT = 2000, 3000, 100


class Problem(NamedTuple):
    """Standardised rows. ``y`` may be wrong; ``truth`` and ``y_test`` are not."""

    X: NDArray[Any]
    y: NDArray[Any]
    truth: NDArray[Any]
    X_test: NDArray[Any]
    y_test: NDArray[Any]


def load(folder: Path, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a whole data set, with labels from 0."""
    if name in BUNDLED:
        return BUNDLED[name](return_X_y=True)
    data = np.load(
        folder / f"{name}.npz"
        if name in (*MANY, "pima", "fashion")
        else folder / "tables" / f"{name}.npz"
    )
    return data["X"], np.unique(data["y"], return_inverse=True)[1]


def problem(
    folder: Path, name: str, condition: str, seed: int, whole: bool = False
) -> Problem:
    """Return one split of a data set, its training labels spoilt as asked.

    With ``whole`` it has all rows, of which 80% are to train on.
    """
    if name == CROWD:
        data = np.load(folder / f"{name}.npz")
        keys = "X", condition.replace("clean", "y_clean"), "y_clean", "X_test", "y_test"
        return standardised(*(data[key] for key in keys))
    X, y = load(folder, name)
    train, test = (min(_MOST_ROWS, int(share * len(y))) for share in (0.7, 0.3))
    sizes = {"train_size": 0.8} if whole else {"train_size": train, "test_size": test}
    X, X_test, truth, y_test = train_test_split(
        X, y, stratify=y, random_state=seed, **sizes
    )
    return standardised(X, spoil(truth, condition, seed), truth, X_test, y_test)


def real_problem(folder: Path, name: str, seed: int) -> Problem:
    """Return at most 3,000 training rows of a set whose wrong labels are real.

    It is tested on its own test rows, or else on 30% of its rows. A set that is too
    small to split is tested on the true labels of its training rows.
    """
    data = real_arrays(folder, name)
    train, test = real_split(data, seed)
    X, truth = data["X"], data["y_true"]
    held = (data["X_test"], data["y_test"]) if test is None else (X[test], truth[test])
    return standardised(X[train], data["y"][train], truth[train], *held)


def real_arrays(folder: Path, name: str) -> dict[str, NDArray[Any]]:
    """Return the arrays of one of ``REAL``, among them ``X``, ``y`` and ``y_true``."""
    if name not in CROWD_LABELS:
        return dict(np.load(folder / "noisy" / f"{name}.npz"))
    data = dict(np.load(folder / f"{CROWD}.npz"))
    return data | {"y": data[name], "y_true": data["y_clean"]}


def real_split(data: dict[str, NDArray[Any]], seed: int) -> tuple[Any, Any]:
    """Return the rows to train on, and those to test on unless the set has its own."""
    train, test = np.random.default_rng(seed).permutation(len(data["y"])), None
    if len(train) < _LEAST_TO_SPLIT:
        test = train
    elif "X_test" not in data:
        train, test = train_test_split(
            train, test_size=0.3, stratify=data["y_true"][train], random_state=seed
        )
    return train[:_MOST_REAL_ROWS], test


def spoil(truth: Any, condition: str, seed: int) -> Any:
    """Return labels of which some are wrong."""
    if condition == "pair":
        moved = flip_labels(truth, 0.3, seed) != truth
        return (truth + moved) % (truth.max() + 1)
    if condition == "one-way":
        return truth - (truth % 2) * (flip_labels(truth, 0.4, seed) != truth)
    share = 0 if condition == "clean" else int(condition.removesuffix("%")) / 100
    return flip_labels(truth, share, seed)


def standardised(X: Any, y: Any, truth: Any, X_test: Any, y_test: Any) -> Problem:
    scaler = StandardScaler().fit(X.astype(float))
    X, X_test = (
        scaler.transform(A.astype(float)).astype("float32") for A in (X, X_test)
    )
    return Problem(X, y.astype("int32"), truth.astype("int32"), X_test, y_test)
