"""Strategies: named sets of choices."""

from dataclasses import dataclass, replace
from typing import Any

from ..common.keywords import suggests_keywords
from ..hookspecs import hookimpl
from ..plugins.registry import OWN

lvq_curriculum_api = 1

USUAL_START = 0.3


@suggests_keywords
@dataclass(frozen=True, kw_only=True)
class Strategy:
    """A set of choices. The fields are ``CurriculumClassifier``'s keywords.

    **The defaults are not plain training.** They make the strategy ``hard``, but for
    its ``sampling``: it starts with the 30% of the rows that have the lowest loss, and
    can do much harm. ``Strategy(weighting=mine)`` lays a weighting on top of that.
    For the weighting alone, write ``Strategy(weighting=mine, start=1)``.

    The defaults name their source, so that they stand when another plugin claims the
    same name.
    """

    difficulty: Any = f"{OWN}:loss"
    schedule: Any = f"{OWN}:linear"
    weight_mode: Any = f"{OWN}:hard"
    order: Any = f"{OWN}:easy_first"
    weighting: Any = None
    start: float | str = USUAL_START
    end: float | str = 1.0
    ramp: float = 1.0
    threshold: tuple[float, float] | str | None = None
    balance: bool = True
    focus: float | str = 0.0
    init: str = "host"
    relabel: bool | str = False
    sampling: bool = False
    shrinkage: float = 0.0
    objective: str = "host"
    scales: str = "standard"
    practice: float | str = 0


@hookimpl
def lvq_curriculum_strategies() -> dict[str, Strategy]:
    hard, vanilla = Strategy(sampling=True), Strategy(start=1.0, ramp=0.6)
    transfer = replace(hard, difficulty=f"{OWN}:teacher", ramp=0.6)
    return {
        "auto": replace(
            transfer,
            start="auto",
            end="auto",
            focus="auto",
            init="trusted",
            relabel="auto",
            shrinkage=0.03,
            objective="auto",
            scales="auto",
            practice="auto",
        ),
        "transfer": transfer,
        "bootstrap": replace(transfer, difficulty=f"{OWN}:bootstrap"),
        "hard": hard,
        "soft": replace(hard, weight_mode=f"{OWN}:soft"),
        "linear": replace(hard, weight_mode=f"{OWN}:linear"),
        "superloss": Strategy(weight_mode=f"{OWN}:superloss", threshold="mean"),
        **{
            name: replace(vanilla, weighting=f"{OWN}:{name}", sampling=True)
            for name in ("hardness", "forgetting", "mastery")
        },
        "vanilla": vanilla,
        "anti": replace(transfer, order=f"{OWN}:hard_first"),
        "random": replace(transfer, order=f"{OWN}:random"),
    }
