"""Does the audit find and count the wrong labels, and what do checks and votes add?"""

from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from curricula import RARE_CLASS
from fresh import in_process, precisions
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
from problems import (
    BY_PEOPLE,
    KINDS,
    REAL,
    UNSEEN,
    Problem,
    problem,
    real_arrays,
    real_split,
)
from prosemble.models import GLVQ, GMLVQ
from rivals import by_cleanlab, held_out_chances
from sklearn.metrics import average_precision_score, f1_score

from lvq_curriculum_plugin import audit

SEEDS = 0, 1, 2
REAL_PENALTY = 100
"""On the wide sets with real errors, cleanlab does best with this strong penalty."""

CHECKS = [("None", 0), ("At random", 25), ("At random", 100), ("`to_check`", 100)]
SMALL_TABLE = 500
"""A smaller table gets fewer checks, in proportion."""

PLANTED = [
    (kind, name, labels)
    for kind, (sets, all_) in KINDS.items()
    for name in sets
    for labels in all_
]
GROUPS = {"Real errors": REAL, "Real errors, unseen sets": UNSEEN}


def finding(options: Namespace, kind: str, name: str, labels: str) -> Iterator[Record]:
    """The audit beside cleanlab, with no checks."""
    is_real = labels == "real"
    for seed in SEEDS if name in REAL else SEEDS[:1]:
        data = problem(options.data, name, labels, seed)
        wrong, ours = data.y != data.truth, audit(data.X, data.y, random_state=seed)
        chances = held_out_chances(data.X, data.y, seed, REAL_PENALTY if is_real else 1)
        badness, named = by_cleanlab(data.y, chances)
        rows, is_likely = np.arange(len(wrong)), np.abs(ours.probability - 0.8) < 0.1
        found = {
            "data": name,
            "kind": kind if is_real else f"{kind}, {labels}",
            "Wrong": wrong.mean(),
            "`noise_rate`": ours.noise_rate,
            "Top of `noise_range`": ours.noise_range[1],
            "Named: audit": 100 * len(ours.suspects) / len(rows),
            "Named: cleanlab": 100 * named.mean(),
            "Likely": is_likely.sum(),
            "Likely and wrong": wrong[is_likely].sum(),
        }
        if wrong.any():
            found |= {
                "AP: audit": average_precision_score(wrong, ours.probability),
                "AP: cleanlab": average_precision_score(wrong, badness),
                "F1: `suspects`": f1_score(wrong, np.isin(rows, ours.suspects)),
                "F1: `disputed`": f1_score(wrong, np.isin(rows, ours.disputed)),
                "F1: cleanlab": f1_score(wrong, named),
            }
        yield found


def release(options: Namespace, kind: str) -> Iterator[Record]:
    """The same average precisions under an earlier release."""
    cases = [(name, "real", seed) for name in GROUPS.get(kind, ()) for seed in SEEDS]
    cases += [
        (name, labels, 0)
        for of, name, labels in PLANTED
        if of == kind and labels != "clean"
    ]
    found = in_process(precisions, options.data, cases, package=options.release)
    for (name, labels, _), precision in zip(cases, found, strict=True):
        yield {
            "data": name,
            "kind": kind if labels == "real" else f"{kind}, {labels}",
            "AP": precision,
        }


def _accuracy(data: Problem, y: Any, **given: Any) -> float:
    """Return the mean test accuracy of GLVQ and GMLVQ, in percent."""
    models = (family(n_prototypes_per_class=2) for family in (GLVQ, GMLVQ))
    fits = (model.with_curriculum().fit(data.X, y, **given) for model in models)
    return 100 * float(np.mean([fit.score(data.X_test, data.y_test) for fit in fits]))


def checks(options: Namespace, name: str) -> Iterator[Record]:
    """Some rows' true labels are revealed. The other rows are judged."""
    data = problem(options.data, name, "real", 0)
    wrong, unaided = data.y != data.truth, audit(data.X, data.y)
    for way, wanted in CHECKS:
        count = wanted * min(len(wrong), SMALL_TABLE) // SMALL_TABLE
        rows = np.random.default_rng(1).permutation(len(wrong))[:count]
        if way == "`to_check`":
            rows = unaided.to_check(count)["position"].to_numpy()
        checked = pd.Series(data.truth[rows], rows) if count else None
        found = audit(data.X, data.y, checked=checked)
        low, high = found.noise_range
        yield {
            "data": name,
            "model": f"{wanted}, {way.lower()}" if wanted else way,
            "AP": average_precision_score(
                *(np.delete(v, rows) for v in (wrong, found.probability))
            ),
            "Error of the rate": 100 * abs(found.noise_rate - wrong.mean()),
            "The range holds": low <= wrong.mean() <= high,
            "Accuracy": _accuracy(data, data.y, checked=checked),
        }


def votes(options: Namespace, name: str, seed: int) -> Iterator[Record]:
    """Several raters' consensus, beside their majority and cleanlab's CROWDLAB."""
    from cleanlab.multiannotator import get_label_quality_multiannotator

    arrays = real_arrays(options.data, name)
    data = problem(options.data, name, "real", seed)
    rows = real_split(arrays, seed)[0]
    cast = (
        pd.DataFrame(arrays["votes"][rows])
        .replace(-1, np.nan)
        .dropna(axis=1, how="all")
    )
    majority = arrays["y_majority"][rows]
    chances = held_out_chances(data.X, majority, seed, REAL_PENALTY)
    theirs = get_label_quality_multiannotator(cast, chances, verbose=False)
    labels = {
        "Majority": majority,
        "CROWDLAB": theirs["label_quality"]["consensus_label"].to_numpy(),
        "`votes=`": audit(data.X, votes=cast).consensus,
    }
    for way, y in labels.items():
        accuracy = (
            _accuracy(data, majority, votes=cast)
            if way == "`votes=`"
            else _accuracy(data, y)
        )
        yield {
            "data": name,
            "model": way,
            "Right": 100 * np.mean(y == data.truth),
            "Accuracy": accuracy,
        }


