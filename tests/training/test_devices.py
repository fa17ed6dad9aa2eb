"""Sharded fits. JAX fixes its devices at start-up, so these run in new processes."""

import pickle
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import pytest
from helpers import ROOT, assert_same_model, clouds, glvq, run, slow_but_for

from lvq_curriculum_plugin import CurriculumClassifier, CurriculumWarning
from lvq_curriculum_plugin.common.devices import find_devices

TWO = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}


@pytest.mark.parametrize("part", slow_but_for(["usual", "others"], "usual"))
def test_four_devices(part):
    script = ROOT / "tests" / "sharded_fits.py"
    variables = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    output = run(sys.executable, script, part, **variables)
    assert "equal on 4 devices in 1 processes" in output


def in_two_processes(script, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def one(rank):
        return run(
            sys.executable, ROOT / "tests" / script, port, rank, *arguments, **TWO
        )

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(one, range(2)))


@pytest.mark.slow
def test_two_processes_that_each_hold_the_whole_table():
    for output in in_two_processes("sharded_fits.py"):
        assert "equal on 4 devices in 2 processes" in output


@pytest.mark.parametrize("part", slow_but_for(["usual", "large", "others"], "usual"))
def test_two_processes_that_each_hold_their_own_rows(part, tmp_path):
    first, second = in_two_processes("own_rows.py", part, tmp_path)
    assert "The models: " in first
    assert first.partition("The models: ")[2] == second.partition("The models: ")[2]


@pytest.mark.slow
def test_the_example_trains_on_a_file_for_each_process(tmp_path):
    script = ROOT / "examples" / "own_files.py"
    output = run(sys.executable, script, tmp_path, "--local", 2, JAX_PLATFORMS="cpu")
    assert sorted(path.name for path in tmp_path.glob("part*")) == [
        "part0.npz",
        "part1.npz",
    ]
    clf = CurriculumClassifier.load(tmp_path / "model.lvq")
    assert clf.audit_.noise_rate == pytest.approx(0.2, abs=0.02)
    assert f"{len(clf.audit_.suspects):,}" in output


def test_a_platform_that_is_not_here_gives_the_default_device():
    with pytest.warns(CurriculumWarning, match="are not all here"):
        assert find_devices({"platform": "absent", "ids": [0]}) is None


def test_devices_outlive_saving(tmp_path):
    clf = glvq().with_curriculum("vanilla", devices=jax.devices()).fit(*clouds())
    clf.save(tmp_path / "model")
    loaded = CurriculumClassifier.load(tmp_path / "model")
    assert loaded.devices == pickle.loads(pickle.dumps(clf)).devices == jax.devices()
    assert_same_model(loaded, glvq().with_curriculum("vanilla").fit(*clouds()), 1e-5)
