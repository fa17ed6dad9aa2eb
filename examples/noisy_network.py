"""Train a network on labels that may be wrong, under ``auto`` and its controls.

    python examples/noisy_network.py FILE --seeds 2 --out results

FILE is a NumPy archive with the rows ``X`` and ``X_test``, and their labels ``y`` and
``y_test``. The network has one hidden layer. ``cut_only`` is ``auto`` with no label
changed, and ``unpaced`` is ``auto`` with all kept rows from the first step.
``early_stopped`` is ``vanilla`` on nine tenths of the rows, at the step that fits the
other tenth's noisy labels best. The audit has ``relabel=True``, so it corrects labels
among any number of classes: use this only where some are known to be wrong.

It prints a table, and writes each condition's final test accuracies, in percent and
one a seed, to ``noisy_network.json``.
"""

import argparse
import json
from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray
from scipy.stats import sem
from sklearn.metrics import recall_score
from sklearn.preprocessing import LabelEncoder, StandardScaler
from sklearn.utils import check_X_y
from tqdm import trange

from lvq_curriculum_plugin import Curriculum, audit

Params = list[tuple[Array, Array]]

HIDDEN = 256
STEPS = 1500
BATCH_SIZE = 100
RATE = 1e-3
HELD_OUT = 0.1  # The share of rows on which early stopping is judged.
CHECK_EVERY = 10  # Steps between its checks.
OPTIMIZER = optax.adamw(optax.cosine_decay_schedule(RATE, STEPS))
CURRICULA = {
    "auto": Curriculum("auto"),
    "cut_only": Curriculum("auto", relabel=False),
    "unpaced": Curriculum("auto", start=1),
    **{name: Curriculum(name) for name in ("transfer", "vanilla", "random", "anti")},
}


class Data(NamedTuple):
    """Standardised rows, and labels from 0."""

    X: NDArray[Any]
    y: NDArray[Any]
    X_test: NDArray[Any]
    y_test: NDArray[Any]


def load(file: Path, labels: str) -> Data:
    with np.load(file) as arrays:
        missing = sorted({"X", labels, "X_test", "y_test"} - set(arrays))
        if missing:
            raise ValueError(f"it lacks the arrays {missing}, and has {list(arrays)}.")
        X, y = check_X_y(arrays["X"], arrays[labels], dtype="float32")
        X_test, y_test = check_X_y(arrays["X_test"], arrays["y_test"], dtype="float32")
    scale = StandardScaler().fit(X).transform
    code = LabelEncoder().fit(y).transform
    return Data(scale(X), code(y), scale(X_test), code(y_test))


def initialize(key: Array, *widths: int) -> Params:
    shapes = list(pairwise(widths))
    keys = jax.random.split(key, len(shapes))
    draw = jax.nn.initializers.lecun_normal()
    return [(draw(k, s), jnp.zeros(s[1])) for k, s in zip(keys, shapes, strict=True)]


def logits(params: Params, X: Array) -> Array:
    (first, bias), (second, offset) = params
    return jax.nn.relu(X @ first + bias) @ second + offset


@jax.jit
def advance(state: Any, X: Array, targets: Array, batches: Array) -> Any:
    """Take a step on each batch. ``state`` is the parameters and the optimizer's."""

    def loss(params: Params, rows: Array) -> Array:
        scores = logits(params, X[rows])
        return optax.softmax_cross_entropy(scores, targets[rows]).mean()

    def step(state: Any, rows: Array) -> tuple[Any, None]:
        params, moments = state
        slope = jax.grad(loss)(params, rows)
        change, moments = OPTIMIZER.update(slope, moments, params)
        return (optax.apply_updates(params, change), moments), None

    return jax.lax.scan(step, state, batches)[0]


def stop_early(state: Any, data: Data, given: Array, seed: int) -> Params:
    """Return the parameters that were best on held-out rows."""
    rng = np.random.default_rng(seed)
    X = jnp.asarray(data.X)
    held, fit = np.split(rng.permutation(len(X)), [int(np.ceil(HELD_OUT * len(X)))])
    best, record = state[0], -1.0
    for batches in rng.choice(fit, (STEPS // CHECK_EVERY, CHECK_EVERY, BATCH_SIZE)):
        state = advance(state, X, given, batches)
        score = np.mean(logits(state[0], data.X[held]).argmax(axis=1) == data.y[held])
        if score >= record:
            best, record = state[0], score
    return best


def predictions(
    data: Data, seed: int, names: Iterable[str] = CURRICULA
) -> dict[str, NDArray[Any]]:
    """Label the test rows after each curriculum, and after stopping early."""
    found = audit(data.X, data.y, relabel=True, random_state=seed)
    given = jax.nn.one_hot(data.y, len(found.classes))
    start_key, key = jax.random.split(jax.random.key(seed))
    params = initialize(start_key, data.X.shape[1], HIDDEN, len(found.classes))
    start = params, OPTIMIZER.init(params)
    trained = {}
    for name in names:
        batches = CURRICULA[name].batches(
            found, data.y, batch_size=BATCH_SIZE, total_steps=STEPS, key=key
        )
        targets = found.targets if name in ("auto", "unpaced") else given
        trained[name] = advance(start, data.X, targets, batches)[0]
    trained["early_stopped"] = stop_early(start, data, given, seed)
    scores = {name: logits(last, data.X_test) for name, last in trained.items()}
    return {name: np.asarray(scores[name]).argmax(axis=1) for name in scores}


def table(accuracies: dict[str, list[float]], recalls: dict[str, float]) -> str:
    """Return means over the seeds as Markdown, ± the standard error if there is one."""

    def cell(values: Any, sign: str = "") -> str:
        error = f" ± {sem(values):.1f}" if len(values) > 1 else ""
        return f"{np.mean(values):{sign}.1f}{error}"

    lines = ["| Condition | Accuracy | Against vanilla | Lowest recall |"]
    lines.append("|---|---|---|---|")
    for name, values in accuracies.items():
        gain = cell(np.subtract(values, accuracies["vanilla"]), "+")
        lines.append(f"| {name} | {cell(values)} | {gain} | {recalls[name]:.1f} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--labels", default="y", help="another array to read as y")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    try:
        data = load(options.file, options.labels)
        options.out.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        parser.error(f"cannot run on {options.file}: {error}")

    runs = [predictions(data, seed) for seed in trange(options.seeds, unit="seed")]
    accuracies, recalls = {}, {}
    recall = partial(recall_score, labels=np.unique(data.y_test), average=None)
    for name in runs[0]:
        accuracies[name] = [100 * float(np.mean(r[name] == data.y_test)) for r in runs]
        each = [recall(data.y_test, run[name]) for run in runs]
        recalls[name] = 100 * np.mean(each, axis=0).min()
    (options.out / "noisy_network.json").write_text(json.dumps(accuracies, indent=1))
    print(table(accuracies, recalls))


if __name__ == "__main__":
    main()
