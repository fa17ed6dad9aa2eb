"""The progress bar of any long work."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(wanted: bool | None, **options: Any) -> tqdm:
    """Return a bar that by default shows only where someone watches, and late."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    shown = watched if wanted is None else wanted
    return tqdm(disable=not shown, delay=0 if wanted else 2, **options)
