"""Save, load and resume."""

import os
import pickle
import signal
import threading
import time
from pathlib import Path

import numpy as np
import onnxruntime
import optax
import pandas as pd
import pytest
from cases import CASES
from helpers import assert_same_model, clouds, glvq, slow
from prosemble.core.activations import sigmoid_beta
from prosemble.core.callbacks import Callback
from prosemble.models import GMLVQ
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lvq_curriculum_plugin import (
    CurriculumClassifier,
    CurriculumWarning,
    Staircase,
    Teacher,
)
from lvq_curriculum_plugin.storage.files import FORMAT_VERSION

X, Y = clouds()
NAMES = np.array(["ant", "bee", "cat"])
load = CurriculumClassifier.load


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.lvq"


def assert_same_run(first, second):
    assert_same_model(first, second, 0)
    for name in "difficulty_", "sample_weights_", "entry_step_", "loss_history_":
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))
    np.testing.assert_equal(first.history_, second.history_)
    np.testing.assert_equal(first.label_issues(), second.label_issues())
    assert (first.recipe_, first.stop_reason_) == (second.recipe_, second.stop_reason_)


def test_a_file_holds_the_whole_fit_and_its_options(file):
    teacher = Teacher(
        make_pipeline(StandardScaler(), LogisticRegression(tol=0.1)), cv=3
    )
    model = glvq(transfer_fn=sigmoid_beta, class_weight={"bee": 2.0}, optimizer="sgd")
    clf = model.with_curriculum(difficulty=teacher, schedule=Staircase([2, 1]))
    frame, y = pd.DataFrame(X, columns=list("abcd")), pd.Series(NAMES[Y])
    clf.fit(frame, y).save(file)
    loaded = load(file)
    assert_same_run(loaded, clf)
    assert loaded.feature_names_in_.tolist() == list("abcd")
    assert_same_run(clone(loaded).fit(frame, y), clf)
    assert os.listdir(file.parent) == [file.name]


def test_an_unfitted_classifier_can_be_saved(file):
    (clf := glvq().with_curriculum("soft", start=0.5)).save(file)
    assert_same_run(load(file).fit(X, Y), clf.fit(X, Y))


def test_code_is_named_at_save_and_the_old_file_stays(file):
    def my_pace(progress, start, end):
        return start + (end - start) * progress

    file.write_text("earlier")
    with pytest.raises(TypeError, match="Cannot save schedule=my_pace"):
        glvq().with_curriculum(schedule=my_pace).fit(X, Y).save(file)
    assert file.read_text() == "earlier"
    assert os.listdir(file.parent) == [file.name]


def test_a_registered_callable_is_saved_by_name(file, plug):
    def my_pace(progress, start, end):
        return start + (end - start) * progress

    plug(lvq_curriculum_schedules=lambda: {"mine": my_pace})
    glvq().with_curriculum(schedule=my_pace).save(file)
    assert load(file).schedule == "mine"


def test_callbacks_are_left_out_with_a_warning(file):
    with pytest.warns(CurriculumWarning, match=r"callbacks \(Callback\)"):
        glvq(callbacks=[Callback()]).with_curriculum().save(file)


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def rewrite(file, old, new):
    arrays = dict(np.load(file))
    text = arrays["document"].tobytes().replace(old, new)
    with open(file, "wb") as handle:
        np.savez(handle, **arrays | {"document": np.frombuffer(text, np.uint8)})


def test_damaged_foreign_and_newer_files(file, tmp_path):
    glvq().with_curriculum().fit(X, Y).save(file)
    whole, mark = file.read_bytes(), tmp_path / "ran"
    np.savez(tmp_path / "objects.npz", document=np.array([Toucher(mark)]))
    glvq().fit(X, Y).save(str(tmp_path / "host.npz"))
    foreign = [(tmp_path / name).read_bytes() for name in ("objects.npz", "host.npz")]
    for content in b"", whole[:99], whole[:-9], pickle.dumps(Toucher(mark)), *foreign:
        file.write_bytes(content)
        with pytest.raises(ValueError, match="truncated or damaged, or it is not a"):
            load(file)
    assert not mark.exists()

    file.write_bytes(whole)
    rewrite(file, b'"GLVQ"', b'"__builtins__"')
    with pytest.raises(
        ValueError, match=r"is sound.*no supervised model '__builtins__'"
    ):
        load(file)
    rewrite(file, b'"version": %d' % FORMAT_VERSION, b'"version": 99')
    with pytest.raises(ValueError, match="newer format version 99"):
        load(file)


