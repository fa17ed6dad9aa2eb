"""How long does it take, beside what a user would run instead?

Under a JAX that has a GPU, ``--only large`` times both sides on that.
"""

import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import fresh
import jax
import numpy as np
from harness import (
    Frames,
    Question,
    Record,
    Study,
    by_data,
    headline,
    markdown,
)
from problems import load, raw_split, spoil, table_names
from prosemble import models
from rivals import RIVALS, by_cleanlab, held_out_chances
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.auditing.cache import forget
from lvq_curriculum_plugin.training.trainer import Trainer

REPEATS = 3
LONG = 4
"""A run of more seconds is not repeated."""

MANY_ROWS = 100_000
SIZES = {"One a class": {}, "Size chosen": {"prototypes": "auto"}}
LARGE = [("GLVQ", 14_000, 200), ("GLVQ", 20_000, 200), ("GMLVQ", 20_000, 100)]
INTERFACE_TABLES = [
    ("small", "AER_CreditCard"),
    ("wild", "hotel_cancellation"),
    ("wild", "heloc"),
]
STEP_MODELS = (
    "GRLVQ",
    "LGMLVQ",
    "GTLVQ",
    "RSLVQ",
    "CELVQ",
    "SNG",
    "DKGLVQ",
    "SiameseGLVQ",
    "OCGLVQ",
)
"""One model of each family that takes a table of scaled numbers."""


def seconds_of(work: Callable[[], Any]) -> float:
    forget()  # Or a fit would reuse the audit of the one before.
    begun = time.perf_counter()
    jax.block_until_ready(work())
    return time.perf_counter() - begun


def side_by_side(*timers: Callable[[], float]) -> list[float]:
    """Return the median of each timer's runs, which alternate between the timers."""
    times: list[list[float]] = [[] for _ in timers]
    for _, (timer, found) in product(range(REPEATS), zip(timers, times, strict=True)):
        if not found or found[-1] < LONG:
            found.append(timer())
    return [float(np.median(found)) for found in times]


def _scaled(folder: Path, name: str, n_rows: int | None = None) -> tuple[Any, Any]:
    X, y = load(folder, name)
    return scale(X[:n_rows].astype(float)).astype("float32"), y[:n_rows].astype("int32")


def one_liner(options: Namespace, collection: str, name: str) -> Iterator[Record]:
    """Fresh processes of an earlier release and of this one, in CPU seconds."""
    for size, keywords in SIZES.items():
        run = partial(
            fresh.in_process, fresh.one_liner, options.data / collection, name, keywords
        )
        for fit, theirs, ours in zip(
            ("First", "Later"), run(package=options.release), run(), strict=True
        ):
            case = {"data": name, "tables": collection, "size": size, "fit": fit}
            yield case | {"theirs": theirs, "ours": ours}


def first_fits(options: Namespace, n_fits: int, strategy: str) -> Iterator[Record]:
    run = partial(fresh.in_process, fresh.on_iris, n_fits)
    theirs, ours = side_by_side(partial(run, None), partial(run, strategy))
    fits = (
        "first GMLVQ fit and prediction" if n_fits == 1 else f"first {n_fits} GLVQ fits"
    )
    yield {
        "work": f'A process\'s {fits} on iris, `"{strategy}"`',
        "theirs": theirs,
        "ours": ours,
    }


def large(options: Namespace, family: str, n_rows: int, steps: int) -> Iterator[Record]:
    """Later fits on ``letter``. prosemble compiles anew for each model."""
    X, y = _scaled(options.data, "letter", n_rows)
    model = partial(getattr(models, family), n_prototypes_per_class=3, epsilon=0.0)
    ways = {
        '`"soft"`': {"strategy": "soft"},
        '`"soft"`, `sampling=False`': {"strategy": "soft", "sampling": False},
        "`auto` with its audit": {},
    }
    fits = [
        partial(model(max_iter=steps).with_curriculum(**w).fit, X, y)
        for w in ways.values()
    ]
    accuracies = [100 * fit().score(X, y) for fit in fits]
    model(max_iter=2).fit(X, y)
    timers = (
        partial(seconds_of, f)
        for f in (lambda: model(max_iter=steps).fit(X, y).prototypes_, *fits)
    )
    theirs, *ours = side_by_side(*timers)
    for way, seconds, accuracy in zip(ways, ours, accuracies, strict=True):
        work = f"{family} on {n_rows:,} rows, {way}"
        yield {"work": work, "theirs": theirs, "ours": seconds, "accuracy": accuracy}


