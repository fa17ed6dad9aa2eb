"""Does a curriculum make a model more accurate, and which of its parts does so?"""

import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import (
    Frames,
    Question,
    Record,
    Study,
    by_data,
    headline,
    markdown,
    mean_and_worst,
    means,
)
from problems import KINDS, MANY, RARE, REAL, Problem, problem
from prosemble.core.activations import sigmoid_beta
from prosemble.models import GLVQ, GMLVQ
from sklearn.metrics import balanced_accuracy_score, log_loss

import lvq_curriculum_plugin as lvq

PLAIN, SOFT, AUTO = "Plain", '`"soft"`, cosine', "`auto`"
FITS: dict[str, dict[str, Any]] = {
    PLAIN: {"strategy": "vanilla"},
    SOFT: {"strategy": "soft", "schedule": "cosine"},
    AUTO: {},
    "`relabel=True`": {"relabel": True},
}
TRUE_LABELS, ENCODED = "`auto` on the true labels", "`encode=True`"
RARE_CLASS = "wilms"
"""Accuracy says little on this set, so it is shown apart, by its rare class's
recall."""

_OWN_LOSS = {"relabel": True, "objective": "host"}
PARTS: dict[str, dict[str, Any]] = {
    "All parts": _OWN_LOSS,
    "No corrected labels": _OWN_LOSS | {"relabel": False},
    "Neither those nor the cut": _OWN_LOSS | {"end": 1.0, "relabel": False},
    "No focus": _OWN_LOSS | {"focus": 0.0},
    "No k-means start": _OWN_LOSS | {"init": "host"},
    "No pacing": _OWN_LOSS | {"start": 1.0},
}
EXPERT = "Plain, with k-means and a sigmoid"

ORDERED = "auto", "transfer", "bootstrap", "soft", "superloss", "hard"
WEIGHTINGS = "hardness", "forgetting", "mastery"
ORDER_CASES = [
    *product(("vehicle", "satellite", "pima", "australian"), ("clean", "30%")),
    *product(("music_genre", "leaves", "income94", "youtube_spam"), ("real",)),
]
RATES = {"estimator__lr": [0.005, 0.025, 0.125]}


def scores(fit: Any, data: Problem) -> Record:
    """Return a fit's test scores. All but the log-loss are in percent."""
    predicted, y = fit.predict(data.X_test), data.y_test
    chances = np.clip(fit.predict_proba(data.X_test), 1e-6, 1).astype(float)
    rarest = np.bincount(data.truth).argmin()
    return {
        "Accuracy": 100 * np.mean(predicted == y),
        "Mean recall": 100 * balanced_accuracy_score(y, predicted),
        "Rarest recall": 100 * np.mean(predicted[y == rarest] == rarest),
        "Log-loss": log_loss(
            y, chances / chances.sum(axis=1, keepdims=True), labels=fit.classes_
        ),
    }


def real(options: Namespace, name: str) -> Iterator[Record]:
    """Labels that people or rules gave, with the models at their defaults."""
    for seed, family in product((0, 1), (GLVQ, GMLVQ)):
        data = problem(options.data, name, "real", seed)
        model = family(n_prototypes_per_class=2, random_seed=seed)
        fits = {
            k: model.with_curriculum(**way).fit(data.X, data.y)
            for k, way in FITS.items()
        }
        fits[TRUE_LABELS] = model.with_curriculum().fit(data.X, data.truth)
        if family is GMLVQ:
            fits[ENCODED] = GMLVQ().with_curriculum(encode=True).fit(data.X, data.y)
        for label, fit in fits.items():
            yield {"data": name, "model": label} | scores(fit, data)


def planted(options: Namespace, name: str) -> Iterator[Record]:
    """Clean tables, some of whose training labels are changed on purpose."""
    kind = next(kind for kind, (sets, _) in KINDS.items() if name in sets)
    for labels, family in product(KINDS[kind][1], (GLVQ, GMLVQ)):
        data = problem(options.data, name, labels, 0)
        settings = {"n_prototypes_per_class": 3, "max_iter": 200, "lr": 0.01}
        model = family(class_weight="balanced" if name in RARE else None, **settings)
        shows_parts = name in MANY and labels in ("clean", "40%")
        ways = FITS | PARTS if shows_parts else FITS
        classifiers = {
            label: model.with_curriculum(**way) for label, way in ways.items()
        }
        if shows_parts:
            expert = family(transfer_fn=sigmoid_beta, **settings)
            classifiers[EXPERT] = expert.with_curriculum("vanilla", init="trusted")
        for label, classifier in classifiers.items():
            case = {"data": name, "kind": kind, "labels": labels, "model": label}
            yield case | scores(classifier.fit(data.X, data.y), data)


def order(options: Namespace, name: str, labels: str) -> Iterator[Record]:
    """Each strategy at its own best rate, beside itself in a shuffled order."""
    data, model = (
        problem(options.data, name, labels, 0),
        GMLVQ(n_prototypes_per_class=2),
    )
    test = data.X_test, data.y_test
    result = lvq.compare(
        model, data.X, data.y, ORDERED + WEIGHTINGS, tune=RATES, seeds=2, test_data=test
    )
    for strategy, runs in result.to_frame().groupby("strategy"):
        accuracy = 100 * runs["accuracy"].mean()
        yield {"data": name, "labels": labels, "model": strategy, "Accuracy": accuracy}


