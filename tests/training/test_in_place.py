"""A table that the loop reads where it lies, against one that is copied."""

import gc
import weakref

import jax
import numpy as np
import pytest
from helpers import assert_same_model, clouds, slow
from prosemble.models import GMLVQ

from lvq_curriculum_plugin.common.devices import mesh_of
from lvq_curriculum_plugin.common.shards import ShardedRows
from lvq_curriculum_plugin.training import gradient_steps, in_place
from lvq_curriculum_plugin.training.blocks import lay_out, lay_out_shards

X, Y = clouds(4500, spread=0.6)


@pytest.fixture
def every_table_is_large(monkeypatch):
    return lambda: monkeypatch.setattr(in_place, "LEAST_CELLS", 0)


def at_offset(table, n_cells):
    """Return a copy that begins so many cells after a multiple of 64 bytes."""
    memory = np.empty(table.size + 32, "float32")
    first = -memory.ctypes.data % 64 // 4 + n_cells
    copy = memory[first : first + table.size].reshape(table.shape)
    copy[:] = table
    return copy


@pytest.mark.parametrize("width", [1, 3, 20])
def test_every_row_is_read_right_wherever_the_table_begins(width, every_table_is_large):
    every_table_is_large()
    rng, read = np.random.default_rng(width), jax.jit(lambda rows, i: rows[i])
    table, order = rng.normal(size=(2048, width)), rng.permutation(2048)
    for offset in 0, 1, 4, 15:
        given = at_offset(table, offset)
        rows = lay_out(given, np.zeros(2048), None, 1024, order=order).X
        found = np.vstack([read(rows, 0), read(rows, 1)])
        np.testing.assert_array_equal(found, given[order])
        if jax.default_backend() == "cpu":
            assert 0 <= rows.cells.unsafe_buffer_pointer() - given.ctypes.data < 64


@pytest.mark.parametrize(
    ("strategy", "options"),
    [slow("auto", {}), ("soft", {}), slow("hard", {"batch_size": 900})],
)
def test_the_fit_is_that_on_a_copy(strategy, options, every_table_is_large):
    def fit():
        clf = GMLVQ(max_iter=25, **options).with_curriculum(strategy)
        return clf.fit(table, Y, validation_data=(table[:99], Y[:99]))

    table = at_offset(X, 4)
    table.flags.writeable = False
    copied = fit()
    every_table_is_large()
    found = fit()
    assert_same_model(found, copied, 1e-5)
    np.testing.assert_allclose(*(c.history_["val_loss"] for c in (found, copied)), 1e-4)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="An accelerator has a copy.")
def test_a_fitted_model_does_not_hold_the_table(every_table_is_large, monkeypatch):
    every_table_is_large()
    kinds, table = [], X.copy()

    def watched(*arguments):
        blocks = lay_out(*arguments)
        kinds.append(type(blocks.X))
        return blocks

    monkeypatch.setattr(gradient_steps, "lay_out", watched)
    clf = GMLVQ(max_iter=25).with_curriculum("soft")
    clf.fit(table, Y, validation_data=(table[:99], Y[:99]))
    is_alive = weakref.ref(table)
    del table
    assert clf.score(X, Y) > 0.5
    gc.collect()
    assert kinds == [in_place.RowsInPlace] * 2
    assert is_alive() is None


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_a_shard_is_read_in_the_order_of_training_and_never_copied(dtype):
    table = jax.numpy.asarray(100 * X, dtype)
    used, order = np.arange(1, 4500, 2), np.random.default_rng(0).permutation(2250)
    rows = ShardedRows(table).take(used)
    blocks, _ = lay_out_shards(rows, Y[used], None, 512, mesh_of(rows.devices), order)
    read = jax.jit(lambda stand_in, i: stand_in[i])
    found = np.vstack([read(blocks.X, i) for i in range(len(blocks.y))])
    assert found.dtype == np.float32
    np.testing.assert_array_equal(found[:2250], np.asarray(table)[used[order]])
    assert np.all(found[2250:] == np.asarray(table)[used[0]])  # Padding is a used row.
    assert blocks.X.shards.unsafe_buffer_pointer() == table.unsafe_buffer_pointer()
