"""The accuracy benchmark's results as Markdown tables."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from problems import KINDS, MANY, RARE

Results = list[dict[str, Any]]
_REPAIRS = "plain", "auto", "relabel"


def report(results: Results) -> str:
    """Return scores by kind of table, and gains by strategy and by data set."""
    main = [result for result in results if "relabel" in result["score"]]
    parts = {
        "By kind of table": by_kind(main),
        "The rare class": rare_classes(main),
        "By strategy": by_strategy(results),
        "By data set": by_set(results),
    }
    return "\n\n".join(f"### {title}\n\n{table}" for title, table in parts.items())


def select(results: Results, sets: Any = None, **wanted: Any) -> Results:
    found = (result for result in results if wanted.items() <= result.items())
    return [result for result in found if sets is None or result["data"] in sets]


def mean(results: Results, name: str, figure: str = "score") -> float:
    return float(np.mean([result[figure][name] for result in results]))


def gain(ours: Results, name: str, theirs: Results, other: str) -> str:
    """Return the mean paired difference, ± its deviation between seeds."""
    means = [
        mean(select(ours, seed=seed), name) - mean(select(theirs, seed=seed), other)
        for seed in {result["seed"] for result in ours if name in result["score"]}
    ]
    spread = f" ± {np.std(means, ddof=1):.1f}" if len(means) > 1 else ""
    return f"{np.mean(means):+.1f}{spread}" if means else ""


def by_kind(results: Results) -> str:
    rows = []
    for kind, (sets, conditions) in KINDS.items():
        clean = select(results, sets, condition="clean")
        for condition in conditions:
            if runs := select(results, sets, condition=condition):
                scores = (f"{mean(runs, name):.1f}" for name in _REPAIRS)
                lost = "" if condition == "clean" else gain(runs, "auto", clean, "auto")
                rows.append([kind, condition, *scores, lost])
    return markdown(["Sets", "Labels", *_REPAIRS, "auto less true labels"], rows)


def rare_classes(results: Results) -> str:
    rows = [
        [
            condition,
            *(f"{mean(runs, name, 'recall'):.1f}" for name in _REPAIRS),
            f"{np.mean([result['named'] for result in runs]):.1f}",
        ]
        for condition in ("clean", "5%")
        if (runs := select(results, RARE, condition=condition))
    ]
    return markdown(["Recall (%)", *_REPAIRS, "Its labels named (%)"], rows)


def showcases(results: Results) -> dict[str, Results]:
    return {
        f"{model}, {condition}": runs
        for model in sorted({result["model"] for result in results})
        for condition in ("clean", "40%")
        if (runs := select(results, MANY, model=model, condition=condition))
    }


def by_strategy(results: Results) -> str:
    columns = {k: v for k, v in showcases(results).items() if "soft" in v[0]["score"]}
    names = dict.fromkeys(
        name for runs in columns.values() for name in runs[0]["score"]
    )
    rows = [
        [name, *(gain(runs, name, runs, "plain") for runs in columns.values())]
        for name in names
        if name != "plain"
    ]
    plain = ["plain (%)", *(f"{mean(runs, 'plain'):.1f}" for runs in columns.values())]
    return markdown(["", *columns], [plain, *rows])


def by_set(results: Results) -> str:
    rows = [
        [name, *(gain(part, "own loss", part, "plain") for part in parts)]
        for name, runs in showcases(results).items()
        if (parts := [runs, *(select(runs, data=source) for source in MANY)])
    ]
    return markdown(["", "all", *MANY], rows)


def markdown(head: list[str], rows: Iterable[list[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
