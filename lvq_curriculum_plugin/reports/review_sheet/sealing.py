"""Save a sheet so that it replaces nobody's work.

A sheet is sealed with a digest of its contents, kept as the comment of its zip archive.
Any program that changes the sheet breaks the seal, and other files never had one.
"""

import zlib
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

_SEAL = b"lvq-curriculum review "


def save_sealed(book: Any, path: Path) -> None:
    """Write a workbook, unless ``path`` holds anything but an untouched sheet."""
    content = BytesIO()
    book.save(content)
    with ZipFile(content, "a") as archive:
        archive.comment = _seal_of(archive)
    if path.exists() and not _holds_no_work(path):
        raise FileExistsError(
            f"{path} is not a blank sheet as to_review wrote it. If it holds someone's "
            "answers or other work, that would be lost. Choose another name."
        )
    path.write_bytes(content.getvalue())


def _holds_no_work(path: Path) -> bool:
    if path.is_file() and not path.stat().st_size:
        return True
    try:
        with ZipFile(path) as archive:
            seal = archive.comment
            return seal.startswith(_SEAL) and seal == _seal_of(archive)
    except (BadZipFile, OSError, EOFError, RuntimeError, zlib.error):
        return False


def _seal_of(archive: ZipFile) -> bytes:
    digest = sha256()
    for member in archive.infolist():
        digest.update(member.filename.encode() + sha256(archive.read(member)).digest())
    return _SEAL + digest.hexdigest().encode()
