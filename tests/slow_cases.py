"""Leave a test's further cases to ``pytest -m slow``."""

import pytest


def slow_after(count, cases):
    """Parameters, of which only the first few run by default. A tuple holds several."""
    spread = [case if isinstance(case, tuple) else (case,) for case in cases]
    return [
        pytest.param(*case, marks=pytest.mark.slow if i >= count else ())
        for i, case in enumerate(spread)
    ]
