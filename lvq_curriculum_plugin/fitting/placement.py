"""Decide on which devices a model trains."""

from dataclasses import replace
from typing import Any

from ..adapter import Settings
from ..common.devices import devices_of, mesh_of
from ..common.shards import ShardedRows
from ..inputs.row_data import RowData


def with_devices(settings: Settings, asked: Any, data: RowData, model: str) -> Settings:
    """Use the devices that were asked for; else the model's; else those of the rows."""
    if asked is not None:
        settings = replace(settings, devices=asked)
    mesh_of(settings.devices)  # This refuses what is no list of devices.
    if isinstance(data.X, ShardedRows):
        return _on_own_devices(settings, data.X, model)
    if settings.devices is None and settings.has_loss:
        return replace(settings, devices=devices_of(data.table))
    return settings


def _on_own_devices(settings: Settings, X: ShardedRows, model: str) -> Settings:
    """Return the settings by which a model trains where its rows lie."""
    if not settings.has_loss:
        raise ValueError(
            f"{model} cannot train on sharded rows: it has no loss, and its own passes "
            "need the whole table."
        )
    if settings.devices is not None and set(settings.devices) != set(X.devices):
        raise ValueError("devices must be those that X is sharded over. Leave it out.")
    return replace(settings, devices=X.devices)
