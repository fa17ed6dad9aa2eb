"""Measure what the noise model loses without each of its parts and beliefs.

python benchmarks/ablation.py --data DIR --jobs 2
"""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from problems import (
    CROWD,
    KINDS,
    MANY,
    REAL,
    Problem,
    problem,
    real_problem,
    standardised,
)
from runs import command_line, run_all
from scipy.spatial.distance import pdist
from sklearn.metrics import average_precision_score, f1_score
from tables import markdown, select

from lvq_curriculum_plugin.auditing.evidence import Evidence
from lvq_curriculum_plugin.auditing.noise.constants import (
    Effort,
    NoisePrior,
    NoiseSettings,
)
from lvq_curriculum_plugin.auditing.posterior import infer
from lvq_curriculum_plugin.auditing.teachers.blend import Blend
from lvq_curriculum_plugin.command.demo import flip_labels

MADE_UP = {
    "Light noise": (8000, 2, 4.0, 0.02),
    "100 classes": (1000, 100, 16.0, 0.05),
    "Small clusters": (60, 3, 8.0, 0.07),
}
NONE, ENDLESS = 1e-9, 10**9
WITHOUT: dict[str, dict[str, Any]] = {
    "Nothing left out": {},
    "The logarithm of the shares": {"share_offset": 100, "two_class_offset": 100},
    "Its small offset for many classes": {"share_offset": 0.2},
    "The second input": {"second_slope_spread": 1e-3},
    "The prior on the biases": {"bias_spread": 1e3},
    "The mixing matrix": {"rows_a_mixing_entry": ENDLESS},
    "Noise between pairs, or one way": {
        "pairs_weight": 1e-300,
        "one_way_weight": 1e-300,
    },
    "The test for a plateau": {"minority_share": 0.0},
    "The test for mere confusions": {"chance_if_apart": 0.0},
    "Its back flow": {"back_flow": 0.0},
    "The cost of a pair": {"pair_cost": -1.0},
    "The lead of low rates": {"low_rate_weight": 0.0},
    "The discount on rates near 0": {"negligible_rate": NONE},
    "The belief in the surest rows": {"surest_weight": 0.0},
    "That belief within each class": {"class_weight": 0.0},
    "The clusters": {"cluster_gap": 1e9},
    "Weaker beliefs for a weak teacher": {"full_skill": NONE},
    "The second round": {"second_round_rate": 1.0},
}


def made_up(n_rows: int, n_classes: int, gap: float, rate: float, seed: int) -> Problem:
    """Return Gaussian classes, about ``gap`` deviations apart, with labels flipped."""
    rng, truth = np.random.default_rng(seed), np.arange(n_rows) % n_classes
    centres = rng.normal(size=(n_classes, 8))
    centres *= gap / pdist(centres).mean()
    X = centres[truth] + rng.normal(size=(n_rows, 8))
    return standardised(X, flip_labels(truth, rate, seed), truth, X, truth)


def settings(changes: dict[str, Any]) -> NoiseSettings:
    def changed(part: Any) -> Any:
        return replace(part, **{k: v for k, v in changes.items() if k in vars(part)})

    return NoiseSettings(changed(NoisePrior()), changed(Effort()))


def measure(folder: Path, source: str, condition: str, seed: int) -> dict[str, Any]:
    """Return a figure for each ablation: the share named, or else F1 and AP."""
    if condition == "real":
        data = real_problem(folder, source, seed)
    elif condition == "made up":
        data = made_up(*MADE_UP[source], seed)
    else:
        data = problem(folder, source, condition, seed)
    evidence, wrong = Evidence.of(data.X, data.y), data.y != data.truth
    scores = Blend(data.X, evidence, seed).scores()
    found = [infer(evidence, scores, settings(c)).probability for c in WITHOUT.values()]
    figures = {"named": [100 * np.mean(chance > 0.5) for chance in found]}
    if wrong.any():
        figures["F1"] = [f1_score(wrong, chance > 0.5) for chance in found]
        figures["AP"] = [average_precision_score(wrong, chance) for chance in found]
    return {"data": source, "condition": condition} | figures


def main() -> None:
    options = command_line(__doc__)
    kinds = {name: kind for name, kind in KINDS.items() if CROWD not in kind[0]}
    kinds = {"The twelve": (REAL, ("real",))} | kinds
    kinds["Many classes"] = MANY, ("3%", *KINDS["Many classes"][1])
    kinds |= {name: ((name,), ("made up",)) for name in MADE_UP}
    keys = [key for kind in kinds.values() for key in product(*kind, options.seeds)]
    results, columns = run_all(measure, keys, options), {}
    for name, (sets, conditions) in kinds.items():
        for condition in conditions:
            runs = select(results, sets, condition=condition)
            figures = {"real": ("AP", "F1"), "clean": ("named",)}.get(condition, ["F1"])
            for figure in figures:
                means = np.mean([run[figure] for run in runs], axis=0)
                columns[f"{name}, {condition}: {figure}"] = [f"{m:.3f}" for m in means]
    rows = map(list, zip(WITHOUT, *columns.values(), strict=True))
    print(markdown(["Without", *columns], rows))


if __name__ == "__main__":
    main()
