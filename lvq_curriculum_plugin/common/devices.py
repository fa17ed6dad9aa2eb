"""The devices that a fit runs on, and their names in stored models."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from ..errors import warn

AXIS = "rows"
_ROWS_FOR_AN_ACCELERATOR = 5000
_NO_MESH = Mesh(np.empty((), object), ())
"""A mesh with no axes. Before JAX 0.10, ``set_mesh`` does not take None for it."""


def mesh_of(devices: Sequence[Any] | None) -> Mesh | None:
    """Return a one-axis mesh of the devices, or None for JAX's default device."""
    if devices is None:
        return None
    if not _are_devices(devices):
        raise TypeError(
            f"devices must be a list of JAX devices, like jax.devices(), "
            f"got {devices!r}."
        )
    if len(set(devices)) < len(devices):
        raise ValueError("devices names the same device more than once.")
    return Mesh(np.array(devices), (AXIS,))


def devices_of(X: Any) -> list[Any] | None:
    """Return the devices that a JAX array is split over, or the one it was put on."""
    if not isinstance(X, jax.Array) or not X.is_fully_addressable:
        return None
    is_on_another = len(X.devices()) == 1 and jax.local_devices()[0] not in X.devices()
    if X.is_fully_replicated and not is_on_another:
        return None
    return sorted(X.devices(), key=lambda device: device.id)


@contextmanager
def own_jax_settings() -> Iterator[None]:
    """Set aside the mesh of ``jax.set_mesh``, and multiply at full precision.

    Our arrays name their own devices. By default a GPU keeps about three digits of a
    float32 product, which is too few for a distance.
    """
    is_set = not jax.sharding.get_abstract_mesh().empty
    with (
        jax.set_mesh(_NO_MESH) if is_set else nullcontext(),
        jax.default_matmul_precision("highest"),
    ):
        yield


@contextmanager
def working_on(devices: Sequence[Any] | None) -> Iterator[None]:
    """Do whatever is not split over some devices on this process's first of them."""
    mesh = mesh_of(devices)
    own = [] if mesh is None else mesh.local_devices
    with jax.default_device(own[0]) if own else nullcontext():
        yield


def raw_key(seed: int) -> jax.Array:
    """Return ``jax.random.PRNGKey(seed)`` by the program that made the model's."""
    with jax.default_matmul_precision(None):
        return jax.random.PRNGKey(seed)


def array_namespace(n_rows: int) -> Any:
    """Return ``jax.numpy`` for many rows on an accelerator, and NumPy otherwise.

    NumPy starts at once, while JAX must compile each operation first.
    """
    is_worth_it = n_rows >= _ROWS_FOR_AN_ACCELERATOR and is_on_accelerator()
    return jax.numpy if is_worth_it else np


def is_on_accelerator() -> bool:
    return platform_of(None) != "cpu"


def platform_of(mesh: Mesh | None) -> str:
    """Return ``"cpu"``, ``"gpu"`` or ``"tpu"``."""
    device = (
        jax.config.values["jax_default_device"]
        if mesh is None
        else mesh.devices.flat[0]
    )
    return getattr(device, "platform", device) or jax.default_backend()


def name_devices(devices: Any) -> Any:
    """Return devices as plain data, since they cannot be copied or pickled."""
    if not _are_devices(devices):
        return devices
    return {"platform": devices[0].platform, "ids": [device.id for device in devices]}


def find_devices(named: Any) -> Any:
    """Undo ``name_devices``. Where they are absent, warn and use the default."""
    if not (isinstance(named, dict) and "ids" in named):
        return named
    try:
        present = {device.id: device for device in jax.devices(named["platform"])}
    except RuntimeError:  # JAX has no such platform here, which may even be the CPU.
        present = {}
    found = [present.get(number) for number in named["ids"]]
    if None in found:
        warn(f"The devices {named} are not all here, so devices is now None.")
        return None
    return found


def _are_devices(value: object) -> bool:
    if not isinstance(value, Sequence) or not value:
        return False
    return all(isinstance(device, jax.Device) for device in value)
