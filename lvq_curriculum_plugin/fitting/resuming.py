"""What a paused fit keeps, and the check that a resumed run is the same run."""

from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass
from functools import partial
from numbers import Real
from types import FunctionType
from typing import Any, ClassVar, NamedTuple, Self
from zlib import crc32

import jax
import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from ..auditing.teachers.teacher import chosen_params
from ..common.shards import ShardedRows
from ..inputs.row_data import RowData
from ..options import ALWAYS_ON, OPTIONS
from ..plugins.registry import adapt, registered_name
from ..strategies.presets import Strategy
from ..strategies.ranking import Ranking
from ..strategies.recipe import KEYWORDS, Recipe, own_choices

_DEEPEST = 12
_MAY_CHANGE = "callbacks", "devices"
"""These options of the model have no bearing on its steps."""


class Preset(NamedTuple):
    """What a named strategy stood for when a fit began. A release may change that.

    Attributes:
        choices: Its plain values.
        known: The keywords that existed.
    """

    name: str | None
    choices: dict[str, Any]
    known: list[str]

    @classmethod
    def of(cls, strategy: str | Strategy) -> Self:
        own = vars(own_choices(strategy))
        plain = {
            k: v for k, v in own.items() if isinstance(v, Real | str | tuple | None)
        }
        name = strategy if isinstance(strategy, str) else None
        return cls(name, plain, list(KEYWORDS))

    def choices_for(self, strategy: str | Strategy) -> dict[str, Any]:
        """Return them, unless the strategy is another now. What is newer is off."""
        if strategy != self.name:
            return {}
        newer = {k: OPTIONS[k].off for k in KEYWORDS if k not in self.known}
        return newer | self.choices


class TeacherView(NamedTuple):
    """What the later steps of a fit need of its teacher, beyond the ``Audit``.

    Attributes:
        class_prior: Each row's chances of each class, by its columns alone. It is
            kept only if the built-in teacher saw the model's table.
        followed_share: How far the risks follow the audit's doubts, from 0 to 1.
        predicted: The class that the teacher gives each row.
    """

    class_prior: NDArray[Any] | None = None
    followed_share: float = 0.0
    predicted: NDArray[np.int32] | None = None


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """What a paused fit keeps, since it must not be decided anew.

    Attributes:
        inputs: The fields of ``RowData`` that need not be given again.
        choices: The keywords as the fit has settled them.
        counts: The number of prototypes of each class, if it was chosen.
        progress: The trainer's state; None if that of an older file is of no use.
    """

    INPUTS: ClassVar = (
        "difficulty",
        "prototypes",
        "prototype_labels",
        "groups",
        "verified",
        "checked",
        "votes",
        "selection_optimism",
    )

    seed: int
    preset: Preset
    inputs: dict[str, Any]
    choices: dict[str, Any]
    ranking: Ranking
    teacher: TeacherView
    counts: list[int] | None
    progress: dict[str, Any] | None


def plain_choices(recipe: Recipe) -> dict[str, Any]:
    """Return the keywords that a fit may settle. Its parts stay as they were given."""
    return {k: v for k, v in vars(recipe.choices).items() if OPTIONS[k].kind is None}


class Identity(NamedTuple):
    """Short descriptions of a run's data and options, by name.

    Attributes:
        once: The arguments that are used before the first step, so that a resumed fit
            need not repeat them.
    """

    data: dict[str, str]
    options: dict[str, str]
    once: dict[str, str]

    @classmethod
    def of(
        cls, model: Any, options: dict[str, Any], recipe: Recipe, data: RowData
    ) -> Self:
        """``options`` are those of the classifier that are no part of a recipe."""
        choices = {k: _named(k, v) for k, v in vars(recipe.choices).items()}
        of_model = {
            f"estimator__{name}": value
            for name, value in adapt(model).get_params().items()
            if name not in _MAY_CHANGE
        }
        rows = {
            "X": data.X,
            "y": (data.y, data.classes.tolist()),
            "sample_weight": None if np.all(data.weights == 1) else data.weights,
            "validation_data": data.validation,
        }
        features = data.teacher_features
        is_plain = features is None or isinstance(features, ShardedRows)
        once = {
            "difficulty": data.difficulty,
            "teacher_features": features if is_plain else joblib.hash(features),
            "initial_prototypes": data.prototypes,
            "initial_labels": data.prototype_labels,
            "groups": data.groups,
            "verified": data.verified,
            "checked": data.checked,
            "votes": data.votes,
        }
        groups = (
            rows,
            {"estimator": type(model), **options, **choices, **of_model},
            once,
        )
        return cls(*({k: _describe(v) for k, v in group.items()} for group in groups))

    def has(self, name: str) -> bool:
        """Tell whether the run was given an argument or an option, other than None."""
        return (self.data | self.options | self.once).get(name, "None") != "None"

    def has_rows(self, X: NDArray[np.float32]) -> bool:
        """Tell whether these are the rows that the run used, in the same order."""
        return self.data["X"] == _describe(X)

    def check_same(self, now: "Identity") -> None:
        """Refuse to resume on other data or with other options."""
        data = [k for k, was in self.data.items() if now.data[k] != was]
        data += [k for k, v in now.once.items() if v not in ("None", self.once.get(k))]
        if data:
            raise ValueError(
                f"Cannot resume on other data: {', '.join(data)} must be the same as "
                "in the stopped fit."
            )
        # An option that did not exist when the fit began was off.
        before = {
            name: _describe(option.off)
            for name, option in OPTIONS.items()
            if option.off is not ALWAYS_ON
        } | self.options
        if changed := [
            k for k, was in before.items() if now.options.get(k, was) != was
        ]:
            raise ValueError(
                f"Cannot resume: {', '.join(changed)} changed since the fit stopped. "
                "Fit without resume=True to start again."
            )


def _named(keyword: str, value: Any) -> Any:
    """A plugin's part goes by its name, which outlives a change to its code."""
    if OPTIONS[keyword].kind is None:
        return value
    part = OPTIONS[keyword].looked_up(value)
    name = registered_name(part)
    return part if name is None else name.rpartition(":")[2]


def _describe(value: Any, depth: int = 0) -> str:
    """Describe a value in a way that holds across processes and library versions."""
    inner = partial(_describe, depth=depth + 1)
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bytes | bool):
        return repr(value)
    if isinstance(value, Real):
        return repr(float(value))
    if isinstance(value, ShardedRows):
        return f"{value.shape}{value.checksum():08x}"
    if isinstance(value, np.ndarray | jax.Array):
        return f"{value.shape}{crc32(np.ascontiguousarray(value).data):08x}"
    if isinstance(value, Mapping):
        return f"{{{', '.join(sorted(map(inner, value.items())))}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inner, value))}]"
    name = getattr(value, "__name__", type(value).__name__)
    content = _content(value) if depth < _DEEPEST else None
    return name if content is None else name + inner(content)


def _content(value: Any) -> Any:
    """Return what tells an object from others of its name, if anything does."""
    if isinstance(value, type):
        return None
    if isinstance(value, BaseEstimator):
        return chosen_params(value)
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, FunctionType) and "<" in value.__qualname__:
        # A lambda, or a closure such as an optimizer's, which no file can hold.
        held = (cell.cell_contents for cell in value.__closure__ or ())
        fixed = [v for v in held if isinstance(v, Real | str | tuple | FunctionType)]
        code = value.__code__
        return code.co_code, code.co_consts, code.co_names, fixed
    return vars(value) if is_dataclass(value) else None
