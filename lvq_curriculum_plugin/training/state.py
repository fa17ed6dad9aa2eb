"""The values that the compiled loop is built from, reads and carries."""

from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import Mesh

from ..adapter import Objective, Params
from ..strategies.transform import Selection, Step, Transform
from .blocks import Blocks, Places

MAX_STRIDE = 512
"""The most steps in one call of the compiled loop."""


class Status(IntEnum):
    """Why a run has stopped. The values are stored in saved files."""

    RUNNING = 0
    EPSILON = 1
    PATIENCE = 2
    NOT_FINITE = 3
    BAD_WEIGHTS = 4
    BAD_WEIGHTING = 5


class GradientPath(Enum):
    """Which rows give a step its gradient.

    Attributes:
        PLAIN_LOSS: All, at equal weight, through the objective's own ``plain_loss``.
        FULL_BATCH: All that are admitted, by their weights, block by block.
        SVRG: The same at a snapshot, and a sample in between. See ``svrg.py``.
        SHUFFLED_BATCHES: The next slice of a shuffled pass over all rows.
        DRAWN_BATCHES: A batch that is drawn from the admitted rows alone.
    """

    PLAIN_LOSS = auto()
    FULL_BATCH = auto()
    SVRG = auto()
    SHUFFLED_BATCHES = auto()
    DRAWN_BATCHES = auto()


class Data(NamedTuple):
    """The rows. The arrays from ``y`` on are flat, and no padding is ``kept``.

    Attributes:
        places: Where the rows lie in ``train``, if not in the order of training.
        by_class: For sampling, the rows' positions in ``train``, in order of class.
        boost: For each of those, how much likelier its class makes it to be drawn.
    """

    train: Blocks
    places: Places | None
    validation: Blocks | None
    y: Any
    kept: Any
    scores: Any
    by_class: Any = None
    boost: Any = None


class Controls(NamedTuple):
    """Numbers that may change from fit to fit without compiling again.

    Attributes:
        period: Steps between looks at the loss: whole passes and whole updates.
        settled: The step from which the curriculum no longer changes.
        earliest: The step from which a flat loss may end the run.
        patience: 0 if ``epsilon`` alone decides.
        steer: Whether validation data decides on stopping and the best step.
        shrinkage: The weight of the metric's penalty; None if it has none.
    """

    n_rows: Any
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
    shrinkage: Any


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Program:
    """All that stays the same from step to step."""

    objective: Objective
    transform: Transform
    data: Data
    controls: Controls
    path: GradientPath = field(metadata={"static": True})
    batch_size: int | None = field(metadata={"static": True})
    mesh: Mesh | None = field(metadata={"static": True})


class Tick(NamedTuple):
    """What the timetable says at a step; as arrays, at many steps.

    Attributes:
        admitted: The length of the queue's head.
        reweigh: Whether a run that cannot afford it at every step weighs all rows.
        next_reweigh: The first later step at which it does.
    """

    step: Step
    admitted: Any
    reweigh: Any
    next_reweigh: Any


class EarlyStopping(NamedTuple):
    """What early stopping and ``restore_best`` remember."""

    running: Any
    previous: Any
    best_loss: Any
    stale: Any
    best: Params | None


class Snapshot(NamedTuple):
    """SVRG's snapshot: what the last step on all rows left for those after it.

    Attributes:
        step: When that was. The next such step comes at ``due`` or sooner.
        exact: How many steps in a row, up to the present one, were on all rows.
        margin: Each row's margin then, in the order of training.
        rows: The sample's positions in that order, and ``weight`` its weights.
        offset: The loss, gradient and mean weight of all rows, less the sample's.
    """

    step: Any
    due: Any
    exact: Any
    margin: Any
    rows: Any
    weight: Any
    offset: Any


class State(NamedTuple):
    """All that a run needs in order to go on from ``step``.

    Attributes:
        slow: Lookahead's slow parameters; ``average`` is the moving average.
        pool: The rows that mini-batches are taken from.
        mean_square: That of the admitted rows' margins, if the focus reads it.
    """

    step: Any
    status: Any
    params: Params
    stopping: EarlyStopping
    selection: Selection | None
    opt_state: Any = None
    slow: Params | None = None
    average: Params | None = None
    pool: Any = None
    snapshot: Snapshot | None = None
    mean_square: Any = None


class Record(NamedTuple):
    """What one step adds to the history."""

    loss: Any
    mean_weight: Any
    threshold: Any
    admitted: Any
    val_loss: Any
    val_accuracy: Any


def cast_like(template: Any, tree: Any) -> Any:
    """Cast a pytree to the template's dtypes, which a loop's carry must keep."""
    return jax.tree.map(lambda old, new: jnp.asarray(new, old.dtype), template, tree)
