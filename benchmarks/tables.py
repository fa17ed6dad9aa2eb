"""The accuracy benchmark's results as Markdown tables."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from problems import CONDITIONS, CROWD_LABELS, SETS

Results = list[dict[str, Any]]
COLUMNS = *CONDITIONS, CROWD_LABELS


def report(results: Results) -> str:
    """Return gains by strategy and by data set, and how well flips were found."""
    models = sorted({result["model"] for result in results})
    parts = {model: by_strategy(select(results, model=model)) for model in models}
    parts["auto, by data set"] = by_set(results, models)
    parts["Finding the wrong labels"] = detection(select(results, model=models[0]))
    return "\n\n".join(f"### {title}\n\n{table}" for title, table in parts.items())


def select(results: Results, **wanted: Any) -> Results:
    return [result for result in results if wanted.items() <= result.items()]


def gain(results: Results, name: str) -> str:
    """Return the mean paired gain, ± the deviation of that mean between seeds."""
    means = [
        np.mean([r["accuracy"][name] - r["accuracy"]["plain"] for r in runs])
        for seed in {result["seed"] for result in results}
        if (runs := select(results, seed=seed))
    ]
    spread = f" ± {np.std(means, ddof=1):.1f}" if len(means) > 1 else ""
    return f"{np.mean(means):+.1f}{spread}" if means else ""


def by_condition(results: Results) -> dict[str, Results]:
    return {c: runs for c in COLUMNS if (runs := select(results, condition=c))}


def by_strategy(results: Results) -> str:
    columns = by_condition(results)
    plain = (np.mean([r["accuracy"]["plain"] for r in c]) for c in columns.values())
    rows = [["plain (%)", *(f"{value:.1f}" for value in plain)]]
    for name in results[0]["accuracy"]:
        if name != "plain":
            rows.append([name, *(gain(runs, name) for runs in columns.values())])
    return markdown(["", *columns], rows)


def by_set(results: Results, models: list[str]) -> str:
    rows = [
        [f"{model}, {condition}", *(gain(select(runs, data=s), "auto") for s in SETS)]
        for model in models
        for condition in ("clean", "40%")
        if (runs := select(results, model=model, condition=condition))
    ]
    return markdown(["", *SETS], rows)


def detection(results: Results) -> str:
    columns = by_condition([result for result in results if result["detection"]])
    rows = [
        [
            key,
            *(
                f"{np.mean([r['detection'][key] for r in c]):.3f}"
                for c in columns.values()
            ),
        ]
        for key in ("AUROC", "precision", "recall")
    ]
    return markdown(["", *columns], rows)


def markdown(head: list[str], rows: Iterable[list[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
