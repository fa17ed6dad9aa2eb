"""``save`` treats the user's folder with care, and ``load`` blames what is at fault."""

import copy
import os
import pickle
import stat
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import optax
import pytest
from helpers import assert_same_model, clouds, glvq, slow_after
from prosemble.models import GLVQ
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from test_storage import rewrite

from lvq_curriculum_plugin import CurriculumClassifier, CurriculumWarning

X, Y = clouds()
load = CurriculumClassifier.load


@pytest.fixture(scope="module")
def clf():
    return glvq().with_curriculum(difficulty=LogisticRegression(tol=0.1)).fit(X, Y)


@pytest.fixture
def file(clf, tmp_path):
    clf.save(path := tmp_path / "model.lvq")
    return path


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_permissions_and_links_stay(clf, file, mode):
    (usual := file.with_name("usual")).touch()
    assert file.stat().st_mode == usual.stat().st_mode
    file.chmod(mode)
    (link := file.with_name("link")).symlink_to(file)
    clf.save(link)
    assert link.is_symlink() and stat.S_IMODE(file.stat().st_mode) == mode


@pytest.mark.parametrize(
    ("name", "error"),
    [("no/model.lvq", FileNotFoundError), ("", IsADirectoryError), ("pipe", OSError)],
)
def test_an_error_names_the_users_path(clf, tmp_path, name, error):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(error) as caught:
        clf.save(tmp_path / name)
    assert caught.value.filename == str(tmp_path / name)
    assert os.listdir(tmp_path) == ["pipe"]


def test_no_draft_outlives_a_failure_or_the_next_save(clf, file, monkeypatch):
    before, seen = file.read_bytes(), []

    def full(_):
        seen.extend(set(file.parent.iterdir()) - {file})
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        clf.save(file)
    assert (os.listdir(file.parent), file.read_bytes()) == ([file.name], before)
    seen[0].write_text("as a killed process leaves it")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(clf.save, [file] * 12))
    assert os.listdir(file.parent) == [file.name]
    assert_same_model(load(file), clf, 0)


def test_an_unfitted_classifier_does_not_replace_a_fit(clf, file):
    with pytest.raises(NotFittedError, match="would replace the fitted one"):
        clone(clf).save(file)
    assert_same_model(load(file), clf, 0)
    file.write_text("something else")
    for start in 0.1, 0.2:
        glvq().with_curriculum(start=start).save(file)
    assert load(file).start == 0.2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"LogisticRegression"', b'"Newer"', "this scikit-learn has no Newer"),
        (
            b'["prosemble", {"dict": [["class"',
            b'["x", {"dict": [["class"',
            "No installed",
        ),
        (b'"beta"', b'"newer"', "newer"),
    ],
)
def test_a_sound_file_is_not_called_damaged(file, old, new, cause):
    rewrite(file, old, new)
    with pytest.raises(ValueError, match=f"The file is sound.*{cause}"):
        load(file)


def test_a_warning_that_is_an_error_stays_itself(file):
    rewrite(file, b'"tol"', b'"retired"')
    with warnings.catch_warnings(action="error"), pytest.raises(CurriculumWarning):
        load(file)


def test_a_missing_field_is_damage(file):
    rewrite(file, b'"entry_step_"', b'"other"')
    with pytest.raises(ValueError, match=r"damaged.*entry_step_ is missing"):
        load(file)


def own_optimizer():
    return glvq(optimizer=optax.adam(0.01)).with_curriculum("soft")


def own_rates():
    return glvq(lr_scheduler=optax.linear_schedule(0.1, 0, 9)).with_curriculum()


def own_schedule():
    return glvq().with_curriculum("soft", schedule=lambda u, a, b: a + 0 * u)


def replaced_optimizer():
    model = glvq()
    model._optimizer = optax.sgd(0.5)
    return model.with_curriculum("soft")


def local_subclass():
    class Local(GLVQ):
        pass

    return Local(max_iter=20).with_curriculum("soft")


@pytest.mark.parametrize(
    "build",
    slow_after(
        1, [own_optimizer, own_rates, own_schedule, replaced_optimizer, local_subclass]
    ),
)
def test_options_that_hold_closures_can_be_pickled(build):
    whole, paused = build().fit(X, Y), build().fit(X, Y, stop_at=4)
    assert_same_model(pickle.loads(pickle.dumps(build())).fit(X, Y), whole, 0)
    for twin in pickle.loads(pickle.dumps(paused)), copy.copy(paused):
        np.testing.assert_array_equal(twin.predict(X), paused.predict(X))
        assert_same_model(twin.fit(X, Y, resume=True), whole, 0)
