"""The progress bar of any long work."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

_STAGES: ContextVar[tqdm | None] = ContextVar("stages", default=None)


def check_progress(wanted: object) -> None:
    """Refuse anything but True, False and None."""
    if wanted not in (None, True, False):
        raise TypeError(f"progress must be True, False or None, got {wanted!r}.")


def progress_bar(wanted: bool | None, **options: Any) -> tqdm:
    """Return a bar that by default shows only where someone watches, and late."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    shown = watched if wanted is None else wanted
    return tqdm(disable=not shown, delay=0 if wanted else 2, **options)


@contextmanager
def showing_stages(title: str, wanted: bool | None) -> Iterator[None]:
    """Show the steps that work of an unknown length reports by ``step_of``."""
    look = "{desc}: step {n} [{elapsed}{postfix}]"
    with progress_bar(wanted, desc=title, bar_format=look, miniters=1) as bar:
        before = _STAGES.set(bar)
        try:
            yield
        finally:
            _STAGES.reset(before)


def step_of(stage: str) -> None:
    """Count one step of a stage, if ``showing_stages`` is at work."""
    bar = _STAGES.get()
    if bar is not None:
        bar.set_postfix_str(stage, refresh=False)
        bar.update()