def steps(options: Namespace, family: str) -> Iterator[Record]:
    """The two loops alone on ``satellite``, once both are compiled."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from cases import CASES

    X, y = _scaled(options.data, "satellite")
    settings: dict[str, Any] = {"n_prototypes_per_class": 3}
    if family.startswith("OC"):
        settings, y = (
            {"target_label": 0},
            (y != np.bincount(y).argmax()).astype("int32"),
        )
    host, model = (
        CASES[family](max_iter=n, lr=0.01, epsilon=0.0, **settings)[0]
        for n in (20, 100)
    )
    classifier = model.with_curriculum(objective="host")
    first = classifier.fit(X, y, stop_at=1).prototypes_
    host.fit(X, y, first)
    theirs, ours = side_by_side(
        partial(_seconds_in, host, "_fit_loop", partial(host.fit, X, y, first)),
        partial(_seconds_in, Trainer, "run", partial(classifier.fit, X, y)),
    )
    yield {
        "data": family,
        "theirs": theirs / host.max_iter,
        "ours": ours / model.max_iter,
    }


def _seconds_in(owner: Any, method: str, fit: Callable[[], Any]) -> float:
    """Return how long one method takes within a fit."""
    real, spans = getattr(owner, method), []

    def timed(*arguments: Any, **named: Any) -> Any:
        begun = time.perf_counter()
        result = jax.block_until_ready(real(*arguments, **named))
        spans.append(time.perf_counter() - begun)
        return result

    with patch.object(owner, method, timed):
        fit()
    return sum(spans)


def auditing(options: Namespace) -> Iterator[Record]:
    X, truth = _scaled(options.data, "letter")
    y = spoil(truth, "10%", 0)
    theirs, ours = side_by_side(
        partial(seconds_of, lambda: by_cleanlab(y, held_out_chances(X, y, 0))),
        partial(seconds_of, lambda: lvq.audit(X, y).probability),
    )
    yield {
        "work": f"`audit` of {len(y):,} rows, beside cleanlab",
        "theirs": theirs,
        "ours": ours,
    }


def interfaces(options: Namespace, collection: str, name: str) -> Iterator[Record]:
    """What users call, beside scikit-learn's encoder and logistic regression."""
    X, X_test, y, y_test = raw_split(options.data / collection, name, 0)
    many = X_test.sample(MANY_ROWS, replace=True, random_state=0)
    # Other columns' values in each row make ten times as many different rows.
    tenfold = X.sample(10 * len(X), replace=True, random_state=0)
    labels = y[X.index.get_indexer(tenfold.index)]
    tenfold[X.columns[-1]] = np.random.default_rng(0).permutation(
        tenfold[X.columns[-1]]
    )
    ours, rival = (
        models.GMLVQ().with_curriculum(encode=True).fit(X, y),
        clone(RIVALS["Logistic"]).fit(X, y),
    )
    with tempfile.TemporaryDirectory() as folder:
        file, page = Path(folder, "model"), Path(folder, "page.html")
        both = {
            "`fit`": lambda model: clone(model).fit(X, y),
            "`fit` of ten times the rows": lambda model: clone(model).fit(
                tenfold, labels
            ),
            "`predict` of one row": lambda model: model.predict(X_test[:1]),
            f"`predict` of {MANY_ROWS:,} rows": lambda model: model.predict(many),
        }
        works = {
            work: [partial(call, ours), partial(call, rival)]
            for work, call in both.items()
        } | {
            "`explain` of one row": [partial(ours.explain, X_test[:1])],
            f"`explain` of {MANY_ROWS:,} rows": [partial(ours.explain, many)],
            "`to_html`": [partial(ours.to_html, page, X_test, y_test)],
            "`save`": [partial(ours.save, file)],
            "`load`": [partial(type(ours).load, file)],
            "`export_onnx`": [ours.export_onnx],
            "`audit`": [partial(lvq.audit, X, y)],
            "`compare`": [
                partial(lvq.compare, ours, X, y),
                partial(cross_val_score, rival, X, y),
            ],
        }
        for work, calls in works.items():
            times = side_by_side(*(partial(seconds_of, call) for call in calls))
            yield {"data": name, "work": work} | dict(
                zip(("ours", "theirs"), times, strict=False)
            )


