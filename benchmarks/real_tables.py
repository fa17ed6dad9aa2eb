"""How good are its risks and decisions on public tables as they come?"""

import warnings
from argparse import Namespace
from collections.abc import Iterator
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
from problems import MANY, TWO, figures, problem, raw_split, table_names
from prosemble.models import GMLVQ
from rivals import RIVALS
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.svm import SVC

SEEDS = 0, 1, 2
ONE, SIZED = "One prototype a class", '`prototypes="auto"`'
OURS: dict[str, dict[str, Any]] = {ONE: {}, SIZED: {"prototypes": "auto"}}
PARTS: dict[str, dict[str, Any]] = {
    "`practice=0`": {"practice": 0},
    '`scales="standard"`': {"scales": "standard"},
    '`objective="host"`': {"objective": "host"},
    "`max_columns=8`": {"max_columns": 8},
}
ENCODED, SCALED = "`encode=True`", "`auto` on scaled numbers"
FEWEST_OWN_ROWS = 5
HARMFUL_LOG_LOSS = 0.1
DEAR_MISS, MAX_ERROR, BATCH = 5, 0.1, 50


def encoding(**options: Any) -> Any:
    return GMLVQ().with_curriculum(encode=True, **options)


def wild(options: Namespace, name: str) -> Iterator[Record]:
    """Our models and their rivals. On the first split, each part is turned off too."""
    for seed in SEEDS:
        X, X_test, y, y_test = raw_split(options.data / "wild", name, seed)
        ways = OURS | PARTS if seed == 0 else OURS
        fits = {label: clone(rival).fit(X, y) for label, rival in RIVALS.items()}
        fits |= {label: encoding(**way).fit(X, y) for label, way in ways.items()}
        for label, fit in fits.items():
            found = {"data": name, "model": label, "seed": seed}
            if label in OURS:
                found |= _typicality(fit, X, y)
            if label == ONE:
                found |= _decisions(fit, fits["Logistic"], X_test, y_test)
            yield found | figures(fit, X_test, y_test)


def ebm(options: Namespace, name: str) -> Iterator[Record]:
    """An explainable boosting machine at its defaults, which take minutes a table."""
    from interpret.glassbox import ExplainableBoostingClassifier

    X, X_test, y, y_test = raw_split(options.data / "wild", name, 0)
    fit = ExplainableBoostingClassifier(n_jobs=1).fit(X, y)
    yield {"data": name, "model": "EBM", "seed": 0} | figures(fit, X_test, y_test)


def small(options: Namespace, name: str) -> Iterator[Record]:
    """Labels that are recorded facts, which the default must not harm."""
    for seed in SEEDS:
        X, X_test, y, y_test = raw_split(options.data / "small", name, seed)
        logistic, model = clone(RIVALS["Logistic"]).fit(X, y), GMLVQ(random_seed=seed)
        numbers, new = (logistic[:-1].transform(rows) for rows in (X, X_test))
        fits = {
            "Commonest class": (DummyClassifier().fit(X, y), X_test),
            "Logistic": (logistic, X_test),
            "Plain": (model.with_curriculum("vanilla").fit(numbers, y), new),
            ENCODED: (model.with_curriculum(encode=True).fit(X, y), X_test),
            SCALED: (model.with_curriculum().fit(numbers, y), new),
        }
        for label, (fit, rows) in fits.items():
            found = {"data": name, "model": label, "seed": seed}
            if label in (ENCODED, SCALED):  # A cut or relabelled row never enters.
                found["Changed"] = 100 * np.mean(fit.entry_step_ < 0)
            yield found | figures(fit, rows, y_test)


def clean(options: Namespace, name: str) -> Iterator[Record]:
    """Scaled numbers whose classes mostly lie apart, beside a tuned SVM."""
    data = problem(options.data, name, "clean", 0)
    widths = np.array([0.3, 1, 3]) / data.X.shape[1]
    models = {label: GMLVQ().with_curriculum(**way) for label, way in OURS.items()}
    models["SVM"] = GridSearchCV(SVC(), {"C": [1, 10], "gamma": widths}, cv=3)
    for label, model in models.items():
        fit = model.fit(data.X, data.y)
        points = fit.best_estimator_.support_ if label == "SVM" else fit.prototypes_
        accuracy = 100 * fit.score(data.X_test, data.y_test)
        yield {
            "data": name,
            "model": label,
            "Accuracy": accuracy,
            "Points": len(points),
        }


