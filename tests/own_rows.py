"""One of two processes that each hold their own rows, beside fits on the whole table.

The arguments are ``port rank part folder``. It prints a digest of all its models.
"""

import sys
import warnings
from pathlib import Path
from zlib import crc32

import jax
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

PORT, RANK, PART, FOLDER = sys.argv[1], int(sys.argv[2]), sys.argv[3], Path(sys.argv[4])
jax.distributed.initialize(f"127.0.0.1:{PORT}", 2, RANK)

# Importing prosemble starts JAX's backend, which must come after the line above.
from cases import CASES  # noqa: E402
from helpers import clouds, glvq  # noqa: E402
from prosemble.core.callbacks import Callback  # noqa: E402
from prosemble.models import GMLVQ, LVQ1  # noqa: E402
from sklearn.svm import SVC  # noqa: E402

import lvq_curriculum_plugin as lvq  # noqa: E402
from lvq_curriculum_plugin.classifier.predictions import fitted_state  # noqa: E402
from lvq_curriculum_plugin.command.demo import flip_labels  # noqa: E402
from lvq_curriculum_plugin.common.shards import ShardedRows  # noqa: E402

warnings.simplefilter("error", lvq.CurriculumWarning)
MESH = Mesh(np.reshape(jax.devices(), (2, 2)), ("host", "device"))
MODELS = []


def split(values, spec=(("host", "device"),)):
    own = np.array_split(values, 2)[RANK]
    sharding = NamedSharding(MESH, PartitionSpec(*spec))
    return jax.make_array_from_process_local_data(sharding, own)


def noisy(n):
    """Sorted by class, so that the processes' rows are unlike each other."""
    X, y = clouds(n, spread=0.6)
    order = np.argsort(y, kind="stable")
    return X[order], flip_labels(y[order], 0.2, 0).astype("int32")


def assert_same(ours, theirs):
    close = {"atol": 2e-4, "rtol": 1e-3}
    for name in "prototypes_", "sample_weights_", "difficulty_":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), **close)
    for name, values in theirs.history_.items():
        np.testing.assert_allclose(ours.history_[name], values, **close)
    assert np.mean(ours.entry_step_ == theirs.entry_step_) > 0.999
    assert ours.recipe_ == theirs.recipe_
    assert set(ours.label_issues()["row"]) == set(theirs.label_issues()["row"])
    MODELS.append(
        np.asarray(ours.prototypes_).tobytes()
        + fitted_state(ours).calibration()[0].tobytes()
    )


def both(clf, X, y, **given):
    """Fit on the sharded arguments, and check that against a fit on whole ones."""
    theirs = lvq.CurriculumClassifier(**clf.get_params(False)).fit(X, y, **given)
    assert_same(clf.fit(split(X), split(y), **jax.tree.map(split, given)), theirs)
    return theirs


def a_large_fit_is_the_same_and_moves_only_samples():
    X, y = noisy(24_000)
    moved, fetch = [], ShardedRows.__getitem__
    ShardedRows.__getitem__ = lambda *a: moved.append(len(found := fetch(*a))) or found
    # Sharded rows place their first prototypes by a sample, so here those are fixed.
    first = lambda *_: (2 * np.eye(3, 4), np.arange(3))  # noqa: E731
    clf = GMLVQ(max_iter=12, prototypes_initializer=first).with_curriculum(relabel=True)
    theirs = both(clf, X, y)
    ShardedRows.__getitem__ = fetch
    assert max(moved) <= 20_010
    assert "rows a step" in clf.recipe_["sampling"] and "hard" in clf.recipe_["pacing"]
    np.testing.assert_allclose(
        clf.audit_.probability, theirs.audit_.probability, 0, 1e-4
    )
    assert clf.prototype_frame()["nearest_row"].equals(
        theirs.prototype_frame()["nearest_row"]
    )
    np.testing.assert_allclose(
        clf.predict_proba(split(X)), clf.predict_proba(X), 0, 1e-5
    )
    assert clf.score(split(X), split(y)) == clf.score(X, y)


def a_paused_fit_resumes_sharded_or_whole():
    X, y = noisy(120)
    weight, path = np.float32(np.arange(120) % 7), FOLDER / f"paused{RANK}.lvq"
    clf = glvq().with_curriculum("soft")
    theirs = both(clf, X, y, sample_weight=weight)
    clf.fit(split(X), y, sample_weight=weight, stop_at=7).save(path)
    for rows in split(X), X:
        resumed = lvq.CurriculumClassifier.load(path)
        assert_same(resumed.fit(rows, y, sample_weight=weight, resume=True), theirs)


class Watcher(Callback):
    def __init__(self, fails_at=None):
        self.fails_at, self.losses = fails_at, []

    def on_fit_start(self, model, X):
        self.X = np.asarray(X)

    def on_iteration_end(self, model, info):
        if info["iteration"] == self.fails_at:
            raise ValueError("The disk is full.")
        self.losses.append(info["loss"])
        self.centre = float(jax.numpy.mean(info["prototypes"]))


