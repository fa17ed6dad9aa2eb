"""What the processes of ``jax.distributed`` tell each other, by JAX's own collectives.

Every process must make the same calls in the same order. Each exchange therefore begins
with a short message of a fixed size, by which an error in one process, or a difference
between them, is raised in all. None is left waiting.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from zlib import crc32

import jax
import numpy as np
from jax.experimental import multihost_utils
from numpy.typing import NDArray

_MESSAGE_BYTES = 8192
_LONGEST_ERROR = 600


def gather(values: NDArray[Any]) -> NDArray[Any]:
    """Stack each process's array. They travel as bytes, so JAX rounds nothing."""
    raw = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    found = np.asarray(multihost_utils.process_allgather(raw))
    return found.view(values.dtype).reshape(jax.process_count(), *values.shape)


@contextmanager
def together() -> Iterator[dict[str, Any]]:
    """Raise in every process if the block fails in any. It must make no exchange.

    The block may put values into the dict, by name, that must be equal in all.
    """
    alike: dict[str, Any] = {}
    try:
        yield alike
    except Exception as error:
        _exchange({"error": f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]})
        raise
    messages = _exchange({"alike": {k: _digest(v) for k, v in alike.items()}})
    for process, message in enumerate(messages):
        if "error" in message:
            raise ValueError(f"Process {process} failed. {message['error']}")
    first, *others = (message["alike"].items() for message in messages)
    names = sorted({name for other in others for name, _ in first ^ other})
    if names:
        raise ValueError(
            f"The processes differ in {' and '.join(names)}. All must run the same "
            "call, with the same libraries on the same kind of machine. An argument "
            "that is not a sharded jax.Array must be whole, and equal in all."
        )


def require_equal(values: Mapping[str, Any]) -> None:
    """Raise in every process, unless these texts or arrays are the same in all."""
    with together() as alike:
        alike.update(values)


def _digest(value: Any) -> int:
    digest = 0
    for leaf in jax.tree.leaves(value):
        digest = crc32(np.ascontiguousarray(leaf).data, digest)
    return digest


def _exchange(message: dict[str, Any]) -> list[dict[str, Any]]:
    text = json.dumps(message).encode().ljust(_MESSAGE_BYTES)
    return [json.loads(row.tobytes()) for row in gather(np.frombuffer(text, np.uint8))]