def _typicality(classifier: Any, X: Any, y: Any) -> Record:
    """Count prototypes with too few rows, and numbers that are typical of theirs."""
    frame, numbers = classifier.prototype_frame(), X.select_dtypes("number")
    numbers = numbers[numbers.columns.intersection(frame.columns)]
    points = np.asarray(classifier.prototypes_, float)
    pulled = points @ np.asarray(classifier.lambda_matrix, float)
    distances = (
        np.sum(pulled * points, axis=1) - 2 * classifier.model_rows(X) @ pulled.T
    )
    labels = frame["label"].to_numpy()
    owners = np.where(y[:, None] == labels, distances, np.inf).argmin(axis=1)
    has_enough = np.bincount(y) >= FEWEST_OWN_ROWS * np.bincount(labels)
    is_small = np.bincount(owners, minlength=len(labels)) < FEWEST_OWN_ROWS
    is_typical = []
    for j, values in frame[numbers.columns].astype(float).iterrows():
        low, high = numbers[owners == j].quantile([0.2, 0.8]).to_numpy()
        is_inside = (low <= values) & (values <= high) & (numbers == values).any()
        is_typical += is_inside[values.notna()].tolist()
    return {
        "Prototypes": len(points),
        "Small": np.sum(is_small & has_enough[labels]),
        "Typical": sum(is_typical),
        "Numbers": len(is_typical),
        "By means": "cases" in classifier.recipe_,
    }


def _decisions(ours: Any, logistic: Any, X: Any, y: Any) -> Record:
    """Half of the test rows set the rule for referral, and the others test it."""
    rare = np.bincount(y).argmin()
    held, new, y_held, y_new = train_test_split(
        X, y, test_size=0.5, stratify=y, random_state=0
    )
    is_decided = ~ours.with_referral(held, y_held, MAX_ERROR).refers(new)
    is_wrong = is_decided & (ours.predict(new) != y_new)
    found = {
        "Decided": 100 * is_decided.mean(),
        "Decided wrongly": 100 * is_wrong[y_new == rare].mean(),
    }
    if len(ours.classes_) == 2:
        costs = np.where(np.arange(2) == rare, DEAR_MISS, 1)
        predicted = ours.set_params(costs=dict(enumerate(costs))).predict(X)
        ours.set_params(costs=None)
        is_risky = logistic.predict_proba(X)[:, rare] > 1 / (1 + DEAR_MISS)
        theirs = np.where(is_risky, rare, 1 - rare)
        found["Cost"] = costs[y] @ (predicted != y) / (costs[y] @ (theirs != y))
    return found | _alarms(ours, X, y)


def _alarms(ours: Any, X: Any, y: Any) -> Record:
    """Predict sound batches, and then some whose most important number is broken."""

    def warning_on(rows: Any) -> str:
        with warnings.catch_warnings(record=True, action="always") as caught:
            ours.predict(rows)
        return " ".join(str(w.message) for w in caught if "drift" in str(w.message))

    ranked = X.columns[np.argsort(-ours.feature_importances_)]
    name = next(name for name in ranked if X[name].dtype.kind in "if")
    sound = [X, X[:1], X[:BATCH], *(X[y == k] for k in np.unique(y))]
    broken = [X.assign(**{name: values}) for values in (1000 * X[name], np.nan, 0.0)]
    return {
        "Sound": len(sound),
        "False alarms": sum(bool(warning_on(rows)) for rows in sound),
        "Broken": len(broken),
        "Named": sum(repr(name) in warning_on(rows) for rows in broken),
    }


def _gains(frame: pd.DataFrame, figure: str, rival: str) -> pd.DataFrame:
    scores = means(frame, figure)
    return scores.sub(scores[rival], axis=0)


def _against(frame: pd.DataFrame, rival: str, models: list[str]) -> str:
    forms = {
        "AUC": "+.2f",
        "Accuracy": "+.2f",
        "Mean recall": "+.2f",
        "Log-loss": "+.3f",
    }
    return markdown(
        [
            {"Model": model}
            | {
                figure: mean_and_worst(
                    _gains(frame, figure, rival)[model], form, figure == "Log-loss"
                )
                for figure, form in forms.items()
            }
            for model in models
        ]
    )


def _count(frame: pd.DataFrame, some: str, of: str) -> str:
    return f"{frame[some].sum():.0f} of {frame[of].sum():.0f}"


def _prototypes(frame: pd.DataFrame) -> str:
    rows = []
    for model in OURS:
        own = frame[frame["model"] == model]
        typical = own["Typical"].sum() / own["Numbers"].sum()
        rows.append(
            {
                "Model": model,
                "Prototypes: mean (most)": mean_and_worst(
                    own["Prototypes"], ".1f", True
                ),
                "With under five rows": _count(own, "Small", "Prototypes"),
                "Typical numbers": f"{typical:.1%}",
                "Fits that decide by means": _count(own.assign(n=1), "By means", "n"),
            }
        )
    return markdown(rows)


