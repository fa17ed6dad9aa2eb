"""What one thread silences leaves the others, and the process, as they were."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from lvq_curriculum_plugin import CurriculumWarning
from lvq_curriculum_plugin.errors import silenced, warn


def overlapping(block, look):
    """Two threads enter a block, and the first leaves first. Look after each move."""
    seen = []
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        stacks = {first: ExitStack(), second: ExitStack()}
        for thread, stack in stacks.items():
            thread.submit(stack.enter_context, block()).result(timeout=30)
        for thread, stack in stacks.items():
            seen.append(thread.submit(look).result())
            thread.submit(stack.close).result()
        return [*seen, second.submit(look).result()]


def is_heard():
    """The tests turn our warnings into errors."""
    try:
        warn("Something is odd.")
    except CurriculumWarning:
        return True
    return False


def test_silence_ends_when_the_last_thread_leaves():
    before = list(warnings.filters)
    heard = overlapping(silenced, is_heard)
    assert heard == [False, False, True] and warnings.filters == before


def test_silence_holds_for_one_thread_and_one_category():
    with pytest.warns(RuntimeWarning), silenced():
        warn("Another kind.", RuntimeWarning)
    with silenced(), ThreadPoolExecutor(1) as other:
        assert other.submit(is_heard).result() and not is_heard()