def _by_kind(frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    order = [
        *GROUPS,
        *dict.fromkeys(f"{kind}, {labels}" for kind, _, labels in PLANTED),
    ]
    return {
        kind: frame[frame["kind"] == kind].groupby("data").mean(numeric_only=True)
        for kind in order
    }


def _share_wrong(found: pd.DataFrame) -> str:
    if not found["Likely"].any():
        return "None stated"
    return f"{found['Likely and wrong'].sum() / found['Likely'].sum():.2f}"


def _beyond_range(found: pd.DataFrame) -> str:
    return f"{np.sum(found['Wrong'] > found['Top of `noise_range`'])} of {len(found)}"


def tables(frames: Frames) -> dict[str, str]:
    kinds, former = _by_kind(frames["finding"]), _by_kind(frames["release"])
    noisy = {kind: found for kind, found in kinds.items() if not kind.endswith("clean")}
    real = kinds["Real errors"].mean()
    finding = [
        {"Labels": kind, "AP": f"{found['AP: audit'].mean():.2f}"}
        | {
            "Over cleanlab": mean_and_worst(
                found["AP: audit"] - found["AP: cleanlab"], "+.2f"
            )
        }
        | {k: f"{found[k].mean():.2f}" for k in found if k.startswith("F1")}
        | {"Wrong where 0.7 to 0.9 is stated": _share_wrong(found)}
        for kind, found in noisy.items()
    ]
    named = [
        {"Rows named (%)": kind}
        | {
            way: mean_and_worst(found[f"Named: {way}"], ".1f", True)
            for way in ("audit", "cleanlab")
        }
        for kind, found in kinds.items()
        if kind not in noisy
    ]
    shares = ["Wrong", "`noise_rate`", "Top of `noise_range`"]
    counting = [
        {"Labels": kind}
        | {k: f"{kinds[kind][k].mean():.2f}" for k in shares}
        | {"Sets with more wrong than that top": _beyond_range(kinds[kind])}
        for kind in GROUPS
    ]
    since = [
        {
            "Labels": kind,
            "AP over the release's": mean_and_worst(
                found["AP: audit"] - former[kind]["AP"], "+.3f"
            ),
        }
        for kind, found in noisy.items()
        if len(former[kind])
    ]
    checked = frames["checks"]
    accuracy, mean = (
        means(checked[checked["data"] != RARE_CLASS], "Accuracy"),
        checked.groupby("model").mean(numeric_only=True),
    )
    of_checks = [
        {
            "Checks": way,
            "Accuracy": f"{accuracy[way].mean():.1f}",
            "Over none": mean_and_worst(accuracy[way] - accuracy["None"]),
            "AP on the other rows": f"{mean['AP'][way]:.2f}",
            "Error of `noise_rate` (points)": f"{mean['Error of the rate'][way]:.1f}",
            "`noise_range` holds": f"{mean['The range holds'][way]:.0%}",
        }
        for way in accuracy
    ]
    right, trained = (
        means(frames["votes"], figure) for figure in ("Right", "Accuracy")
    )
    of_votes = [
        {
            "Labels": way,
            "Right (%)": f"{right[way].mean():.1f}",
            "Over the majority": mean_and_worst(right[way] - right["Majority"]),
            "The model's accuracy over it": mean_and_worst(
                trained[way] - trained["Majority"]
            ),
        }
        for way in right
    ]
    by_set = pd.concat([kinds[kind] for kind in GROUPS])
    return {
        "Headline": markdown(
            [
                headline(
                    "Average precision in finding real wrong labels",
                    "cleanlab",
                    f"{real['AP: cleanlab']:.2f}",
                    f"{real['AP: audit']:.2f}",
                )
            ]
        ),
        "Finding": markdown(finding),
        "Clean tables": markdown(named),
        "Counting": markdown(counting),
        "Checks": markdown(of_checks),
        "Votes": markdown(of_votes),
        "Against the release": markdown(since),
        "By set with real errors": by_data(
            by_set[[*shares, *(k for k in by_set if k[:2] in ("AP", "F1"))]], ".2f"
        ),
        "Accuracy with checks by set": by_data(accuracy, ".1f"),
        "Right labels with votes by set": by_data(right, ".1f"),
        "Accuracy with votes by set": by_data(trained, ".1f"),
    }


_REAL_CASES = [(kind, name, "real") for kind, sets in GROUPS.items() for name in sets]
QUESTION = Question(
    "wrong_labels",
    [
        Study(finding, lambda _: _REAL_CASES + PLANTED),
        Study(checks, lambda _: zip(REAL)),
        Study(votes, lambda _: product(BY_PEOPLE, SEEDS)),
        Study(release, lambda _: zip(["Real errors", *KINDS]), is_of_rivals=True),
    ],
    tables,
)

if __name__ == "__main__":
    QUESTION.run(__doc__)
