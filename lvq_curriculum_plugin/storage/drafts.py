"""Replace a file in one move, so that it is never seen half written."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from zlib import crc32


def replace_file(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a draft and rename it. The file keeps its owner and permissions."""
    target = Path(path).resolve()
    prefix = f".lvq-{crc32(os.fsencode(target.name)):08x}-"
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            code = errno.EISDIR if target.is_dir() else errno.EACCES
            raise OSError(code, os.strerror(code))
        while not _land(target.with_name(prefix + token_hex(8)), target, content):
            pass
    except OSError as error:
        raise OSError(error.errno, error.strerror or error, os.fspath(path)) from None
    # A process that was killed while it wrote could not remove its own draft.
    for stale in target.parent.glob(f"{prefix}*"):
        with suppress(OSError):
            stale.unlink()


def _land(draft: Path, target: Path, content: bytes) -> bool:
    """Return False if another writer of the same file has swept the draft away."""
    file = open(draft, "xb")  # noqa: SIM115
    try:
        with file:
            if target.exists():
                with suppress(PermissionError, AttributeError):  # As far as we may.
                    os.chown(draft, -1, target.stat().st_gid)
                    os.chown(draft, target.stat().st_uid, -1)
                shutil.copystat(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except FileNotFoundError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    return True
