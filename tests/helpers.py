"""Small data sets, and plain NumPy answers that several test files need."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from prosemble.models import GLVQ

ROOT = Path(__file__).parents[1]


def clouds(n=90, spread=0.8, seed=0):
    """Three overlapping clouds of four features."""
    y = np.arange(n) % 3
    X = 2 * np.eye(4)[y] + np.random.default_rng(seed).normal(0, spread, (n, 4))
    return X.astype("float32"), y


def mislabelled(flips=(3, 10, 20, 41, 55, 80)):
    """Tight clouds, their labels with some moved on by one, and the moved rows."""
    X, y = clouds(spread=0.35)
    y[list(flips)] = (y[list(flips)] + 1) % 3
    return X, y, sorted(flips)


def subjects(seed=0):
    """30 subjects of five like rows: X, y, groups, and which labels are wrong."""
    rng, truth = np.random.default_rng(seed), np.arange(30) % 2
    centres, groups = rng.normal(size=(30, 6)), np.arange(150) // 5
    centres[:, 0] += 6 * truth
    wrong = np.isin(groups, (0, 2, 7))
    X = centres[groups] + rng.normal(0, 0.2, (150, 6))
    return X, truth[groups] ^ wrong, groups, wrong


def gaussians(n, gap, share=0.5, seed=0):
    """Two unit Gaussians on the first of four axes, and the true P(y = 1 | x)."""
    rng = np.random.default_rng(seed)
    y, X = (rng.random(n) < share).astype(int), rng.normal(size=(n, 4))
    X[:, 0] += gap * (y - 0.5)
    return X, y, 1 / (1 + (1 - share) / share * np.exp(-gap * X[:, 0]))


def glvq(**options):
    return GLVQ(**{"max_iter": 20, "lr": 0.02, "epsilon": 0.0, **options})


def margins(X, y, prototypes, labels):
    """GLVQ's μ for each row."""
    distances = ((X[:, None] - np.asarray(prototypes, float)) ** 2).sum(axis=2)
    own = y[:, None] == np.asarray(labels)
    near, far = (np.where(m, distances, np.inf).min(axis=1) for m in (own, ~own))
    return (near - far) / (near + far)


def of_rank(values, share):
    return np.sort(values)[min(int(share * len(values)), len(values) - 1)]


def assert_same_model(first, second, atol=1e-6):
    np.testing.assert_allclose(first.prototypes_, second.prototypes_, atol=atol)


def slow(*values):
    """One set of parameters, for a check that the default run makes on another."""
    return pytest.param(*values, marks=pytest.mark.slow)


def slow_after(count, cases):
    """Parameters, of which only the first few run by default. A tuple holds several."""
    spread = [case if isinstance(case, tuple) else (case,) for case in cases]
    return [
        pytest.param(*case, marks=pytest.mark.slow if i >= count else ())
        for i, case in enumerate(spread)
    ]


def slow_but_for(names, quick):
    """Parameters, of which only those named in ``quick`` run by default."""
    assert set(quick.split()) <= set(names)
    slow = pytest.mark.slow
    return [n if n in quick.split() else pytest.param(n, marks=slow) for n in names]


def run(*command, cwd=None, **variables):
    """Run a command that must succeed, and return all that it printed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def python(code, **options):
    return run(sys.executable, "-c", code, **options)


def days_after(date, days):
    return np.datetime64(date) + np.asarray(days).astype("timedelta64[D]")


def clinic(n=240, seed=0):
    """A table as it comes, sorted by its labels; and those labels."""
    rng, ill = np.random.default_rng(seed), np.arange(n) >= n // 2
    marker = (50 + 30 * ill + rng.normal(0, 8, n)).round(1).astype(object)
    marker[::17] = "?"
    columns = {
        "patient": np.arange(n) + 1000,
        "marker": marker.astype(str),
        "age": np.where(np.arange(n) % 11, rng.integers(20, 90, n), np.nan),
        "site": rng.choice(np.array(["north", " south", "=east", None]), n),
        "smokes": rng.random(n) < np.where(ill, 0.8, 0.2),
        "seen": days_after("2023-06-01", rng.integers(400, size=n)).astype(str),
        "note": [f"free text number {i} of many" for i in rng.permutation(n)],
        "nothing": np.nan,
    }
    return pd.DataFrame(columns, [f"p{i}" for i in range(n)]), np.where(
        ill, "ill", "well"
    )
