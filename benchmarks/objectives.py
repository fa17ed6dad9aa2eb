"""Compare ``encode=True`` with the model's own loss, on clean and on wrong labels.

python benchmarks/objectives.py --data DIR --jobs 2
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from problems import MANY, RARE, TWO, problem, real_problem
from prosemble.models import GMLVQ
from runs import command_line, run_all
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from tables import markdown

TEXTS = (
    *("labelme", "eastpolitics", "weather_tweets", "noisy_agnews"),
    *("hausa_topics", "sms_rules"),
)
JIRA = "jira_activemq", "jira_camel", "jira_hive", "jira_jruby"
KINDS = {
    "Clean, many classes": (MANY, "clean", "Accuracy"),
    "Clean, two classes": (TWO, "clean", "Accuracy"),
    "20% planted, two classes": (TWO, "20%", "Accuracy"),
    "Rare class": (RARE[::2], "clean", "Mean recall"),
    "Real errors of crowds and rules": (TEXTS, "real", "Accuracy"),
    "Real errors in `jira_*`": (JIRA, "real", "AUC"),
}
"""The sets of each kind, what is wrong with their labels, and how they are judged."""

MODELS = "Logistic", "Own loss", "`auto`"


def measure(folder: Path, kind: str, name: str, seed: int) -> dict[str, Any]:
    _, condition, figure = KINDS[kind]
    if condition == "real":
        data = real_problem(folder, name, seed)
    else:
        data = problem(folder, name, condition, seed)
    class_weight = "balanced" if figure == "Mean recall" else None
    model = GMLVQ(class_weight=class_weight, random_seed=seed)
    classifiers = (
        LogisticRegression(C=0.1, class_weight=class_weight, max_iter=1000),
        model.with_curriculum(encode=True, objective="host"),
        model.with_curriculum(encode=True),
    )
    found: dict[str, Any] = {"kind": kind}
    for label, classifier in zip(MODELS, classifiers, strict=True):
        chances = classifier.fit(data.X, data.y).predict_proba(data.X_test)
        predicted = classifier.predict(data.X_test)
        if figure == "AUC":
            score = roc_auc_score(data.y_test, chances[:, 1])
        elif figure == "Mean recall":
            score = balanced_accuracy_score(data.y_test, predicted)
        else:
            score = np.mean(predicted == data.y_test)
        found[label] = 100 * score
    return found


def main() -> None:
    options = command_line(__doc__)
    sets = [(kind, name) for kind, (names, _, _) in KINDS.items() for name in names]
    keys = [(*key, seed) for key, seed in product(sets, options.seeds)]
    means = pd.DataFrame(run_all(measure, keys, options)).groupby("kind").mean()
    lines = [
        [kind, str(len(names)), figure, *(f"{means.at[kind, m]:.1f}" for m in MODELS)]
        for kind, (names, _, figure) in KINDS.items()
    ]
    print(markdown(["Labels", "Sets", "Figure", *MODELS], lines))


if __name__ == "__main__":
    main()
