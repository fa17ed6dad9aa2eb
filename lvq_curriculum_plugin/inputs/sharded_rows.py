"""Arguments that are spread over processes."""

from typing import Any

from ..common.collectives import require_equal
from ..common.shards import spans_processes, whole


def gathered(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that have a value a row, each whole in every process."""
    require_equal(
        {f"whether {k} is sharded": spans_processes(v) for k, v in arguments.items()}
    )
    return {name: whole(values) for name, values in arguments.items()}


def refuse_sharded(arguments: dict[str, Any], reason: str) -> None:
    """Name the first argument that is spread over processes, but must not be."""
    for name, values in arguments.items():
        if any(map(spans_processes, values if isinstance(values, tuple) else [values])):
            raise ValueError(f"{name} is sharded over processes, but {reason}.")
