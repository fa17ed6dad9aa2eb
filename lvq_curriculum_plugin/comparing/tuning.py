"""Choose a contender's settings inside one split, on its training rows alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from ..errors import DivergenceError
from ..fitting.task import Options
from ..inputs.row_data import RowData
from ..strategies.recipe import KEYWORDS
from .notices import holding_warnings
from .paired_fits import TestedFit, Trial, fit_and_score, fit_and_test
from .pipelines import last_step
from .splits import Split, inner_runs

Candidate = dict[str, Any]
_NOT_TUNED = {
    "order": "the controls set it",
    "strategy": "the controls follow from it",
    "random_state": "it comes from seeds",
}


def check_tune(tune: Any) -> dict[str, list[Any]]:
    """Return the values to try for each name."""
    if tune is None:
        return {}
    if not isinstance(tune, Mapping) or not tune:
        raise TypeError(
            "tune must be a dict from the names of settings to the values to try, such "
            f"as {{'estimator__lr': [0.01, 0.1]}}, got {tune!r}."
        )
    ParameterGrid(tune)  # This refuses what is no list of values.
    for name in tune:
        if why := _NOT_TUNED.get(name.rpartition("__")[2]):
            raise ValueError(f"{name} cannot be tuned, as {why}.")
    return {name: list(values) for name, values in tune.items()}


def candidates(model: Any, tune: Mapping[str, Any], is_plain: bool) -> list[Candidate]:
    """Return the settings to try. Plain training takes no keyword of a strategy."""

    def is_of_strategy(name: str) -> bool:
        path = name.split("__")
        return "estimator" not in path and not set(path).isdisjoint(KEYWORDS)

    own = {k: v for k, v in tune.items() if not (is_plain and is_of_strategy(k))}
    found = list(ParameterGrid(own))
    for settings in found:  # A wrong name or value shows now, before any fit.
        Options.of(last_step(with_settings(model, settings))).recipe()
    return found


def with_settings(model: Any, settings: Candidate) -> Any:
    """Return a copy. A name is the classifier's; in a pipeline it may be a step's."""
    model = clone(model)
    steps = dict(getattr(model, "steps", ()))
    for name, value in settings.items():
        owner = model if name.partition("__")[0] in steps else last_step(model)
        owner.set_params(**{name: clone(value, safe=False)})
    return model


def tune_and_test(
    model: Any, data: RowData, tried: list[Candidate], trial: Trial, run: Split
) -> TestedFit:
    """Take the settings that score best on held-out training rows; then fit on all."""
    chosen = tried[0]
    if len(tried) > 1:
        inner = inner_runs(trial.rows, run)
        models = (with_settings(model, settings) for settings in tried)
        with holding_warnings():  # Drop them: the final fit gives the same.
            results = [_scores(one, data, trial, inner) for one in models]
        chosen = tried[_best(*np.moveaxis(np.array(results), -1, 0))]
    found = fit_and_test(with_settings(model, chosen), data, trial, run)
    return found._replace(settings=chosen)


def commonest(fits: list[TestedFit]) -> Candidate:
    """Return the settings that most runs chose."""
    chosen = [fit.settings or {} for fit in fits]
    texts = list(map(repr, chosen))
    return chosen[texts.index(max(texts, key=texts.count))]


def _best(scores: NDArray[Any], brier: NDArray[Any]) -> int:
    """Pick a candidate. Both arrays have the shape (candidates, inner splits).

    On a small table a score such as accuracy hangs on one or two rows. So among those
    within a standard error of the best, the one with the best probabilities wins.
    """
    best, n_splits = int(scores.mean(axis=1).argmax()), scores.shape[1]
    if n_splits == 1 or not np.isfinite(scores[best]).all():
        return best
    (sound,) = np.nonzero(np.isfinite(scores).all(axis=1))
    gaps = scores[best] - scores[sound]
    close = sound[gaps.mean(axis=1) <= gaps.std(axis=1, ddof=1) / n_splits**0.5]
    return int(close[brier[close].mean(axis=1).argmin()])


def _scores(model: Any, data: RowData, trial: Trial, runs: list[Split]) -> list[Any]:
    try:
        return [fit_and_score(model, data, trial, run, len(runs) > 1) for run in runs]
    except DivergenceError:  # A rate that is too high is just a bad candidate.
        return [(-np.inf, np.inf)] * len(runs)
