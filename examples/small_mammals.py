"""A small CNN under the curricula of Hacohen and Weinshall (2019), in plain JAX.

    python examples/small_mammals.py small_mammals.npz --out results

The file is a NumPy archive of the CIFAR-100 superclass "small mammals" (hamster,
mouse, rabbit, shrew, squirrel; Krizhevsky, 2009), with these arrays:

    images, images_test   uint8, (2500, 32, 32, 3) and (500, 32, 32, 3)
    y, y_test             labels from 0 to 4
    teacher_features      (2500, d): the training images through any pretrained
                          network; the published results used DINOv2-small

The paper admits 4% of the images, and 1.9 times as many every 100 of 3,500 steps.
That is five stages over the first seventh of a run, and so it is here.
"""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from matplotlib.figure import Figure
from tqdm import tqdm

from lvq_curriculum_plugin import Curriculum, Teacher

Params = list[tuple[Array, Array]]

BATCH_SIZE, START, RAMP, CHECKS = 100, 0.04, 1 / 7, 35
CHANNELS = 16, 32, 64
PACINGS = "staircase", "step"
COLOURS = {
    "vanilla": "black",
    "transfer": "#0072B2",
    "bootstrap": "#009E73",
    "self-paced": "#CC79A7",
    "random": "#E69F00",
    "anti": "#D55E00",
}


def initialize(key: Array, side: int, n_classes: int) -> Params:
    widths = zip((3, *CHANNELS), CHANNELS, strict=False)
    shapes: list[tuple[int, ...]] = [(3, 3, *pair) for pair in widths]
    shapes.append(((side >> len(CHANNELS)) ** 2 * CHANNELS[-1], n_classes))
    keys, draw = jax.random.split(key, len(shapes)), jax.nn.initializers.lecun_normal()
    return [(draw(k, s), jnp.zeros(s[-1])) for k, s in zip(keys, shapes, strict=True)]


