"""The example with a network runs from a file of its documented format."""

import json
import runpy

import numpy as np
import pytest
from helpers import ROOT, clouds

SCRIPT = str(ROOT / "examples" / "noisy_network.py")


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    """Run it on ``data.npz``, in this process, which has imported JAX already."""

    def run(*options):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", [SCRIPT, "data.npz", *options])
        runpy.run_path(SCRIPT, run_name="__main__")

    return run


def test_auto_wins_where_labels_are_wrong(tmp_path, run_script, capsys, optimised):
    (X, y), rng = clouds(n=600, spread=0.5), np.random.default_rng(1)
    X, names = np.c_[X, rng.normal(size=(600, 8))], np.array(["cat", "dog", "eel"])
    given = np.where(rng.random(600) < 0.5, rng.integers(3, size=600), y)
    test = {"X_test": X[300:], "y_test": names[y[300:]]}
    np.savez(tmp_path / "data.npz", X=X[:300], y=names[given[:300]], **test)
    run_script("--seeds", "1", "--out", "a/b")
    printed = capsys.readouterr().out
    found = json.loads((tmp_path / "a" / "b" / "noisy_network.json").read_text())
    assert {"auto", "transfer", "vanilla", "random", "anti"} < set(found)
    [auto], [vanilla] = found.pop("auto"), found["vanilla"]
    assert min(auto, *found.pop("cut_only"), *found.pop("unpaced")) > 90
    assert 60 < min(found.values())[0] <= max(found.values())[0] < 85
    assert found["early_stopped"] > found["vanilla"]
    assert f"| auto | {auto:.1f} | {auto - vanilla:+.1f} |" in printed


def test_a_missing_array_is_named(tmp_path, run_script, capsys):
    np.savez(tmp_path / "data.npz", X=np.eye(2), y_worst=[0, 1])
    with pytest.raises(SystemExit) as stop:
        run_script()
    assert stop.value.code == 2
    assert "lacks the arrays ['X_test', 'y', 'y_test']" in capsys.readouterr().err
