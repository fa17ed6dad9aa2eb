"""The file itself: a NumPy archive with one JSON document among its arrays."""

import json
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from . import snapshots
from .codec import NotInstalled, decode, encode
from .drafts import replace_file
from .migrations import NewerFormat, check_version, upgrade
from .schema import STATE, convert
from .schema import VERSION as FORMAT_VERSION

FORMAT = "lvq_curriculum_plugin"
_DOCUMENT = "document"


class _Damaged(ValueError):
    """The fault lies in the file."""


def write(path: str | PathLike[str], state: dict[str, Any]) -> None:
    """Store a classifier's state."""
    arrays: dict[str, Any] = {}
    document = {"format": FORMAT, "version": FORMAT_VERSION}
    document["state"] = encode(state, arrays)
    arrays[_DOCUMENT] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    if state["result"] is None and _may_hold_a_fit(path):
        raise NotFittedError(
            f"This classifier is not fitted, and would replace the fitted one in "
            f"{path}. Fit it, choose another path, or delete that file first."
        )
    np.savez_compressed(content := BytesIO(), **arrays)
    replace_file(path, content.getvalue())


def read(path: str | PathLike[str]) -> dict[str, Any]:
    """Return the attributes of the classifier in a file."""
    try:
        return snapshots.restore(_state(path))
    except _Damaged as error:
        raise ValueError(
            f"Cannot load {path}. It is truncated or damaged, or it is not a file "
            f"that CurriculumClassifier.save wrote: {error}"
        ) from error.__cause__
    except NewerFormat as error:
        raise ValueError(f"Cannot load {path}: {error}") from None
    except (OSError, MemoryError, Warning):
        raise
    except Exception as error:
        raise ValueError(
            f"Cannot load {path}. The file is sound, but the packages installed here "
            f"cannot rebuild what it holds: {error}"
        ) from error


def _state(path: str | PathLike[str]) -> dict[str, Any]:
    content = Path(path).read_bytes()
    try:
        if not content.startswith(b"PK"):
            raise ValueError("it is not an archive of arrays")
        arrays = dict(np.load(BytesIO(content), allow_pickle=False))
        document = (
            json.loads(arrays[_DOCUMENT].tobytes()) if _DOCUMENT in arrays else {}
        )
        if document.get("format") != FORMAT:
            raise ValueError("it is an archive of some other kind")
        check_version(document["version"])
        state = upgrade(decode(document["state"], arrays))
        convert(STATE, state, to_keys=False)
    except (NewerFormat, NotInstalled, MemoryError, Warning):
        raise
    except Exception as error:
        # Damage shows as any error of zipfile, zlib, NumPy, JSON or the schema.
        raise _Damaged(error) from error
    return state


def _may_hold_a_fit(path: str | PathLike[str]) -> bool:
    try:
        return Path(path).is_file() and _state(path)["result"] is not None
    except (_Damaged, NewerFormat, NotInstalled) as error:
        return not isinstance(error, _Damaged)
