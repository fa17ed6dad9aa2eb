"""The audit's arithmetic in jax.numpy, as an accelerator runs it, against NumPy."""

import jax
import numpy as np
import pytest
from helpers import clouds, slow_after

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.auditing.cache import forget
from lvq_curriculum_plugin.auditing.noise.likelihood import NoiseHypothesis
from lvq_curriculum_plugin.auditing.teachers import sample
from lvq_curriculum_plugin.auditing.teachers.ridge import Ridge
from lvq_curriculum_plugin.common import devices


@pytest.mark.parametrize("groups", slow_after(1, [None, np.arange(300) // 2]))
def test_jax_finds_what_numpy_does(groups, monkeypatch):
    X, y = clouds(300, spread=0.5)
    y[::15] = (y[::15] + 1) % 3
    monkeypatch.setattr(sample, "_MOST_ROWS", 200)  # The rest are then predicted.
    forget()
    expected = lvq.audit(X, y, groups=groups)

    on_device, build, explain = set(), Ridge.__init__, NoiseHypothesis.explain

    def noting_kernel(self, kernel, *rest):
        on_device.add(("kernel", isinstance(kernel.of_sample, jax.Array)))
        build(self, kernel, *rest)

    def noting_rows(self, rows, slip):
        on_device.add(("likelihood", isinstance(rows.inputs, jax.Array)))
        return explain(self, rows, slip)

    monkeypatch.setattr(Ridge, "__init__", noting_kernel)
    monkeypatch.setattr(NoiseHypothesis, "explain", noting_rows)
    monkeypatch.setattr(devices, "is_on_accelerator", lambda: True)
    monkeypatch.setattr(devices, "_ROWS_FOR_AN_ACCELERATOR", 1)
    forget()
    found = lvq.audit(X, y, groups=groups)
    forget()
    assert ("likelihood", True) in on_device
    assert ("kernel", False) not in on_device
    assert set(found.suspects) == set(expected.suspects)
    np.testing.assert_allclose(found.probability, expected.probability, atol=0.02)
