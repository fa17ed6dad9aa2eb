"""What a fit is asked to do: its options, its arguments and, once read, its task."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from ..adapter import Adapter, Settings
from ..auditing.teachers.lookup import as_scorer
from ..auditing.teachers.scorer import Scorer
from ..auditing.teachers.teacher import Teacher
from ..common.outliers import Fences
from ..common.shards import ShardedRows
from ..inputs.directions import feature_directions
from ..inputs.row_data import RowData
from ..options import OPTIONS, check_values
from ..strategies.presets import Strategy
from ..strategies.recipe import KEYWORDS, Recipe, resolve
from .resuming import Identity, Preset
from .scorers import teacher_for

_AMPLE_ROWS = 20
"""With so many rows a column in every class, practice rows take most of a fit's time
and add next to nothing, unless there are scales to learn."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """A classifier's options, as the user set them. ``keywords`` are the strategy's."""

    estimator: Any
    strategy: str | Strategy
    keywords: dict[str, Any]
    prototypes: str | None
    encode: bool
    max_columns: int | None
    monotonic_cst: Any
    costs: Any
    devices: Sequence[jax.Device] | None
    random_state: int | np.random.RandomState | None
    progress: bool | None

    @classmethod
    def of(cls, classifier: BaseEstimator) -> Self:
        names = [field.name for field in fields(cls) if field.name != "keywords"]
        return cls(
            keywords={name: getattr(classifier, name) for name in KEYWORDS},
            **{name: getattr(classifier, name) for name in names},
        )

    def recipe(self, preset: Preset | None = None) -> Recipe:
        """Check all values, and apply the keywords. ``preset`` is a paused fit's."""
        check_values({k: v for k, v in vars(self).items() if k in OPTIONS})
        pinned = None if preset is None else preset.choices_for(self.strategy)
        return resolve(self.strategy, self.keywords, pinned)

    def beyond_strategy(self) -> dict[str, Any]:
        """Return the other options that bear on how the model trains."""
        return {
            "random_state": self.random_state,
            "prototypes": self.prototypes,
            "max_columns": self.max_columns,
            "monotonic_cst": self.monotonic_cst,
        }


@dataclass(frozen=True, kw_only=True)
class FitArguments:
    """Those of ``fit`` that have no entry for each row.

    Attributes:
        validation: ``(X, y)``, and ``validation_name`` what the user called them.
    """

    validation: tuple[Any, Any] | None = None
    validation_name: str = "validation_data"
    initial_prototypes: Any = None
    initial_labels: Any = None
    stop_at: int | None = None
    resume: bool = False


@dataclass(frozen=True, kw_only=True)
class Task:
    """Rows with their features, and options that are known to suit them and the model.

    Attributes:
        adapter: That of a fresh copy of the user's model, and ``settings`` its own.
        recipe: Without what cannot apply. Its ``"auto"`` choices are still open.
        identity: What a resumed fit is compared with, and ``preset`` what it keeps of
            the strategy.
    """

    data: RowData
    adapter: Adapter
    settings: Settings
    recipe: Recipe
    options: Options
    seed: int
    stop_at: int | None
    identity: Identity
    preset: Preset

    @cached_property
    def given_labels(self) -> NDArray[np.int32]:
        """The rows' codes, with one for all classes that the model merges."""
        return self.adapter.merge_labels(self.data.y)

    @cached_property
    def scorer(self) -> Scorer:
        """The measure of difficulty."""
        return as_scorer(self.recipe.choices.difficulty)

    @cached_property
    def teacher(self) -> Teacher | None:
        """The teacher that the fit consults, if it has use for one."""
        return teacher_for(self.recipe, self.scorer, self.data.difficulty is not None)

    @property
    def may_practise(self) -> bool:
        """Whether practice rows were asked for, or would be worth their time."""
        data, count = self.data, self.recipe.choices.practice
        if count != "auto":
            return bool(count)
        is_ample = np.bincount(data.y).min() >= _AMPLE_ROWS * data.X.shape[1]
        return data.encoder is not None or not is_ample

    @property
    def own_teacher_marks(self) -> bool:
        """Whether a user's classifier can be judged fairly, and can score new rows."""
        if self.teacher is None or self.teacher.classifier is None:
            return False
        return self.teacher.is_held_out and self.data.teacher_features is None

    @cached_property
    def directions(self) -> NDArray[np.float32] | None:
        """``monotonic_cst`` for each feature; None if it holds no column."""
        if self.options.monotonic_cst is None:
            return None
        encoder = self.data.columns.as_encoder()
        directions = feature_directions(self.options.monotonic_cst, encoder)
        return directions if directions.any() else None

    @cached_property
    def fences(self) -> Fences:
        """The limits beyond which a feature's value is an outlier."""
        return Fences.of(self.data.X)

    def ties_prototypes(self, recipe: Recipe) -> bool:
        """Tell whether, under a settled recipe, the prototypes are typical cases."""
        has_offsets = self.data.encoder is not None and self.settings.takes_offsets
        is_likelihood = recipe.choices.objective == "likelihood"
        return is_likelihood and has_offsets and self.settings.takes_matrix

    @property
    def is_sharded(self) -> bool:
        return isinstance(self.data.X, ShardedRows)

    @property
    def ranks_by_pilot_fit(self) -> bool:
        """Whether the rows are ranked by a plain fit of the model itself."""
        return self.scorer.needs == "model" and self.data.difficulty is None


def class_factors(
    class_weight: Any, y: NDArray[Any], mass: NDArray[Any] | None, n_classes: int
) -> NDArray[np.float64]:
    """Return ``class_weight`` by code. ``mass`` is how much each row counts so far.

    scikit-learn's ``compute_class_weight`` would refuse a class that has no mass left.
    """
    if class_weight is None:
        return np.ones(n_classes)
    if isinstance(class_weight, dict):
        factors = np.array([class_weight.get(k, 1) for k in range(n_classes)], float)
    elif class_weight == "balanced":
        sizes = np.bincount(y, mass, n_classes)
        factors = sizes.sum() / n_classes / np.where(sizes > 0, sizes, np.inf)
    else:
        raise ValueError(
            f"class_weight must be 'balanced' or a dict, got {class_weight!r}."
        )
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.any()):
        raise ValueError(
            "class_weight must be finite, not negative and not all zero, got "
            f"{factors.tolist()}."
        )
    return factors
