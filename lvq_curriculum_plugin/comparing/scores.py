"""The score that a comparison goes by, and each test row's part in it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer

from ..common.tables import encode, take
from .notices import holding_warnings

_BLOCKS = 12
COST = "neg_cost"
_OTHER_COLUMNS = {"strategy", "split", "seed", "n_prototypes", "n_steps", "seconds"}


class Score(NamedTuple):
    """A name, and a scikit-learn scorer; None where the predictions give the score.

    Attributes:
        costs: For the score ``neg_cost``: the classes, and their matrix of costs.
    """

    name: str
    scorer: Callable[..., float] | None
    costs: tuple[NDArray[Any], NDArray[Any]] | None = None

    @classmethod
    def of(cls, scoring: Any) -> Self:
        if isinstance(scoring, str):
            by_hits = scoring in ("accuracy", "balanced_accuracy")
            return cls(scoring, None if by_hits else get_scorer(scoring))
        if not callable(scoring):
            raise TypeError(
                "scoring must be one of scikit-learn's names or a scorer "
                f"(estimator, X, y), or a list or a dict of those, got {scoring!r}."
            )
        scorer = get_scorer(scoring)
        inner = getattr(scorer, "_score_func", scorer)
        name = getattr(inner, "__name__", "score").removesuffix("_score").strip("<_>")
        if name == "lambda":
            name = "score"
        is_loss = getattr(scorer, "_sign", 1) < 0
        return cls(f"neg_{name}" if is_loss else name, scorer)

    def __call__(self, model: Any, X: Any, y: NDArray[Any]) -> float:
        if self.scorer is None:
            return float(self._by_row(model.predict(X), y).mean())
        present = np.unique(y).tolist()
        undefined = (
            f"The score {self.name} is undefined on a split whose test rows have the "
            f"classes {present}. Use larger or stratified splits, leave out the "
            "classes of a single row, or choose another scoring."
        )
        try:
            value = float(self.scorer(model, X, y))
        except ValueError as error:
            if len(present) == len(model.classes_):
                raise
            raise ValueError(undefined) from error
        if not np.isfinite(value):
            raise ValueError(undefined)
        return value

    def parts(self, model: Any, X: Any, y: NDArray[Any], units: Any) -> NDArray[Any]:
        """Return independent values whose mean is the score: pseudo-values.

        There is one for each unit: a group, or a row with its copies. A scorer is a
        black box, so it is run again without each of a few blocks of them: the
        jackknife.
        """
        units = np.unique(units, return_inverse=True)[1]
        if self.scorer is None:
            rows = self._by_row(model.predict(X), y)
            pulls = np.bincount(units, rows - rows.mean())
            return rows.mean() + pulls * len(pulls) / len(y)
        score, label = self(model, X, y), np.empty(units.max() + 1, y.dtype)
        label[units] = y
        block = (np.argsort(np.argsort(label, kind="stable")) % _BLOCKS)[units]
        rests = (np.flatnonzero(block != b) for b in range(block.max() + 1))
        found = np.array([self._or(score, model, take(X, r), y[r]) for r in rests])
        return score + (len(found) - 1) * (found.mean() - found)

    def _by_row(self, predicted: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
        if self.costs is not None:
            classes, matrix = self.costs
            return -matrix[encode(y, classes, "y"), encode(predicted, classes, "y")]
        hits = predicted == y
        if self.name == "accuracy":
            return hits.astype(float)
        _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        recall = np.bincount(codes, hits) / sizes
        return recall.mean() + (hits - recall[codes]) * sizes.mean() / sizes[codes]

    def _or(self, default: float, model: Any, X: Any, y: NDArray[Any]) -> float:
        """Without its block a class may be absent, and the score undefined."""
        try:
            with holding_warnings():
                return self(model, X, y)
        except (ValueError, UndefinedMetricWarning):
            return default


def scores_of(scoring: Any, usual: Callable[[], Score]) -> list[Score]:
    """Read ``compare``'s ``scoring``. ``usual`` gives the default, or the costs."""

    def read(one: Any) -> Score:
        if not isinstance(one, str) or one != COST:
            return Score.of(one)
        if usual().name != COST:
            raise ValueError(f"The score {COST} needs costs.")
        return usual()

    if scoring is None:
        return [usual()]
    if isinstance(scoring, Mapping):
        scores = [Score(str(k), read(one).__call__) for k, one in scoring.items()]
    elif isinstance(scoring, list | tuple):
        scores = [read(one) for one in scoring]
    else:
        scores = [read(scoring)]
    names = [score.name for score in scores]
    if not names:
        raise ValueError("scoring is empty. Give at least one score.")
    if len(set(names) - _OTHER_COLUMNS) < len(names):
        raise ValueError(
            f"Each of the scores {names} needs a name that no other column of the "
            "results has. Give a dict from names of your choice to the scorers."
        )
    return scores
