"""The example with a network runs from a file of its documented format."""

import json
import subprocess
import sys

import numpy as np
from helpers import ROOT, clouds, run

COMMAND = sys.executable, ROOT / "examples" / "noisy_network.py", "data.npz"


def test_auto_wins_where_labels_are_wrong(tmp_path, optimised):
    (X, y), rng = clouds(n=600, spread=0.5), np.random.default_rng(1)
    X, names = np.c_[X, rng.normal(size=(600, 8))], np.array(["cat", "dog", "eel"])
    given = np.where(rng.random(600) < 0.5, rng.integers(3, size=600), y)
    test = {"X_test": X[300:], "y_test": names[y[300:]]}
    np.savez(tmp_path / "data.npz", X=X[:300], y=names[given[:300]], **test)
    printed = run(*COMMAND, "--seeds", 1, "--out", "a/b", cwd=tmp_path)
    found = json.loads((tmp_path / "a" / "b" / "noisy_network.json").read_text())
    assert {"auto", "transfer", "vanilla", "random", "anti"} < set(found)
    [auto], [vanilla] = found.pop("auto"), found["vanilla"]
    assert min(auto, *found.pop("cut_only"), *found.pop("unpaced")) > 90
    assert 60 < min(found.values())[0] <= max(found.values())[0] < 85
    assert found["early_stopped"] > found["vanilla"]
    assert f"| auto | {auto:.1f} | {auto - vanilla:+.1f} |" in printed


def test_a_missing_array_is_named(tmp_path):
    np.savez(tmp_path / "data.npz", X=np.eye(2), y_worst=[0, 1])
    done = subprocess.run(COMMAND, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert "lacks the arrays ['X_test', 'y', 'y_test']" in done.stderr