def logits(params: Params, x: Array) -> Array:
    for kernel, bias in params[:-1]:
        x = jax.lax.conv_general_dilated(
            x, kernel, (2, 2), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        x = jax.nn.relu(x + bias)
    weights, bias = params[-1]
    return x.reshape(len(x), -1) @ weights + bias


@jax.jit
def losses(params: Params, x: Array, y: Array) -> Array:
    return optax.softmax_cross_entropy_with_integer_labels(logits(params, x), y)


@jax.jit
def accuracy(params: Params, x: Array, y: Array) -> Array:
    return jnp.mean(logits(params, x).argmax(axis=1) == y)


class Experiment:
    """The data, and one compiled step that all runs share."""

    def __init__(self, data: Mapping[str, Any], steps: int) -> None:
        mean, spread = data["images"].mean(), data["images"].std()
        self.x = jnp.asarray((data["images"] - mean) / spread, "float32")
        self.x_test = jnp.asarray((data["images_test"] - mean) / spread, "float32")
        self.y, self.y_test = (jnp.asarray(data[k], "int32") for k in ("y", "y_test"))
        self.features, self.steps = data["teacher_features"], steps
        self.optimizer = optax.sgd(optax.cosine_decay_schedule(0.01, steps), 0.9)
        self.step = jax.jit(self._step)

    def _step(self, params: Params, state: Any, rows: Array) -> tuple[Params, Any]:
        x, y = self.x[rows], self.y[rows]
        gradient = jax.grad(lambda p: losses(p, x, y).mean())(params)
        updates, state = self.optimizer.update(gradient, state)
        return optax.apply_updates(params, updates), state

    def train(
        self, curriculum: Curriculum, scores: Any, seed: int
    ) -> tuple[list[float], Array]:
        """Return the test accuracies along a run, and each image's final loss.

        With no scores the run is self-paced: the current loss ranks the images.
        """
        start_key, batch_key = jax.random.split(jax.random.key(seed))
        params = initialize(start_key, self.x.shape[1], int(self.y.max()) + 1)
        state, curve = self.optimizer.init(params), []
        for span in np.array_split(np.arange(self.steps), CHECKS):
            if span[0] == 0 or (scores is None and span[0] < RAMP * self.steps):
                batches = curriculum.batches(
                    losses(params, self.x, self.y) if scores is None else scores,
                    self.y,
                    batch_size=BATCH_SIZE,
                    total_steps=self.steps,
                    key=batch_key,
                )
            for rows in np.asarray(batches)[span]:
                params, state = self.step(params, state, rows)
            curve.append(100 * float(accuracy(params, self.x_test, self.y_test)))
        return curve, losses(params, self.x, self.y)

    def conditions(self, seed: int, bar: tqdm) -> dict[str, list[float]]:
        """Run every condition from one start."""
        taught = Teacher()(None, self.features, self.y, key=jax.random.key(seed))
        plain, final_loss = self.train(Curriculum("vanilla"), taught, seed)
        curves = {"vanilla": plain}
        bar.update()
        for pacing in PACINGS:
            for name, strategy, scores in (
                ("transfer", "transfer", taught),
                ("bootstrap", "bootstrap", final_loss),
                ("self-paced", "hard", None),
                ("random", "random", taught),
                ("anti", "anti", taught),
            ):
                paced = Curriculum(strategy, schedule=pacing, start=START, ramp=RAMP)
                curves[f"{name}, {pacing}"] = self.train(paced, scores, seed)[0]
                bar.update()
        return curves


def standard_error(values: Any) -> Any:
    return np.std(values, axis=0, ddof=1) / np.sqrt(len(values))


def table(curves: Mapping[str, Any]) -> str:
    """Return means ± standard errors over the seeds, as Markdown."""
    lines = [
        "| Condition | Final accuracy | Against vanilla | At the end of the ramp |",
        "|---|---|---|---|",
    ]
    for name, runs in curves.items():
        final, early = runs[:, -1], runs[:, round(RAMP * CHECKS) - 1]
        gain = final - curves["vanilla"][:, -1]
        cells = [
            f"{values.mean():{sign}.1f} ± {standard_error(values):.1f}"
            for values, sign in ((final, ""), (gain, "+"), (early, ""))
        ]
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(lines)


def plot(curves: Mapping[str, Any], steps: int) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    axes = figure.subplots(1, len(PACINGS), sharey=True)
    at = np.arange(1, CHECKS + 1) * steps / CHECKS
    for ax, pacing in zip(axes, PACINGS, strict=True):
        ax.axvspan(0, RAMP * steps, color="0.93", label="the ramp")
        for name, colour in COLOURS.items():
            runs = curves.get(f"{name}, {pacing}", curves["vanilla"])
            mean, error = runs.mean(axis=0), standard_error(runs)
            ax.plot(at, mean, color=colour, label=name)
            ax.fill_between(at, mean - error, mean + error, fc=colour, alpha=0.15)
        ax.set(title=f"{pacing.capitalize()} pacing", xlabel="Step", xlim=(0, steps))
    axes[0].set_ylabel("Test accuracy (%), ± standard error")
    axes[-1].legend(loc="lower right")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--steps", type=int, default=1750)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("results"))
    options = parser.parse_args()
    if options.seeds < 2 or options.steps < CHECKS:
        parser.error(f"error bars need 2 seeds, and the curves {CHECKS} steps")
    options.out.mkdir(parents=True, exist_ok=True)

    experiment = Experiment(dict(np.load(options.file)), options.steps)
    per_seed = 1 + len(PACINGS) * (len(COLOURS) - 1)
    with tqdm(total=options.seeds * per_seed, unit="run") as bar:
        runs = [experiment.conditions(seed, bar) for seed in range(options.seeds)]
    (options.out / "small_mammals.json").write_text(json.dumps(runs))
    curves = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    plot(curves, options.steps).savefig(options.out / "small_mammals.png", dpi=110)
    print(table(curves))


if __name__ == "__main__":
    main()
