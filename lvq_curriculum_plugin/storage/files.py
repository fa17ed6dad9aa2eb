"""The file itself: a NumPy archive with one JSON document among its arrays."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .codec import decode, encode

FORMAT = "lvq_curriculum_plugin"
FORMAT_VERSION = 1
_DOCUMENT = "document"


class _Newer(ValueError):
    """The file may be sound, but a later release wrote it."""


def write(path: str | os.PathLike[str], state: Any) -> None:
    """Replace ``path`` in one move, so that it is never seen half written."""
    arrays: dict[str, Any] = {}
    document = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "state": encode(state, arrays),
    }
    arrays[_DOCUMENT] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    target = Path(path).resolve()
    with TemporaryDirectory(dir=target.parent) as folder:
        with open(draft := Path(folder, "draft"), "wb") as file:
            np.savez_compressed(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


def read(path: str | os.PathLike[str], restore: Callable[[Any], None]) -> None:
    """Hand the state in a file to ``restore``."""
    with open(path, "rb") as file:
        try:
            if file.read(2) != b"PK":
                raise ValueError("it is not an archive of arrays")
            file.seek(0)
            archive = np.load(file, allow_pickle=False)
            restore(decode(_document(archive)["state"], archive))
        except _Newer as error:
            raise ValueError(f"Cannot load {path}: {error}") from None
        except Exception as error:
            # Damage shows as any error of zipfile, zlib, NumPy, JSON or a constructor.
            raise ValueError(
                f"Cannot load {path}. It is truncated or damaged, or it is not a file "
                f"that CurriculumClassifier.save wrote: {error}"
            ) from error


def _document(archive: Any) -> dict[str, Any]:
    document = json.loads(archive[_DOCUMENT].tobytes()) if _DOCUMENT in archive else {}
    if document.get("format") != FORMAT:
        raise ValueError("it is an archive of some other kind")
    if document["version"] > FORMAT_VERSION:
        raise _Newer(
            f"it has the newer format version {document['version']}, and this release "
            f"reads up to version {FORMAT_VERSION}. Upgrade lvq-curriculum-plugin."
        )
    return document
