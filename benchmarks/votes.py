"""Measure several raters' consensus, beside their majority and cleanlab's CROWDLAB.

pip install ".[benchmarks]"
python benchmarks/votes.py --data DIR --jobs 2
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator
from problems import BY_PEOPLE, real_arrays, real_problem, real_split
from real_errors import by_set, model_score
from runs import command_line, run_all
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from lvq_curriculum_plugin import audit

SETS = *BY_PEOPLE, "youtube_spam", "trec_rules"
ENOUGH_VOTES = 10


def by_crowdlab(X: Any, majority: Any, votes: Any, seed: int) -> Any:
    classifier = LogisticRegression(C=0.01, max_iter=1000)
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    shares = cross_val_predict(
        classifier, X, majority, cv=folds, method="predict_proba"
    )
    found = get_label_quality_multiannotator(votes, shares, verbose=False)
    return found["label_quality"]["consensus_label"].to_numpy()


def measure(folder: Path, source: str, seed: int) -> dict[str, Any]:
    arrays, data = real_arrays(folder, source), real_problem(folder, source, seed)
    rows = real_split(arrays, seed)[0]
    votes = pd.DataFrame(arrays["votes"][rows]).replace(-1, np.nan)
    votes, majority = votes.dropna(axis=1, how="all"), arrays["y_majority"][rows]
    found = audit(data.X, votes=votes, random_state=seed)
    labels = {
        "Majority": majority,
        "CROWDLAB": by_crowdlab(data.X, majority, votes, seed),
        "`consensus`": found.consensus,
    }
    figures = {name: 100 * np.mean(y == data.truth) for name, y in labels.items()}
    by_majority = data._replace(y=majority)
    figures["Model, on the majority"] = model_score(source, by_majority, seed)
    figures["Model, with `votes=`"] = model_score(
        source, by_majority, seed, votes=votes
    )

    raters, right = found.raters, votes.eq(data.truth, axis=0).sum() / votes.count()
    holds = right.between(raters["low"], raters["high"])
    figures["A rater's range holds"] = 100 * holds[votes.count() >= ENOUGH_VOTES].mean()
    return {"data": source, "seed": seed, "figures": figures}


def main() -> None:
    options = command_line(__doc__)
    results = run_all(measure, product(SETS, options.seeds), options)
    print(by_set(results, "figures", 1, BY_PEOPLE))


if __name__ == "__main__":
    main()
