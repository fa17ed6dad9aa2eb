"""The table of ``CurriculumClassifier``'s options.

Each line gives an option's values, the one that turns it off, and what it needs of the
model and the rows. The checks, the refusals and the manual's table follow from it.

An option is *asked for* if the user gave it another value than the strategy's own. If
a need is not met, an option that was asked for is refused. One that only the strategy
brings is left out, and ``recipe_`` says why.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .adapter import Adapter, Settings
from .errors import OptionError
from .plugins.contract import is_weighting
from .plugins.registry import OWN, label, lookup


class Values(NamedTuple):
    """The values that an option takes: in words, and as a test."""

    words: str
    accepts: Callable[[Any], bool]


def _anything(words: str) -> Values:
    """The code that reads such a value checks it, and can say more of a fault."""
    return Values(words, lambda value: True)


def _numbers(words: str, within: Callable[[float], bool]) -> Values:
    return Values(words, lambda value: _is_number(value) and within(value))


def _either(*alternatives: Values | str | None) -> Values:
    """Accept what any of them accepts. A string, or None, stands for itself."""
    parts = [a if isinstance(a, Values) else _exactly(a) for a in alternatives]
    *first, last = (part.words for part in parts)
    return Values(
        f"{', '.join(first)} or {last}",
        lambda value: any(part.accepts(value) for part in parts),
    )


def _exactly(word: str | None) -> Values:
    return Values(repr(word), lambda v: isinstance(v, str | None) and v == word)


def _is_number(value: object) -> bool:
    if not isinstance(value, Real) or isinstance(value, bool):
        return False
    return bool(np.isfinite(float(value)))


def _is_pair(value: object) -> bool:
    if not isinstance(value, tuple | list):
        return False
    return len(value) == 2 and all(map(_is_number, value))


_TRUE = Values("True", lambda value: value is True or value is np.True_)
_FALSE = Values("False", lambda value: value is False or value is np.False_)
_NOT_NEGATIVE = _numbers("a finite number from 0 up", lambda x: x >= 0)
_COUNT = _numbers(
    "a whole number from 1 up", lambda x: isinstance(x, Integral) and x > 0
)
_FUNCTION = Values("a name or a callable", callable)


@dataclass(frozen=True, kw_only=True)
class Situation:
    """The facts about a model and its rows on which the options depend.

    Attributes:
        model: The name of the model's class.
        merges_classes: Whether it tells only one class from all the others.
        has_start: Whether ``initial_prototypes`` were given.
        is_validated: Whether validation rows steer the stopping.
        is_unscaled: Whether some column varies far more than the others.
        ranks_by_loss: Whether the rows are paced by their current loss.
        follows_mean: Whether the threshold is the running mean of the difficulty.
        has_likelihood: Whether that is the loss, or will be among two classes.
        has_two_prototypes: Whether there are two classes, of one prototype each.
    """

    model: str
    settings: Settings
    merges_classes: bool
    has_own_probabilities: bool
    is_encoded: bool = False
    is_sharded: bool = False
    has_start: bool = False
    is_validated: bool = False
    is_unscaled: bool = False
    ranks_by_loss: bool = False
    follows_mean: bool = False
    has_likelihood: bool = False
    has_two_prototypes: bool = False

    @classmethod
    def of(cls, adapter: Adapter, n_classes: int, **facts: bool) -> "Situation":
        """Ask the adapter about the model. ``facts`` are those about the rest."""
        codes = adapter.merge_labels(np.arange(n_classes))
        return cls(
            model=type(adapter.model).__name__,
            settings=adapter.settings(),
            merges_classes=len(np.unique(codes)) < n_classes,
            has_own_probabilities=adapter.has_own("predict_proba"),
            **facts,
        )


class Need(NamedTuple):
    """Something without which an option cannot apply.

    Attributes:
        words: What the manual calls it.
        otherwise: The reason to give if it is not met.
        is_advice: If so, it binds only the strategy. A user who asks gets the option.
    """

    words: str
    is_met: Callable[[Situation], object]
    otherwise: str
    is_advice: bool = False


_LOSS = Need(
    "a model with a loss", lambda s: s.settings.has_loss, "{model} has no loss"
)
_WITHOUT_LOSS = (
    "{model} has no loss. Use 'auto' or 'transfer', or 'hard' with "
    "difficulty='boundary'"
)
_LOSS_TO_WEIGH = _LOSS._replace(otherwise=_WITHOUT_LOSS)
_LOSS_TO_RANK_BY = Need(
    "for 'loss', a model with a loss",
    lambda s: s.settings.has_loss or not s.ranks_by_loss,
    _WITHOUT_LOSS,
)
_LOSS_TO_AVERAGE = Need(
    "for 'mean', a model with a loss",
    lambda s: s.settings.has_loss or not s.follows_mean,
    _WITHOUT_LOSS,
)
_MARGIN_LOSS = Need(
    "a loss that is linear in a margin",
    lambda s: s.settings.linear_in_margin,
    "{model} has a loss that is not linear in a margin",
    is_advice=True,
)
_NO_GIVEN_START = Need(
    "no initial_prototypes", lambda s: not s.has_start, "initial_prototypes were given"
)
_NO_INITIALIZER = Need(
    "no prototypes_initializer",
    lambda s: not s.settings.own_initializer,
    "the model has its own prototypes_initializer",
)
_CLASS_PROTOTYPES = Need(
    "prototypes that belong to a class",
    lambda s: s.settings.trusted_start is not None,
    "{model} has no prototypes that belong to a class",
)
_FULL_BATCH = Need(
    "no batch_size",
    lambda s: not s.settings.batch_size,
    "batch_size sets the rows of a step",
)
_NO_EXACT_LOSS = Need(
    "validation rows, if patience or restore_best is set",
    lambda s: s.is_validated or not (s.settings.patience or s.settings.restore_best),
    "patience and restore_best need the exact loss, or validation_data",
)
_SQUARE_MATRIX = Need(
    "one square matrix for all classes",
    lambda s: s.settings.shrinkable,
    "{model} does not learn one square matrix for all classes",
)
_SCALED_ALIKE = Need(
    "columns that are scaled alike",
    lambda s: not s.is_unscaled,
    "the columns are not scaled alike, so a Euclidean metric is no guide",
    is_advice=True,
)
_GRADIENTS = _LOSS._replace(otherwise="{model} does not train by gradients")
_NEAREST_DECIDES = Need(
    "a nearest prototype that decides",
    lambda s: s.settings.by_nearest,
    "{model} does not go by its nearest prototype, or has your own loss",
)
_NO_LOSS_OPTIONS = Need(
    "no option of the model's own loss",
    lambda s: not s.settings.loss_options,
    "you have set its {loss_options}",
)
_ENCODED = Need(
    "encode=True", lambda s: s.is_encoded, "only encode=True scales the columns"
)
_POINTS = Need(
    "prototypes that are rows of the table",
    lambda s: s.settings.has_points,
    "the prototypes of {model} are not rows of the table",
)
_RESIZABLE = Need(
    "a number of prototypes for each class",
    lambda s: s.settings.resizable,
    "{model} has no number of prototypes for each class that could be chosen. Search "
    "its size with GridSearchCV",
)
_WHOLE_TABLE = Need(
    "rows in one process",
    lambda s: not s.is_sharded,
    "the rows are sharded. Choose on a sample",
)
_ANY_WIDTH = Need(
    "a model that takes any number of columns",
    lambda s: not s.settings.needs_all_columns,
    "{model} is built for rows of a fixed shape",
)
_ALL_CLASSES = Need(
    "a model that tells all classes apart",
    lambda s: not s.merges_classes,
    "{model} tells only its target from all other classes. Give it labels of two "
    "classes",
)
_UNWEIGHTED_RISKS = Need(
    "no class_weight, if the model has its own predict_proba",
    lambda s: s.settings.class_weight is None or not s.has_own_probabilities,
    "{model} has its own predict_proba, from which class_weight cannot be taken out "
    "again",
)
_FULL_MATRIX = Need(
    "one full matrix, as in GMLVQ",
    lambda s: s.settings.takes_matrix and s.settings.takes_offsets,
    "{model} does not learn one full matrix, as GMLVQ does",
)
_LIKELIHOOD = Need(
    "the likelihood",
    lambda s: s.has_likelihood,
    "only the likelihood makes the risk a sum of curves. Pass objective='likelihood'",
)
_TWO_PROTOTYPES = Need(
    "two classes of one prototype each",
    lambda s: s.has_two_prototypes,
    "a direction can be guaranteed only for two classes of one prototype each",
)

ALWAYS_ON: Any = ...
"""In place of an off value, for an option that has none."""


@dataclass(frozen=True)
class Option:
    """One line of the table.

    Attributes:
        kind: What the registry calls it, if plugins supply its values by name.
        is_essential: Whether a strategy would be another without it. It is then refused
            even if it was not asked for.
        auto_may_decline: Whether its ``"auto"`` lets the fit do without it.
        needs_prototypes: Whether it has no meaning for a ``Curriculum``.
    """

    name: str
    values: Values
    off: Any = ALWAYS_ON
    needs: tuple[Need, ...] = ()
    kind: str | None = None
    is_essential: bool = False
    auto_may_decline: bool = False
    needs_prototypes: bool = False

    def looked_up(self, value: Any) -> Any:
        """Return the part that a name stands for, or else the value itself."""
        return value if self.kind is None else lookup(self.kind, value)

    def are_same(self, first: Any, second: Any) -> bool:
        """Tell whether two values mean the same, as a part and its name do."""
        if isinstance(first, str) and isinstance(second, str) and first == second:
            return True
        first, second = self.looked_up(first), self.looked_up(second)
        if _is_pair(first) and _is_pair(second):
            return tuple(first) == tuple(second)
        equal = first is second or first == second  # A frame compares cell by cell.
        return isinstance(equal, bool | np.bool_) and bool(equal)

    def is_off(self, value: Any) -> bool:
        return self.are_same(value, self.off)

    def why_not(self, situation: Situation, is_asked: bool) -> str | None:
        """Return the reason why it cannot apply, if there is one."""
        for need in self.needs:
            if not (need.is_met(situation) or (need.is_advice and is_asked)):
                loss_options = " and ".join(situation.settings.loss_options)
                return need.otherwise.format(
                    model=situation.model, loss_options=loss_options
                )
        return None

    def require(self, value: Any, situation: Situation) -> None:
        """Refuse a value that was asked for, and cannot apply."""
        if not self.is_off(value) and (why := self.why_not(situation, is_asked=True)):
            raise ValueError(f"{self.as_typed(value)} cannot apply: {why}.")

    def as_typed(self, value: Any) -> str:
        """Return what to call the option with a value, in a message."""
        if isinstance(value, str):
            return f"{self.name}={label(value)!r}"
        return f"{self.name}={value}" if isinstance(value, Real) else self.name


_TABLE = (
    # The pacing.
    Option(
        "difficulty",
        _anything("a name, a classifier, a Teacher or a callable"),
        needs=(_LOSS_TO_RANK_BY,),
        kind="difficulty",
        is_essential=True,
    ),
    Option("schedule", _FUNCTION, kind="schedule"),
    Option(
        "weight_mode",
        _FUNCTION,
        off=f"{OWN}:hard",
        needs=(_LOSS_TO_WEIGH,),
        kind="weight mode",
        is_essential=True,
    ),
    Option("order", _FUNCTION, kind="order"),
    Option(
        "weighting",
        _either(Values("a name, an object with init and update", is_weighting), None),
        off=None,
        needs=(_LOSS_TO_WEIGH,),
        kind="weighting",
        is_essential=True,
    ),
    Option(
        "start",
        _either(_numbers("a share in [0, 1]", lambda x: 0 <= x <= 1), "auto"),
        off=1,
    ),
    Option(
        "end",
        _either(_numbers("a share in (0, 1]", lambda x: 0 < x <= 1), "auto"),
        off=1,
    ),
    Option("ramp", _numbers("a share of the steps in (0, 1]", lambda x: 0 < x <= 1)),
    Option(
        "threshold",
        _either(
            Values("a pair of finite numbers (first, last)", _is_pair), "mean", None
        ),
        off=None,
        needs=(_LOSS_TO_AVERAGE,),
        is_essential=True,
    ),
    Option("balance", _either(_TRUE, _FALSE), off=False),
    # The labels, and how the model learns.
    Option(
        "relabel",
        _either(_TRUE, _FALSE, "auto"),
        off=False,
        needs=(
            _LOSS._replace(otherwise="{model} has no loss that could weigh a label"),
        ),
        auto_may_decline=True,
    ),
    Option(
        "init",
        _either("host", "trusted"),
        off="host",
        needs=(_NO_GIVEN_START, _NO_INITIALIZER, _CLASS_PROTOTYPES),
        needs_prototypes=True,
    ),
    Option("focus", _either(_NOT_NEGATIVE, "auto"), off=0, needs=(_LOSS, _MARGIN_LOSS)),
    Option(
        "shrinkage",
        _NOT_NEGATIVE,
        off=0,
        needs=(_SQUARE_MATRIX, _MARGIN_LOSS, _SCALED_ALIKE),
        needs_prototypes=True,
    ),
    Option(
        "sampling",
        _either(_TRUE, _FALSE),
        off=False,
        needs=(_LOSS, _FULL_BATCH, _NO_EXACT_LOSS),
    ),
    Option(
        "objective",
        _either("host", "likelihood", "auto"),
        off="host",
        needs=(_GRADIENTS, _NEAREST_DECIDES, _NO_LOSS_OPTIONS),
        auto_may_decline=True,
        needs_prototypes=True,
    ),
    Option(
        "scales",
        _either("learned", "standard", "auto"),
        off="standard",
        needs=(_ENCODED, _GRADIENTS, _NEAREST_DECIDES, _POINTS),
        auto_may_decline=True,
        needs_prototypes=True,
    ),
    Option(
        "practice",
        _either(_NOT_NEGATIVE, "auto"),
        off=0,
        needs=(_GRADIENTS, _NEAREST_DECIDES, _POINTS),
        auto_may_decline=True,
        needs_prototypes=True,
    ),
    # The rest are no part of a strategy, and so are always asked for.
    Option(
        "prototypes",
        _either(
            "auto",
            _exactly(None)._replace(
                words="None, for the model's n_prototypes_per_class"
            ),
        ),
        off=None,
        needs=(_RESIZABLE, _NO_GIVEN_START),
    ),
    Option("encode", _either(_TRUE, _FALSE, None), off=False),
    Option(
        "max_columns", _either(_COUNT, None), off=None, needs=(_WHOLE_TABLE, _ANY_WIDTH)
    ),
    Option(
        "monotonic_cst",
        _anything("1, -1 or 0 for each column, a dict of those by column or None"),
        off=None,
        needs=(
            _ENCODED._replace(otherwise="it needs encode=True"),
            _FULL_MATRIX,
            _LIKELIHOOD,
            _TWO_PROTOTYPES,
        ),
    ),
    Option(
        "costs",
        _anything("a dict by class, a pandas frame or None"),
        off=None,
        needs=(_ALL_CLASSES, _UNWEIGHTED_RISKS),
    ),
    Option(
        "devices", _anything("a list of JAX devices or None"), off=None, needs=(_LOSS,)
    ),
    Option("random_state", _anything("a whole number, a RandomState or None")),
    Option("progress", _either(_TRUE, _FALSE, None), off=False),
)
OPTIONS = {option.name: option for option in _TABLE}


def check_values(values: Mapping[str, Any]) -> None:
    """Refuse a value that its option does not take."""
    for name, value in values.items():
        option = OPTIONS[name]
        if not option.values.accepts(option.looked_up(value)):
            raise OptionError(f"{name} must be {option.values.words}, got {value!r}.")