@pytest.mark.parametrize(
    ("name", "strategy", "options"),
    [
        slow("GMLVQ", "auto", {}),
        slow("GRLVQ", "soft", {"lr_scheduler": "cosine_decay", "ema_decay": 0.9}),
        ("GLVQ", "auto", {"batch_size": 10, "gradient_accumulation_steps": 2}),
        slow("GLVQ", "hard", {"batch_size": 10, "lookahead": {"sync_period": 3}}),
        slow("SRNG", "soft", {"batch_size": 10}),
        slow("SVQOCC", "superloss", {}),
        slow("RiemannianSRNG", "bootstrap", {}),
        slow("SiameseGLVQ", "random", {}),
        slow("CBC", "soft", {}),
        ("LVQ1", "vanilla", {"epsilon": 0.0}),
        slow("LVQ1", "transfer", {}),
    ],
)
def test_a_resumed_run_equals_the_unbroken_one(name, strategy, options, file):
    model, X, y = CASES[name](max_iter=12, **options)
    clf = model.with_curriculum(strategy)
    clone(clf).fit(X, y, stop_at=3).save(file)
    paused = load(file).fit(X, y, resume=True, stop_at=7)
    assert (paused.stop_reason_, len(paused.history_["loss"])) == ("paused", 7)
    assert_same_run(
        pickle.loads(pickle.dumps(paused)).fit(X, y, resume=True), clf.fit(X, y)
    )


def test_resuming_anything_else_is_refused():
    clf = glvq().with_curriculum("soft")
    with pytest.raises(ValueError, match="no fit to resume"):
        clf.fit(X, Y, resume=True)
    clf.fit(X, Y, stop_at=5)
    for rows, labels, named in (X + 1, Y, "X"), (X, NAMES[Y], "y"):
        with pytest.raises(ValueError, match=f"other data: {named} must be the same"):
            clf.fit(rows, labels, resume=True)
    with pytest.raises(ValueError, match="estimator__lr changed"):
        clf.set_params(estimator__lr=1.0).fit(X, Y, resume=True)
    clf.set_params(estimator__lr=0.02).fit(X, Y, resume=True)
    with pytest.warns(CurriculumWarning, match="nothing to resume"):
        clf.fit(X, Y, resume=True)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("estimator__optimizer", optax.adam(0.01), optax.adam(1.0)),
        ("schedule", lambda u, a, b: a + (b - a) * u, lambda u, a, b: a + 0 * u),
        ("difficulty", LogisticRegression(), LogisticRegression(tol=0.1)),
    ],
)
def test_resuming_tells_objects_of_one_kind_apart(name, before, after):
    clf = glvq().with_curriculum(focus=10).set_params(**{name: before})
    clf.fit(X, Y, stop_at=2, teacher_features=X)
    with pytest.raises(ValueError, match="teacher_features must be the same"):
        clf.fit(X, Y, resume=True, teacher_features=X + 1)
    clf.set_params(focus=10.0).fit(X, Y, resume=True, stop_at=3)
    with pytest.raises(ValueError, match=f"{name} changed"):
        clf.set_params(**{name: after}).fit(X, Y, resume=True)


def test_a_file_outlives_a_parameter_of_its_teacher(file):
    clf = glvq().with_curriculum(difficulty=LogisticRegression(tol=0.1)).fit(X, Y)
    clf.save(file)
    assert b"fit_intercept" not in np.load(file)["document"].tobytes()
    rewrite(file, b'"tol"', b'"retired"')
    with pytest.warns(CurriculumWarning, match="does not take {'retired': 0.1}"):
        assert_same_model(load(file), clf, 0)


def test_ctrl_c_leaves_a_fit_that_resumes(capsys, file):
    def interrupt():
        while "admitted" not in capsys.readouterr().err:
            time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # A shell starts its background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    clf = glvq(max_iter=2_000_000).with_curriculum("soft", progress=True)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        clf.fit(X, Y)
    clf.save(file)
    later = len(clf.history_["loss"]) + 5
    resumed = load(file).fit(X, Y, resume=True, stop_at=later)
    assert_same_run(resumed, clone(clf).fit(X, Y, stop_at=later))


def test_the_hosts_own_save_and_onnx_export(tmp_path):
    clf = GMLVQ(max_iter=20).with_curriculum().fit(X, NAMES[Y])
    clf.estimator_.save(path := str(tmp_path / "host.npz"))
    exported = clf.estimator_.export_onnx(batch_size=len(X)).SerializeToString()
    session = onnxruntime.InferenceSession(exported)
    (by_onnx, *_) = session.run(None, {session.get_inputs()[0].name: X})
    for codes in np.asarray(GMLVQ.load(path).predict(X)), by_onnx:
        np.testing.assert_array_equal(clf.classes_[codes], clf.predict(X))
