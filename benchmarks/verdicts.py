"""Check that ``compare`` sees a real gain, and does not invent one.

python benchmarks/verdicts.py --data DIR --jobs 2
"""

from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from accuracy import build
from problems import RARE, problem
from runs import command_line, run_all
from sklearn.metrics import get_scorer
from tables import markdown

from lvq_curriculum_plugin import compare

MODEL, SETS, SUBJECT_TABLES = "GMLVQ", ("vehicle", "satellite"), 12
VERDICTS = "helps", "no clear effect", "hurts"


def with_clean_test(folder: Path, source: str) -> str:
    data = problem(folder, source, "40%", 0)
    model, test = build(MODEL, 0, data.X.shape[1]), (data.X_test, data.y_test)
    lines = str(compare(model, data.X, data.y, test_data=test)).partition("\n\n")[0]
    return f"{MODEL} on {source}, 40% flipped\n{lines}\n"


def judged(model: Any, train: Any, fresh: Any, scoring: str, groups: Any = None) -> Any:
    """Return the verdict on the training rows, and the gain on fresh ones."""
    verdict = compare(model, *train, scoring=scoring, groups=groups).verdicts["auto"]
    score, gains = get_scorer(scoring), []
    for seed in range(3):
        ours = model.with_curriculum(random_state=seed).fit(*train, groups=groups)
        plain = model.with_curriculum("vanilla", random_state=seed).fit(*train)
        gains.append(score(ours, *fresh) - score(plain, *fresh))
    return verdict, np.mean(gains)


def rare_class(folder: Path, source: str, condition: str) -> Any:
    data = problem(folder, source, condition, 0)
    model = build(MODEL, 0, data.X.shape[1], class_weight="balanced")
    return judged(model, data[:2], data[3:], "balanced_accuracy")


def subjects(folder: Path, seed: int) -> Any:
    """Forty subjects of eight like rows. In odd tables a fifth are mislabelled."""
    rng, signal = np.random.default_rng(seed), (0.8, 1.5, 3.0)[seed % 3]

    def sample(count: int, each: int, noise: float) -> tuple[Any, Any]:
        truth, centres = np.arange(count) % 2, rng.normal(size=(count, 10))
        centres[:, 0] += signal * truth
        X = np.repeat(centres, each, 0) + rng.normal(0, 0.3, (count * each, 10))
        return X, np.repeat(truth ^ (rng.random(count) < noise), each)

    train, fresh = sample(40, 8, 0.2 * (seed % 2)), sample(2000, 1, 0)
    return judged(build(MODEL, 0, 10), train, fresh, "roc_auc", np.arange(320) // 8)


def main() -> None:
    options = command_line(__doc__)
    print(*run_all(with_clean_test, zip(SETS), options), sep="\n")
    rows = []
    for title, measure, keys in (
        ("Rare class", rare_class, product(RARE, ("clean", "5%"))),
        ("Subjects", subjects, zip(range(SUBJECT_TABLES))),
    ):
        found = run_all(measure, keys, options)
        said = Counter(verdict for verdict, _ in found)
        fell = Counter(verdict for verdict, gain in found if gain < 0)
        rows.append([title, *(f"{said[v]} ({fell[v]})" for v in VERDICTS)])
    print(markdown(["Cases (the fresh score fell)", *VERDICTS], rows))


if __name__ == "__main__":
    main()
