"""Fit on all devices and on one, and check that both give the same model.

The argument is ``usual`` or ``others``, for the checks to make. With ``port rank`` in
its place, this is one of two processes on loopback.
"""

import sys

import jax
import numpy as np

RUNS = [
    ("GMLVQ", "soft", {}),
    ("GLVQ", "auto", {}),
    ("GLVQ", "hard", {"batch_size": 7}),
    ("GLVQ", "mastery", {}),
    ("SVQOCC", "soft", {}),
    ("SiameseGLVQ", "bootstrap", {}),
]


def check(name, strategy, options):
    from cases import CASES  # Importing prosemble starts JAX's backend.
    from helpers import clouds

    model, X, y = CASES[name](max_iter=10, **options)
    # 35 rows fill no device evenly, and 20,001 make several blocks and are sampled.
    X, y = clouds(20_001) if name == "GMLVQ" else (X[1:], y[1:])
    one, all_ = (
        model.with_curriculum(strategy, devices=devices).fit(
            X, y, validation_data=(X[:9], y[:9])
        )
        for devices in (None, jax.devices())
    )
    np.testing.assert_allclose(all_.prototypes_, one.prototypes_, atol=1e-4)
    np.testing.assert_allclose(all_.sample_weights_, one.sample_weights_, atol=1e-4)
    for key, values in one.history_.items():
        np.testing.assert_allclose(all_.history_[key], values, atol=1e-4)
    assert np.mean(all_.entry_step_ == one.entry_step_) > 0.999
    assert np.mean(all_.predict(X) == one.predict(X)) > 0.999


def check_the_users_mesh():
    from helpers import clouds, glvq
    from jax.sharding import NamedSharding, PartitionSpec

    import lvq_curriculum_plugin as lvq
    from lvq_curriculum_plugin.training import gradient_steps

    X, y = clouds(92)
    expected, mesh = glvq().with_curriculum().fit(X, y), jax.make_mesh((4,), ("data",))
    meshes, lay_out = [], gradient_steps.lay_out
    gradient_steps.lay_out = lambda *given: meshes.append(given[4]) or lay_out(*given)
    with jax.set_mesh(mesh):
        split = jax.device_put((X, y), NamedSharding(mesh, PartitionSpec("data")))
        for data, devices in ((X, y), None), ((X, y), jax.devices()), (split, None):
            clf = glvq().with_curriculum(devices=devices).fit(*data)
            np.testing.assert_allclose(clf.prototypes_, expected.prototypes_, atol=1e-4)
            assert clf.score(*data) == expected.score(X, y)
        assert len(clf.explain(X[:3]).lead) == len(clf.confidence(X[:3])) == 3
        assert clf.export_predict(92).call(X).tolist() == clf.predict(X).tolist()
        assert lvq.audit(*split).noise_rate == expected.audit_.noise_rate
        lvq.compare(glvq(max_iter=2), X, y, "soft", seeds=2)
    assert [used and used.size for used in meshes[:3]] == [None, 4, 4]


def check_the_whole_fit_is_placed():
    """Each program of a fit and a prediction runs on the last device alone."""
    from helpers import clouds, glvq

    from lvq_curriculum_plugin.training import caching

    (X, y), last, used, program = clouds(), jax.devices()[-1], set(), caching._program

    def noting(*key):
        def call(*arguments):
            found = program(*key)(*arguments)
            used.update(*(leaf.devices() for leaf in jax.tree.leaves(found)))
            return found

        return call

    expected = glvq().with_curriculum().fit(X, y).predict_proba(X)
    caching._program = noting
    for rows, devices in (X, [last]), (jax.device_put(X, last), None):
        clf = glvq().with_curriculum(devices=devices).fit(rows, y)
        np.testing.assert_allclose(clf.predict_proba(rows), expected, atol=1e-4)
        assert used == clf.estimator_.prototypes_.devices() == {last}
    caching._program = program


if __name__ == "__main__":
    if len(sys.argv) == 3:
        jax.distributed.initialize(f"127.0.0.1:{sys.argv[1]}", 2, int(sys.argv[2]))
        for run in RUNS[:3]:
            check(*run)
    elif sys.argv[1] == "usual":
        check("GLVQ", "soft", {})
        check_the_whole_fit_is_placed()
    else:
        for run in RUNS:
            check(*run)
        check_the_users_mesh()
    print(f"equal on {jax.device_count()} devices in {jax.process_count()} processes")
