"""Sharded fits. JAX fixes its devices at start-up, so these run in new processes."""

import pickle
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import pytest
from helpers import ROOT, assert_same_model, clouds, glvq, run

from lvq_curriculum_plugin import CurriculumClassifier, CurriculumWarning
from lvq_curriculum_plugin.common.devices import find_devices


def sharded_fits(n_devices, *arguments):
    script = ROOT / "tests" / "sharded_fits.py"
    variables = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(n_devices)}
    return run(sys.executable, script, *arguments, **variables)


def test_four_devices():
    assert "equal on 4 devices in 1 processes" in sharded_fits(4)


@pytest.mark.slow
def test_two_processes():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with ThreadPoolExecutor(2) as pool:
        for output in pool.map(lambda rank: sharded_fits(2, port, rank), range(2)):
            assert "equal on 4 devices in 2 processes" in output


def test_a_platform_that_is_not_here_gives_the_default_device():
    with pytest.warns(CurriculumWarning, match="are not all here"):
        assert find_devices({"platform": "absent", "ids": [0]}) is None


def test_devices_outlive_saving(tmp_path):
    clf = glvq().with_curriculum(devices=jax.devices()).fit(*clouds())
    clf.save(tmp_path / "model")
    loaded = CurriculumClassifier.load(tmp_path / "model")
    assert loaded.devices == pickle.loads(pickle.dumps(clf)).devices == jax.devices()
    assert_same_model(loaded, glvq().with_curriculum().fit(*clouds()), 1e-5)