def _harm(frame: pd.DataFrame) -> str:
    lines = {
        "Log-loss over logistic regression": ("Log-loss", "Logistic", "+.3f"),
        "AUC over logistic regression": ("AUC", "Logistic", "+.1f"),
        "Rarest class's recall over logistic regression": (
            "Rarest recall",
            "Logistic",
            "+.1f",
        ),
        "Accuracy over a plain fit": ("Accuracy", "Plain", "+.1f"),
        "Accuracy over the commonest class": ("Accuracy", "Commonest class", "+.1f"),
    }
    cells = {
        title: [
            mean_and_worst(
                _gains(frame, figure, rival)[model], form, figure == "Log-loss"
            )
            for model in (ENCODED, SCALED)
        ]
        for title, (figure, rival, form) in lines.items()
    }
    changed, losses = (
        means(frame, "Changed"),
        frame.pivot_table("Log-loss", ["data", "seed"], "model"),
    )
    excess = [losses[model] - losses["Logistic"] for model in (ENCODED, SCALED)]
    cells["Rows cut or relabelled (%)"] = [
        mean_and_worst(changed[m], ".1f", True) for m in (ENCODED, SCALED)
    ]
    cells[f"Fits over {HARMFUL_LOG_LOSS} worse in log-loss (the worst fit)"] = [
        f"{np.sum(e > HARMFUL_LOG_LOSS)} of {len(e)} ({e.max():+.2f})" for e in excess
    ]
    return markdown(
        [{"Figure": k, ENCODED: a, SCALED: b} for k, (a, b) in cells.items()]
    )


def _of_decisions(frame: pd.DataFrame) -> str:
    own = frame[frame["model"] == ONE]
    mean = own.groupby("data").mean(numeric_only=True)
    cells = {
        f"Cost over logistic regression's, at {DEAR_MISS} for a miss": mean_and_worst(
            mean["Cost"].dropna(), ".2f", True
        ),
        f"Rarest class decided wrongly at `max_error={MAX_ERROR}` (%)": mean_and_worst(
            mean["Decided wrongly"], ".1f", True
        ),
        "Rows decided, and not referred (%)": mean_and_worst(mean["Decided"], ".0f"),
        "Sound batches that raise a warning": _count(own, "False alarms", "Sound"),
        "Columns named when scaled, blank or stuck at 0": _count(
            own, "Named", "Broken"
        ),
    }
    return markdown(
        [{"Figure": figure, "Result": cell} for figure, cell in cells.items()]
    )


def tables(frames: Frames) -> dict[str, str]:
    wild, small, clean = (frames[name] for name in ("wild", "small", "clean"))
    first = wild[wild["seed"] == 0]
    with_ebm = pd.concat(
        [first[first["data"].isin(frames["ebm"]["data"])], frames["ebm"]]
    )
    auc, loss = means(wild, "AUC").mean(), means(small, "Log-loss").mean()
    accuracy, points = (means(clean, figure) for figure in ("Accuracy", "Points"))
    with_svm = [
        {
            "Model": model,
            "Accuracy": f"{accuracy[model].mean():.1f}",
            "Against the SVM": mean_and_worst(accuracy[model] - accuracy["SVM"]),
            "Prototypes or support vectors": f"{points[model].mean():.0f}",
        }
        for model in accuracy
    ]
    rivals = f"{auc['Logistic']:.1f}; boosting: {auc['Boosting']:.1f}"
    return {
        "Headline": markdown(
            [
                headline(
                    "AUC on 24 raw tables, with `encode=True`",
                    "Logistic regression",
                    rivals,
                    f"{auc[ONE]:.1f}; with {SIZED}: {auc[SIZED]:.1f}",
                ),
                headline(
                    "Log-loss on 56 small tables, with `encode=True`",
                    "Logistic regression",
                    f"{loss['Logistic']:.3f}",
                    f"{loss[ENCODED]:.3f}",
                ),
            ]
        ),
        "Against boosting": _against(wild, "Boosting", ["Logistic", *OURS]),
        "Against EBM": _against(with_ebm, "EBM", ["Boosting", *OURS])
        + f"\n\nThese are {len(frames['ebm'])} tables, on the first split.",
        "Parts": _against(first, ONE, list(PARTS)),
        "Prototypes": _prototypes(wild),
        "Harm": _harm(small),
        "Decisions": _of_decisions(wild),
        "Against an SVM": markdown(with_svm),
        "AUC by table": by_data(means(wild, "AUC")[[*RIVALS, *OURS]], ".1f"),
        "Accuracy by table": by_data(means(wild, "Accuracy")[[*RIVALS, *OURS]], ".1f"),
        "Prototypes by table": by_data(means(wild, "Prototypes"), ".0f"),
        "Log-loss by small table": by_data(means(small, "Log-loss"), ".3f"),
        "Accuracy by clean table": by_data(accuracy, ".1f"),
    }


def _each_table(collection: str) -> Any:
    return lambda options: zip(table_names(options.data / collection))


QUESTION = Question(
    "real_tables",
    [
        Study(wild, _each_table("wild")),
        Study(small, _each_table("small")),
        Study(clean, lambda _: zip(MANY + TWO)),
        Study(ebm, _each_table("wild"), is_of_rivals=True),
    ],
    tables,
)

if __name__ == "__main__":
    QUESTION.run(__doc__)
