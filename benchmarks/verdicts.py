"""Does ``compare`` see a real gain, and does it ever invent one?"""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Frames, Question, Record, Study, markdown
from problems import MANY, RARE, problem
from prosemble.models import GMLVQ
from sklearn.metrics import get_scorer

from lvq_curriculum_plugin import compare

VERDICTS = "helps", "no clear effect", "hurts"
SUBJECTS, ROWS_EACH = 40, 8


def _judged(
    model: Any, train: Any, fresh: Any, scoring: str, groups: Any = None
) -> Record:
    """Return the verdict on the training rows, and the gain on fresh ones."""
    verdict = compare(model, *train, scoring=scoring, groups=groups).verdicts["auto"]
    ours = model.with_curriculum().fit(*train, groups=groups)
    plain, score = model.with_curriculum("vanilla").fit(*train), get_scorer(scoring)
    return {"verdict": verdict, "gain": score(ours, *fresh) - score(plain, *fresh)}


def public(options: Namespace, name: str, labels: str) -> Iterator[Record]:
    data, is_rare = problem(options.data, name, labels, 0), name in RARE
    model = GMLVQ(
        n_prototypes_per_class=3, class_weight="balanced" if is_rare else None
    )
    found = _judged(
        model, (data.X, data.y), (data.X_test, data.y_test), "balanced_accuracy"
    )
    yield found | {"kind": "A rare class" if is_rare else "Many classes, 40% wrong"}


def subjects(options: Namespace, seed: int) -> Iterator[Record]:
    """Each subject has several like rows. In odd tables a fifth are mislabelled."""
    rng, signal = np.random.default_rng(seed), (0.8, 1.5, 3.0)[seed % 3]

    def sample(count: int, each: int, noise: float) -> tuple[Any, Any]:
        truth, centres = np.arange(count) % 2, rng.normal(size=(count, 10))
        centres[:, 0] += signal * truth
        X = np.repeat(centres, each, 0) + rng.normal(0, 0.3, (count * each, 10))
        return X, np.repeat(truth ^ (rng.random(count) < noise), each)

    train, fresh = sample(SUBJECTS, ROWS_EACH, 0.2 * (seed % 2)), sample(2000, 1, 0)
    groups = np.arange(SUBJECTS).repeat(ROWS_EACH)
    found = _judged(GMLVQ(n_prototypes_per_class=3), train, fresh, "roc_auc", groups)
    yield found | {"kind": f"{SUBJECTS} simulated subjects"}


def tables(frames: Frames) -> dict[str, str]:
    rows = []
    for frame in frames.values():
        for kind, cases in frame.groupby("kind"):
            gains = {v: cases["gain"][cases["verdict"] == v] for v in VERDICTS}
            cells = {v: f"{len(g)} ({np.sum(g < 0)})" for v, g in gains.items()}
            rows.append({"Tables": kind} | cells)
    return {"Verdicts": markdown(rows)}


_PUBLIC = [(name, "40%") for name in MANY] + [(name, "5%") for name in RARE]
QUESTION = Question(
    "verdicts",
    [Study(public, lambda _: _PUBLIC), Study(subjects, lambda _: zip(range(12)))],
    tables,
)

if __name__ == "__main__":
    QUESTION.run(__doc__)
