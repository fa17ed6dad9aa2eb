"""The benchmarks' data: its splits, its wrong labels, and the scores on it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

BUNDLED = {"digits": load_digits, "breast_cancer": load_breast_cancer}
MANY = "satellite", "letter", "vehicle", "dna", "vowel", "digits"
TWO = "pima", "breast_cancer", "australian", "tic-tac-toe", "ionosphere"
RARE = (
    *("flare-F", "glass2", "winequality-red-4", "abalone9-18", "yeast4", "yeast6"),
    *("ecoli3", "page-blocks0", "vowel0", "haberman"),
)
CROWD, CROWD_LABELS = "cifar10n", ("y_random1", "y_worst")
KINDS = {
    "Many classes": (MANY, ("clean", "40%", "pair", "one-way")),
    "Two classes": (TWO, ("clean", "20%", "one-way")),
    "Rare class": (RARE, ("clean", "5%")),
}
"""The sets of each kind, and the ways in which their labels are spoilt."""

BY_PEOPLE = (
    *("music_genre", "sentiment_polarity", "leaves", "income94", "weather_amt"),
    "gastro_lesions",
)
BY_RULES = "yoruba_topics", "youtube_spam", "trec_rules"
REAL = *BY_PEOPLE, "wilms", *BY_RULES, "y_random1", "y_worst"
"""The twelve sets whose wrong labels are real. The last two are CIFAR-10N's."""

UNSEEN = "jira_activemq", "jira_camel", "jira_hive", "jira_jruby"
"""Four more, on which no default was developed."""

_MOST_TABLE_ROWS, _TRAIN_SHARE, _LEAST_CLASS_ROWS = 4000, 0.6, 10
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
        if name in (*MANY, "pima")
        else folder / "tables" / f"{name}.npz"
    )
    return data["X"], np.unique(data["y"], return_inverse=True)[1]


def problem(folder: Path, name: str, condition: str, seed: int) -> Problem:
    """Return one split of a data set, its training labels spoilt as asked.

    The condition ``"real"`` is that of a set whose labels people or rules gave.
    """
    if condition == "real":
        return _real_problem(folder, name, seed)
    X, y = load(folder, name)
    train, test = (min(_MOST_ROWS, int(share * len(y))) for share in (0.7, 0.3))
    X, X_test, truth, y_test = train_test_split(
        X, y, stratify=y, random_state=seed, train_size=train, test_size=test
    )
    return standardised(X, spoil(truth, condition, seed), truth, X_test, y_test)


def _real_problem(folder: Path, name: str, seed: int) -> Problem:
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
    # A first fit is timed with the package's import, so this module must not make it.
    from lvq_curriculum_plugin.command.demo import flip_labels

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


def table_names(folder: Path) -> list[str]:
    return sorted(file.name.removesuffix(".csv.gz") for file in folder.glob("*.csv.gz"))


def raw_split(folder: Path, name: str, seed: int) -> list[Any]:
    """Return a raw table's training and test rows, and then their labels."""
    table = pd.read_csv(folder / f"{name}.csv.gz")
    class_size = table["target"].map(table["target"].value_counts())
    table = table[class_size >= _LEAST_CLASS_ROWS]
    y = np.unique(table.pop("target"), return_inverse=True)[1]
    size = min(_MOST_TABLE_ROWS, int(_TRAIN_SHARE * len(y)))
    return train_test_split(table, y, train_size=size, stratify=y, random_state=seed)


def figures(classifier: Any, X: Any, y: Any) -> dict[str, float]:
    """Return a fitted classifier's test scores. All but the log-loss are in percent."""
    chances = np.clip(classifier.predict_proba(X), 1e-6, 1).astype(float)
    chances /= chances.sum(axis=1, keepdims=True)
    predicted, rarest = chances.argmax(axis=1), np.bincount(y).argmin()
    ranking = chances[:, 1] if chances.shape[1] == 2 else chances
    return {
        "AUC": 100 * roc_auc_score(y, ranking, multi_class="ovr", average="weighted"),
        "Accuracy": 100 * np.mean(predicted == y),
        "Mean recall": 100 * balanced_accuracy_score(y, predicted),
        "Rarest recall": 100 * np.mean(predicted[y == rarest] == rarest),
        "Log-loss": log_loss(y, chances),
    }
