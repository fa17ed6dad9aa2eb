"""A small CNN, its input and its training step, in plain JAX and optax."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

Params = list[tuple[Array, Array]]

_CHANNELS = 24, 32, 64
_SHIFT = 3  # The most pixels by which a training image is moved.
_WHITENING_FLOOR = 0.1  # Added to each variance, so that faint noise stays faint.
_MOMENTUM = optax.chain(optax.add_decayed_weights(5e-4), optax.trace(0.9))


def whiten(train: NDArray[Any], other: NDArray[Any]) -> list[NDArray[Any]]:
    """Decorrelate the colours, and flatten the spectrum, as measured on ``train``."""
    size, mean, spread = train.shape[1:3], train.mean(), train.std()
    spectra = [
        np.fft.rfft2(np.float32((x - mean) / spread), axes=(1, 2), norm="ortho")
        for x in (train, other)
    ]
    power = np.einsum("nhwc,nhwd->hwcd", spectra[0], spectra[0].conj()).real
    values, vectors = np.linalg.eigh(power / len(train))
    filters = vectors / np.sqrt(values + _WHITENING_FLOOR)[..., None, :] @ vectors.mT
    white = [
        np.fft.irfft2(np.einsum("hwcd,nhwd->nhwc", filters, s), size, axes=(1, 2))
        for s in spectra
    ]
    return [x / white[0].std() for x in white]


def variants(x: NDArray[Any]) -> NDArray[Any]:
    """Return a view of shape (n, mirrored, down, right, *image): every shifted copy."""
    margin = (0, 0), (_SHIFT, _SHIFT), (_SHIFT, _SHIFT), (0, 0)
    padded = np.pad(x, margin, mode="reflect")
    both = np.stack([padded, padded[:, :, ::-1]], axis=1)
    windows = np.lib.stride_tricks.sliding_window_view(both, x.shape[1:], (2, 3, 4))
    return windows[:, :, :, :, 0]


def initialize(key: Array, side: int, n_classes: int) -> tuple[Params, Any]:
    """Return the first parameters and the optimizer's state."""
    first, second, third = _CHANNELS
    shapes = (2 * 2 * 3, first), (3, 3, first, second), (3, 3, second, third)
    keys = jax.random.split(key, len(shapes))
    draw = jax.nn.initializers.he_normal()
    params = [(draw(k, s), jnp.zeros(s[-1])) for k, s in zip(keys, shapes, strict=True)]
    width = jax.eval_shape(_features, params, jnp.zeros((1, side, side, 3))).size
    params.append((jnp.zeros((width, n_classes)), jnp.zeros(n_classes)))
    return params, _MOMENTUM.init(params)


def _squares(x: Array) -> Array:
    n, height, width, channels = x.shape
    return x.reshape(n, height // 2, 2, width // 2, 2, channels)


def _pool(x: Array) -> Array:
    return x if x.shape[1] % 2 else _squares(x).mean(axis=(2, 4))


def _features(layers: Params, x: Array) -> Array:
    (kernel, bias), *middle = layers
    # A 2×2 convolution of stride 2 as a matrix product, which a CPU does far sooner.
    patches = _squares(x).swapaxes(2, 3)
    x = (patches.reshape(-1, len(kernel)) @ kernel).reshape(*patches.shape[:3], -1)
    x = _pool(jax.nn.relu(x + bias))
    for kernel, bias in middle:
        x = jax.lax.conv_general_dilated(
            x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        x = _pool(jax.nn.relu(x + bias))
    return x.reshape(len(x), -1)


def _logits(params: Params, x: Array) -> Array:
    weights, bias = params[-1]
    return _features(params[:-1], x) @ weights + bias


@jax.jit
def losses(params: Params, x: Array, y: Array) -> Array:
    return optax.softmax_cross_entropy_with_integer_labels(_logits(params, x), y)


@jax.jit
def is_right(params: Params, x: Array, y: Array) -> Array:
    return _logits(params, x).argmax(axis=1) == y


@jax.jit
def step(
    params: Params, state: Any, rate: Array, x: Array, y: Array
) -> tuple[Params, Any]:
    """Take one step of SGD with momentum and weight decay."""
    gradient = jax.grad(lambda p: losses(p, x, y).mean())(params)
    direction, state = _MOMENTUM.update(gradient, state, params)
    return optax.tree.add_scale(params, -rate, direction), state
