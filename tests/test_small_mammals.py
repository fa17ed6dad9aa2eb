"""The CNN example runs from a file of its documented format."""

import json
import sys

import numpy as np
import pytest
from helpers import ROOT, run


@pytest.mark.slow
def test_every_condition_learns_an_easy_problem(tmp_path, optimised):
    y = np.arange(100) % 2
    noise = np.random.default_rng(0).integers(0, 100, (100, 8, 8, 3))
    images = (noise + 150 * y[:, None, None, None]).astype("uint8")
    arrays = {"images": images, "y": y, "images_test": images[:20], "y_test": y[:20]}
    np.savez(tmp_path / "data.npz", **arrays, teacher_features=images[:, 0, 0])
    command = sys.executable, ROOT / "examples" / "small_mammals.py", "data.npz"
    printed = run(*command, "--steps=35", "--seeds=2", cwd=tmp_path)
    runs = json.loads((tmp_path / "results" / "small_mammals.json").read_text())
    assert [len(conditions) for conditions in runs] == [11, 11]
    assert min(curve[-1] for curve in runs[0].values()) > 90
    assert "| self-paced, step |" in printed
    assert (tmp_path / "results" / "small_mammals.png").stat().st_size
