"""``compare``: run every contender on the same splits, and weigh the evidence."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from ..auditing.teachers.lookup import as_scorer
from ..auditing.teachers.teacher import Teacher
from ..common.tables import encode
from ..estimator import CurriculumClassifier
from ..fitting.scorers import teacher_for
from ..fitting.task import Options
from ..inputs.containers import refuse_sharded
from ..inputs.costs import cost_matrix
from ..inputs.labels import read_pair
from ..inputs.model_features import with_features, with_validation
from ..inputs.reader import read_rows
from ..inputs.row_data import RowData
from ..plugins.registry import adapt
from ..reports.comparison_page import write_comparison_page
from ..reports.markup import html_table, text_table
from .baselines import check_baselines, fit_and_test_baseline
from .bases import BASELINE
from .contenders import CONTROL_ORDERS, contenders_of
from .figures import ComparisonFigures
from .notices import holding_warnings, warn_once
from .paired_fits import Trial
from .pipelines import last_step
from .running import Contender, run_all
from .scores import COST, Score, scores_of
from .splits import SplittableRows, design
from .summaries import (
    importances_of,
    lines_of,
    paired_gain,
    recalls_of,
    stacked,
    where_known,
)
from .tuning import candidates, check_tune, commonest, tune_and_test, with_settings
from .verdicts import Interval


class Comparison(ComparisonFigures):
    """Strategies beside their controls. It prints as a table, in notebooks too."""

    def to_html(self, path: str | PathLike[str]) -> None:
        """Write one self-contained page: verdicts, plots and suspect rows."""
        write_comparison_page(path, self)

    def to_frame(self) -> pd.DataFrame:
        """Return a pandas frame with a line for each strategy and run.

        It has the ``strategy``, the ``split``, the ``seed``, each score under its name,
        each class's recall, ``n_prototypes``, the ``n_steps`` and ``seconds`` of the
        last fit, and each tuned setting under its name. All controls are in it, with
        the shuffled twins of all strategies.
        A pickle of format 3 or before has only the scores.
        """
        only_scores = (
            {"strategy": name, "split": i, self.scoring: score}
            for name, scores in self.scores.items()
            for i, score in enumerate(scores)
        )
        return pd.DataFrame(self.runs or only_scores)

    def __repr__(self) -> str:
        recalls = f"\n\n{text_table(self.recall_rows())}" if self.recalls else ""
        return f"{text_table(self.rows())}\n{self.method}{recalls}"

    def _repr_html_(self) -> str:
        recalls = html_table(self.recall_rows()) if self.recalls else ""
        return html_table(self.rows(), self.method) + recalls


def compare(
    model: Any,
    X: Any,
    y: Any,
    strategies: Any = None,
    *,
    baselines: Any = None,
    tune: Any = None,
    scoring: Any = None,
    groups: Any = None,
    cv: Any = None,
    verified: Any = None,
    checked: Any = None,
    votes: Any = None,
    seeds: Any = None,
    test_size: float | None = None,
    test_data: tuple[Any, Any] | None = None,
    sample_weight: Any = None,
    difficulty: Any = None,
    teacher_features: Any = None,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Comparison:
    """Test strategies against plain training and two controls, on your data.

    Within a run all fits have the same split and random start (unless the strategy
    brings its own). Where their numbers of steps differ, the table says so. ``anti``
    and ``random`` are the first strategy with its order reversed and shuffled, and all
    else equal. Each further strategy is also run in a shuffled order, to be judged
    "against random". Test rows never reach a teacher or a pipeline's fit, nor steer
    early stopping.

    An entry gets credit only for what it adds. A dict of keywords is built on the
    strategy that it changes, and any other entry with a weighting on itself without
    that. Such a base is run too, and the entry's gain and verdict are over it.

    Args:
        model: A model, a ``CurriculumClassifier`` whose options to use, or a
            ``Pipeline`` that ends in either. Or a dict of those, by name.
        X: The rows.
        y: Their labels.
        strategies: Names, or a dict from a name of your choice to a strategy or to
            a dict of ``with_curriculum``'s keywords. Default: the model's own
            strategy, or else ``"auto"``. Keywords change that default, unless they
            name another ``strategy``.
        baselines: A dict from a name of your choice to any scikit-learn classifier.
            Each is run on the same splits, and is compared with the first strategy.
            It gets ``X`` as it is, so give it a ``Pipeline`` if it needs scaling.
        tune: A dict from the names of ``set_params``, such as ``estimator__lr``, to the
            values to try. In each split, each strategy and control takes those that
            score best on 30% of its training rows. Baselines are not tuned.
        scoring: One of scikit-learn's names or scorers; or a list of them, or a dict
            from names of your choice. The first gives the verdicts and steers ``tune``.
            Default: accuracy, or balanced accuracy if a model has a ``class_weight``.
            With ``costs`` it is ``"neg_cost"``, minus the mean cost, and baselines
            decide by those costs too.
        groups: Each row's subject. It stays on one side of a split, and the teacher
            is told of it. Without groups, a row's exact copies stay with it.
        cv: A number of folds, a splitter or a list of splits, as in scikit-learn.
        verified: True for each label that is known to be right. Only those rows are
            tested on; the ones that are trained on count as in ``fit``.
        checked: The true labels of some rows, as in ``fit``. Only those rows, and any
            verified ones, are tested on. No fit sees the checks of its test rows.
        votes: As in ``fit``. Test rows are scored by ``y``, unless they are checked.
        seeds: How many seeds, or which. Default: 5. With ``cv`` each split is run
            once, or else with each seed that you give.
        test_size: The share of each stratified split to test on. Default: 0.3.
        test_data: ``(X, y)`` to test on, in place of splits.
        sample_weight: As in ``fit``. The scores are not weighted, but rows of
            weight zero are not tested on.
        difficulty: As in ``with_curriculum``; or an array of scores, for the
            strategies that would otherwise rank by the built-in teacher.
        teacher_features: As in ``fit``.
        confidence: The coverage of each strategy's interval.
        n_jobs: How many processes joblib runs.
        progress: Whether to show a bar. Default: on a terminal or in a notebook.
        **options: ``with_curriculum``'s keywords, for every strategy.
    """
    check_scalar(
        confidence,
        "confidence",
        Real,
        min_val=0,
        max_val=1,
        include_boundaries="neither",
    )
    refuse_sharded({"X": X, "y": y, "test_data": test_data}, "compare must split it")
    if "random_state" in options:
        raise ValueError(
            "Each run's random_state comes from seeds. Pass a list of them."
        )
    if (
        isinstance(difficulty, str)
        or callable(difficulty)
        or hasattr(difficulty, "fit")
    ):
        options["difficulty"], difficulty = difficulty, None
    with holding_warnings() as notices:
        lined_up = contenders_of(model, strategies, options)
        tune = check_tune(tune)
        found = lined_up.models
        tried = {
            name: candidates(found[name], tune, strategy == BASELINE)
            for name, (_, strategy) in lined_up.keys.items()
        }
        data = read_rows(
            X,
            y,
            sample_weight=sample_weight,
            difficulty=difficulty,
            teacher_features=teacher_features,
            groups=groups,
            verified=verified,
            checked=checked,
            votes=votes,
        )
        if test_data is not None:
            test_data = read_pair(test_data, "test_data")
        _check_columns(data, test_data, found.values())
        usable = {name: _usable(last_step(one), data) for name, one in found.items()}
        rows = SplittableRows.of(data)
        plan = design(X, rows, seeds, test_size, cv, test_data is not None)
    for name in "difficulty", "teacher_features", "votes":
        unused = all(getattr(taken, name) is None for taken in usable.values())
        if unused and getattr(data, name) is not None:
            raise ValueError(f"No strategy has a teacher that {name} could serve.")
    score, *further = scores_of(scoring, partial(_usual_score, found.values(), data))

    metadata = {"sample_weight": data.sample_weight, "groups": rows.users_groups}
    metadata = {k: v for k, v in metadata.items() if v is not None}
    trial = Trial(X, data.labels, rows, test_data, metadata, score, further)
    baselines = check_baselines(baselines, found, trial)
    first_name, first = next(iter(found.items()))

    # The baselines go first, so that a mistake in one shows at once.
    contenders: dict[str, Contender] = {
        name: partial(fit_and_test_baseline, name, baseline, first)
        for name, baseline in baselines.items()
    } | {
        name: partial(tune_and_test, rival, usable[name], tried[name])
        for name, rival in found.items()
    }
    # With tuning, a fit that ends with no order may have tried settings that had one.
    reordered = {} if tune else lined_up.reordered
    all_fits, noted = run_all(contenders, reordered, trial, plan.runs, n_jobs, progress)
    warn_once(notices + noted)
    all_fits = {name: all_fits[name] for name in (*found, *baselines)}
    names = lined_up.shown
    fits = {name: all_fits[name] for name in (*names, *baselines)}
    ours = {name: fits[name] for name in names}

    def gain(name: str, control: str) -> Interval:
        return paired_gain(fits[name], all_fits[control], plan, confidence)

    def is_paced(name: str) -> bool:
        return any(fit.is_paced for fit in fits[name])

    over_base = {
        name: gain(name, lined_up.built_on.get(name, prefix + BASELINE))
        for name, (prefix, _) in names.items()
    }
    twins = {name: twin for name, twin in lined_up.twins.items() if is_paced(name)}
    judged = [name for name in names if name not in lined_up.added_bases]
    of_baselines = {name: gain(name, first_name) for name in baselines}
    first = with_settings(first, commonest(fits[first_name]))
    last_step(first).set_params(random_state=plan.runs[0].seed)
    n_train = [len(trial.train_rows(run)) for run in plan.runs]
    n_test = [int(sum(n for _, n in fit.hits.values())) for fit in fits[first_name]]
    n_tested = n_test[0]
    if plan.overlap is not None:
        n_tested = len(np.unique(np.concatenate([run.test for run in plan.runs])))
    return Comparison(
        scores={n: np.array([t.parts.mean() for t in ts]) for n, ts in fits.items()},
        intervals=over_base | of_baselines,
        over_random={
            name: gain(name, twins[name]) if name in twins else Interval(0.0, 0.0, 0.0)
            for name in judged
        },
        unordered=tuple(name for name in judged if name not in twins),
        built_on={k: v for k, v in lined_up.built_on.items() if k in names},
        added_bases=tuple(lined_up.added_bases),
        reordered={k: v for k, v in lined_up.reordered.items() if k in names},
        mere_repeats=tuple(
            name
            for name, (_, strategy) in names.items()
            if strategy in CONTROL_ORDERS and not is_paced(name)
        ),
        further_scores=tuple(one.name for one in further),
        runs=lines_of(all_fits, plan, score.name),
        tuned=tuple(tune),
        recalls={name: recalls_of(ts) for name, ts in fits.items()},
        curves={name: stacked([t.curve for t in ts]) for name, ts in ours.items()},
        importances={name: importances_of(ts) for name, ts in ours.items()},
        n_prototypes=where_known(ours, "n_prototypes"),
        n_steps=where_known(ours, "n_steps"),
        risks=where_known(fits, "risks"),
        baselines=tuple(baselines),
        scoring=score.name,
        confidence=confidence,
        sizes=(n_train[0], n_test[0]),
        all_sizes=(n_train, n_test),
        n_tested=n_tested,
        fixed_test_set=plan.overlap is None,
        design=plan.words,
        tested="verified test" if rows.known_by and test_data is None else "test",
        names=names,
        example=(first_name, first),
        data=usable[first_name],
        metadata=metadata,
    )


def _check_columns(data: RowData, test_data: Any, rivals: Collection[Any]) -> None:
    """Refuse bad data before any fit. A pipeline or an encoder judges the columns."""
    if not any(last_step(rival) is not rival or rival.encode for rival in rivals):
        numbers = with_features(data.without_weightless_rows(), encoder=None)
        with_validation(numbers, test_data, "test_data")
    elif test_data is not None:
        encode(test_data[1], data.without_weightless_rows().classes, "test_data")


def _usual_score(rivals: Collection[Any], data: RowData) -> Score:
    costs = (last_step(rival).costs for rival in rivals)
    if matrices := [cost_matrix(c, data.classes) for c in costs if c is not None]:
        if np.ptp(matrices, axis=0).any():
            raise ValueError("The strategies have different costs, so give a scoring.")
        return Score(COST, None, (data.classes, matrices[0]))
    options = (adapt(last_step(rival).estimator).get_params() for rival in rivals)
    weighted = any(found.get("class_weight") is not None for found in options)
    return Score.of("balanced_accuracy" if weighted else "accuracy")


def _usable(classifier: CurriculumClassifier, data: RowData) -> RowData:
    """Keep what is meant for a teacher from a run that has no use for them."""
    recipe = Options.of(classifier).recipe()
    scorer = as_scorer(recipe.choices.difficulty)
    stands_in = (
        recipe.paced and scorer == Teacher() and "difficulty" not in recipe.given
    )
    scores = data.difficulty if stands_in else None
    taught = teacher_for(recipe, scorer, scores is not None)
    if taught:
        return replace(data, difficulty=scores)
    groups = data.groups if classifier.prototypes else None  # For choosing the size.
    return replace(
        data, difficulty=scores, teacher_features=None, groups=groups, votes=None
    )
