"""What one thread silences or limits leaves the process as it was."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Barrier

import pytest
import sklearn.cluster  # noqa: F401  It loads BLAS and OpenMP.
from threadpoolctl import ThreadpoolController

from lvq_curriculum_plugin import CurriculumWarning
from lvq_curriculum_plugin.common.threads import one_thread
from lvq_curriculum_plugin.errors import silenced, warn

POOLS = ThreadpoolController()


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


def limits(kind=("blas", "openmp")):
    """The limits as the calling thread sees them."""
    return {pool["num_threads"] for pool in POOLS.info() if pool["user_api"] in kind}


def in_new_thread(function, *arguments, **named):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments, **named).result()


@pytest.fixture
def three_blas_threads():
    limiter = in_new_thread(POOLS.limit, limits=3, user_api="blas")
    is_process_wide = limits("blas") == {3}
    if is_process_wide:
        yield
    in_new_thread(limiter.restore_original_limits)
    if not is_process_wide:
        pytest.skip("This BLAS has no limit for the whole process.")


def test_two_threads_are_limited_at_once_and_get_their_own_limits_back(
    three_blas_threads,
):
    barrier = Barrier(2, timeout=30)

    def work(own_limit):
        POOLS.select(user_api="openmp").limit(limits=own_limit)
        with one_thread(), one_thread("blas"):
            barrier.wait()  # It breaks unless both are inside.
            inside = limits()
        barrier.wait()
        return inside, limits("blas"), limits("openmp")

    with ThreadPoolExecutor(2) as threads:
        seen = list(threads.map(work, [2, 4]))
    assert seen == [({1}, {3}, {2}), ({1}, {3}, {4})]


def test_the_limit_holds_until_the_last_thread_leaves(three_blas_threads):
    assert overlapping(one_thread, lambda: limits("blas")) == [{1}, {1}, {3}]


def test_an_error_or_the_users_own_limit_leaves_nothing_behind(three_blas_threads):
    with POOLS.limit(limits=2):
        with pytest.raises(ZeroDivisionError), one_thread():
            assert limits() == {1}
            raise ZeroDivisionError
        assert limits() == {2}
    assert limits("blas") == {3}
