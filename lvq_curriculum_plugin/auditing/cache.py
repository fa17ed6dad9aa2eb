"""Remember the built-in teacher's latest findings, which a search asks for again."""

import pickle
from collections.abc import Callable
from hashlib import sha256
from threading import Lock
from typing import Any, TypeVar

import numpy as np

_MOST_ENTRIES = 64
_MOST_BYTES = 2**26
MOST_CELLS = _MOST_BYTES // 12
"""The findings on more rows times classes would not fit, as each takes 12 bytes."""

_KNOWN: dict[bytes, bytes] = {}
_GUARD = Lock()
Answer = TypeVar("Answer")


def cached(find: Callable[[], Answer], *question: Any) -> Answer:
    """Return what ``find`` gave for an equal question before, or else call it.

    Only a digest of the question's arrays is kept. Answers are kept as bytes, so
    that no caller shares another's arrays.
    """
    digest = sha256()
    for array in (np.asarray(() if part is None else part) for part in question):
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    key = digest.digest()
    with _GUARD:
        stored = _KNOWN.pop(key, None)
    answer = find() if stored is None else pickle.loads(stored)
    stored = stored or pickle.dumps(answer)
    if len(stored) <= _MOST_BYTES:
        with _GUARD:
            _KNOWN[key] = stored
            while _is_full():
                del _KNOWN[next(iter(_KNOWN))]
    return answer


def forget() -> None:
    """Have the next audit of any table start afresh."""
    with _GUARD:
        _KNOWN.clear()


def _is_full() -> bool:
    return len(_KNOWN) > _MOST_ENTRIES or sum(map(len, _KNOWN.values())) > _MOST_BYTES
