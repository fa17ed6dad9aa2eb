"""Marks for some of a test's parameters."""

import pytest


def slow(*values):
    """One set of parameters, for a check that the default run makes on another."""
    return pytest.param(*values, marks=pytest.mark.slow)
