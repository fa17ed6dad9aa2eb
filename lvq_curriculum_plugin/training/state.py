"""The values that the compiled loop is built from, reads and carries."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from jax.sharding import Mesh

from ..adapter import Params
from .blocks import Blocks
from .caching import Static


class Status(IntEnum):
    """Why a run has stopped. The values are stored in saved files."""

    RUNNING = 0
    EPSILON = 1
    PATIENCE = 2
    NOT_FINITE = 3
    BAD_WEIGHTS = 4


@dataclass(frozen=True)
class Program:
    """Everything that changes the compiled code, apart from the model and shapes.

    Attributes:
        source: ``"queue"`` when the rows are laid out in order of admission.
            Otherwise what they are weighed by: ``"fixed"`` scores, or the current
            ``"loss"``, ``"boundary"`` or ``"aum"``.
        n_groups: How many classes share out the quantile; None for one quantile.
        draws: Whether a batch is drawn from the admitted rows, or is the next
            slice of a shuffled pass over all rows.
        uniform: Whether every step weighs all rows alike, on one device.
    """

    source: str
    mode: Static
    mode_name: str
    order: Static
    measure: str
    n_groups: int | None
    focuses: bool
    batch_size: int | None
    draws: bool
    uniform: bool
    mesh: Mesh | None


class Data(NamedTuple):
    """The rows. ``y``, ``kept`` and ``scores`` are flat and have no padding."""

    train: Blocks
    validation: Blocks | None
    y: Any
    kept: Any
    scores: Any


class Controls(NamedTuple):
    """Numbers that may change from fit to fit without compiling again.

    Attributes:
        period: Steps between looks at the loss: whole passes and whole updates.
        settled: The step from which the curriculum no longer changes.
        earliest: The step from which a flat loss may end the run.
        patience: 0 if ``epsilon`` alone decides.
        steer: Whether validation data decides on stopping and the best step.
    """

    key: Any
    period: Any
    settled: Any
    earliest: Any
    epsilon: Any
    patience: Any
    steer: Any
    ema_decay: Any
    sync_period: Any
    slow_step: Any


class Tick(NamedTuple):
    """What the schedule says at a step; as arrays, at many steps.

    Attributes:
        level: The share of rows, or the absolute threshold.
        sharpness: β of the focus.
        admitted: The length of the queue's head.
        reweigh: Whether a mini-batch run weighs all rows anew.
    """

    level: Any
    sharpness: Any
    admitted: Any
    reweigh: Any


class Weighing(NamedTuple):
    """The latest weights of all rows. A queue needs none."""

    difficulty: Any
    weights: Any
    mean_weight: Any
    entry_step: Any
    threshold: Any
    admitted: Any
    count: Any


class Watch(NamedTuple):
    """What early stopping and ``restore_best`` remember."""

    running: Any
    previous: Any
    best_loss: Any
    stale: Any
    best: Params | None


class State(NamedTuple):
    """All that a run needs in order to go on from ``step``."""

    step: Any
    status: Any
    params: Params
    opt_state: Any
    slow: Params | None
    average: Params | None
    watch: Watch
    weighing: Weighing | None
    pool: Any


class Record(NamedTuple):
    """What one step adds to the history."""

    loss: Any
    mean_weight: Any
    threshold: Any
    admitted: Any
    val_loss: Any
    val_accuracy: Any
