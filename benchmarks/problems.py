"""The benchmarks' data: splits, label noise and class imbalance."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from lvq_curriculum_plugin.command.demo import flip_labels

BUNDLED = {"digits": load_digits, "breast_cancer": load_breast_cancer}
SETS = "satellite", "letter", "vehicle", "dna", "vowel", "pima", *BUNDLED
CONDITIONS = "clean", "20%", "40%", "next class", "imbalanced"
CROWD, CROWD_LABELS = "cifar10n", "y_worst"
_MOST_ROWS = 2000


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
    data = np.load(folder / f"{name}.npz")
    return data["X"], np.unique(data["y"], return_inverse=True)[1]


def problem(folder: Path, name: str, condition: str, seed: int) -> Problem:
    """Return one split of a data set, its training labels spoilt as asked."""
    if name == CROWD:
        data = np.load(folder / f"{name}.npz")
        keys = "X", condition, "y_clean", "X_test", "y_test"
        return standardised(*(data[key] for key in keys))
    X, y = load(folder, name)
    X, X_test, truth, y_test = train_test_split(
        X,
        y,
        train_size=min(_MOST_ROWS, int(0.7 * len(y))),
        test_size=min(_MOST_ROWS, int(0.3 * len(y))),
        stratify=y,
        random_state=seed,
    )
    return standardised(*spoil(X, truth, condition, seed), X_test, y_test)


def spoil(X: Any, truth: Any, condition: str, seed: int) -> tuple[Any, Any, Any]:
    """Return the training rows, their spoilt labels and their true ones."""
    if condition == "imbalanced":
        # Every second class keeps a fifth of its rows; then 20% of labels flip.
        rank = np.zeros(len(truth))
        for label in np.unique(truth):
            rank[truth == label] = np.linspace(0, 1, np.sum(truth == label))
        kept = (truth % 2 == 0) | (rank < 0.2)
        return spoil(X[kept], truth[kept], "20%", seed)
    if condition == "next class":
        moved = flip_labels(truth, 0.3, seed) != truth
        return X, (truth + moved) % (truth.max() + 1), truth
    share = {"clean": 0, "20%": 0.2, "40%": 0.4}[condition]
    return X, flip_labels(truth, share, seed), truth


def standardised(X: Any, y: Any, truth: Any, X_test: Any, y_test: Any) -> Problem:
    scaler = StandardScaler().fit(X.astype(float))
    X, X_test = (
        scaler.transform(A.astype(float)).astype("float32") for A in (X, X_test)
    )
    return Problem(X, y.astype("int32"), truth.astype("int32"), X_test, y_test)