def network(options: Namespace, name: str) -> Iterator[Record]:
    """The small network of ``examples/noisy_network.py``, on real errors."""
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    from noisy_network import Data, predictions

    X, y, _, X_test, y_test = problem(options.data, name, "real", 0)
    found = predictions(Data(X, y, X_test, y_test), 0, ("vanilla", "unpaced", "auto"))
    for label, predicted in found.items():
        yield {
            "data": name,
            "model": label,
            "Accuracy": 100 * np.mean(predicted == y_test),
        }


def _of_real_errors(frame: pd.DataFrame) -> str:
    rest, rare = frame[frame["data"] != RARE_CLASS], frame[frame["data"] == RARE_CLASS]
    accuracy, loss, recall = (
        means(rest, "Accuracy"),
        means(rest, "Log-loss"),
        means(rare, "Rarest recall"),
    )
    return markdown(
        [
            {
                "Fit": model,
                "Accuracy": f"{accuracy[model].mean():.1f}",
                "Over the plain fit": mean_and_worst(accuracy[model] - accuracy[PLAIN]),
                "Log-loss": f"{loss[model].mean():.2f}",
                f"Recall on `{RARE_CLASS}`": f"{recall[model].mean():.1f}",
            }
            for model in (*FITS, ENCODED, TRUE_LABELS)
        ]
    )


def _of_planted(frame: pd.DataFrame) -> str:
    rows = []
    for kind, (sets, conditions) in KINDS.items():
        figures = ("Mean recall", "Rarest recall") if sets is RARE else ("Accuracy",)
        for figure, labels in product(figures, conditions):
            found = means(
                frame[(frame["kind"] == kind) & (frame["labels"] == labels)], figure
            )
            gains = {m: mean_and_worst(found[m] - found[PLAIN]) for m in FITS}
            title = {"Tables": kind, "Labels": labels, "Score": figure}
            rows.append(title | gains | {PLAIN: f"{found[PLAIN].mean():.1f}"})
    return markdown(rows)


def _of_parts(frame: pd.DataFrame) -> str:
    many = frame[frame["data"].isin(MANY)]
    found = {k: means(many[many["labels"] == k], "Accuracy") for k in ("clean", "40%")}
    return markdown(
        [
            {"Fit": model}
            | {k: mean_and_worst(v[model] - v[PLAIN]) for k, v in found.items()}
            for model in (*PARTS, EXPERT)
        ]
    )


def _of_order(frame: pd.DataFrame) -> str:
    rows = []
    for strategy in ORDERED + WEIGHTINGS:
        shuffled = "random" if strategy == "auto" else f"{strategy} in a random order"
        row = {"Strategy": f"`{strategy}`"}
        for control, labels in product(("vanilla", shuffled), ("clean", "30%", "real")):
            found = means(frame[frame["labels"] == labels], "Accuracy")
            if control in found:
                over = "plain" if control == "vanilla" else "shuffled"
                row[f"Over {over}: {labels}"] = mean_and_worst(
                    found[strategy] - found[control]
                )
        rows.append(row)
    return markdown(rows)


def tables(frames: Frames) -> dict[str, str]:
    real, planted = frames["real"], frames["planted"]
    accuracy = means(real[real["data"] != RARE_CLASS], "Accuracy")
    clean = means(
        planted[(planted["labels"] == "clean") & ~planted["data"].isin(RARE)],
        "Accuracy",
    )
    network = means(frames["network"], "Accuracy")
    of_network = [
        {
            "Training": f"`{name}`",
            "Accuracy": f"{network[name].mean():.1f}",
            "Over `vanilla`": mean_and_worst(network[name] - network["vanilla"]),
        }
        for name in network
    ]

    def line(claim: str, mean: pd.Series) -> dict[str, str]:
        ours = f'`"soft"`: {mean[SOFT]:.1f}; `auto`: {mean[AUTO]:.1f}'
        return headline(claim, "Plain fit", f"{mean[PLAIN]:.1f}", ours)

    by_case = planted.assign(data=planted["data"] + ", " + planted["labels"])
    return {
        "Headline": markdown(
            [
                line("Accuracy on 11 sets with real wrong labels", accuracy.mean()),
                line("Accuracy on 11 clean sets", clean.mean()),
            ]
        ),
        "Real errors": _of_real_errors(real),
        "Planted errors": _of_planted(planted),
        "Parts": _of_parts(planted),
        "Order": _of_order(frames["order"]),
        "Network": markdown(of_network),
        "Accuracy by set with real errors": by_data(means(real, "Accuracy"), ".1f"),
        "Mean recall by set with planted errors": by_data(
            means(by_case, "Mean recall")[list(FITS)], ".1f"
        ),
    }


QUESTION = Question(
    "curricula",
    [
        Study(real, lambda _: zip(REAL)),
        Study(
            planted, lambda _: [(name,) for sets, _ in KINDS.values() for name in sets]
        ),
        Study(order, lambda _: ORDER_CASES),
        Study(network, lambda _: [(name,) for name in REAL if name != RARE_CLASS]),
    ],
    tables,
)

if __name__ == "__main__":
    QUESTION.run(__doc__)
