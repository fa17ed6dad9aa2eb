"""What planning decides, and why. ``recipe_`` is printed from these."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from typing import Any, Generic, Self, TypeVar

from numpy.typing import NDArray

from ..strategies.ranking import Ranking
from ..strategies.recipe import Recipe

Choice = TypeVar("Choice")
_PARTS = (
    "difficulty",
    "cut",
    "relabel",
    "init",
    "pacing",
    "weighting",
    "focus",
    "shrinkage",
    "sampling",
    "objective",
    "scales",
    "practice",
    "encode",
    "max_columns",
    "prototypes",
)


@dataclass(frozen=True)
class Decision(Generic[Choice]):
    """One part of a fit, such as ``"focus"``: what was chosen, and why, in words."""

    part: str
    choice: Choice
    reason: str

    @classmethod
    def left_out(cls, part: str, off: Choice, why: str) -> Self:
        """Return the decision to do without a part. ``off`` is the choice for that."""
        return cls(part, off, f"left out: {why}")


def applied(recipe: Recipe, decisions: Iterable[Decision[Any]]) -> Recipe:
    """Return a recipe with some choices, whose parts are fields of ``Strategy``."""
    choices = {decision.part: decision.choice for decision in decisions}
    return replace(recipe, choices=replace(recipe.choices, **choices))


def in_words(decisions: Iterable[Decision[Any]]) -> dict[str, str]:
    """Return ``recipe_``: each part's reason, in the order in which the parts act."""
    in_order = sorted(decisions, key=lambda decision: _PARTS.index(decision.part))
    return {decision.part: decision.reason for decision in in_order}


@dataclass(frozen=True, kw_only=True)
class TeacherView:
    """What the end of a fit needs of its audit. All is None if there was none.

    Attributes:
        class_prior: Each row's chances of each class, by its columns alone. It is
            kept only if the built-in teacher saw the model's table.
        followed_share: How far the risks follow the audit's doubts, from 0 to 1.
        why_labels_stand: The reason, if no label may change.
        teacher_says: The class that the teacher gives each row.
    """

    class_prior: NDArray[Any] | None = None
    followed_share: float | None = None
    why_labels_stand: str | None = None
    teacher_says: NDArray[Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Commitments:
    """What a paused fit keeps, since it must not be decided anew.

    Attributes:
        class_factors: ``class_weight`` by code. Format 1 did not keep them.
        size: The number of prototypes of each class, if it was chosen.
        additions: The objective, the scales and the practice; none before format 4.
        arguments: The fields of ``RowData`` that a resumed fit need not be given again.
    """

    seed: int
    ranking: Ranking
    class_factors: Any
    size: Decision[list[int]] | None
    additions: list[Decision[Any]]
    teacher: TeacherView
    arguments: dict[str, Any]

    def to_checkpoint(self) -> dict[str, Any]:
        """Return the plain values that the storage schema lists."""
        size = self.size and {"counts": self.size.choice, "note": self.size.reason}
        return vars(self.teacher) | {
            "seed": self.seed,
            "ranking": vars(self.ranking),
            "class_factors": self.class_factors,
            "size": size,
            "additions": [astuple(decision) for decision in self.additions],
            "inputs": self.arguments,
        }

    @classmethod
    def from_checkpoint(cls, stored: dict[str, Any]) -> Self:
        """Undo ``to_checkpoint``."""
        size = stored.get("size")
        view = {name: stored.get(name) for name in vars(TeacherView())}
        return cls(
            seed=stored["seed"],
            ranking=Ranking(**stored["ranking"]),
            class_factors=stored.get("class_factors"),
            size=Decision("prototypes", size["counts"], size["note"]) if size else None,
            additions=[Decision(*parts) for parts in stored.get("additions") or ()],
            teacher=TeacherView(**view),
            arguments=stored["inputs"],
        )
