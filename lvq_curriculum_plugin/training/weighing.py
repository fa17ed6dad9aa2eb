"""Weigh all rows by their difficulty, inside the compiled loop."""

import jax
import jax.numpy as jnp

from ..adapter import Rows
from ..strategies.pipeline import fixed_threshold, share_threshold, weigh
from .blocks import constrain
from .state import Controls, Data, Program, State, Tick, Weighing

_MEAN_MEMORY = 0.9


def reweigh(
    program: Program,
    rows: Rows,
    data: Data,
    controls: Controls,
    state: State,
    tick: Tick,
) -> Weighing:
    """Return the weights for this step."""
    last, kept = state.weighing, data.kept
    assert last is not None
    if program.source == "fixed":
        difficulty = data.scores
    else:
        current = rows.hardness if program.source == "loss" else rows.margin
        difficulty = constrain(current, program.mesh)[: len(kept)].astype("float32")
    if program.source == "boundary":
        difficulty = -jnp.abs(difficulty)
    elif program.source == "aum":
        difficulty = last.difficulty + (difficulty - last.difficulty) / (last.count + 1)

    ranked = program.order.value(difficulty, key=jax.random.split(controls.key)[1])
    if program.measure == "share":
        groups = None if program.n_groups is None else data.y
        threshold, scale = share_threshold(
            ranked, tick.level, groups, program.n_groups or 1, kept
        )
    else:
        mean = jnp.mean(ranked, where=kept)
        memory = jnp.where(last.count > 0, _MEAN_MEMORY, 0).astype(mean.dtype)
        mean = memory * last.threshold + (1 - memory) * mean
        threshold, scale = fixed_threshold(program.measure, tick.level, mean)

    weights = weigh(program.mode.value, program.mode_name, ranked, threshold, scale)
    weights = jnp.where(kept, weights, 0)
    admitted = (
        weights > 0 if program.measure == "mean" else kept & (ranked <= threshold)
    )
    return Weighing(
        difficulty=difficulty,
        weights=weights,
        mean_weight=jnp.mean(weights * data.train.weight.reshape(-1)[: len(kept)]),
        entry_step=jnp.where(
            admitted & (last.entry_step < 0), state.step, last.entry_step
        ),
        threshold=jnp.max(jnp.where(kept, threshold, -jnp.inf)),
        admitted=admitted.sum(dtype="int32"),
        count=last.count + 1,
    )