def _median_and_least(ratios: Any) -> str:
    return f"{ratios.median():.1f} ({ratios.min():.1f})"


def tables(frames: Frames) -> dict[str, str]:
    for frame in frames.values():
        frame["ratio"] = frame["theirs"] / frame["ours"]
    since = [
        {
            "Tables": f"`{tables}/`",
            "Model": size,
            "Fit": fit,
            "The release (s)": f"{runs['theirs'].median():.2f}",
            "Now (s)": f"{runs['ours'].median():.2f}",
            "Times as fast: median (least)": _median_and_least(runs["ratio"]),
        }
        for (fit, tables, size), runs in frames["one_liner"].groupby(
            ["fit", "tables", "size"]
        )
    ]
    works = [
        run
        for study in ("first_fits", "large", "auditing")
        for run in frames[study].to_dict("records")
    ]
    beside = [
        {
            "Work": run["work"],
            "Theirs (s)": f"{run['theirs']:.2f}",
            "Ours (s)": f"{run['ours']:.2f}",
            "Times as fast": f"{run['ratio']:.1f}",
            "Training accuracy": f"{run['accuracy']:.1f}" if "accuracy" in run else "",
        }
        for run in works
    ]
    ratios = frames["steps"].set_index("data")[["ratio"]]
    beside.append(
        {
            "Work": f"A step of {len(ratios)} other models: median (least)",
            "Times as fast": _median_and_least(ratios["ratio"]),
        }
    )

    def cell(run: Any) -> str:
        return f"{1000 * run.ours:,.0f}" + (
            "" if np.isnan(run.theirs) else f" ({1000 * run.theirs:,.0f})"
        )

    calls = [
        {"Milliseconds": work}
        | {f"`{run.data}`": cell(run) for run in runs.itertuples()}
        for work, runs in frames["interfaces"].groupby("work", sort=False)
    ]
    shown = (
        run
        for run in works
        if run["work"].endswith(('"auto"`', '14,000 rows, `"soft"`'))
    )
    one_liner = frames["one_liner"].assign(
        model=lambda f: f["size"] + ", " + f["fit"].str.lower()
    )
    return {
        "Headline": markdown(
            [
                headline(
                    f"{run['work']}: seconds",
                    "prosemble",
                    f"{run['theirs']:.1f}",
                    f"{run['ours']:.1f}",
                )
                for run in shown
            ]
        ),
        "Beside others": markdown(beside),
        "Interfaces": markdown(calls),
        "Against the release": markdown(since),
        "Times as fast as the release by table": by_data(
            one_liner.pivot_table("ratio", "data", "model"), ".1f"
        ),
        "Times as fast a step by model": by_data(ratios, ".1f"),
    }


def _some_tables(options: Namespace) -> list[tuple[str, str]]:
    """Return every third small table, and every second of the larger ones."""
    strides = {"small": 3, "wild": 2}
    return [
        (c, name)
        for c, n in strides.items()
        for name in table_names(options.data / c)[::n]
    ]


QUESTION = Question(
    "speed",
    [
        Study(one_liner, _some_tables),
        Study(first_fits, lambda _: [(1, "auto"), (20, "soft")], is_timed=True),
        Study(large, lambda _: LARGE, is_timed=True),
        Study(auditing, lambda _: [()], is_timed=True),
        Study(steps, lambda _: zip(STEP_MODELS), is_timed=True),
        Study(interfaces, lambda _: INTERFACE_TABLES, is_timed=True),
    ],
    tables,
)

if __name__ == "__main__":
    QUESTION.run(__doc__)
