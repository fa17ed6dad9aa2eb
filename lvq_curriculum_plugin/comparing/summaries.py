"""From the tested fits of a comparison to its figures."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .paired_fits import TestedFit
from .splits import Design
from .verdicts import Interval, paired_interval


def lines_of(fits: dict[str, list[TestedFit]], plan: Design, scoring: str) -> list[Any]:
    """Return the lines of ``Comparison.to_frame``."""
    is_one_split = plan.overlap is None
    return [
        {
            "strategy": name,
            "split": 0 if is_one_split else i // plan.repeats,
            "seed": run.seed,
            scoring: float(fit.parts.mean()),
            **fit.further_scores,
            **{f"recall of {k}": hit / count for k, (hit, count) in fit.hits.items()},
            "n_prototypes": fit.n_prototypes,
            "n_steps": fit.n_steps,
            "seconds": fit.seconds,
            **(fit.settings or {}),
        }
        for name, of_one in fits.items()
        for i, (run, fit) in enumerate(zip(plan.runs, of_one, strict=True))
    ]


def where_known(fits: dict[str, list[TestedFit]], field: str) -> dict[str, list[Any]]:
    """Return one field of each run, for the contenders that have it."""
    found = {name: [getattr(fit, field) for fit in runs] for name, runs in fits.items()}
    return {name: values for name, values in found.items() if values[0] is not None}


def paired_gain(
    ours: list[TestedFit], theirs: list[TestedFit], plan: Design, confidence: float
) -> Interval:
    """Runs on one split share its luck, so they count once."""
    if ours is theirs:
        return Interval(0.0, 0.0, 0.0)
    gains = [a.parts - b.parts for a, b in zip(ours, theirs, strict=True)]
    starts = range(0, len(gains), plan.repeats)
    by_split = [np.mean(gains[i : i + plan.repeats], axis=0) for i in starts]
    return paired_interval(by_split, plan.overlap, confidence)


def recalls_of(fits: list[TestedFit]) -> dict[Any, float]:
    """Return each class's recall over all runs."""
    labels = sorted({label for fit in fits for label in fit.hits})
    counts = (np.sum([fit.hits.get(k, (0, 0)) for fit in fits], axis=0) for k in labels)
    return {k: float(hit / n) for k, (hit, n) in zip(labels, counts, strict=True)}


def importances_of(fits: list[TestedFit]) -> pd.DataFrame | None:
    """A column that a split's pipeline did not make had no importance there."""
    found = [fit.importances for fit in fits]
    if any(weights is None for weights in found):
        return None
    return pd.DataFrame(found).fillna(0.0).rename_axis("run")


def stacked(curves: list[NDArray[Any]]) -> NDArray[Any]:
    """A run that stopped early keeps its last score."""
    longest = max(map(len, curves))
    return np.array([np.pad(c, (0, longest - len(c)), mode="edge") for c in curves])
