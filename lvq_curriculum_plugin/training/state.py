"""The values that the compiled loop is built from, reads and carries."""

from dataclasses import dataclass, field
from enum import IntEnum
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
        stretch: This and ``grows_as_planned`` are those of the ``AnchorRule``.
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
    stretch: Any
    grows_as_planned: Any


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Program:
    """All that stays the same from step to step.

    Attributes:
        draws: Whether a batch is drawn from the admitted rows, or is the next
            slice of a shuffled pass over all rows.
        uniform: Whether every step takes the objective's own ``plain_loss``.
    """

    objective: Objective
    transform: Transform
    data: Data
    controls: Controls
    batch_size: int | None = field(metadata={"static": True})
    draws: bool = field(metadata={"static": True})
    uniform: bool = field(metadata={"static": True})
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


class Anchor(NamedTuple):
    """What the last step on all rows left for the sampled steps after it.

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
    anchor: Anchor | None = None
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
