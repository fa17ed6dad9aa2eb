"""A forked child is refused exactly if its parent had started JAX."""

import sys

import pytest
from helpers import python, run, slow

FORK = """
import os, signal
from lvq_curriculum_plugin.common.forks import refuse_in_fork
{parent}
if not os.fork():
    signal.alarm(60)
    try:
        refuse_in_fork()
        import jax
        print("sum", jax.numpy.ones(jax.device_count("cpu")).sum(), flush=True)
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.parametrize(
    ("parent", "shown"),
    [
        slow("", "sum 1.0"),
        slow("import jax", "sum 1.0"),
        ("import jax; jax.config.update('jax_num_cpu_devices', 3)", "sum 3.0"),
        ("import jax; jax.devices()", "forked after JAX had started"),
    ],
)
def test_only_a_started_jax_is_refused_and_its_settings_stay(parent, shown):
    printed = python(FORK.format(parent=parent), XLA_FLAGS="")
    assert shown in printed
    assert "Exception ignored" not in printed


def test_a_worker_does_not_claim_most_of_a_gpu():
    code = """if True:
        import os
        from joblib import Parallel, delayed
        import lvq_curriculum_plugin as lvq

        def setting(*_):
            return os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE")

        print(setting(), *Parallel(2)([delayed(setting)(lvq.CurriculumWarning)]))
    """
    assert python(code).split()[-2:] == ["None", "false"]


def test_nor_does_a_spawned_worker_that_imports_us_with_its_script(tmp_path):
    (tmp_path / "script.py").write_text("""
import multiprocessing, os
import lvq_curriculum_plugin

def show():
    print(os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE"), flush=True)

if __name__ == "__main__":
    show()
    worker = multiprocessing.get_context("spawn").Process(target=show)
    worker.start()
    worker.join()
""")
    assert run(sys.executable, tmp_path / "script.py").split()[-2:] == ["None", "false"]
