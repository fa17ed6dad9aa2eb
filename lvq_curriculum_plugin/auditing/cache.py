"""Remember the built-in teacher's latest findings, which a search asks for again."""

from collections.abc import Callable
from copy import deepcopy
from hashlib import sha256
from threading import Lock
from typing import Any

import numpy as np

from .pipeline import Findings

_MOST_ENTRIES, _MOST_BYTES = 64, 2**26
_KNOWN: dict[bytes, Findings] = {}
_GUARD = Lock()


def recalled(find: Callable[[], Findings], *question: Any) -> Findings:
    """Return what ``find`` gave for equal arrays before, or else call it.

    Only a digest of the arrays is kept, and no caller shares another's findings.
    """
    digest = sha256()
    for array in (np.asarray(() if part is None else part) for part in question):
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    with _GUARD:
        found = _KNOWN.pop(key := digest.digest(), None)
    found = found or find()
    if _size(found) > _MOST_BYTES:
        return found
    with _GUARD:
        _KNOWN[key] = found
        while (
            len(_KNOWN) > _MOST_ENTRIES
            or sum(map(_size, _KNOWN.values())) > _MOST_BYTES
        ):
            del _KNOWN[next(iter(_KNOWN))]
    return deepcopy(found)


def forget() -> None:
    """Have the next audit of any table start afresh."""
    with _GUARD:
        _KNOWN.clear()


def _size(found: Findings) -> int:
    return sum(getattr(part, "nbytes", 0) for part in found)
