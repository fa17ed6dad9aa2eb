"""GMLVQ on scikit-learn's digits, with some training labels flipped."""

import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from prosemble.models import GMLVQ
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from ..comparing.comparison import compare
from ..estimator import with_curriculum


def flip_labels(y: NDArray[np.integer], share: float, seed: int) -> NDArray[np.integer]:
    """Return labels 0 to K − 1, a share of them moved to another class at random."""
    rng = np.random.default_rng(seed)
    n_classes = y.max() + 1
    rows = rng.choice(len(y), round(share * len(y)), replace=False)
    noisy = y.copy()
    noisy[rows] = (y[rows] + rng.integers(1, n_classes, len(rows))) % n_classes
    return noisy


def run(noise: float, report: Path | None) -> None:
    """Print measured accuracies and times, and write a report if asked."""
    digits = load_digits()
    X, X_test, truth, y_test = train_test_split(
        digits.data / 16,
        digits.target,
        test_size=0.3,
        random_state=0,
        stratify=digits.target,
    )
    y = flip_labels(truth, noise, seed=0)
    print(
        f"GMLVQ on digits: {len(y):,} training rows, {np.sum(y != truth)} of them "
        f"mislabelled, and {len(y_test)} test rows.\n\n"
        f"{'':16}Test accuracy  Fit time (with compiling)"
    )

    def model() -> GMLVQ:
        return GMLVQ(n_prototypes_per_class=2, max_iter=150, lr=0.01)

    auto = with_curriculum(model())
    for name, candidate in (
        ("plain prosemble", model()),
        ('"auto"', auto),
        ('"soft"', with_curriculum(model(), "soft", schedule="cosine")),
    ):
        begun = time.perf_counter()
        candidate.fit(X, y)
        seconds = time.perf_counter() - begun
        accuracy = np.mean(np.asarray(candidate.predict(X_test)) == y_test)
        print(f"{name:16}{accuracy:13.1%}  {seconds:6.1f} s", flush=True)

    rows = auto.label_issues()["row"]
    wrong = np.sum(y[rows] != truth[rows])
    print(f"\nlabel_issues() names {len(rows)} rows; {wrong} of them are mislabelled.")
    if report is not None:
        result = compare(
            model(), X, y, ["auto", "soft"], seeds=3, test_data=(X_test, y_test)
        )
        result.to_html(report)
        print(f"\n{result}\n\nWrote {report}")
