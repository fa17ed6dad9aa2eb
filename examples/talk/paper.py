"""The network and the protocol of Hacohen and Weinshall (2019), from their code."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import joblib
import numpy as np
import optax
from jax import Array, lax
from numpy.typing import NDArray
from tqdm import tqdm

from lvq_curriculum_plugin import Teacher

from .findings import interval, verdict
from .protocol import Condition
from .report import table
from .runs import curriculum_of

Params = list[tuple[Array, Array]]

STEPS = 3500
BATCH_SIZE = 100
FILTERS = (32, 3), (32, 3), (64, 3), (64, 3), (128, 3), (128, 3), (256, 2), (256, 2)
"""Each convolution's filters, and their side. Pooling follows every second one."""

DENSE_UNITS = 512
DROPOUT = 0.25  # After each pooling.
DENSE_DROPOUT = 0.5
L2_PENALTY = 0.005


class Rate(NamedTuple):
    """A learning rate that is divided by ``divisor`` after ``every`` so many steps."""

    first: float
    divisor: float
    every: int

    def at(self, step: int) -> np.float32:
        return np.float32(self.first / self.divisor ** (step // self.every))


RATES = {
    "vanilla": Rate(0.035, 1.8, 600),
    "transfer": Rate(0.03, 1.1, 100),
    "anti": Rate(0.025, 1.1, 200),
    "random": Rate(0.025, 1.3, 400),
}


def initialize(key: Array, side: int, n_classes: int) -> Params:
    """Return Glorot-uniform kernels and zero biases."""
    shapes: list[tuple[int, ...]] = []
    channels = 3
    for count, size in FILTERS:
        shapes.append((size, size, channels, count))
        channels = count
    pooled_side = -(-side // 2 ** (len(FILTERS) // 2))
    shapes += [(pooled_side**2 * channels, DENSE_UNITS), (DENSE_UNITS, n_classes)]
    keys = jax.random.split(key, len(shapes))
    draw = jax.nn.initializers.glorot_uniform()
    return [(draw(k, s), jnp.zeros(s[-1])) for k, s in zip(keys, shapes, strict=True)]


def logits(params: Params, x: Array, key: Array | None = None) -> Array:
    """With a key, units are dropped out, as in training."""

    def dropped(x: Array, share: float, layer: int) -> Array:
        if key is None:
            return x
        is_kept = jax.random.bernoulli(
            jax.random.fold_in(key, layer), 1 - share, x.shape
        )
        return jnp.where(is_kept, x / (1 - share), 0)

    *convolutions, hidden, last = params
    for layer, (kernel, bias) in enumerate(convolutions):
        x = lax.conv_general_dilated(
            x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        x = jax.nn.elu(x + bias)
        if layer % 2:
            window = 1, 2, 2, 1
            x = lax.reduce_window(x, -jnp.inf, lax.max, window, window, "SAME")
            x = dropped(x, DROPOUT, layer)
    x = jax.nn.elu(x.reshape(len(x), -1) @ hidden[0] + hidden[1])
    return dropped(x, DENSE_DROPOUT, len(convolutions)) @ last[0] + last[1]


@jax.jit
def step(params: Params, rate: Array, x: Array, y: Array, key: Array) -> Params:
    """Take one step of plain SGD on the cross-entropy and the L2 penalty."""

    def loss(params: Params) -> Array:
        losses = optax.softmax_cross_entropy_with_integer_labels(
            logits(params, x, key), y
        )
        return losses.mean() + L2_PENALTY * sum(jnp.sum(w**2) for w, _ in params)

    return optax.tree.add_scale(params, -rate, jax.grad(loss)(params))


def run(data: Mapping[str, Any], strategy: str, steps: int, seed: int) -> NDArray[Any]:
    """Return which test images are right at the end. One seed gives one start."""
    images, y = data["images"], data["y"].astype("int32")
    mean, spread = images.mean(axis=(0, 1, 2)), images.std(axis=(0, 1, 2))
    x, x_test = (
        np.float32((data[k] - mean) / spread) for k in ("images", "images_test")
    )
    start_key, teacher_key, batch_key, key = jax.random.split(jax.random.key(seed), 4)
    scores = Teacher()(None, data["teacher_features"], y, key=teacher_key)
    # The share of images follows the paper's 3,500 steps, even if fewer are taken.
    batches = curriculum_of(Condition(strategy)).batches(
        scores, y, batch_size=BATCH_SIZE, total_steps=STEPS, key=batch_key
    )
    params = initialize(start_key, images.shape[1], int(y.max()) + 1)
    for t, rows in enumerate(np.asarray(batches)[:steps]):
        rate = RATES[strategy].at(t)
        params = step(params, rate, x[rows], y[rows], jax.random.fold_in(key, t))
    return np.asarray(jax.jit(logits)(params, x_test)).argmax(axis=1) == data["y_test"]


def study(data: Mapping[str, Any], steps: int, seeds: int, folder: Path) -> str:
    """Return the table of all conditions. Each finished run is kept in the folder."""
    kept_run = joblib.Memory(folder, verbose=0).cache(run)
    jobs = tqdm(list(product(range(seeds), RATES)), unit="run")
    right = np.array([kept_run(data, name, steps, seed) for seed, name in jobs])
    points = {name: 100.0 * right[i :: len(RATES)] for i, name in enumerate(RATES)}
    lines = [("vanilla", f"{points['vanilla'].mean():.1f}", "", "")]
    for name in list(RATES)[1:]:
        gain = interval(points[name] - points["vanilla"])
        said = verdict("gain", gain) if steps == STEPS else "not the paper's length"
        lines.append((name, f"{points[name].mean():.1f}", str(gain), said))
    return table(("Condition", "Final", "Against vanilla", "Ends higher"), lines)
