"""The devices that a fit runs on, and their names in stored models."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from ..errors import warn

AXIS = "rows"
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
    """Return the devices of this process over which a JAX array is split, if it is."""
    if not isinstance(X, jax.Array) or X.is_fully_replicated:
        return None
    return sorted(X.devices(), key=lambda device: device.id)


@contextmanager
def without_users_mesh() -> Iterator[None]:
    """Set aside the mesh of ``jax.set_mesh``. Our arrays name their own devices."""
    is_set = not jax.sharding.get_abstract_mesh().empty
    with jax.set_mesh(_NO_MESH) if is_set else nullcontext():
        yield


def platform_of(mesh: Mesh | None) -> str:
    """Return ``"cpu"``, ``"gpu"`` or ``"tpu"``."""
    return jax.default_backend() if mesh is None else mesh.devices.flat[0].platform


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


def _are_devices(value: Any) -> bool:
    is_list = isinstance(value, Sequence) and len(value) > 0
    return is_list and all(isinstance(device, jax.Device) for device in value)