def callbacks_may_run_or_fail_in_one_process():
    (X, y), watcher = noisy(120), Watcher()
    clf = glvq(callbacks=[watcher] * RANK).with_curriculum("soft")
    assert_same(clf.fit(split(X), y), glvq().with_curriculum("soft").fit(X, y))
    if RANK:
        np.testing.assert_array_equal(watcher.X, np.float32(X[60:]))
        np.testing.assert_allclose(watcher.losses, clf.history_["loss"])
        assert watcher.centre == pytest.approx(float(clf.prototypes_.mean()), abs=1e-6)
    with pytest.raises(ValueError, match="The disk is full"):
        glvq(callbacks=[Watcher(3)] * RANK).with_curriculum("soft").fit(split(X), y)


def errors_reach_every_process():
    X, y = noisy(120)
    spoilt, clf = X.copy(), glvq().with_curriculum("soft")
    spoilt[100, 2] = np.nan
    by_columns = jax.device_put(X, NamedSharding(MESH, PartitionSpec(None, "host")))
    rows = split(X)
    for action, message in [
        (
            lambda: clf.fit(split(spoilt), y),
            r"NaN.*rows \[100\], of the processes \[1\]",
        ),
        (lambda: lvq.audit(split(spoilt), y), r"NaN.*rows \[100\]"),
        (lambda: clf.fit(rows, y[: 120 - RANK]), "119 labels.*sharded as X is"),
        (lambda: clf.fit(rows, np.roll(y, RANK)), "processes differ in y"),
        (lambda: lvq.audit(rows, np.roll(y, RANK)), "processes differ in y"),
        (lambda: glvq(lr=0.1 + RANK).with_curriculum().fit(rows, y), "estimator__lr"),
        (lambda: clf.fit(by_columns, y), "split by columns"),
        (lambda: clf.fit(X, split(y)), "y is sharded over processes, but X is not"),
        (lambda: LVQ1().with_curriculum().fit(rows, y), "LVQ1 cannot train"),
        (lambda: glvq().with_curriculum(encode=True).fit(rows, y), "encode=True"),
        (lambda: glvq().with_curriculum(difficulty=SVC()).fit(rows, y), "SVC"),
        (lambda: lvq.audit(rows, y, teacher=SVC()), "SVC"),
        (lambda: lvq.compare(glvq(), rows, y), "compare must split it"),
        (lambda: clf.fit(X, y).explain(rows), "its own rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            action()


def other_models_and_options():
    X, y = noisy(120)
    with jax.set_mesh(MESH):
        both(glvq().with_curriculum(), X, y, validation_data=(X[::3], y[::3]))
    batched = both(glvq(batch_size=7).with_curriculum("hard"), X, y)
    held_twice = split(X, ["host"])  # The two devices of a process hold the same rows.
    assert_same(glvq(batch_size=7).with_curriculum("hard").fit(held_twice, y), batched)
    both(glvq().with_curriculum("soft"), np.int16(4 * X), y)
    both(glvq().with_curriculum(weighting="forgetting"), X, y)
    both(glvq(batch_size=7).with_curriculum(), X, y, teacher_features=X[:, :3])
    both(glvq().with_curriculum(prototypes="auto"), X, y, groups=np.arange(120) % 30)
    both(glvq(n_prototypes_per_class=2).with_curriculum(objective="likelihood"), X, y)
    for name, strategy in ("SVQOCC", "soft"), ("SiameseGLVQ", "bootstrap"):
        model, X, y = CASES[name](max_iter=10)
        both(model.with_curriculum(strategy), np.asarray(X), np.asarray(y))


def an_audit_with_copies_checks_and_votes():
    X, y = noisy(240)
    X[200:], rng = X[:40], np.random.default_rng(0)
    checked = np.where(np.arange(240) % 8, np.nan, y).astype("float32")
    votes = np.where(
        rng.random((240, 3)) < 0.8, y[:, None], rng.integers(3, size=(240, 3))
    )
    for given in {}, {"checked": checked}, {"votes": votes}:
        # Here the two devices of a process hold the same rows.
        ours = lvq.audit(split(X, ["host"]), split(y), **jax.tree.map(split, given))
        theirs = lvq.audit(X, y, **given)
        np.testing.assert_allclose(ours.probability, theirs.probability, atol=1e-4)
        assert repr(ours) == repr(theirs)


if PART == "usual":
    a_paused_fit_resumes_sharded_or_whole()
    callbacks_may_run_or_fail_in_one_process()
    errors_reach_every_process()
elif PART == "large":
    a_large_fit_is_the_same_and_moves_only_samples()
else:
    other_models_and_options()
    an_audit_with_copies_checks_and_votes()
print("The models:", [crc32(model) for model in MODELS])
